/* Frames as a NumPy array of shape (rows, bins) or (rows, channels, bins), with the axes in
 * NAME.npy.json. Both files are brought up to date after every block. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/utc.h"
#include "io/formats/npy.h"
#include "io/sinks/file_sink.h"
#include "io/sinks/json_output.h"

typedef struct frames_state {
    file_sink base;
    char *axes_path;
    output_file axes;
    char axes_trailer[128]; /* the part of the time axis that changes */
} frames_state;

static iqf_status frames_plan(void *state, const sink_request *request, text_list *files)
{
    frames_state *s = state;
    IQF_TRY(file_sink_plan(state, request, files));
    s->axes_path = text_new("%s.json", request->target);
    return s->axes_path ? text_list_add(files, s->axes_path) : IQF_FAILED;
}

static void write_axes(output_file *file, const iqf_stream *stream)
{
    output_json_text(file, "{\n  \"unit\": ", stream->unit);
    output_json_numbers(file, ",\n  \"channel_offset_hz\": ", stream->offset_hz, stream->channels,
                        0);
    output_json_numbers(file, ",\n  \"channel_freq_hz\": ", stream->offset_hz, stream->channels,
                        stream->input_freq_hz);

    output_text(file, ",\n  \"frequency\": {\"unit\": \"Hz\"");
    output_json_number(file, ", \"start\": ", stream->first_bin_hz);
    output_json_number(file, ", \"step\": ", stream->bin_hz);
    output_print(file, ", \"count\": %" PRId64 "}", stream->bins);

    const double rate_hz = stream->input_rate_hz;
    output_text(file, ",\n  \"time\": {\"unit\": \"s\"");
    output_json_utc(file,
                    ", \"utc\": ", utc_after(stream->input_utc_ns, stream->start_sample, rate_hz));
    output_json_number(file, ", \"start\": ", stream->start_sample / rate_hz);
    output_json_number(file, ", \"step\": ", stream->step_samples / rate_hz);
}

static iqf_status commit_rows(frames_state *s, int64_t rows, double end_sample)
{
    const iqf_stream *stream = s->base.request.stream;
    const bool several = stream->channels > 1;
    const int64_t shape[] = {rows, several ? stream->channels : stream->bins, stream->bins};
    char header[NPY_HEADER_SIZE], end_s[TEXT_NUMBER_SIZE];
    npy_make_header(header, false, shape, several ? 3 : 2);
    IQF_TRY(output_commit_header(&s->base.file, header, sizeof header));

    text_format(s->axes_trailer, sizeof s->axes_trailer,
                ", \"count\": %" PRId64 ", \"end\": %s}\n}\n", rows,
                text_from_double(end_s, end_sample / stream->input_rate_hz));
    return output_commit(&s->axes);
}

static iqf_status frames_open(void *state)
{
    frames_state *s = state;
    IQF_TRY(file_sink_open(state));
    IQF_TRY(output_open(&s->axes, s->axes_path));
    s->axes.trailer = s->axes_trailer;
    write_axes(&s->axes, s->base.request.stream);
    return commit_rows(s, 0, s->base.request.stream->start_sample);
}

static iqf_status frames_write(void *state, const iqf_block *block)
{
    frames_state *s = state;
    const int64_t values = block->count * block->stream->channels * block->stream->bins;
    output_write(&s->base.file, block->data, (size_t)values * sizeof *block->data);
    return commit_rows(s, block->first + block->count, block->end_sample);
}

static iqf_status frames_finish(void *state)
{
    frames_state *s = state;
    IQF_TRY(file_sink_finish(state));
    return output_close(&s->axes);
}

static void frames_release(void *state)
{
    frames_state *s = state;
    file_sink_release(state);
    output_abandon(&s->axes);
    free(s->axes_path);
}

const sink_type frames_npy_sink = {
    .kind = IQF_FRAMES,
    .endings = (const char *const[]){".npy", NULL},
    .needs_file = true,
    .state_size = sizeof(frames_state),
    .plan = frames_plan,
    .open = frames_open,
    .write = frames_write,
    .finish = frames_finish,
    .release = frames_release,
};
