#include "io/sources/live/soapy_radio.h"

#include <math.h>

#include "base/json_values.h"
#include "io/sources/live/soapy_settings.h"

/* No radio has this rate, so a driver that reports it only echoes. */
#define IMPOSSIBLE_RATE_HZ 1000.0

/* What drivers take where they list less. An empty list leaves theirs. */
typedef struct true_limits {
    const char *driver;
    hz_ranges rates, frequencies, bandwidths;
} true_limits;

static const true_limits *true_limits_of(const soapy_radio *radio)
{
    static const true_limits known[] = {
        {"HackRF", .rates = {1, {{1e6, 20e6}}}},
        {"PlutoSDR", .frequencies = {1, {{46.875e6, 6e9}}}, .bandwidths = {1, {{200e3, 56e6}}}},
        {0},
    };
    const soapy_text driver = soapy_take_text(SoapySDRDevice_getDriverKey(radio->device));
    const true_limits *limits = known;
    while (limits->driver && !text_equal(limits->driver, driver.text))
        limits++;
    return limits;
}

typedef SoapySDRRange *range_lister(const SoapySDRDevice *, int, size_t, size_t *);

static hz_ranges ranges_of(const soapy_radio *radio, size_t channel, range_lister *list,
                           const hz_ranges *known)
{
    size_t count = 0;
    return known->count ? *known
                        : soapy_take_ranges(list(radio->device, RX, channel, &count), &count);
}

static bool differs(double asked_hz, double taken_hz)
{
    return fabs(taken_hz - asked_hz) > 1 + 1e-6 * fabs(asked_hz);
}

static void warn_if_changed(const char *what, double asked_hz, double taken_hz)
{
    if (differs(asked_hz, taken_hz))
        iqf_log(IQF_LOG_WARNING, "the radio was asked for a %s of %.10g Hz, but took %.10g Hz",
                what, asked_hz, taken_hz);
}

static iqf_status choose_channels(soapy_radio *radio, const number_list *rx, const input_info *info)
{
    const size_t present = SoapySDRDevice_getNumChannels(radio->device, RX);
    radio->channel_count = rx->count ? rx->count : info->channels_from ? (size_t)info->channels : 1;
    if (info->channels_from && (size_t)info->channels != radio->channel_count)
        return IQF_REFUSE("channels is %d, but rx names %zu", info->channels, rx->count);
    if (radio->channel_count > IQF_MIN(present, MAX_RADIO_CHANNELS)) {
        const soapy_text model = soapy_take_text(SoapySDRDevice_getHardwareKey(radio->device));
        return IQF_REFUSE("%zu channels were asked for, but this radio receives on %zu%s",
                          radio->channel_count, present,
                          text_equal(model.text, "RSPduo") ? "; it has two with mode=DT" : "");
    }
    for (size_t i = 0; i < radio->channel_count; i++) {
        const double number = rx->count ? rx->values[i] : (double)i;
        radio->channels[i] = (size_t)number;
        if (radio->channels[i] >= present || number != floor(number))
            return IQF_REFUSE("rx is %g, but this radio's channels are 0 to %zu", number,
                              present - 1);
        for (size_t k = 0; k < i; k++)
            if (radio->channels[k] == radio->channels[i])
                return IQF_REFUSE("rx names channel %g twice", number);
    }
    return IQF_OK;
}

static hz_ranges rates_of(const soapy_radio *radio, size_t channel)
{
    return ranges_of(radio, channel, SoapySDRDevice_getSampleRateRange,
                     radio->rtl ? &rtl_rates : &true_limits_of(radio)->rates);
}

static bool echoes_any_rate(SoapySDRDevice *device, size_t channel)
{
    soapy_mute_log(true);
    const bool echoes =
        SoapySDRDevice_setSampleRate(device, RX, channel, IMPOSSIBLE_RATE_HZ) == 0 &&
        SoapySDRDevice_getSampleRate(device, RX, channel) == IMPOSSIBLE_RATE_HZ;
    soapy_mute_log(false);
    return echoes;
}

/* A rate that is not listed is believed only from a driver that reports the hardware's, as an
 * SDRplay's and a Pluto's do. A USRP's list follows its rate, so the list is read last. */
static iqf_status set_rate(const soapy_radio *radio, size_t channel, double rate_hz,
                           double *taken_hz)
{
    SoapySDRDevice *device = radio->device;
    hz_ranges rates = rates_of(radio, channel);
    if (radio->rtl || true_limits_of(radio)->rates.count)
        IQF_TRY(hz_ranges_check(&rates, "rate", rate_hz));
    IQF_TRY(
        soapy_check_set(SoapySDRDevice_setSampleRate(device, RX, channel, rate_hz), "the rate"));
    *taken_hz = SoapySDRDevice_getSampleRate(device, RX, channel);
    rates = rates_of(radio, channel);
    if (hz_ranges_allow(&rates, *taken_hz) || differs(rate_hz, *taken_hz))
        return IQF_OK;
    if (echoes_any_rate(device, channel))
        return hz_ranges_check(&rates, "rate", *taken_hz);
    return soapy_check_set(SoapySDRDevice_setSampleRate(device, RX, channel, rate_hz), "the rate");
}

/* A driver's first rate may be one that it has not told the hardware, or that this model lacks. So
 * a rate is set even if none was asked for. */
static iqf_status choose_rate(const soapy_radio *radio, const input_info *info, double *rate_hz)
{
    const hz_ranges rates = rates_of(radio, radio->channels[0]);
    const double first_hz = SoapySDRDevice_getSampleRate(radio->device, RX, radio->channels[0]);
    *rate_hz = info->rate_from ? info->rate_hz : hz_ranges_nearest(&rates, first_hz);
    return info->rate_from || first_hz > 0
               ? IQF_OK
               : IQF_REFUSE("it reports no sample rate; give one that it supports with --rate");
}

static iqf_status set_antenna(SoapySDRDevice *device, size_t channel, const char *name)
{
    size_t count = 0;
    IQF_TRY(soapy_check_name(SoapySDRDevice_listAntennas(device, RX, channel, &count), &count,
                             "antenna", name));
    IQF_TRY(soapy_check_set(SoapySDRDevice_setAntenna(device, RX, channel, name), "the antenna"));
    soapy_check_taken("antenna", name,
                      soapy_take_text(SoapySDRDevice_getAntenna(device, RX, channel)).text);
    return IQF_OK;
}

/* Radios take a filter near the one asked for, and no label depends on it, so this only warns. */
static iqf_status set_bandwidth(const soapy_radio *radio, size_t channel, double hz)
{
    IQF_TRY(soapy_check_set(SoapySDRDevice_setBandwidth(radio->device, RX, channel, hz),
                            "the bandwidth"));
    const double taken_hz = SoapySDRDevice_getBandwidth(radio->device, RX, channel);
    const hz_ranges listed = ranges_of(radio, channel, SoapySDRDevice_getBandwidthRange,
                                       &true_limits_of(radio)->bandwidths);
    if (!(taken_hz > 0))
        iqf_log(IQF_LOG_WARNING, "bandwidth is ignored, since this radio has no filter to set");
    else if (differs(hz, taken_hz))
        warn_if_changed("bandwidth", hz, taken_hz);
    else if (hz_ranges_check(&listed, "bandwidth", hz) != IQF_OK)
        iqf_log(IQF_LOG_WARNING, "%s, and will use one of those", iqf_last_error());
    return IQF_OK;
}

static iqf_status set_up_channel(soapy_radio *radio, size_t channel, const radio_options *options,
                                 double rate_hz)
{
    SoapySDRDevice *device = radio->device;
    if (options->antenna)
        IQF_TRY(set_antenna(device, channel, options->antenna));
    if (!isnan(options->ppm) && SoapySDRDevice_hasFrequencyCorrection(device, RX, channel))
        IQF_TRY(soapy_check_set(SoapySDRDevice_setFrequencyCorrection(device, RX, channel, 0),
                                "the driver's own ppm to 0"));
    double taken_hz;
    IQF_TRY(set_rate(radio, channel, rate_hz, &taken_hz));
    if (channel != radio->channels[0] && taken_hz != radio->nominal_rate_hz)
        return IQF_REFUSE("its channels took different rates, %.10g and %.10g Hz",
                          radio->nominal_rate_hz, taken_hz);
    radio->nominal_rate_hz = taken_hz;
    if (!isnan(options->bandwidth_hz)) /* after the rate, from which many drivers derive one */
        IQF_TRY(set_bandwidth(radio, channel, options->bandwidth_hz));
    return options->gain ? soapy_set_gain(radio, channel, options->gain) : IQF_OK;
}

static double read_centre_hz(const soapy_radio *radio, size_t channel)
{
    return radio->has_ppm_component
               ? SoapySDRDevice_getFrequencyComponent(radio->device, RX, channel, "RF")
               : SoapySDRDevice_getFrequency(radio->device, RX, channel);
}

static int write_centre(const soapy_radio *radio, size_t channel, double hz)
{
    return radio->has_ppm_component
               ? SoapySDRDevice_setFrequencyComponent(radio->device, RX, channel, "RF", hz, NULL)
               : SoapySDRDevice_setFrequency(radio->device, RX, channel, hz, NULL);
}

static iqf_status move_centre(soapy_radio *radio, double tuned_hz, double *freq_hz)
{
    for (size_t i = 0; i < radio->channel_count; i++)
        IQF_TRY(
            soapy_check_set(write_centre(radio, radio->channels[i], tuned_hz), "the frequency"));
    const double taken_hz = read_centre_hz(radio, radio->channels[0]);
    if (!(fabs(taken_hz - tuned_hz) < radio->nominal_rate_hz / 2))
        return IQF_REFUSE("it cannot tune to %.10g Hz, and is at %.10g Hz", tuned_hz, taken_hz);
    for (size_t i = 1; i < radio->channel_count; i++) {
        const double other_hz = read_centre_hz(radio, radio->channels[i]);
        if (differs(taken_hz, other_hz))
            return IQF_REFUSE("its channels took different centres, %.10g and %.10g Hz", taken_hz,
                              other_hz);
    }
    *freq_hz = tuning_from_radio(&radio->tuning, taken_hz);
    return IQF_OK;
}

/* A radio that went somewhere else is put back, since a run may go on after the refusal. */
iqf_status soapy_radio_tune(soapy_radio *radio, double *freq_hz)
{
    double tuned_hz;
    IQF_TRY(tuning_to_radio(&radio->tuning, *freq_hz, &tuned_hz));
    const iqf_status status = move_centre(radio, tuned_hz, freq_hz);
    for (size_t i = 0; status != IQF_OK && radio->tuned_hz != 0 && i < radio->channel_count; i++)
        write_centre(radio, radio->channels[i], radio->tuned_hz);
    radio->tuned_hz = status == IQF_OK ? tuned_hz : radio->tuned_hz;
    return status;
}

static void learn_tuning(soapy_radio *radio, double freq_hz)
{
    const size_t channel = radio->channels[0];
    size_t count = 0;
    radio->has_ppm_component = soapy_lists(
        SoapySDRDevice_listFrequencies(radio->device, RX, channel, &count), &count, "CORR");
    radio->tuning.ranges = ranges_of(radio, channel, SoapySDRDevice_getFrequencyRange,
                                     &true_limits_of(radio)->frequencies);
    if (radio->rtl)
        rtl_limit_tuning(&radio->tuning, radio->rtl,
                         soapy_read_setting(radio, "direct_samp").text[0] > '0', freq_hz);
}

/* As with the rate, the radio is tuned even to the centre that it reports. */
static iqf_status set_centre(soapy_radio *radio, input_info *info)
{
    const tuning *t = &radio->tuning;
    const double first_hz = read_centre_hz(radio, radio->channels[0]);
    double freq_hz = info->freq_from ? info->freq_hz : tuning_from_radio(t, first_hz);
    if (t->options->sweep.range)
        IQF_TRY(tuning_check_sweep(t, info->rate_hz));
    else if (!info->freq_from && !hz_ranges_allow(&t->ranges, first_hz))
        return IQF_REFUSE("it is not tuned; give --freq");
    else
        IQF_TRY(soapy_radio_tune(radio, &freq_hz));
    warn_if_changed("centre", info->freq_hz, freq_hz);
    info->freq_from = NULL;
    input_learn_freq(info, freq_hz, "the radio");
    return IQF_OK;
}

iqf_status soapy_radio_open(soapy_radio *radio, const char *arguments, const radio_options *options,
                            input_info *info)
{
    soapy_take_over_log();
    *radio = (soapy_radio){SoapySDRDevice_makeStrArgs(arguments), .tuning = tuning_of(options)};
    SoapySDRDevice *device = radio->device;
    if (!device)
        return IQF_REFUSE("cannot open the radio: %s; `iqflow devices --radios` lists those found",
                          SoapySDRDevice_lastError());
    if (text_equal(soapy_take_text(SoapySDRDevice_getDriverKey(device)).text, "RTLSDR"))
        radio->rtl = rtl_tuner_named(soapy_take_text(SoapySDRDevice_getHardwareKey(device)).text);
    IQF_TRY(choose_channels(radio, &options->rx, info));
    IQF_TRY(soapy_write_settings(radio, arguments, options->settings));
    double rate_hz;
    IQF_TRY(choose_rate(radio, info, &rate_hz));
    for (size_t i = 0; i < radio->channel_count; i++)
        IQF_TRY(set_up_channel(radio, radio->channels[i], options, rate_hz));
    warn_if_changed("rate", info->rate_hz, radio->nominal_rate_hz);
    info->rate_from = info->channels_from = NULL;
    input_learn_rate(info, radio->nominal_rate_hz * radio->tuning.clock_ratio, "the radio");
    input_learn_channels(info, (int)radio->channel_count, "the radio");
    if (!info->rate_from)
        return IQF_REFUSE("it reports no sample rate after being given %.10g Hz", rate_hz);
    learn_tuning(radio, info->freq_hz);
    return set_centre(radio, info);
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
    soapy_take_over_log();
    size_t count = 0;
    SoapySDRKwargs *found = SoapySDRDevice_enumerateStrArgs(arguments, &count);
    *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_list_add(list, describe_radio(&found[i]));
    SoapySDRKwargsList_clear(found, count);
    return *list ? IQF_OK : IQF_FAIL("out of memory for the list of radios");
}
