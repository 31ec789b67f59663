#include "io/sinks/sample_sink.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/simd.h"
#include "io/formats/file_type.h"

enum { CHUNK_VALUES = 1 << 16, ENCODE_VALUES = 1 << 12 };

const option_spec sample_sink_options[] = {
    {"format", OPTION_TEXT, offsetof(sample_sink, format_option),
     "the sample format: cf32, cs16, cs8 or cu8, or rf32, rs16, rs8 or ru8 for real samples"},
    {0},
};

static bool can_encode(iqf_format format)
{
    return !format.big_endian && (format.scalar == IQF_F32 || format.scalar == IQF_I16 ||
                                  format.scalar == IQF_I8 || format.scalar == IQF_U8);
}

static iqf_status choose_format(sample_sink *s, const sink_request *request)
{
    const bool is_complex = request->stream->is_complex;
    if (s->format_option) {
        if (!format_parse(s->format_option, &s->format) || !can_encode(s->format))
            return IQF_REFUSE("format is '%.80s' for '%s', but must be %s", s->format_option,
                              request->target, sample_sink_options[0].help);
    } else if (!file_type_raw(request->target, &s->format)) {
        s->format = (iqf_format){IQF_F32, is_complex};
    }
    if (is_complex && !s->format.is_complex)
        return IQF_REFUSE("'%s' would hold real samples, but these are complex; choose a complex "
                          "format such as cf32, or add the magnitude stage",
                          request->target);
    return IQF_OK;
}

static int64_t values_per_sample(const sample_sink *s)
{
    return (int64_t)s->base.request.stream->channels * (s->format.is_complex ? 2 : 1);
}

iqf_status sample_sink_plan(void *state, const sink_request *request, text_list *files)
{
    sample_sink *s = state;
    IQF_TRY(choose_format(s, request));
    IQF_TRY(file_sink_plan(state, request, files));
    s->chunk_samples = iqf_ceil_div(CHUNK_VALUES, values_per_sample(s));
    s->interleaved = iqf_calloc((size_t)(s->chunk_samples * values_per_sample(s)), sizeof(float));
    return s->interleaved ? IQF_OK : IQF_FAILED;
}

/* When real samples go to a complex format, their imaginary parts keep the zeros from calloc. */
static const float *interleave(sample_sink *s, const iqf_block *block, int64_t first, int64_t count)
{
    const int channels = block->stream->channels;
    const int64_t parts = block->stream->is_complex ? 2 : 1, step = values_per_sample(s);
    if (step == parts)
        return block->data + first * parts;
    for (int c = 0; c < channels; c++) {
        const float *in = block->data + (c * block->stride + first) * parts;
        float *out = s->interleaved + c * (step / channels);
        for (int64_t part = 0; part < parts; part++)
            for (int64_t i = 0; i < count; i++)
                out[i * step + part] = in[i * parts + part];
    }
    return s->interleaved;
}

/* The inverse of format_to_floats, to the nearest code. Returns how many values were clipped. */
SIMD_CLONES static int quantise(iqf_scalar scalar, const float *restrict in, int count,
                                int16_t *restrict codes)
{
    const float scale = scalar == IQF_I16 ? 32768.0f : 128.0f;
    const float centre = scalar == IQF_U8 ? 127.5f : 0.0f;
    const float low = scalar == IQF_U8 ? 0.0f : -scale, high = low + 2 * scale - 1;
    int clipped = 0;
    for (int i = 0; i < count; i++) {
        const float code = rintf((isnan(in[i]) ? 0.0f : in[i]) * scale + centre);
        clipped += (code < low) | (code > high);
        codes[i] = (int16_t)IQF_MIN(IQF_MAX(code, low), high);
    }
    return clipped;
}

static void write_codes(sample_sink *s, const float *values, int count)
{
    int16_t codes[ENCODE_VALUES];
    s->clipped += quantise(s->format.scalar, values, count, codes);
    if (s->format.scalar == IQF_I16) {
        output_write(&s->base.file, codes, (size_t)count * sizeof *codes);
        return;
    }
    uint8_t bytes[ENCODE_VALUES];
    for (int i = 0; i < count; i++)
        bytes[i] = (uint8_t)codes[i];
    output_write(&s->base.file, bytes, (size_t)count);
}

static void write_values(sample_sink *s, const float *values, int64_t count)
{
    if (s->format.scalar == IQF_F32) {
        output_write(&s->base.file, values, (size_t)count * sizeof *values);
        return;
    }
    for (int64_t done = 0; done < count; done += ENCODE_VALUES)
        write_codes(s, values + done, (int)IQF_MIN(ENCODE_VALUES, count - done));
}

iqf_status sample_sink_write(void *state, const iqf_block *block)
{
    sample_sink *s = state;
    for (int64_t done = 0; done < block->count; done += s->chunk_samples) {
        const int64_t count = IQF_MIN(s->chunk_samples, block->count - done);
        write_values(s, interleave(s, block, done, count), count * values_per_sample(s));
    }
    IQF_TRY(output_commit(&s->base.file));
    s->samples += block->count;
    return IQF_OK;
}

iqf_status sample_sink_warn_of_segment(void *state, int64_t first)
{
    const sink_request *request = &((sample_sink *)state)->base.request;
    if (request->stream->segment == 1)
        iqf_log(IQF_LOG_WARNING, "a new segment starts at sample %" PRId64 " of '%s', which cannot "
                                 "mark it; SigMF can", first, request->target);
    return IQF_OK;
}

iqf_status sample_sink_finish(void *state)
{
    sample_sink *s = state;
    if (s->clipped > 0)
        iqf_log(IQF_LOG_WARNING,
                "%" PRId64 " of %" PRId64 " values were clipped in '%s'; a float format keeps them",
                s->clipped, s->samples * values_per_sample(s), s->base.request.target);
    return file_sink_finish(state);
}

void sample_sink_release(void *state)
{
    sample_sink *s = state;
    free(s->interleaved);
    file_sink_release(state);
}
