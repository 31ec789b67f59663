/* Samples as a SigMF pair. */
#include <math.h>
#include <stdlib.h>

#include "base/utc.h"
#include "io/formats/sigmf_meta.h"
#include "io/sinks/sample_sink.h"
#include "io/sinks/sigmf_output.h"

typedef struct sigmf_state {
    sample_sink data;
    char *data_path, *meta_path;
    output_file meta;
    const json_t *annotations; /* on the input's samples; or NULL */
} sigmf_state;

static iqf_status sigmf_plan(void *state, const sink_request *request, text_list *files)
{
    sigmf_state *s = state;
    s->meta_path = sigmf_pair_path(request->target, SIGMF_META);
    s->data_path = sigmf_pair_path(request->target, SIGMF_DATA);
    if (!s->meta_path || !s->data_path)
        return IQF_FAILED;
    s->annotations = request->is_input ? request->input->annotations : NULL;
    sink_request dataset = *request;
    dataset.target = s->data_path;
    IQF_TRY(text_list_add(files, s->meta_path));
    return sample_sink_plan(state, &dataset, files);
}

/* SigMF has one centre for all channels. Offsets that it cannot absorb go into our extension. */
static void describe_centre(const iqf_stream *stream, sigmf_head *head)
{
    const double shared_hz = isnan(stream->input_freq_hz) ? 0 : stream->offset_hz[0];
    for (int c = 0; c < stream->channels; c++)
        if (stream->offset_hz[c] != shared_hz)
            head->offset_hz = stream->offset_hz;
    head->freq_hz = stream->input_freq_hz + (head->offset_hz ? 0 : shared_hz);
}

/* The metadata goes first, so that even a killed run leaves a recording that opens. */
static iqf_status sigmf_open(void *state)
{
    sigmf_state *s = state;
    const iqf_stream *stream = s->data.base.request.stream;
    sigmf_head head = {
        .format = s->data.format,
        .channels = stream->channels,
        .rate_hz = stream->rate_hz,
        .utc_ns = utc_after(stream->input_utc_ns, stream->start_sample, stream->input_rate_hz),
        .annotations = s->annotations,
    };
    describe_centre(stream, &head);
    IQF_TRY(output_open(&s->meta, s->meta_path));
    IQF_TRY(sigmf_output_begin(&s->meta, &head));
    return file_sink_open(state);
}

/* Appends an annotation with new indices. A negative count is left out. */
static iqf_status write_moved(output_file *meta, json_t *annotation, int64_t start, int64_t count)
{
    json_t *copy = json_copy(annotation);
    const bool made =
        json_object_size(copy) == json_object_size(annotation) &&
        json_object_set_new(copy, "core:sample_start", json_integer(start)) == 0 &&
        (count < 0 || json_object_set_new(copy, "core:sample_count", json_integer(count)) == 0);
    const iqf_status status = made ? output_json_value(meta, copy)
                                   : IQF_FAIL("cannot write '%s': out of memory", meta->path);
    json_decref(copy);
    return status;
}

/* Cuts the annotations to the part of the input that was written. */
static iqf_status write_annotations(sigmf_state *s)
{
    const int64_t skipped = llround(s->data.base.request.stream->start_sample);
    int64_t written = 0;
    size_t i;
    json_t *annotation;
    json_array_foreach (s->annotations, i, annotation) {
        const json_t *length = json_object_get(annotation, "core:sample_count");
        const int64_t start =
            json_integer_value(json_object_get(annotation, "core:sample_start")) - skipped;
        const int64_t kept_start = IQF_MAX(start, 0), room = s->data.samples - kept_start;
        const int64_t count = json_integer_value(length) - (kept_start - start);
        if (room <= 0 || (length && start < 0 && count <= 0))
            continue;
        sigmf_output_next(&s->meta, written++);
        IQF_TRY(write_moved(&s->meta, annotation, kept_start, length ? IQF_MIN(count, room) : -1));
    }
    return IQF_OK;
}

static iqf_status sigmf_finish(void *state)
{
    sigmf_state *s = state;
    const iqf_status data_status = sample_sink_finish(state);
    IQF_TRY(write_annotations(s));
    IQF_TRY(output_close(&s->meta));
    return data_status;
}

static void sigmf_release(void *state)
{
    sigmf_state *s = state;
    sample_sink_release(state);
    output_abandon(&s->meta);
    free(s->data_path);
    free(s->meta_path);
}

const sink_type samples_sigmf_sink = {
    .kind = IQF_SAMPLES,
    .endings = (const char *const[]){SIGMF_META, SIGMF_DATA, NULL},
    .needs_file = true,
    .options = sample_sink_options,
    .state_size = sizeof(sigmf_state),
    .plan = sigmf_plan,
    .open = sigmf_open,
    .write = sample_sink_write,
    .finish = sigmf_finish,
    .release = sigmf_release,
};
