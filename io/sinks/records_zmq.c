/* Rows and events over ZeroMQ: a topic, a JSON object and, for a row, its levels as floats. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_values.h"
#include "io/sinks/json_records.h"
#include "io/sinks/zmq_sink.h"

/* Takes the record. `levels` may be NULL. */
static iqf_status send_record(zmq_sink *s, const char *topic, json_t *record,
                              const zmq_frame *levels, int64_t count)
{
    char *text;
    IQF_TRY(json_into_text(record, &text));
    const zmq_frame frames[] = {{text, strlen(text)}, levels ? *levels : (zmq_frame){0}};
    const iqf_status status = zmq_sink_send(s, topic, frames, levels ? 2 : 1, count);
    free(text);
    return status;
}

static iqf_status send_flaw(void *state, const flaw *found)
{
    const iqf_stream *stream = ((zmq_sink *)state)->request.stream;
    /* clang-format off */
    return send_record(state, "flaw", json_pack("{s:s, s:I, s:o, s:f, s:o}",
        "kind", flaw_name(found->kind),
        "sample", (json_int_t)found->sample,
        "samples", found->count ? json_integer(found->count) : json_null(),
        "time_s", stream_seconds(stream, (double)found->sample),
        "utc", json_time(stream, (double)found->sample)), NULL, 0);
    /* clang-format on */
}

static json_t *describe_row(const iqf_stream *stream, int64_t row)
{
    const double sample = stream->start_sample + (double)row * stream->step_samples;
    json_t *offsets = json_array();
    for (int c = 0; c < stream->channels; c++)
        json_list_add(&offsets, json_real(stream->offset_hz[c]));
    /* clang-format off */
    return json_pack("{s:I, s:I, s:f, s:o, s:s, s:o, s:o, s:I, s:f, s:f, s:b, s:o*, s:o*}",
        "row", (json_int_t)row,
        "segment", (json_int_t)stream->segment,
        "time_s", stream_seconds(stream, sample),
        "utc", json_time(stream, sample),
        "unit", stream->unit,
        "freq_hz", json_number_or_null(stream->input_freq_hz),
        "channel_offset_hz", offsets,
        "bins", (json_int_t)stream->bins,
        "first_bin_hz", stream->first_bin_hz,
        "bin_hz", stream->bin_hz,
        "complex", stream->has_complex_bins,
        "first_delay_s", stream_is_map(stream) ? json_real(stream->first_delay_s) : NULL,
        "delay_step_s", stream_is_map(stream) ? json_real(stream->delay_step_s) : NULL);
    /* clang-format on */
}

static iqf_status send_rows(void *state, const iqf_block *block)
{
    const int64_t values = stream_row_floats(block->stream);
    for (int64_t i = 0; i < block->count && !block->is_silence; i++) {
        const zmq_frame levels = {block->data + i * values, values * sizeof(float)};
        IQF_TRY(
            send_record(state, "row", describe_row(block->stream, block->first + i), &levels, 1));
    }
    return IQF_OK;
}

static iqf_status send_events(void *state, const iqf_block *block)
{
    for (int64_t i = 0; i < block->count; i++) {
        const iqf_value *values = block->values + i * block->stream->field_count;
        IQF_TRY(send_record(state, "event", json_event(block->stream, values), NULL, 1));
    }
    return IQF_OK;
}

static const char *const endings[] = {ZMQ_PREFIX, NULL};

const sink_type frames_zmq_sink = {
    .kind = IQF_FRAMES,
    .endings = endings,
    .state_size = sizeof(zmq_sink),
    .plan = zmq_sink_plan,
    .open = zmq_sink_open,
    .write = send_rows,
    .flaw = send_flaw,
    .finish = zmq_sink_finish,
    .release = zmq_sink_release,
};

const sink_type events_zmq_sink = {
    .kind = IQF_EVENTS,
    .endings = endings,
    .state_size = sizeof(zmq_sink),
    .plan = zmq_sink_plan,
    .open = zmq_sink_open,
    .write = send_events,
    .flaw = send_flaw,
    .finish = zmq_sink_finish,
    .release = zmq_sink_release,
};
