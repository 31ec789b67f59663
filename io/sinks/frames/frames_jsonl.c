/* Spectra as JSON, one object a line, with a byte for each level. */
#include <math.h>

#include "io/sinks/frames/frames_shape.h"
#include "io/sinks/json_output.h"
#include "io/sinks/json_records.h"
#include "io/sinks/row_sink.h"

static iqf_status jsonl_plan(void *state, const sink_request *request, text_list *files)
{
    if (request->stream->has_complex_bins || !frames_are_spectra(request->stream))
        return IQF_REFUSE("'%s' can hold only power spectra, which %s does not give; write .npy",
                          request->target, request->stage_id);
    return file_sink_plan(state, request, files);
}

static iqf_status write_row(output_file *file, const iqf_block *block, int64_t row, int channel)
{
    const iqf_stream *stream = block->stream;
    const double start = stream->start_sample + (double)(block->first + row) * stream->step_samples;
    const double step = stream->step_samples > 0 ? stream->step_samples : INFINITY;
    const float *levels = block->data + (row * stream->channels + channel) * stream->bins;
    json_t *record =
        json_spectrum(stream, channel, levels, start, fmin(start + step, block->end_sample));
    if (stream->channels > 1)
        json_object_set_new(record, "channel", json_integer(channel));
    const iqf_status status = record ? output_json_value(file, record) : IQF_FAIL("out of memory");
    json_decref(record);
    output_text(file, "\n");
    output_end_record(file);
    return status;
}

static iqf_status jsonl_write(void *state, const iqf_block *block)
{
    output_file *file = &((file_sink *)state)->file;
    IQF_TRY(row_sink_follow(state));
    for (int64_t row = 0; row < block->count && !block->is_silence; row++)
        for (int channel = 0; channel < block->stream->channels; channel++)
            IQF_TRY(write_row(file, block, row, channel));
    return output_commit(file);
}

const sink_type frames_jsonl_sink = {
    .kind = IQF_FRAMES,
    .endings = (const char *const[]){".jsonl", "-", NULL},
    .state_size = sizeof(row_sink),
    .plan = jsonl_plan,
    .open = row_sink_open,
    .write = jsonl_write,
    .finish = row_sink_finish,
    .release = file_sink_release,
};
