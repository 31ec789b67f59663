/* Samples as a WAV file of floats: I left and Q right, or mono for real samples. */
#include <math.h>

#include "io/formats/wav.h"
#include "io/sinks/sample_sink.h"

static int wav_channels(const iqf_stream *stream)
{
    return stream->channels * (stream->is_complex ? 2 : 1);
}

static iqf_status wav_plan(void *state, const sink_request *request, text_list *files)
{
    const double rate_hz = request->stream->rate_hz;
    if (rate_hz < 1 || rate_hz > UINT32_MAX)
        return IQF_REFUSE("the rate is %.10g Hz, but '%s' can hold 1 to %u; write SigMF instead",
                          rate_hz, request->target, UINT32_MAX);
    if (wav_channels(request->stream) > WAV_MAX_CHANNELS)
        return IQF_REFUSE("'%s' would need %d channels, but can hold %d; write SigMF instead",
                          request->target, wav_channels(request->stream), WAV_MAX_CHANNELS);
    if (rate_hz != round(rate_hz))
        iqf_log(IQF_LOG_WARNING, "the rate is %.10g Hz, but '%s' can only state %.0f", rate_hz,
                request->target, round(rate_hz));
    return sample_sink_plan(state, request, files);
}

static iqf_status update_header(sample_sink *s)
{
    const iqf_stream *stream = s->base.request.stream;
    uint8_t header[WAV_HEADER_SIZE];
    wav_make_header(header, wav_channels(stream), (uint32_t)round(stream->rate_hz), s->samples);
    return output_commit_header(&s->base.file, header, sizeof header);
}

static iqf_status wav_open(void *state)
{
    IQF_TRY(file_sink_open(state));
    return update_header(state);
}

static iqf_status wav_write(void *state, const iqf_block *block)
{
    IQF_TRY(sample_sink_write(state, block));
    return update_header(state);
}

const sink_type samples_wav_sink = {
    .kind = IQF_SAMPLES,
    .endings = (const char *const[]){".wav", NULL},
    .needs_file = true,
    .state_size = sizeof(sample_sink),
    .plan = wav_plan,
    .open = wav_open,
    .write = wav_write,
    .segment = sample_sink_warn_of_segment,
    .finish = sample_sink_finish,
    .release = sample_sink_release,
};
