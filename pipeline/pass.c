#include "pipeline/pass.h"

#include <stdlib.h>

iqf_status pass_create(pass *p, const graph *g)
{
    p->steps = iqf_calloc(g->count, sizeof *p->steps);
    if (!p->steps)
        return IQF_FAILED;
    for (int i = 0; i < g->count; i++)
        IQF_TRY(g->device->kernels->mark_create(g->device, &p->steps[i].mark));
    return IQF_OK;
}

void pass_destroy(pass *p, const graph *g)
{
    for (int i = 0; p->steps && i < g->count; i++)
        if (p->steps[i].mark)
            g->device->kernels->mark_destroy(p->steps[i].mark);
    free(p->steps);
    *p = (pass){0};
}

/* Items whose whole window lies within the first `samples` samples and the zeros round them. */
static int64_t items_within(const stage_plan *plan, int64_t samples, bool last)
{
    const int64_t spare = plan->lead + samples + (last ? plan->tail : 0) - plan->window;
    return spare < 0 ? 0 : spare / plan->hop + 1;
}

static iqf_work describe_work(const node *n, const span *in, const span *out, bool last)
{
    const edge *from = &n->parent->edge;
    const int64_t history = edge_history(from, in), oldest = in->before - history;
    return (iqf_work){
        .in = edge_at(from, in->position - history),
        .in_stride = from->capacity,
        .in_count = history + in->count,
        .in_index = n->parent->first_index + oldest,
        .in_fraction = (int32_t)(n->parent->first_fraction * INT32_MAX),
        .start = n->done * n->plan.hop - n->plan.lead - oldest,
        .items = items_within(&n->plan, in->before + in->count, last) - n->done,
        .done = n->done,
        .last = last,
        .out = edge_at(&n->edge, out->position),
        .out_stride = n->plan.out.kind == IQF_EVENTS ? n->event_room : n->edge.capacity,
    };
}

static iqf_status enqueue_node(node *n, iqf_device *device, const span *in, bool last, step *s)
{
    *s = (step){.span = edge_next(&n->edge), .mark = s->mark};
    const iqf_work work = describe_work(n, in, &s->span, last);
    const int64_t group = n->plan.group;
    s->done = n->done += work.items;
    s->ran = work.items > 0 || (last && s->done % group != 0);
    if (n->plan.out.kind == IQF_EVENTS)
        s->span.count = s->ran;
    else
        s->span.count = (last ? iqf_ceil_div(s->done, group) : s->done / group) - s->span.before;
    edge_append(&n->edge, &s->span);

    IQF_TRY(edge_move_history(&n->edge, &s->span, device));
    if (s->ran && n->plan.out.kind == IQF_EVENTS)
        IQF_TRY(device->kernels->fill(device, work.out, 0, sizeof(iqf_queue)));
    if (s->ran)
        IQF_TRY(n->op->process(n->op, &work, &s->cost));
    if (last)
        n->done = n->edge.total = 0;
    return device->kernels->mark_place(device, IQF_LANE_COMPUTE, s->mark);
}

iqf_status pass_enqueue(pass *p, graph *g)
{
    const iqf_kernels *kernels = g->device->kernels;
    IQF_TRY(edge_move_history(&g->nodes[0].edge, &p->steps[0].span, g->device));
    IQF_TRY(kernels->mark_place(g->device, IQF_LANE_COMPUTE, p->steps[0].mark));
    for (int i = 1; i < g->count; i++) {
        node *n = &g->nodes[i];
        const span *in = &p->steps[n->parent - g->nodes].span;
        kernels->range_begin(n->id);
        const iqf_status status = enqueue_node(n, g->device, in, p->last, &p->steps[i]);
        kernels->range_end();
        IQF_TRY(iqf_within(status, "stage %s", n->id));
    }
    return IQF_OK;
}
