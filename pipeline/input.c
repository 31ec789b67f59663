#include "pipeline/input.h"

#include <math.h>
#include <stdlib.h>

#include "base/json_values.h"
#include "base/utc.h"
#include "io/sources/memory.h"

typedef struct input_options {
    const char *format, *utc;
    double rate_hz, freq_hz, skip_s, duration_s;
    int64_t channels;
} input_options;

const option_spec input_option_table[] = {
    {"format", OPTION_TEXT, offsetof(input_options, format),
     "the sample format, such as cu8, cs8, cs16, cf32, rs8 or ci16_be"},
    {"rate", OPTION_NUMBER, offsetof(input_options, rate_hz), "samples a second", .unit = "Hz",
     .min = 1e-6, .max = 1e12},
    {"freq", OPTION_NUMBER, offsetof(input_options, freq_hz), "the centre frequency", .unit = "Hz",
     .min = -1e12, .max = 1e12},
    {"utc", OPTION_TEXT, offsetof(input_options, utc),
     "the time of the first sample, such as 2026-03-01T12:00:00Z"},
    {"channels", OPTION_INTEGER, offsetof(input_options, channels),
     "channels, interleaved sample by sample", .min = 1, .max = MAX_CHANNELS},
    {"skip", OPTION_SECONDS, offsetof(input_options, skip_s), "start this far into the input",
     .fallback = "0", .min = 0, .max = 1e9},
    {"duration", OPTION_SECONDS, offsetof(input_options, duration_s),
     "stop after this much of the input", .min = 1e-12, .max = 1e9},
    {0},
};

static iqf_status take_options(input *in, const input_options *given)
{
    input_info *info = &in->info;
    *info = (input_info){.samples = -1,
                         .channels = (int)given->channels,
                         .channels_from = given->channels > 0 ? "--channels" : NULL,
                         .rate_hz = given->rate_hz,
                         .rate_from = isnan(given->rate_hz) ? NULL : "--rate",
                         .freq_hz = given->freq_hz,
                         .freq_from = isnan(given->freq_hz) ? NULL : "--freq",
                         .format_from = given->format ? "--format" : NULL,
                         .utc_ns = IQF_UTC_UNKNOWN,
                         .utc_from = given->utc ? "--utc" : NULL};
    if (given->format && !format_parse(given->format, &info->format))
        return IQF_REFUSE("format is '%.80s', but must be a name such as cu8, cs8, cs16, cf32, rs8 "
                          "or ci16_be",
                          given->format);
    if (given->utc && !utc_parse(given->utc, &info->utc_ns))
        return IQF_REFUSE("utc is '%.80s', but must be a time such as 2026-03-01T12:00:00Z",
                          given->utc);
    in->skip_s = given->skip_s;
    in->duration_s = given->duration_s;
    return IQF_OK;
}

iqf_status input_open(input *in, const recipe *r, int threads)
{
    if (!r->input)
        return IQF_REFUSE("there is no input; name a recording, or - for standard input");
    input_options given;
    IQF_TRY(iqf_within(options_parse(input_option_table, &r->input_options, &given), "input"));
    IQF_TRY(iqf_within(take_options(in, &given), "input"));

    in->name = r->input;
    in->source = r->memory ? &memory_source : source_find(r->input);
    in->state = iqf_calloc(1, in->source->state_size);
    if (!in->state)
        return IQF_FAILED;
    if (r->memory)
        *(memory_reader *)in->state = (memory_reader){r->memory, r->memory_bytes};
    return in->source->open(in->state, in->name, threads, &in->info);
}

void input_close(input *in)
{
    if (in->state)
        in->source->close(in->state);
    free(in->state);
    json_decref(in->info.annotations);
    text_list_free(&in->info.files);
    *in = (input){0};
}

/* Indices stay exact in a double, which is how streams hold them. */
static int64_t samples_in(double seconds, double rate_hz)
{
    return (int64_t)fmin(round(seconds * rate_hz), 0x1p52);
}

static iqf_status refuse_skip(const input *in, int64_t samples)
{
    return IQF_REFUSE("skip is %.10g s, but '%s' is only %.10g s long", in->skip_s, in->name,
                      (double)samples / in->info.rate_hz);
}

iqf_status input_select(input *in, iqf_stream *stream)
{
    static const double centred[MAX_CHANNELS];
    const input_info *info = &in->info;
    if (!info->rate_from)
        return IQF_REFUSE("the sample rate of '%s' is unknown; give --rate, such as --rate 2.4M",
                          in->name);
    in->first = samples_in(in->skip_s, info->rate_hz);
    in->length = isnan(in->duration_s) ? INT64_MAX : samples_in(in->duration_s, info->rate_hz);
    if (in->length == 0)
        return IQF_REFUSE("duration is %.10g s, which is less than one sample", in->duration_s);
    if (info->samples >= 0 && in->first >= info->samples)
        return refuse_skip(in, info->samples);
    if (info->samples >= 0)
        in->length = IQF_MIN(in->length, info->samples - in->first);
    if (in->first > 0 && in->source->seek) {
        IQF_TRY(in->source->seek(in->state, in->first));
        in->position = in->first;
    }
    *stream = (iqf_stream){.kind = IQF_SAMPLES,
                           .channels = info->channels,
                           .is_complex = info->format.is_complex,
                           .rate_hz = info->rate_hz,
                           .offset_hz = centred,
                           .input_rate_hz = info->rate_hz,
                           .input_freq_hz = info->freq_hz,
                           .input_utc_ns = info->utc_ns,
                           .start_sample = (double)in->first,
                           .step_samples = 1};
    return IQF_OK;
}

iqf_status input_read(input *in, void *samples, int64_t max, int64_t *count, bool *ended)
{
    const bool skipping = in->position < in->first;
    const int64_t left =
        skipping ? in->first - in->position : in->length - (in->position - in->first);
    IQF_TRY(in->source->read(in->state, samples, IQF_MIN(max, left), count, ended));
    in->position += *count;
    if (*ended && in->first > 0 && in->position <= in->first)
        return refuse_skip(in, in->position);
    *ended |= !skipping && *count == left;
    *count = skipping ? 0 : *count;
    return IQF_OK;
}

json_t *input_describe(const input *in)
{
    const input_info *info = &in->info;
    char format[FORMAT_NAME_SIZE], utc[UTC_TEXT_SIZE];
    const bool counted = info->samples >= 0;
    /* clang-format off */
    return json_pack(
        "{s:o, s:s, s:i, s:o, s:o, s:o, s:o, s:s?, s:{s:s?, s:s?, s:s?, s:s?, s:s?, s:s?}}",
        "input", json_text_or_null(in->name),
        "format", format_name(format, info->format),
        "channels", info->channels,
        "samples", counted ? json_integer(info->samples) : json_null(),
        "duration_s", json_number_or_null(counted ? (double)info->samples / info->rate_hz : NAN),
        "rate_hz", json_number_or_null(info->rate_hz),
        "freq_hz", json_number_or_null(info->freq_hz),
        "utc", info->utc_from ? utc_format(utc, info->utc_ns) : NULL,
        "from",
            "format", info->format_from,
            "channels", info->channels_from,
            "samples", counted ? info->samples_from : NULL,
            "rate_hz", info->rate_from,
            "freq_hz", info->freq_from,
            "utc", info->utc_from);
    /* clang-format on */
}
