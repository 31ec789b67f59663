/* "soapy:ARGS": a radio's stream through SoapySDR, in the radio's own format. */
#include <SoapySDR/Errors.h>
#include <stdlib.h>
#include <string.h>

#include "io/live/radio_clock.h"
#include "io/live/soapy_radio.h"

enum { PLANE_SAMPLES = 1 << 14 };

typedef struct soapy_state {
    soapy_radio radio;
    SoapySDRStream *stream;
    bool is_active;
    size_t sample_bytes;
    char *planes; /* for several channels, which the driver gives apart */
    radio_clock clock;
} soapy_state;

static bool offers(const soapy_radio *radio, const char *format)
{
    size_t count = 0;
    char **formats =
        SoapySDRDevice_getStreamFormats(radio->device, SOAPY_SDR_RX, radio->channels[0], &count);
    bool found = false;
    for (size_t i = 0; i < count; i++)
        found |= strcmp(formats[i], format) == 0;
    SoapySDRStrings_clear(&formats, count);
    return found;
}

/* Only the native format has a stated full scale. So where it is packed, as CS12 is, the driver is
 * asked for floats, which it scales itself. */
static iqf_status choose_format(const soapy_radio *radio, input_info *info,
                                char name[FORMAT_NAME_SIZE])
{
    double full_scale = 0;
    char *native = SoapySDRDevice_getNativeStreamFormat(radio->device, SOAPY_SDR_RX,
                                                        radio->channels[0], &full_scale);
    text_format(name, FORMAT_NAME_SIZE, "%s", native ? native : "");
    SoapySDR_free(native);
    iqf_format format;
    const bool is_usable = format_parse(name, &format) && offers(radio, name);
    const bool wants_floats = info->format_from && info->format.scalar == IQF_F32;
    if (is_usable && info->format_from && !wants_floats && info->format.scalar != format.scalar)
        return IQF_REFUSE("format can only be the radio's own, %s, or cf32", name);
    if (!is_usable || wants_floats) {
        text_format(name, FORMAT_NAME_SIZE, "CF32");
        format = (iqf_format){IQF_F32, true};
    }
    info->format = format;
    info->format_from = "the radio";
    info->full_scale = iqf_scalar_is_float(format.scalar) || !(full_scale >= 1) ? 0 : full_scale;
    if (input_gain(info) == 1)
        info->full_scale = 0;
    return IQF_OK;
}

static iqf_status soapy_connect(void *state, const char *address, const radio_options *options,
                                input_info *info, bool *can_wait)
{
    soapy_state *s = state;
    soapy_radio *radio = &s->radio;
    char format[FORMAT_NAME_SIZE];
    IQF_TRY(soapy_radio_open(radio, address, options, info));
    IQF_TRY(choose_format(radio, info, format));
    SoapySDRKwargs arguments =
        SoapySDRKwargs_fromString(options->stream_args ? options->stream_args : "");
    s->stream = SoapySDRDevice_setupStream(radio->device, SOAPY_SDR_RX, format, radio->channels,
                                           radio->channel_count, &arguments);
    const iqf_status status =
        s->stream ? IQF_OK : IQF_REFUSE("cannot set up its stream: %s", SoapySDRDevice_lastError());
    SoapySDRKwargs_clear(&arguments);
    IQF_TRY(status);

    const size_t mtu = SoapySDRDevice_getStreamMTU(radio->device, s->stream);
    s->clock = (radio_clock){radio->nominal_rate_hz, 2 * (int64_t)IQF_MIN(mtu, 1 << 20) + 1};
    s->sample_bytes = iqf_format_bytes(info->format);
    s->planes = iqf_calloc(radio->channel_count * PLANE_SAMPLES, s->sample_bytes);
    return s->planes ? IQF_OK : IQF_FAILED;
}

static iqf_status refuse_code(const char *what, int code)
{
    const char *detail = SoapySDRDevice_lastError();
    return IQF_FAIL("%s: %s%s%s", what, SoapySDR_errToStr(code), *detail ? ": " : "", detail);
}

static iqf_status soapy_start(void *state)
{
    soapy_state *s = state;
    const int result = SoapySDRDevice_activateStream(s->radio.device, s->stream, 0, 0, 0);
    s->is_active = result == 0;
    return s->is_active ? IQF_OK : refuse_code("cannot start its stream", result);
}

static void interleave(const soapy_state *s, void *const *planes, size_t count, char *out)
{
    for (size_t i = 0; i < count; i++)
        for (size_t c = 0; c < s->radio.channel_count; c++)
            out = mempcpy(out, (const char *)planes[c] + i * s->sample_bytes, s->sample_bytes);
}

static iqf_status soapy_receive(void *state, void *samples, int64_t max, reception *got)
{
    soapy_state *s = state;
    const bool is_single = s->radio.channel_count == 1;
    void *planes[MAX_RADIO_CHANNELS] = {samples};
    for (size_t c = 0; c < s->radio.channel_count && !is_single; c++)
        planes[c] = s->planes + c * PLANE_SAMPLES * s->sample_bytes;
    const int64_t wanted = is_single ? max : IQF_MIN(max, PLANE_SAMPLES);
    int flags = 0;
    long long stamp = 0;
    const int result = SoapySDRDevice_readStream(s->radio.device, s->stream, planes, (size_t)wanted,
                                                 &flags, &stamp, 1000L * RECEIVE_TIMEOUT_MS);
    const bool has_lost = result == SOAPY_SDR_OVERFLOW || result == SOAPY_SDR_CORRUPTION;
    s->clock.has_overflowed |= soapy_take_logged_loss() || has_lost;
    if (has_lost || result == 0 || result == SOAPY_SDR_TIMEOUT)
        return IQF_OK;
    if (result < 0 || result > wanted)
        return refuse_code("its stream failed, as when a radio is unplugged", result);

    const int64_t stamp_ns = stamp;
    got->count = result;
    got->before =
        radio_clock_advance(&s->clock, flags & SOAPY_SDR_HAS_TIME ? &stamp_ns : NULL, result);
    s->clock.has_overflowed = flags & SOAPY_SDR_END_ABRUPT;
    if (!is_single)
        interleave(s, planes, (size_t)result, samples);
    return IQF_OK;
}

static iqf_status soapy_tune(void *state, double *freq_hz, int64_t *stale)
{
    return soapy_radio_tune(&((soapy_state *)state)->radio, freq_hz);
}

static void soapy_disconnect(void *state)
{
    soapy_state *s = state;
    if (s->is_active)
        SoapySDRDevice_deactivateStream(s->radio.device, s->stream, 0, 0);
    if (s->stream)
        SoapySDRDevice_closeStream(s->radio.device, s->stream);
    soapy_radio_close(&s->radio);
    free(s->planes);
}

const receiver_type soapy_receiver = {
    .prefix = "soapy:",
    .state_size = sizeof(soapy_state),
    .stall_advice = "check its cable and power",
    .connect = soapy_connect,
    .start = soapy_start,
    .receive = soapy_receive,
    .tune = soapy_tune,
    .disconnect = soapy_disconnect,
};
