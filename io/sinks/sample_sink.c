#include "io/sinks/sample_sink.h"

#include <inttypes.h>

const option_spec sample_sink_options[] = {
    {"format", OPTION_TEXT, offsetof(sample_sink, format_option), ENCODER_FORMATS},
    {0},
};

iqf_status sample_sink_plan(void *state, const sink_request *request, text_list *files)
{
    sample_sink *s = state;
    IQF_TRY(sample_encoder_init(&s->encoder, request->stream, s->format_option, request->target));
    return file_sink_plan(state, request, files);
}

iqf_status sample_sink_write(void *state, const iqf_block *block)
{
    sample_sink *s = state;
    sample_encoder *e = &s->encoder;
    for (int64_t done = 0; done < block->count; done += e->chunk_samples) {
        const int64_t count = IQF_MIN(e->chunk_samples, block->count - done);
        output_write(&s->base.file, sample_encoder_encode(e, block, done, count),
                     count * e->frame_bytes);
    }
    IQF_TRY(output_commit(&s->base.file));
    s->samples += block->count;
    return IQF_OK;
}

iqf_status sample_sink_warn_of_segment(void *state, int64_t first)
{
    const sink_request *request = &((sample_sink *)state)->base.request;
    if (request->stream->segment == 1)
        iqf_log(IQF_LOG_WARNING,
                "a new segment starts at sample %" PRId64 " of '%s', which cannot "
                "mark it; SigMF can",
                first, request->target);
    return IQF_OK;
}

iqf_status sample_sink_finish(void *state)
{
    sample_sink *s = state;
    sample_encoder_warn(&s->encoder, s->base.request.target);
    return file_sink_finish(state);
}

void sample_sink_release(void *state)
{
    sample_encoder_free(&((sample_sink *)state)->encoder);
    file_sink_release(state);
}
