#include "pipeline/graph/pass.h"

#include <math.h>
#include <stdlib.h>

#include "pipeline/graph/slot_clock.h"

iqf_status pass_create(pass *p, const graph *g)
{
    p->steps = iqf_calloc(g->count, sizeof *p->steps);
    if (!p->steps)
        return IQF_FAILED;
    for (int i = 0; i < g->count; i++)
        IQF_TRY(g->device->api->event_create(g->device, &p->steps[i].event));
    return IQF_OK;
}

void pass_destroy(pass *p, const graph *g)
{
    for (int i = 0; p->steps && i < g->count; i++)
        if (p->steps[i].event)
            g->device->api->event_destroy(p->steps[i].event);
    free(p->steps);
    *p = (pass){0};
}

/* An index times a resampling factor can pass 64 bits, though their quotient by another does not.
 */
typedef __int128 wide;

/* Items whose window starts before sample `limit` - lead. */
static int64_t items_before(const stage_plan *plan, int64_t limit)
{
    return limit <= 0 ? 0 : (int64_t)(((wide)limit * plan->up - 1) / plan->hop) + 1;
}

/* Without the lead. */
static int64_t item_start(const node *n, int64_t item)
{
    return (int64_t)((wide)item * n->plan.hop / n->plan.up);
}

/* Items whose windows have come on every input. The first input alone says where a segment ends. */
static int64_t items_ready(const node *n, const pass *p)
{
    const stage_plan *plan = &n->plan;
    int64_t ready = INT64_MAX;
    for (const node_input *in = n->inputs; in < n->inputs + (p->last ? 1 : plan->input_count);
         in++) {
        const span *s = pass_span(p, in->from);
        const int64_t samples =
            s->before + s->count + s->silent + (p->last ? plan->tail : -n->look_ahead);
        ready =
            IQF_MIN(ready, items_before(plan, plan->lead + in->shift + samples - plan->window + 1));
    }
    return ready;
}

static bool is_silent(const node *n, const pass *p)
{
    for (const node_input *in = n->inputs; in < n->inputs + n->plan.input_count; in++)
        if (pass_span(p, in->from)->silent > 0)
            return true;
    return false;
}

static iqf_work describe_input(const node *n, int number, const pass *p, item_range items)
{
    const node_input *in = &n->inputs[number];
    const edge *e = &in->from->edge;
    const step *from = pass_step(p, in->from->node);
    const span *s = pass_span(p, in->from);
    const int64_t history = edge_history(e, s), oldest = s->before - history;
    return (iqf_work){
        .in = edge_at(e, in->first_channel * e->capacity + s->position - history),
        .in_stride = e->capacity,
        .in_count = history + s->count,
        .in_index = from->first_index + oldest,
        .in_fraction = (int32_t)(from->first_fraction * INT32_MAX),
        .start = item_start(n, items.first) - n->plan.lead - in->shift - oldest,
        .items = items.count,
        .done = items.first,
        .last = items.is_last,
        .pass = p->number,
        .first_cycle = n->first_cycle,
        .spare_s = p->spare_s,
    };
}

/* `skipped` samples of this pass come before those of the call. */
static iqf_work aim_at(iqf_work work, const port *to, const pass *p, int64_t skipped)
{
    work.out = to->is_computed ? edge_at(&to->edge, pass_span(p, to)->position + skipped) : NULL;
    work.out_stride = to->stream->kind == IQF_EVENTS ? to->event_room : to->edge.capacity;
    return work;
}

/* Calls the operation on the works that its inputs hold. */
static iqf_status call_op(node *n, const pass *p, int64_t skipped)
{
    iqf_work outputs[MAX_PORTS];
    for (int i = 0; i < n->plan.input_count; i++)
        n->input_works[i] = aim_at(n->input_works[i], n->outputs, p, skipped);
    for (int i = 0; i < n->output_count; i++)
        outputs[i] = aim_at(*n->input_works, &n->outputs[i], p, skipped);
    iqf_work work = *n->input_works;
    work.inputs = n->input_works;
    work.outputs = outputs;
    iqf_cost cost = {0};
    IQF_TRY(n->op->process(n->op, &work, &cost));
    step *s = pass_step(p, n);
    s->cost = (iqf_cost){s->cost.flops + cost.flops, s->cost.bytes + cost.bytes,
                         s->cost.launches + cost.launches, s->cost.fp64_flops + cost.fp64_flops};
    s->ran = true;
    s->work = n->input_works[n->plan.input_count - 1];
    return IQF_OK;
}

/* A long launch would trip a display's watchdog, so an operation may ask for its items in parts. */
static iqf_status compute(node *n, const pass *p, item_range items)
{
    const int64_t most = n->op->most_items;
    const int64_t parts = most > 0 && items.count > most ? iqf_ceil_div(items.count, most) : 1;
    for (int64_t part = 0; part < parts; part++) {
        const int64_t skipped = part * items.count / parts, end = (part + 1) * items.count / parts;
        const item_range some = {items.first + skipped, end - skipped,
                                 items.is_last && end == items.count};
        for (int i = 0; i < n->plan.input_count; i++)
            n->input_works[i] = describe_input(n, i, p, some);
        IQF_TRY(call_op(n, p, skipped));
    }
    return IQF_OK;
}

/* Says that the outputs get so many samples or rows, and gives each output of events a queue. */
static iqf_status expect_results(node *n, const pass *p, iqf_device *device, int64_t count)
{
    for (const port *to = n->outputs; to < n->outputs + n->output_count; to++) {
        span *s = pass_span(p, to);
        const bool has_queue = to->stream->kind == IQF_EVENTS;
        s->count = !to->is_computed ? 0 : has_queue ? 1 : count;
        if (to->is_computed && has_queue)
            IQF_TRY(
                device->api->fill(device, edge_at(&to->edge, s->position), 0, sizeof(iqf_queue)));
    }
    return IQF_OK;
}

static void expect_silence(node *n, const pass *p, int64_t count)
{
    for (const port *to = n->outputs; to < n->outputs + n->output_count; to++)
        if (to->is_computed && to->stream->kind != IQF_EVENTS)
            pass_span(p, to)->silent = count;
}

static iqf_status take_items(node *n, const pass *p, iqf_device *device, item_range items)
{
    const int64_t group = n->plan.group, end = items.first + items.count;
    if (items.count == 0 && !(items.is_last && end % group != 0))
        return IQF_OK;
    const int64_t groups = items.is_last ? iqf_ceil_div(end, group) : end / group;
    IQF_TRY(expect_results(n, p, device, groups - items.first / group));
    return compute(n, p, items);
}

static bool gives_only_samples(const node *n)
{
    for (const port *to = n->outputs; to < n->outputs + n->output_count; to++)
        if (to->is_computed && to->stream->kind != IQF_SAMPLES)
            return false;
    return true;
}

/* Items that see only a gap's zeros are not computed. That is exact, as an FFT's result is not. */
static iqf_status take_zeros(node *n, const pass *p, iqf_device *device, item_range items)
{
    const int64_t count = items.count;
    IQF_TRY(expect_results(n, p, device, count));
    items.count = IQF_MIN(IQF_MAX(pass_step(p, n)->zeros_from - items.first, 0), count);
    if (items.count > 0)
        IQF_TRY(compute(n, p, items));
    for (const port *to = n->outputs; to < n->outputs + n->output_count; to++) {
        const edge *e = &to->edge;
        const int64_t first = pass_span(p, to)->position + items.count;
        for (int c = 0; c < e->channels && items.count < count; c++)
            IQF_TRY(device->api->fill(device, edge_at(e, c * e->capacity + first), 0,
                                      (count - items.count) * e->element_bytes));
    }
    return IQF_OK;
}

/* The latest samples that are stored stand in for the item's window, since both are zeros. */
static iqf_status compute_silent_item(node *n, const pass *p, int64_t item)
{
    for (int i = 0; i < n->plan.input_count; i++) {
        iqf_work *work = &n->input_works[i];
        *work = describe_input(n, i, p, (item_range){item, 1});
        work->start = IQF_MAX(work->in_count - n->plan.window, 0);
    }
    return call_op(n, p, 0);
}

/* Every window holds only zeros by now, so the items need only be counted. What a group has summed
 * is kept right by running two of them: the last of the group that is open, and the first of the
 * one that will be. */
static iqf_status take_silence(node *n, const pass *p, iqf_device *device, item_range items)
{
    const int64_t group = n->plan.group, from = items.first, to = from + items.count;
    const int64_t groups = to / group - from / group;
    const bool was_open = from % group > 0, closes = was_open && groups > 0;
    expect_silence(n, p, groups - closes);
    if (closes) {
        IQF_TRY(expect_results(n, p, device, 1));
        IQF_TRY(compute_silent_item(n, p, from - from % group + group - 1));
    }
    const bool opens = to % group > 0 && (groups > 0 || !was_open);
    return opens ? compute_silent_item(n, p, to - to % group) : IQF_OK;
}

/* Silent rows can follow one that is not. */
static iqf_status take_rows(node *n, const pass *p, iqf_device *device, item_range items)
{
    const span *rows = pass_span(p, n->inputs->from);
    items.count = rows->count;
    expect_silence(n, p, rows->silent);
    return take_items(n, p, device, items);
}

/* The operation gets the events, and the windows of the samples that they were found in. */
static iqf_status take_events(node *n, const pass *p, iqf_device *device)
{
    const port *from = n->inputs->from;
    const span *queue = pass_span(p, from);
    if (queue->count == 0)
        return IQF_OK;
    const node *reader = n->sample_reader;
    *n->input_works = describe_input(reader, node_clipped_input(n), p, pass_step(p, reader)->items);
    n->input_works->events = (const iqf_queue *)edge_at(&from->edge, queue->position);
    IQF_TRY(expect_results(n, p, device, 0));
    return call_op(n, p, 0);
}

/* The segment's first item is the cycle in which it starts. A correction of the clock moves the
 * later ones, but no further back at a time than the samples that are kept. */
static void follow_clock(node *n, const pass *p)
{
    const slot_plan *slots = &n->plan.slots;
    const int64_t first = p->steps[0].first_index;
    const slot_clock clock = slot_clock_of(slots, n->in->input_rate_hz, p->utc_ns, first);
    if (n->done == 0)
        n->first_cycle = cycle_holding(slots, slot_holding(&clock, first));
    const double late = (double)(first - slot_start(&clock, n->first_cycle * slots->count));
    n->plan.lead = llround((late + n->in->start_sample) / n->in->step_samples) + slots->before;
    for (const node_input *in = n->inputs; in < n->inputs + n->plan.input_count; in++) {
        const span *s = pass_span(p, in->from);
        const int64_t oldest = s->before - edge_history(&in->from->edge, s);
        if (oldest > 0)
            n->plan.lead = IQF_MIN(n->plan.lead, item_start(n, n->done) - in->shift - oldest);
    }
}

static void place_items(const node *n, const pass *p, step *s)
{
    const step *in = pass_step(p, n->inputs->from->node);
    const int64_t hop = n->plan.hop;
    const wide first = (wide)in->first_index * n->plan.up;
    const double beyond =
        ((double)(first % hop) + in->first_fraction * (double)n->plan.up) / (double)hop;
    s->first_index = (int64_t)(first / hop) + (int64_t)beyond;
    s->first_fraction = beyond - floor(beyond);
    for (const node_input *each = n->inputs; each < n->inputs + n->plan.input_count; each++) {
        const int64_t zeros_from = pass_step(p, each->from->node)->zeros_from + each->shift;
        s->zeros_from = IQF_MAX(s->zeros_from, items_before(&n->plan, zeros_from + n->plan.lead));
    }
    /* A clock can be set back. */
    s->items = (item_range){n->done, IQF_MAX(items_ready(n, p) - n->done, 0), p->last};
}

static iqf_status take_input(node *n, const pass *p, iqf_device *device)
{
    if (node_adds_to_events(n))
        return take_events(n, p, device);
    if (n->plan.slots.count > 0)
        follow_clock(n, p);
    step *s = pass_step(p, n);
    place_items(n, p, s);
    n->done = p->last ? 0 : s->items.first + s->items.count;
    if (n->in->kind == IQF_FRAMES)
        return take_rows(n, p, device, s->items);
    if (is_silent(n, p))
        return take_silence(n, p, device, s->items);
    return (p->zeros && gives_only_samples(n) ? take_zeros : take_items)(n, p, device, s->items);
}

static iqf_status enqueue_node(node *n, const pass *p, iqf_device *device)
{
    step *s = pass_step(p, n);
    *s = (step){.event = s->event};
    for (int i = 0; i < n->output_count; i++) {
        if (!n->outputs[i].is_computed)
            continue;
        s->spans[i] = edge_next(&n->outputs[i].edge);
        IQF_TRY(edge_move_history(&n->outputs[i].edge, &s->spans[i], device));
    }
    if (!n->plan.host)
        IQF_TRY(take_input(n, p, device));
    for (int i = 0; i < n->output_count; i++)
        edge_append(&n->outputs[i].edge, &s->spans[i], p->last);
    return device->api->event_record(device, IQF_STREAM_COMPUTE, s->event);
}

iqf_status pass_enqueue(pass *p, graph *g)
{
    const iqf_device_api *api = g->device->api;
    p->number = ++g->passes;
    IQF_TRY(edge_move_history(graph_input_edge(g), p->steps->spans, g->device));
    IQF_TRY(api->event_record(g->device, IQF_STREAM_COMPUTE, p->steps->event));
    for (node *n = g->nodes + 1; n < g->nodes + g->count; n++) {
        api->range_begin(n->id);
        const iqf_status status = enqueue_node(n, p, g->device);
        api->range_end();
        IQF_TRY(iqf_within(status, "stage %s", node_name(n)));
    }
    return IQF_OK;
}

double pass_end_of_rows(const pass *p, const port *of, int64_t rows)
{
    const node *n = of->node;
    const item_range done = pass_step(p, n)->items;
    const double items =
        fmin((double)rows * (double)n->plan.group, (double)(done.first + done.count));
    return of->stream->start_sample + items * (double)n->plan.hop * n->in->step_samples;
}
