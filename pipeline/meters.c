#include "pipeline/meters.h"

#include <math.h>
#include <stdlib.h>

#include "base/utc.h"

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

iqf_status meters_add_pass(meters *m, const graph *g, const pass *p)
{
    for (int i = 1; i < g->count; i++) {
        const node *parent = g->nodes[i].parent;
        const step *s = &p->steps[i];
        stage_meter *meter = &m->stages[i];
        meter->samples += p->steps[parent - g->nodes].span.count * parent->plan.out.channels;
        if (!s->ran)
            continue;
        double seconds;
        IQF_TRY(g->device->kernels->mark_interval(p->steps[i - 1].mark, s->mark, &seconds));
        histogram_add(&meter->time, seconds);
        meter->busy_s += seconds;
        meter->cost.flops += s->cost.flops;
        meter->cost.bytes += s->cost.bytes;
        meter->cost.launches += s->cost.launches;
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
    for (int c = 0; c < CHORE_COUNT; c++)
        m->busy_s[c] = kept * m->busy_s[c] + block->busy_s[c];
    m->upload_bytes += block->upload_bytes;
    m->download_bytes += block->download_bytes;
    histogram_add(&m->latency, block->latency_s);
    m->queue_fill += (block->queue_fill - m->queue_fill) / (double)IQF_MIN(m->latency.count, 16);
}
