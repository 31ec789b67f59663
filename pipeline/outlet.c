#include "pipeline/outlet.h"

#include <stdlib.h>

#include "kernels/device.h"

enum { EVENTS_A_BLOCK = 4096 };

void outlet_plan(outlet *o, const node *n)
{
    *o = (outlet){.node = n, .stream = n->plan.out};
    if (o->stream.kind == IQF_EVENTS) {
        o->stream.field_count = events_fields(n, o->fields);
        o->stream.fields = o->fields;
    }
}

iqf_status outlet_open(outlet *o, iqf_device *device)
{
    const edge *e = &o->node->edge;
    const bool events = o->stream.kind == IQF_EVENTS;
    o->device = device;
    if (events) {
        o->values = iqf_calloc((size_t)EVENTS_A_BLOCK * o->stream.field_count, sizeof *o->values);
        if (!o->values)
            return IQF_FAILED;
    }
    if (device->info.is_host)
        return IQF_OK;
    const size_t bytes = e->max_count * e->channels * e->element_bytes;
    for (int slot = 0; slot < RING_SLOTS; slot++)
        IQF_TRY(
            device_allocate_staging(device, events ? sizeof(iqf_queue) : bytes, &o->staging[slot]));
    return events ? device_allocate_staging(device, bytes, &o->records) : IQF_OK;
}

void outlet_free(outlet *o)
{
    free(o->values);
}

iqf_status outlet_download(outlet *o, const step *s, int slot, int64_t *bytes)
{
    if (!o->staging[slot] || s->span.count == 0)
        return IQF_OK;
    const edge *e = &o->node->edge;
    const size_t width =
        o->stream.kind == IQF_EVENTS ? sizeof(iqf_queue) : s->span.count * e->element_bytes;
    const iqf_copy copy = {.to = o->staging[slot],
                           .from = edge_at(e, s->span.position),
                           .width = width,
                           .rows = e->channels,
                           .to_pitch = width,
                           .from_pitch = e->capacity * e->element_bytes};
    *bytes += (int64_t)(copy.width * copy.rows);
    return o->device->kernels->copy(o->device, IQF_LANE_DOWNLOAD, &copy);
}

static iqf_status deliver_events(outlet *o, char *queue, int64_t count, int64_t *bytes,
                                 iqf_receiver receiver, void *user)
{
    const size_t record_bytes = o->node->plan.events.record_bytes;
    if (count > o->node->event_room) /* the stage's plan promised that this cannot be */
        return IQF_FAIL("stage %s gave more events than its queue holds", o->node->id);
    char *records = queue + sizeof(iqf_queue);
    if (o->records && count > 0) {
        IQF_TRY(
            device_copy_now(o->device, IQF_LANE_FETCH, o->records, records, count * record_bytes));
        *bytes += count * (int64_t)record_bytes;
        records = o->records;
    }
    events_sort(o->node, records, count);
    for (int64_t first = 0; first < count; first += EVENTS_A_BLOCK) {
        const iqf_block block = {&o->stream, o->delivered, IQF_MIN(EVENTS_A_BLOCK, count - first),
                                 .values = o->values};
        for (int64_t i = 0; i < block.count; i++)
            events_decode(o->node, records + (first + i) * record_bytes,
                          o->values + i * o->stream.field_count);
        o->delivered += block.count;
        IQF_TRY(receiver(user, &block));
    }
    return IQF_OK;
}

/* A row ends where the next would start, had it the frames to do so. */
static double end_of_rows(const node *n, const step *s)
{
    const int64_t rows = s->span.before + s->span.count;
    const double items = IQF_MIN((double)rows * (double)n->plan.group, (double)s->done);
    return n->plan.out.start_sample +
           items * (double)n->plan.hop * n->parent->plan.out.step_samples;
}

iqf_status outlet_deliver(outlet *o, const step *s, int slot, int64_t *bytes, iqf_receiver receiver,
                          void *user)
{
    if (s->span.count == 0)
        return IQF_OK;
    char *on_device = edge_at(&o->node->edge, s->span.position);
    const void *on_host = o->staging[slot] ? o->staging[slot] : on_device;
    if (o->stream.kind == IQF_EVENTS)
        return deliver_events(o, on_device, (int64_t)((const iqf_queue *)on_host)->count, bytes,
                              receiver, user);
    const iqf_block block = {.stream = &o->stream,
                             .first = o->delivered,
                             .count = s->span.count,
                             .data = on_host,
                             .stride = o->staging[slot] ? s->span.count : o->node->edge.capacity,
                             .end_sample = end_of_rows(o->node, s)};
    o->delivered += block.count;
    return receiver(user, &block);
}
