/* Samples as a SigMF pair, with a capture for each segment and each correction of the clock, and
 * an annotation for each flaw. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/utc.h"
#include "io/formats/sigmf/sigmf_notes.h"
#include "io/sinks/samples/sample_sink.h"
#include "io/sinks/sigmf_output.h"

enum { MAX_FLAWS_ANNOTATED = 100000 };

typedef struct written_segment {
    int64_t first;       /* in the output */
    double input_sample; /* where that stands */
} written_segment;

typedef struct sigmf_state {
    sample_sink data;
    char *data_path, *meta_path;
    output_file meta;
    const json_t *annotations; /* on the input's samples; or NULL */
    double shared_hz;          /* the offset that every channel has, if it can go into the centre */
    int64_t lost;              /* output samples between the segments so far */
    int64_t utc_ns;            /* the stream's clock, as the latest capture has it */
    const json_t *notes;       /* the latest capture's descriptive keys */
    int64_t next_notes;        /* the input sample at which they may change */
    written_segment *segments;
    size_t segment_count;
    flaw *flaws;
    size_t flaw_count;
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

static sigmf_capture capture_at(sigmf_state *s, int64_t first)
{
    const iqf_stream *stream = s->data.base.request.stream;
    const double input_sample = stream->start_sample + (double)first * stream->step_samples;
    json_t *notes =
        sigmf_notes_at(s->data.base.request.input, (int64_t)floor(input_sample), &s->next_notes);
    s->notes = notes;
    s->utc_ns = stream->input_utc_ns;
    return (sigmf_capture){
        .notes = notes,
        .first_sample = first,
        .global_index = first + s->lost,
        .freq_hz = stream->input_freq_hz + s->shared_hz,
        .utc_ns = utc_after(stream->input_utc_ns, input_sample, stream->input_rate_hz)};
}

static iqf_status add_segment(sigmf_state *s, int64_t first, sigmf_capture *capture)
{
    const iqf_stream *stream = s->data.base.request.stream;
    const double input_sample = stream->start_sample + (double)first * stream->step_samples;
    if (s->segment_count > 0) {
        const written_segment *last = &s->segments[s->segment_count - 1];
        const int64_t advance = llround((input_sample - last->input_sample) / stream->step_samples);
        s->lost += IQF_MAX(advance - (first - last->first), 0);
    }
    *capture = capture_at(s, first);
    IQF_TRY(iqf_make_room(&s->segments, s->segment_count, sizeof *s->segments));
    s->segments[s->segment_count++] = (written_segment){first, input_sample};
    return IQF_OK;
}

/* The metadata goes first, so that even a killed run leaves a recording that opens. */
static iqf_status sigmf_open(void *state)
{
    sigmf_state *s = state;
    const iqf_stream *stream = s->data.base.request.stream;
    sigmf_head head = {s->data.encoder.format,
                       stream->channels,
                       stream->rate_hz,
                       .was_real = stream->was_real,
                       .annotations = s->annotations,
                       .input = s->data.base.request.input};
    /* SigMF has one centre for all channels. Offsets that it cannot absorb go into our extension.
     */
    const double shared_hz = isnan(stream->input_freq_hz) ? 0 : stream->offset_hz[0];
    for (int c = 0; c < stream->channels; c++)
        if (stream->offset_hz[c] != shared_hz)
            head.offset_hz = stream->offset_hz;
    s->shared_hz = head.offset_hz ? 0 : shared_hz;

    sigmf_capture first;
    IQF_TRY(add_segment(s, 0, &first));
    IQF_TRY(output_open(&s->meta, s->meta_path));
    IQF_TRY(sigmf_output_begin(&s->meta, &head, &first));
    return file_sink_open(state);
}

static iqf_status sigmf_segment(void *state, int64_t first)
{
    sigmf_state *s = state;
    sigmf_capture capture;
    IQF_TRY(add_segment(s, first, &capture));
    IQF_TRY(sigmf_output_capture(&s->meta, &capture));
    return output_commit(&s->meta);
}

/* Starts a capture wherever the input's descriptive keys change within the block. */
static iqf_status follow_notes(sigmf_state *s, const iqf_block *block)
{
    const iqf_stream *stream = block->stream;
    for (int64_t earliest = block->first; s->next_notes < INT64_MAX;) {
        const double due =
            ceil(((double)s->next_notes - stream->start_sample) / stream->step_samples);
        const int64_t first = (int64_t)fmin(fmax(due, (double)earliest), 0x1p62);
        if (first >= block->first + block->count)
            break;
        const json_t *before = s->notes;
        const sigmf_capture capture = capture_at(s, first);
        earliest = first + 1;
        if (json_equal(before, s->notes))
            continue;
        IQF_TRY(sigmf_output_capture(&s->meta, &capture));
        IQF_TRY(output_commit(&s->meta));
    }
    return IQF_OK;
}

static iqf_status sigmf_write(void *state, const iqf_block *block)
{
    sigmf_state *s = state;
    if (block->stream->input_utc_ns != s->utc_ns) {
        sigmf_capture capture = capture_at(s, block->first);
        capture.is_corrected = true;
        IQF_TRY(sigmf_output_capture(&s->meta, &capture));
        IQF_TRY(output_commit(&s->meta));
    }
    IQF_TRY(follow_notes(s, block));
    return sample_sink_write(state, block);
}

static iqf_status sigmf_flaw(void *state, const flaw *found)
{
    sigmf_state *s = state;
    if (s->flaw_count == MAX_FLAWS_ANNOTATED)
        return IQF_OK;
    IQF_TRY(iqf_make_room(&s->flaws, s->flaw_count, sizeof *found));
    s->flaws[s->flaw_count++] = *found;
    if (s->flaw_count == MAX_FLAWS_ANNOTATED)
        iqf_log(IQF_LOG_WARNING, "'%s' marks only the first %d flaws", s->meta_path,
                MAX_FLAWS_ANNOTATED);
    return IQF_OK;
}

/* The first sample written that stands at or after this one of the input. */
static int64_t output_index(const sigmf_state *s, int64_t input_sample)
{
    const written_segment *low = s->segments, *end = low + s->segment_count;
    for (const written_segment *high = end; high - low > 1;) {
        const written_segment *middle = low + (high - low) / 2;
        *(middle->input_sample <= (double)input_sample ? &low : &high) = middle;
    }
    const double within = ceil(((double)input_sample - low->input_sample) /
                               s->data.base.request.stream->step_samples);
    const int64_t stop = IQF_MIN(low + 1 < end ? low[1].first : INT64_MAX, s->data.samples);
    return IQF_MIN(low->first + (int64_t)fmax(within, 0), stop);
}

/* Cuts an annotation to the part of the input that was written. */
static iqf_status write_annotation(sigmf_state *s, json_t *annotation, int64_t *written)
{
    const json_t *length = json_object_get(annotation, "core:sample_count");
    const int64_t from = json_integer_value(json_object_get(annotation, "core:sample_start"));
    const int64_t start = output_index(s, from);
    const int64_t count = output_index(s, from + json_integer_value(length)) - start;
    if (start == s->data.samples ||
        (length && count == 0 && (double)from < s->segments->input_sample))
        return IQF_OK;
    json_t *copy = json_copy(annotation);
    const bool made =
        json_object_size(copy) == json_object_size(annotation) &&
        json_object_set_new(copy, "core:sample_start", json_integer(start)) == 0 &&
        (!length || json_object_set_new(copy, "core:sample_count", json_integer(count)) == 0);
    sigmf_output_next(&s->meta, (*written)++);
    const iqf_status status = made ? output_json_value(&s->meta, copy)
                                   : IQF_FAIL("cannot write '%s': out of memory", s->meta_path);
    json_decref(copy);
    return status;
}

/* A gap between two segments has no samples here, so its annotation has a count of 0. */
static void write_flaw(sigmf_state *s, const flaw *f, int64_t *written)
{
    const int64_t start = output_index(s, f->sample);
    const int64_t count = output_index(s, f->sample + f->count) - start;
    if (start == s->data.samples)
        return;
    sigmf_output_next(&s->meta, (*written)++);
    output_print(&s->meta,
                 "{\"core:sample_start\": %" PRId64 ", \"core:sample_count\": %" PRId64
                 ", \"core:label\": \"%s\"}",
                 start, count, flaw_name(f->kind));
}

static iqf_status write_annotations(sigmf_state *s)
{
    IQF_TRY(sigmf_output_start_annotations(&s->meta));
    int64_t written = 0;
    for (size_t i = 0, f = 0; i < json_array_size(s->annotations) || f < s->flaw_count;) {
        json_t *next = json_array_get(s->annotations, i);
        const int64_t start = json_integer_value(json_object_get(next, "core:sample_start"));
        if (f < s->flaw_count && (!next || s->flaws[f].sample < start)) {
            write_flaw(s, &s->flaws[f++], &written);
        } else {
            IQF_TRY(write_annotation(s, next, &written));
            i++;
        }
    }
    return output_close(&s->meta);
}

static iqf_status sigmf_finish(void *state)
{
    const iqf_status data_status = sample_sink_finish(state);
    IQF_TRY(write_annotations(state));
    return data_status;
}

static void sigmf_release(void *state)
{
    sigmf_state *s = state;
    sample_sink_release(state);
    output_abandon(&s->meta);
    free(s->data_path);
    free(s->meta_path);
    free(s->segments);
    free(s->flaws);
}

const sink_type samples_sigmf_sink = {
    .kind = IQF_SAMPLES,
    .endings = (const char *const[]){SIGMF_META, SIGMF_DATA, NULL},
    .needs_file = true,
    .options = sample_sink_options,
    .state_size = sizeof(sigmf_state),
    .plan = sigmf_plan,
    .open = sigmf_open,
    .write = sigmf_write,
    .segment = sigmf_segment,
    .flaw = sigmf_flaw,
    .finish = sigmf_finish,
    .release = sigmf_release,
};
