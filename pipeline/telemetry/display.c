#include "pipeline/telemetry/display.h"

#include <math.h>
#include <stdlib.h>

#include "base/utc.h"
#include "io/core/sink.h"
#include "io/sinks/json_records.h"
#include "kernels/common/window.h"
#include "kernels/device/memory.h"

enum {
    ROWS_A_SECOND = 25,
    SLOW_ROWS_A_SECOND = 3,
    LEAST_SIZE = 256,
    MOST_SIZE = 4096,
    EVENTS_A_SECOND = 500,
    EVENT_BURST = 1000
};

/* Frames in a row. The first is 2 % of a core, and sees all of a radio up to 6 MS/s. */
enum { MOST_ON_A_CPU = 128, MOST_ON_A_GPU = 2048 };

/* Takes up to `wanted`, in whole numbers. */
static int64_t take_tokens(token_bucket *r, int64_t wanted)
{
    const double now_s = steady_seconds();
    r->left = fmin(r->left + (now_s - r->filled_at_s) * r->a_second, r->most);
    r->filled_at_s = now_s;
    const int64_t taken = IQF_MIN(wanted, (int64_t)r->left);
    r->left -= (double)taken;
    return taken;
}

void display_plan(display *d, graph *g, telemetry *t)
{
    *d = (display){t, .run = utc_now() / 1000, .events = {EVENTS_A_SECOND, EVENT_BURST}};
    port *read = graph_port(g, (port_spec){FROM_INPUT, MAIN_OUTPUT});
    const iqf_stream *in = read->stream;
    if (!t->link.socket || g->count == 1)
        return;
    d->rows_a_second = ROWS_A_SECOND;
    for (const node *n = g->nodes + 1; n < g->nodes + g->count; n++)
        d->rows_a_second = n->type->works_in_bursts ? SLOW_ROWS_A_SECOND : d->rows_a_second;
    int size = LEAST_SIZE;
    while (size < MOST_SIZE && 4 * size < in->rate_hz)
        size *= 2;
    d->source = read;
    d->bins = in->is_complex ? size : size / 2 + 1;
    d->spectrum = (iqf_spectrum){
        .size = size,
        .hop = (int)fmax(fmin(in->rate_hz / d->rows_a_second, size / 2.0), size / 16.0)};
    read->least_history = size;
}

static iqf_status allocate(display *d, iqf_device *device)
{
    iqf_spectrum *s = &d->spectrum;
    const double frames = ceil(d->source->stream->rate_hz / d->rows_a_second / s->hop);
    d->device = device;
    s->average = (int64_t)fmin(frames, device->info.is_host ? MOST_ON_A_CPU : MOST_ON_A_GPU);
    /* A little more than a radio needs, so that it can catch up. */
    d->frames = (token_bucket){1.2 * d->rows_a_second * (double)s->average,
                               (double)((MOST_DISPLAY_ROWS - 1) * s->average)};
    const size_t bytes = (size_t)MOST_DISPLAY_ROWS * d->bins * sizeof(float);
    for (display_rows *rows = d->buffers; rows < d->buffers + RING_BUFFERS; rows++) {
        IQF_TRY(iqf_device_allocate(device, bytes, &rows->on_device));
        rows->on_host = rows->on_device;
        if (!device->info.is_host)
            IQF_TRY(device_allocate_staging(device, bytes, &rows->on_host));
        IQF_TRY(device->api->event_create(device, &rows->event));
    }
    float *window = window_create(WINDOW_HANN, s->size, WINDOW_UNIT_SUM, 1);
    s->window = window;
    const iqf_input_spec in_spec = {d->source->format, 1, (int64_t)d->frames.most};
    const iqf_status status =
        window ? iqf_create_spectrum(device, &in_spec, s, &d->op) : IQF_FAILED;
    free(window);
    s->window = NULL;
    return status;
}

/* A run that fits its memory is not refused for the sake of viewers. */
iqf_status display_open(display *d, iqf_device *device)
{
    const iqf_status status = d->source ? allocate(d, device) : IQF_OK;
    if (status != IQF_INVALID)
        return status;
    iqf_log(IQF_LOG_NOTE, "viewers will see no spectrum, since the device's memory is used up");
    d->source = NULL;
    return IQF_OK;
}

void display_free(display *d)
{
    for (display_rows *rows = d->buffers; rows < d->buffers + RING_BUFFERS; rows++)
        if (rows->event)
            d->device->api->event_destroy(rows->event);
    if (d->op)
        d->op->destroy(d->op);
}

/* Notes the input samples of each row that these frames finish. */
static void place_rows(display *d, display_rows *rows, int64_t first, int64_t frames)
{
    const iqf_spectrum *s = &d->spectrum;
    for (int64_t i = 0; i < frames;) {
        if ((d->done + i) % s->average == 0)
            d->row_first = first + i * s->hop;
        i += s->average - (d->done + i) % s->average;
        d->row_end = first + (IQF_MIN(i, frames) - 1) * s->hop + s->size;
        if (i <= frames) {
            rows->firsts[rows->count] = d->row_first;
            rows->ends[rows->count++] = d->row_end;
        }
    }
}

static iqf_status download(const display *d, const display_rows *rows)
{
    iqf_device *device = d->device;
    const iqf_copy copy = {rows->on_host, rows->on_device,
                           (size_t)rows->count * d->bins * sizeof(float), 1};
    /* The wait also keeps the block in its place until the frames have been read from it. */
    IQF_TRY(device->api->event_record(device, IQF_STREAM_COMPUTE, rows->event));
    IQF_TRY(device->api->stream_wait_event(device, IQF_STREAM_DOWNLOAD, rows->event));
    return rows->count == 0 || device->info.is_host
               ? IQF_OK
               : device->api->copy(device, IQF_STREAM_DOWNLOAD, &copy);
}

/* Takes the latest of the frames that this block completes, as far as the token bucket goes. */
static iqf_work take_frames(display *d, const span *in)
{
    const iqf_spectrum *s = &d->spectrum;
    const edge *e = &d->source->edge;
    const int64_t end = in->before + in->count, history = edge_history(e, in);
    const int64_t ready = end - d->next < s->size ? 0 : (end - d->next - s->size) / s->hop + 1;
    const bool is_wanted = ready == 0 || telemetry_is_wanted(d->telemetry, TOPIC_FRAME);
    const int64_t frames = is_wanted ? take_tokens(&d->frames, ready) : 0;
    d->next += ready * s->hop;
    d->done = is_wanted ? d->done : 0;
    return (iqf_work){.in = edge_at(e, in->position - history),
                      .in_stride = e->capacity,
                      .in_count = history + in->count,
                      .start = d->next - frames * s->hop - (in->before - history),
                      .items = frames,
                      .done = d->done};
}

iqf_status display_enqueue(display *d, const pass *p, int buffer)
{
    display_rows *rows = &d->buffers[buffer];
    rows->count = 0;
    if (!d->source)
        return IQF_OK;
    const iqf_spectrum *s = &d->spectrum;
    const span *in = pass_span(p, d->source);
    const bool is_gap = p->zeros || in->silent > 0;
    if (is_gap)
        d->next = in->before + in->count + in->silent;
    iqf_work work = take_frames(d, in);
    work.out = rows->on_device;
    place_rows(d, rows, pass_step(p, d->source->node)->first_index + d->next - work.items * s->hop,
               work.items);
    d->done += work.items;

    /* No row spans a break, so one that a break cuts short is sent as it is. */
    work.last = (is_gap || p->last) && d->done % s->average > 0;
    if (work.last) {
        rows->firsts[rows->count] = d->row_first;
        rows->ends[rows->count++] = d->row_end;
        take_tokens(&d->frames, s->average / 4);
    }
    d->done = is_gap || p->last ? 0 : d->done;
    d->next = p->last ? 0 : d->next;
    if (work.items == 0 && !work.last)
        return IQF_OK;
    IQF_TRY(d->op->process(d->op, &work, &(iqf_cost){0}));
    return download(d, rows);
}

void display_send_rows(display *d, const segment *in, int buffer)
{
    const display_rows *rows = &d->buffers[buffer];
    for (ptrdiff_t i = 0; i < rows->count; i++) {
        iqf_stream stream = *d->source->stream;
        stream.segment = in->number;
        stream.input_freq_hz = segment_freq_hz(in, &stream);
        stream.input_utc_ns = in->utc_ns;
        stream.time_offset_s = in->time_offset_s;
        stream.bins = d->bins;
        stream.bin_hz = stream.rate_hz / d->spectrum.size;
        stream.first_bin_hz = stream.is_complex ? -stream.rate_hz / 2 : 0;
        stream.unit = "dBFS";
        json_t *record =
            json_pack("{s:i, s:I}", "schema", TELEMETRY_SCHEMA, "run", (json_int_t)d->run);
        json_object_update_new(record,
                               json_spectrum(&stream, 0, rows->on_host + i * d->bins,
                                             (double)rows->firsts[i], (double)rows->ends[i]));
        telemetry_send(d->telemetry, TOPIC_FRAME, record);
    }
}

void display_send_events(void *user, const iqf_block *block)
{
    display *d = user;
    if (block->stream->kind != IQF_EVENTS || !telemetry_is_wanted(d->telemetry, TOPIC_EVENT))
        return;
    const int64_t count = take_tokens(&d->events, block->count);
    for (int64_t i = block->count - count; i < block->count; i++) {
        json_t *event = json_event(block->stream, block->values + i * block->stream->field_count);
        telemetry_send(d->telemetry, TOPIC_EVENT,
                       json_pack("{s:i, s:I, s:I, s:o}", "schema", TELEMETRY_SCHEMA, "run",
                                 (json_int_t)d->run, "number", (json_int_t)block->first + i,
                                 "event", event));
    }
}
