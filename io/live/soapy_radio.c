#include "io/live/soapy_radio.h"

#include <SoapySDR/Logger.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_values.h"

enum { RX = SOAPY_SDR_RX };

static _Thread_local bool logged_loss;

/* Otherwise the drivers would print to standard error. "S" is a lost datagram. */
static void take_log(const SoapySDRLogLevel level, const char *message)
{
    if (level == SOAPY_SDR_SSI)
        logged_loss |= strchr(message, 'S') != NULL;
    else if (level <= SOAPY_SDR_WARNING)
        iqf_log(IQF_LOG_WARNING, "SoapySDR: %s", message);
}

bool soapy_take_logged_loss(void)
{
    const bool was = logged_loss;
    logged_loss = false;
    return was;
}

/* The next call to the device wipes its last error, so this must come first. */
static iqf_status checked(int result, const char *what)
{
    return result == 0 ? IQF_OK : IQF_REFUSE("cannot set %s: %s", what, SoapySDRDevice_lastError());
}

/* Drivers ignore a name that they do not know. Takes the list. */
static iqf_status check_name(const char *what, const char *given, char **names, size_t count)
{
    name_hint hint = {.given = given};
    bool is_known = false;
    for (size_t i = 0; i < count; i++) {
        is_known |= strcmp(names[i], given) == 0;
        name_hint_offer(&hint, names[i]);
    }
    const iqf_status status = is_known ? IQF_OK : name_hint_refuse(&hint, what);
    SoapySDRStrings_clear(&names, count);
    return status;
}

static iqf_status check_gain(const char *what, const char *text, SoapySDRRange range, double *db)
{
    if (!text_to_number(text, db) ||
        (range.maximum > range.minimum && (*db < range.minimum || *db > range.maximum)))
        return IQF_REFUSE("%s is '%.80s', but this radio takes %g to %g dB", what, text,
                          range.minimum, range.maximum);
    return IQF_OK;
}

static iqf_status set_element(SoapySDRDevice *device, size_t channel, const char *name,
                              const char *value)
{
    size_t count = 0;
    double db;
    char **names = SoapySDRDevice_listGains(device, RX, channel, &count);
    IQF_TRY(check_name("gain element", name, names, count));
    IQF_TRY(check_gain(name, value, SoapySDRDevice_getGainElementRange(device, RX, channel, name),
                       &db));
    return checked(SoapySDRDevice_setGainElement(device, RX, channel, name, db), name);
}

static iqf_status write_setting(SoapySDRDevice *device, size_t channel, const char *key,
                                const char *value)
{
    return checked(SoapySDRDevice_writeSetting(device, key, value), key);
}

/* For each KEY=VALUE of a comma list. */
static iqf_status set_each(SoapySDRDevice *device, size_t channel, const char *list,
                           iqf_status (*set)(SoapySDRDevice *, size_t, const char *, const char *))
{
    SoapySDRKwargs pairs = SoapySDRKwargs_fromString(list);
    iqf_status status = IQF_OK;
    for (size_t i = 0; i < pairs.size && status == IQF_OK; i++)
        status = set(device, channel, pairs.keys[i], pairs.vals[i]);
    SoapySDRKwargs_clear(&pairs);
    return status;
}

static iqf_status set_gain(SoapySDRDevice *device, size_t channel, const char *gain)
{
    const bool is_auto = text_equal(gain, "auto");
    if (SoapySDRDevice_hasGainMode(device, RX, channel))
        IQF_TRY(checked(SoapySDRDevice_setGainMode(device, RX, channel, is_auto), "the gain mode"));
    else if (is_auto)
        return IQF_REFUSE("gain is auto, but this radio has no automatic gain");
    if (is_auto || strchr(gain, '='))
        return is_auto ? IQF_OK : set_each(device, channel, gain, set_element);
    double db;
    IQF_TRY(check_gain("gain", gain, SoapySDRDevice_getGainRange(device, RX, channel), &db));
    return checked(SoapySDRDevice_setGain(device, RX, channel, db), "the gain");
}

static iqf_status set_up_channel(soapy_radio *radio, size_t channel, const radio_options *options,
                                 double rate_hz)
{
    SoapySDRDevice *device = radio->device;
    if (options->antenna) {
        size_t count = 0;
        char **names = SoapySDRDevice_listAntennas(device, RX, channel, &count);
        IQF_TRY(check_name("antenna", options->antenna, names, count));
        IQF_TRY(checked(SoapySDRDevice_setAntenna(device, RX, channel, options->antenna),
                        "the antenna"));
    }
    if (!isnan(options->ppm) && SoapySDRDevice_hasFrequencyCorrection(device, RX, channel))
        IQF_TRY(checked(SoapySDRDevice_setFrequencyCorrection(device, RX, channel, options->ppm),
                        "ppm"));
    else if (!isnan(options->ppm))
        radio->clock_ratio = 1 + 1e-6 * options->ppm;
    if (!isnan(rate_hz))
        IQF_TRY(checked(SoapySDRDevice_setSampleRate(device, RX, channel, rate_hz), "the rate"));
    if (!isnan(options->bandwidth_hz)) /* after the rate, from which many drivers derive one */
        IQF_TRY(checked(SoapySDRDevice_setBandwidth(device, RX, channel, options->bandwidth_hz),
                        "the bandwidth"));
    return options->gain ? set_gain(device, channel, options->gain) : IQF_OK;
}

static iqf_status choose_channels(soapy_radio *radio, const number_list *rx, const input_info *info)
{
    const size_t present = SoapySDRDevice_getNumChannels(radio->device, RX);
    radio->channel_count = rx->count ? rx->count : info->channels_from ? (size_t)info->channels : 1;
    if (radio->channel_count > IQF_MIN(present, MAX_RADIO_CHANNELS))
        return IQF_REFUSE("%zu channels were asked for, but this radio receives on %zu",
                          radio->channel_count, present);
    for (size_t i = 0; i < radio->channel_count; i++) {
        radio->channels[i] = rx->count ? (size_t)rx->values[i] : i;
        if (radio->channels[i] >= present)
            return IQF_REFUSE("rx is %zu, but this radio's channels are 0 to %zu",
                              radio->channels[i], present - 1);
    }
    return IQF_OK;
}

static double read_centre_hz(const soapy_radio *radio)
{
    return SoapySDRDevice_getFrequency(radio->device, RX, radio->channels[0]) * radio->clock_ratio -
           radio->shift_hz;
}

iqf_status soapy_radio_tune(soapy_radio *radio, double *freq_hz)
{
    const double tuned_hz = (*freq_hz + radio->shift_hz) / radio->clock_ratio;
    for (size_t i = 0; i < radio->channel_count; i++)
        IQF_TRY(checked(
            SoapySDRDevice_setFrequency(radio->device, RX, radio->channels[i], tuned_hz, NULL),
            "the frequency"));
    *freq_hz = read_centre_hz(radio);
    return IQF_OK;
}

static void warn_if_changed(const char *what, double asked_hz, double taken_hz)
{
    if (fabs(taken_hz - asked_hz) > 1 + 1e-6 * fabs(asked_hz))
        iqf_log(IQF_LOG_WARNING, "the radio was asked for a %s of %.10g Hz, but took %.10g Hz",
                what, asked_hz, taken_hz);
}

static iqf_status read_back(soapy_radio *radio, input_info *info)
{
    double freq_hz = info->freq_hz;
    if (info->freq_from)
        IQF_TRY(soapy_radio_tune(radio, &freq_hz));
    else
        freq_hz = read_centre_hz(radio);
    radio->nominal_rate_hz = SoapySDRDevice_getSampleRate(radio->device, RX, radio->channels[0]);
    warn_if_changed("rate", info->rate_hz, radio->nominal_rate_hz);
    warn_if_changed("centre", info->freq_hz, freq_hz);
    info->rate_from = info->freq_from = info->channels_from = NULL;
    info->rate_hz = info->freq_hz = NAN;
    input_learn_rate(info, radio->nominal_rate_hz * radio->clock_ratio, "the radio");
    input_learn_freq(info, freq_hz, "the radio");
    input_learn_channels(info, (int)radio->channel_count, "the radio");
    return info->rate_from
               ? IQF_OK
               : IQF_REFUSE("it reports no sample rate; give one that it supports with --rate");
}

iqf_status soapy_radio_open(soapy_radio *radio, const char *arguments, const radio_options *options,
                            input_info *info)
{
    SoapySDR_registerLogHandler(take_log);
    *radio = (soapy_radio){SoapySDRDevice_makeStrArgs(arguments), .shift_hz = options->shift_hz,
                           .clock_ratio = 1};
    if (!radio->device)
        return IQF_REFUSE("cannot open the radio: %s; `iqflow devices --radios` lists those found",
                          SoapySDRDevice_lastError());
    IQF_TRY(choose_channels(radio, &options->rx, info));
    if (options->settings)
        IQF_TRY(set_each(radio->device, 0, options->settings, write_setting));
    for (size_t i = 0; i < radio->channel_count; i++)
        IQF_TRY(set_up_channel(radio, radio->channels[i], options, info->rate_hz));
    return read_back(radio, info);
}

void soapy_radio_close(soapy_radio *radio)
{
    if (radio->device)
        SoapySDRDevice_unmake(radio->device);
    radio->device = NULL;
}

static json_t *describe_radio(const SoapySDRKwargs *keys)
{
    const char *driver = SoapySDRKwargs_get(keys, "driver"),
               *serial = SoapySDRKwargs_get(keys, "serial");
    char input[256];
    text_format(input, sizeof input, "soapy:driver=%s%s%s", driver ? driver : "",
                serial ? ",serial=" : "", serial ? serial : "");
    json_t *radio = json_pack("{s:o}", "input", json_text_or_null(input));
    for (size_t i = 0; i < keys->size; i++) /* a key that is not text is left out */
        json_object_set_new(radio, keys->keys[i], json_text_or_null(keys->vals[i]));
    return radio;
}

iqf_status soapy_list_radios(const char *arguments, json_t **list)
{
    SoapySDR_registerLogHandler(take_log);
    size_t count = 0;
    SoapySDRKwargs *found = SoapySDRDevice_enumerateStrArgs(arguments, &count);
    *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_list_add(list, describe_radio(&found[i]));
    SoapySDRKwargsList_clear(found, count);
    return *list ? IQF_OK : IQF_FAIL("out of memory for the list of radios");
}
