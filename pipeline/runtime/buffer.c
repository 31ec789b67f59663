#include "pipeline/runtime/buffer.h"

#include "base/utc.h"
#include "kernels/device/memory.h"

/* Reading is what limits a recording's rate, and validating adds an eighth to it. So a GPU counts
 * the clipped samples where it can, into the end of the staging buffer. */
static iqf_status create_staging(buffer *s, const job *j)
{
    iqf_device *device = j->device;
    const input_info *info = &j->input.info;
    const edge *e = graph_input_edge(&j->graph);
    const int64_t bytes = iqf_round_up(e->max_count * (int64_t)e->element_bytes, sizeof(int32_t));
    const bool tallies = device->api->tally && !info->is_live &&
                         e->max_count * info->channels <= INT32_MAX &&
                         validator_plan_tally(info, &s->tally);
    IQF_TRY(device_allocate_staging(
        device, bytes + (tallies ? sizeof(int32_t[IQF_TALLY_PARTS]) : 0), &s->staging));
    if (tallies && !device->has_pageable)
        s->tally.parts = (void *)(s->staging + bytes);
    return IQF_OK;
}

iqf_status buffer_create(buffer *s, job *j, int index)
{
    const edge *e = graph_input_edge(&j->graph);
    s->index = index;
    if (!j->device->info.is_host && !e->is_mapped && !e->is_borrowed)
        IQF_TRY(create_staging(s, j));
    for (int i = 0; i < TRANSFER_EVENTS; i++)
        IQF_TRY(j->device->api->event_create(j->device, &s->events[i]));
    return pass_create(&s->pass, &j->graph);
}

void buffer_destroy(buffer *s, const job *j)
{
    for (int i = 0; i < TRANSFER_EVENTS; i++)
        if (s->events[i])
            j->device->api->event_destroy(s->events[i]);
    pass_destroy(&s->pass, &j->graph);
    findings_free(&s->findings);
}

static char *host_samples(const buffer *s, const job *j)
{
    return s->staging ? s->staging
                      : edge_at(graph_input_edge(&j->graph), s->pass.steps->spans->position);
}

static iqf_status await_chunk(chunk *p, input *in, void *to, int64_t max, const atomic_bool *stop)
{
    timeline *t = &in->timeline;
    do {
        if (*stop)
            timeline_stop(t);
        const iqf_status status = timeline_next(t, to, max, p);
        p->ends_input |= status != IQF_OK;
        IQF_TRY(status);
    } while (p->kind == CHUNK_SAMPLES && p->count == 0 && !p->has_gap && !p->ends_input);
    return IQF_OK;
}

iqf_status buffer_read(buffer *s, job *j, const atomic_bool *stop)
{
    edge *e = graph_input_edge(&j->graph);
    const chunk *p = &s->chunk;
    step *root = s->pass.steps;
    span *place = root->spans;
    *place = edge_next(e);
    char *to = host_samples(s, j);
    const double start_s = steady_seconds();
    j->device->api->range_begin("read");
    j->input.validator.is_idle = s->tally.parts;
    const iqf_status status = await_chunk(&s->chunk, &j->input, to, e->max_count, stop);
    const int64_t samples = p->kind == CHUNK_SAMPLES ? p->count : 0;
    const iqf_status validated = validator_block(&j->input.validator, to, p->first,
                                                 e->is_borrowed ? 0 : samples, &s->findings);
    j->device->api->range_end();

    *(p->kind == CHUNK_SILENCE ? &place->silent : &place->count) = p->count;
    root->first_index = p->segment.first;
    root->zeros_from = place->before - p->zeros_before;
    s->pass.utc_ns = p->segment.utc_ns;
    s->pass.zeros = p->kind == CHUNK_ZEROS;
    s->pass.last = p->kind == CHUNK_BORDER || p->ends_input;
    edge_append(e, place, s->pass.last);
    s->read_at_s = steady_seconds();
    s->record = (block_record){samples, .busy_s[READING] = s->read_at_s - start_s};
    const source *from = &j->input.source;
    if (from->type->backlog) { /* waiting for a radio is not work */
        const backlog behind = from->type->backlog(from->state);
        s->record.busy_s[READING] -= behind.waited_s;
        s->record.queue_fill = behind.fill;
        s->pass.spare_s = j->input.info.is_live ? fmax(behind.room_s, 1e-3) : 0;
        s->read_at_s = samples > 0 && j->input.info.is_live ? behind.arrival_s : s->read_at_s;
    }
    return status == IQF_OK ? validated : status;
}

static delivery delivery_of(buffer *s, const job *j)
{
    return (delivery){&s->pass, s->index, &j->meters.flaws, &s->record.download_bytes,
                      &s->record.output_bytes};
}

static iqf_status upload(buffer *s, const job *j)
{
    iqf_device *device = j->device;
    const edge *e = graph_input_edge(&j->graph);
    const iqf_copy copy = {edge_at(e, s->pass.steps->spans->position), s->staging,
                           s->record.samples * e->element_bytes, 1};
    IQF_TRY(device->api->event_record(device, IQF_STREAM_UPLOAD, s->events[UPLOAD_BEGIN]));
    if (s->staging && copy.width > 0) {
        IQF_TRY(device->api->copy(device, IQF_STREAM_UPLOAD, &copy));
        s->record.upload_bytes = (int64_t)copy.width;
    }
    IQF_TRY(device->api->event_record(device, IQF_STREAM_UPLOAD, s->events[UPLOAD_END]));
    IQF_TRY(device->api->stream_wait_event(device, IQF_STREAM_COMPUTE, s->events[UPLOAD_END]));
    if (!s->tally.parts)
        return IQF_OK;
    s->tally.samples = copy.to;
    s->tally.count = (int32_t)(s->record.samples * j->input.info.channels);
    return device->api->tally(device, &s->tally);
}

static iqf_status download(buffer *s, job *j)
{
    iqf_device *device = j->device;
    IQF_TRY(
        device->api->stream_wait_event(device, IQF_STREAM_DOWNLOAD, pass_end(&s->pass, &j->graph)));
    IQF_TRY(device->api->event_record(device, IQF_STREAM_DOWNLOAD, s->events[DOWNLOAD_BEGIN]));
    const delivery d = delivery_of(s, j);
    IQF_TRY(outputs_download(&j->outputs, &d));
    return device->api->event_record(device, IQF_STREAM_DOWNLOAD, s->events[DOWNLOAD_END]);
}

iqf_status buffer_enqueue(buffer *s, job *j)
{
    IQF_TRY(upload(s, j));
    IQF_TRY(pass_enqueue(&s->pass, &j->graph));
    IQF_TRY(display_enqueue(&j->display, &s->pass, s->index));
    return download(s, j);
}

static void show_input(const buffer *s, const job *j)
{
    const input_info *info = &j->input.info;
    char format[FORMAT_NAME_SIZE];
    const iqf_input_block block = {host_samples(s, j),
                                   s->record.samples,
                                   s->record.samples * info->channels *
                                       iqf_format_bytes(info->format),
                                   format_name(format, info->format),
                                   info->channels,
                                   info->rate_hz,
                                   info->full_scale,
                                   j->input.options.swap_iq};
    j->on_input(j->input_user, &block);
}

static iqf_status write_results(buffer *s, job *j)
{
    if (s->chunk.count > 0)
        IQF_TRY(outputs_enter_segment(&j->outputs, &s->chunk.segment));
    const segment *in = &s->chunk.segment;
    if (j->on_input && s->record.samples > 0 && !j->graph.borrows_input)
        show_input(s, j);
    display_send_rows(&j->display, in, s->index);
    IQF_TRY(recorder_write(
        &j->outputs.recorder,
        (stretch_record){host_samples(s, j), s->record.samples, s->chunk.first, in->number,
                         in->is_adrift && s->chunk.first == in->first, in->freq_hz, in->utc_ns}));
    for (const flaw *f; (f = flaw_log_take(&j->meters.flaws, j->input.info.rate_hz));)
        IQF_TRY(outputs_note_flaw(&j->outputs, f));
    if (s->record.samples > 0) {
        const input_block taken = {&j->input.info, host_samples(s, j), s->chunk.first,
                                   s->record.samples, &s->findings};
        IQF_TRY(outputs_note_input_block(&j->outputs, &taken));
    }
    const delivery d = delivery_of(s, j);
    return outputs_write(&j->outputs, &d, s->record.samples, s->chunk.first + s->chunk.count);
}

iqf_status buffer_await(buffer *s, const job *j)
{
    IQF_TRY(j->device->api->event_synchronize(s->events[DOWNLOAD_END]));
    for (int i = 0; s->tally.parts && i < IQF_TALLY_PARTS; i++)
        s->findings.clipped += s->tally.parts[i];
    return IQF_OK;
}

iqf_status buffer_write(buffer *s, job *j)
{
    const iqf_device_api *api = j->device->api;
    iqf_device_event **events = s->events;
    block_record *record = &s->record;
    IQF_TRY(api->event_elapsed(events[UPLOAD_BEGIN], events[UPLOAD_END], &record->busy_s[UPLOAD]));
    IQF_TRY(api->event_elapsed(events[DOWNLOAD_BEGIN], events[DOWNLOAD_END],
                               &record->busy_s[DOWNLOAD]));

    const double start_s = steady_seconds();
    api->range_begin("write");
    const iqf_status status = write_results(s, j);
    api->range_end();
    const double end_s = steady_seconds();
    record->busy_s[WRITING] = end_s - start_s;
    record->latency_s = end_s - s->read_at_s;
    return status;
}
