#include "pipeline/telemetry/meters.h"

#include <math.h>
#include <stdlib.h>

#include "base/utc.h"
#include "io/core/sink.h"
#include "kernels/device/memory.h"

#define MEMORY_S 30.0

iqf_status meters_create(meters *m, const graph *g)
{
    m->stages = iqf_calloc(g->count, sizeof *m->stages);
    return m->stages ? IQF_OK : IQF_FAILED;
}

void meters_free(meters *m)
{
    free(m->stages);
    m->stages = NULL;
}

/* Some work depends on what was found, so the device counts it in the queue's head. */
static iqf_status add_counted_cost(stage_meter *meter, const graph *g, const pass *p,
                                   const port *of)
{
    const span *s = pass_span(p, of);
    if (!of->events->counts_cost || s->count == 0)
        return IQF_OK;
    iqf_queue head;
    IQF_TRY(device_copy_now(g->device, IQF_STREAM_FETCH, &head, edge_at(&of->edge, s->position),
                            sizeof head));
    meter->cost.flops += (double)head.flops;
    meter->cost.fp64_flops += (double)head.fp64_flops;
    meter->cost.bytes += (double)head.bytes;
    return IQF_OK;
}

/* Adds the stage whose steps are the nodes from `first` to before `end`. */
static iqf_status add_stage(stage_meter *meter, const graph *g, const pass *p, int first, int end)
{
    const node *n = &g->nodes[first];
    const node *reader = node_adds_to_events(n) ? n->sample_reader : n;
    for (int i = 0; !n->plan.host && i < reader->plan.input_count; i++) {
        const iqf_stream *in = &reader->in[i];
        meter->samples += pass_span(p, reader->inputs[i].from)->count *
                          (in->kind == IQF_FRAMES ? stream_row_floats(in) : in->channels);
    }
    bool ran = false;
    for (int i = first; i < end; i++)
        ran |= p->steps[i].ran;
    if (!ran)
        return IQF_OK;
    double seconds;
    IQF_TRY(g->device->api->event_elapsed(p->steps[first - 1].event, p->steps[end - 1].event,
                                          &seconds));
    histogram_add(&meter->time, seconds);
    meter->busy_s += seconds;
    for (const step *s = p->steps + first; s < p->steps + end; s++) {
        meter->cost.flops += s->cost.flops;
        meter->cost.fp64_flops += s->cost.fp64_flops;
        meter->cost.bytes += s->cost.bytes;
        meter->cost.launches += s->cost.launches;
    }
    const node *last = &g->nodes[end - 1];
    while (last > n && last->plan.host)
        last--;
    for (const port *of = last->outputs; of < last->outputs + last->output_count; of++)
        IQF_TRY(add_counted_cost(meter, g, p, of));
    return IQF_OK;
}

void meters_add_host_load(meters *m, graph *g)
{
    for (node *n = g->nodes, *first = n; n < g->nodes + g->count; n++) {
        first = n->is_later_step ? first : n;
        stage_meter *meter = &m->stages[first->number];
        const int64_t events = atomic_exchange(&n->load.events, 0);
        if (events == 0)
            continue;
        meter->samples += events;
        meter->cost.bytes += (double)atomic_exchange(&n->load.bytes, 0);
        histogram_add(&meter->time, 1e-9 * (double)atomic_exchange(&n->load.busy_ns, 0));
    }
}

iqf_status meters_add_pass(meters *m, const graph *g, const pass *p)
{
    for (int first = 1, end; first < g->count; first = end) {
        for (end = first + 1; end < g->count && g->nodes[end].is_later_step;)
            end++;
        IQF_TRY(add_stage(&m->stages[first], g, p, first, end));
    }
    return IQF_OK;
}

void meters_add_block(meters *m, const graph *g, const block_record *block)
{
    const double now_s = steady_seconds(), kept = exp((m->faded_at_s - now_s) / MEMORY_S);
    m->faded_at_s = now_s;
    for (int i = 1; i < g->count; i++)
        m->stages[i].busy_s *= kept;
    m->samples += block->samples;
    m->recent_samples = kept * m->recent_samples + (double)block->samples;
    for (int c = 0; c < IO_TASK_COUNT; c++)
        m->busy_s[c] = kept * m->busy_s[c] + block->busy_s[c];
    m->upload_bytes += block->upload_bytes;
    m->output_bytes += block->output_bytes;
    m->download_bytes += block->download_bytes;
    histogram_add(&m->latency, block->latency_s);
    m->queue_fill += (block->queue_fill - m->queue_fill) / (double)IQF_MIN(m->latency.count, 16);
}
