#include "pipeline/output/output_port.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/device/memory.h"
#include "pipeline/output/event_port.h"

enum { SILENCE_BYTES = 256 << 10 };

static int64_t silent_elements(const output_port *o)
{
    return iqf_ceil_div(SILENCE_BYTES, (int64_t)o->port->edge.element_bytes);
}

static iqf_status make_silence(output_port *o)
{
    const size_t floats = silent_elements(o) * o->port->edge.element_bytes / sizeof(float);
    o->silence = iqf_calloc(floats, sizeof(float));
    if (!o->silence)
        return IQF_FAILED;
    const bool holds_levels = o->stream.kind == IQF_FRAMES && !o->stream.has_complex_bins;
    for (size_t i = 0; holds_levels && i < floats; i++)
        o->silence[i] = 10 * log10f(IQF_POWER_FLOOR);
    return o->is_taken_on_device
               ? iqf_device_store(o->device, o->silence, floats * sizeof(float), &o->device_silence)
               : IQF_OK;
}

iqf_status output_port_open(output_port *o, const graph *g, const input *in)
{
    iqf_device *device = g->device;
    const edge *e = &o->port->edge;
    const bool events = o->stream.kind == IQF_EVENTS;
    o->device = device;
    if (events) {
        o->values = iqf_calloc((size_t)EVENTS_A_BLOCK * o->stream.field_count, sizeof *o->values);
        o->clips = o->stream.has_clips ? iqf_calloc(EVENTS_A_BLOCK, sizeof *o->clips) : NULL;
        if (!o->values || (o->stream.has_clips && !o->clips))
            return IQF_FAILED;
        if (o->port->events->rows)
            IQF_TRY(slot_log_open(&o->log, o->port, &o->stream, graph_input_edge(g)->max_count));
    } else if (in->may_have_gaps) {
        IQF_TRY(make_silence(o));
    }
    if (device->info.is_host || output_port_is_hosted(o) || !(events || o->is_taken_on_host))
        return IQF_OK;
    const size_t bytes = e->max_count * e->channels * e->element_bytes;
    for (int buffer = 0; buffer < RING_BUFFERS; buffer++)
        IQF_TRY(device_allocate_staging(device, events ? sizeof(iqf_queue) : bytes,
                                        &o->staging[buffer]));
    return events ? device_allocate_staging(device, bytes, &o->records) : IQF_OK;
}

void output_port_free(output_port *o)
{
    slot_log_close(&o->log);
    transmitters_release(&o->transmitters);
    free(o->values);
    free(o->clips);
    free(o->clip_buffer.samples);
    free(o->silence);
}

void output_port_start_segment(output_port *o, const segment *s)
{
    iqf_stream *stream = &o->stream;
    const double earlier = stream->kind == IQF_EVENTS ? 0 : (double)o->delivered;
    o->segment_first = s->first;
    stream->segment = s->number;
    stream->input_freq_hz = segment_freq_hz(s, o->port->stream);
    stream->input_utc_ns = s->utc_ns;
    stream->time_offset_s = s->time_offset_s;
    stream->start_sample =
        (double)s->first + o->port->stream->start_sample - earlier * stream->step_samples;
    o->clocks.count = 0;
    clock_log_add(&o->clocks, (clock_entry){INT64_MIN, s->utc_ns, s->time_offset_s});
    if (o->port->events->rows)
        slot_log_start_segment(&o->log, s->first);
}

/* Samples and rows take the new clock when the first that starts under it is delivered. */
void output_port_retime(output_port *o, const segment *s)
{
    iqf_stream *stream = &o->stream;
    int64_t first = s->clock_first;
    if (stream->kind == IQF_EVENTS) {
        stream->input_utc_ns = s->utc_ns;
        stream->time_offset_s = s->time_offset_s;
    } else if (stream->step_samples > 0) {
        first = (int64_t)ceil(((double)first - stream->start_sample) / stream->step_samples);
    } else {
        return;
    }
    clock_log_add(&o->clocks, (clock_entry){first, s->utc_ns, s->time_offset_s});
    if (o->port->events->rows)
        slot_log_retime(&o->log);
}

iqf_status output_port_download(output_port *o, const delivery *d)
{
    const span *s = pass_span(d->pass, o->port);
    const edge *e = &o->port->edge;
    if (o->stream.kind != IQF_EVENTS)
        *d->output_bytes += s->count * e->channels * (int64_t)e->element_bytes;
    if (!o->staging[d->buffer] || s->count == 0)
        return IQF_OK;
    const size_t width =
        o->stream.kind == IQF_EVENTS ? sizeof(iqf_queue) : s->count * e->element_bytes;
    const iqf_copy copy = {.to = o->staging[d->buffer],
                           .from = edge_at(e, s->position),
                           .width = width,
                           .rows = e->channels,
                           .to_pitch = width,
                           .from_pitch = e->capacity * e->element_bytes};
    *d->download_bytes += (int64_t)(copy.width * copy.rows);
    return o->device->api->copy(o->device, IQF_STREAM_DOWNLOAD, &copy);
}

static double end_of_rows(const output_port *o, const delivery *d, int64_t rows)
{
    return (double)o->segment_first + pass_end_of_rows(d->pass, o->port, rows);
}

/* Gives the stream the next item's clock, and says how many of `count` items share it. */
static int64_t take_clock(output_port *o, int64_t count)
{
    int64_t end;
    const clock_entry *clock = clock_log_find(&o->clocks, o->delivered, &end);
    o->stream.input_utc_ns = clock->utc_ns;
    o->stream.time_offset_s = clock->time_offset_s;
    return IQF_MIN(count, end - o->delivered);
}

static iqf_status deliver_silence(output_port *o, const delivery *d, block_reader to)
{
    const span *s = pass_span(d->pass, o->port);
    for (int64_t done = 0; done < s->silent;) {
        iqf_block block = {&o->stream,
                           o->delivered,
                           take_clock(o, IQF_MIN(silent_elements(o), s->silent - done)),
                           o->silence,
                           .is_silence = true,
                           .device_data = o->device_silence};
        done += block.count;
        block.end_sample = end_of_rows(o, d, s->before + s->count + done);
        o->delivered += block.count;
        IQF_TRY(to.receiver(to.user, &block));
    }
    return IQF_OK;
}

iqf_status output_port_deliver(output_port *o, const delivery *d, block_reader to)
{
    const span *s = pass_span(d->pass, o->port);
    char *on_device = edge_at(&o->port->edge, s->position), *staged = o->staging[d->buffer];
    const char *on_host = staged ? staged : on_device;
    for (int64_t done = 0; done < s->count;) {
        const int64_t count = take_clock(o, s->count - done);
        const size_t at = done * o->port->edge.element_bytes;
        done += count;
        const iqf_block block = {.stream = &o->stream,
                                 .first = o->delivered,
                                 .count = count,
                                 .data = o->is_taken_on_host ? (const float *)(on_host + at) : NULL,
                                 .stride = staged ? s->count : o->port->edge.capacity,
                                 .end_sample = end_of_rows(o, d, s->before + done),
                                 .device_data = (const float *)(on_device + at),
                                 .device_stride = o->port->edge.capacity};
        o->delivered += count;
        IQF_TRY(to.receiver(to.user, &block));
    }
    return deliver_silence(o, d, to);
}
