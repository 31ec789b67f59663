#include <math.h>
#include <stdlib.h>

#include "io/core/input_info.h"
#include "kernels/common/phase.h"
#include "pipeline/stages/filter/filter.h"

typedef struct ddc {
    filter filter;
    number_list offsets_hz, freqs_hz;
    double rate_hz;

    uint64_t *steps;
    double *centres_hz;
} ddc;

static const option_spec options[] = {
    {"offset", OPTION_NUMBERS, offsetof(ddc, offsets_hz),
     "The frequencies to bring to 0 Hz, measured from the centre of the stage's input. By default "
     "it is that centre.",
     .unit = "Hz", .min = -1e12, .max = 1e12},
    {"freq", OPTION_NUMBERS, offsetof(ddc, freqs_hz),
     "The radio frequencies to bring to 0 Hz, as an alternative to offset.", .unit = "Hz",
     .min = -MAX_FREQ_HZ, .max = MAX_FREQ_HZ},
    {"rate", OPTION_NUMBER, offsetof(ddc, rate_hz),
     "The output's sample rate, as an alternative to decim. It need not divide the input's.",
     .unit = "Hz", .min = MIN_RATE_HZ, .max = MAX_RATE_HZ},
    FILTER_OPTIONS,
    {"centred", OPTION_SWITCH, offsetof(filter, is_centred),
     "Take the designed filter's delay out of the samples, so that output i is the input at sample "
     "i * decim. A cut-out part of a recording then keeps both its ends."},
    {0},
};

/* Real samples start at 0 Hz unless they are said to start elsewhere. */
static iqf_status find_centre(const iqf_stream *in, double *centre_hz)
{
    if (in->is_retuned)
        return IQF_REFUSE(
            "freq needs one centre, but the input is retuned or tunable; give offset, or pick "
            "one part of a recording with --skip and --duration");
    for (int c = 1; c < in->channels; c++)
        if (in->offset_hz[c] != in->offset_hz[0])
            return IQF_REFUSE("freq needs one centre, but the channels have several; give offset, "
                              "or pick one channel with select");
    const bool is_unknown = isnan(in->input_freq_hz);
    if (is_unknown && in->is_complex && !in->was_real)
        return IQF_REFUSE("the input's centre frequency is unknown; give --freq, or use offset");
    *centre_hz = (is_unknown ? 0 : in->input_freq_hz) + in->offset_hz[0];
    return IQF_OK;
}

static iqf_status find_offset(const ddc *d, const iqf_stream *in, size_t i, double *offset_hz)
{
    const double half_hz = in->rate_hz / 2;
    if (d->freqs_hz.count == 0) {
        *offset_hz = d->offsets_hz.count ? d->offsets_hz.values[i] : 0;
        if (fabs(*offset_hz) > half_hz)
            return IQF_REFUSE("offset is %.10g Hz, but must be within half the rate, %.10g Hz, of "
                              "the centre",
                              *offset_hz, half_hz);
        return IQF_OK;
    }
    double centre_hz = 0;
    IQF_TRY(find_centre(in, &centre_hz));
    const double freq_hz = d->freqs_hz.values[i];
    const double low_hz = centre_hz - (in->is_complex ? half_hz : 0), high_hz = centre_hz + half_hz;
    if (freq_hz < low_hz || freq_hz > high_hz)
        return IQF_REFUSE("freq is %.12g Hz, but the input's band is from %.12g to %.12g Hz",
                          freq_hz, low_hz, high_hz);
    *offset_hz = freq_hz - centre_hz;
    return IQF_OK;
}

static iqf_status plan_filter(ddc *d, const iqf_stream *in, stage_plan *plan)
{
    filter *f = &d->filter;
    if (f->is_centred && f->taps_path)
        return IQF_REFUSE("centred is for a designed filter, and not for taps");
    if (isnan(d->rate_hz))
        return filter_plan(f, in, plan);
    if (f->decim != 1)
        return IQF_REFUSE("give either rate or decim, but not both");
    const double decim = round(in->rate_hz / d->rate_hz);
    if (decim <= MAX_DECIM && filter_gives_rate(in->rate_hz / decim, d->rate_hz)) {
        f->decim = (int64_t)decim;
        return filter_plan(f, in, plan);
    }
    if (f->taps_path || f->save_path)
        return IQF_REFUSE("taps and save_taps need a rate that divides the input's %.15g Hz; leave "
                          "them out, or give decim and follow it with resample",
                          in->rate_hz);
    return filter_plan_rate(f, in, d->rate_hz, plan);
}

static iqf_status plan_ddc(void *state, const iqf_stream *in, stage_plan *plan)
{
    ddc *d = state;
    if (d->offsets_hz.count && d->freqs_hz.count)
        return IQF_REFUSE("give either offset or freq, but not both");
    const size_t count = IQF_MAX(d->offsets_hz.count + d->freqs_hz.count, 1);
    const size_t channels = count * in->channels;
    if (channels > MAX_CHANNELS)
        return IQF_REFUSE("this gives %zu channels, and the limit is %d", channels, MAX_CHANNELS);
    d->steps = iqf_calloc(count, sizeof *d->steps);
    d->centres_hz = iqf_calloc(channels, sizeof *d->centres_hz);
    if (!d->steps || !d->centres_hz)
        return IQF_FAILED;
    for (size_t i = 0; i < count; i++) {
        double offset_hz = 0;
        IQF_TRY(find_offset(d, in, i, &offset_hz));
        d->steps[i] = phase_step(offset_hz, in->rate_hz);
        for (int c = 0; c < in->channels; c++)
            d->centres_hz[c * count + i] = in->offset_hz[c] + offset_hz;
    }

    d->filter.steps->phase_steps = d->steps;
    d->filter.steps->phase_step_count = (int)count;
    IQF_TRY(plan_filter(d, in, plan));
    plan->out->channels = (int)channels;
    plan->out->offset_hz = d->centres_hz;
    if (d->freqs_hz.count && isnan(in->input_freq_hz))
        plan->out->input_freq_hz = 0;
    return IQF_OK;
}

static void release_ddc(void *state)
{
    ddc *d = state;
    filter_release(&d->filter);
    free(d->steps);
    free(d->centres_hz);
}

const stage_type ddc_stage = {
    .name = "ddc",
    .summary = "Cut out channels: mix down, filter and decimate",
    .help =
        "Gives `fir` of `x * exp(-2j * pi * offset * n / rate)`, one channel for each offset. "
        "`n` counts from the start of the input, also after `--skip`. With several input "
        "channels, each gives all the offsets in turn. With no decimation and no filter "
        "options it only mixes. Of a real tone it keeps one side, which `spectrum` reads 3 dB "
        "lower; the levels of `beacon`, `doppler`, `detect` and `sound` allow for that. "
        "A `rate` that divides the input's is the same as that `decim`. Any other is reached by "
        "interpolation, as in `resample`, with no delay. `freq` is measured against the centre "
        "with which the run starts, or from 0 Hz in real samples whose centre is not given. "
        "Four or more channels of one input, from one `ddc` or several, share a single FFT as "
        "their first step, so that more cost little. They keep the passband, the attenuation and "
        "the delay of the designed filter, and differ from it by no more than its ripple. With "
        "`taps`, `save_taps` or `method=direct`, each channel is exactly that of the taps.",
    .example = "ddc offset=-250k,400k decim=16",
    .inputs = {{"in", READS_SAMPLES}},
    .outputs = {{"out", IQF_SAMPLES}},
    .shares_input = true,
    .options = options,
    .state_size = sizeof(ddc),
    .plan = plan_ddc,
    .open = filter_open,
    .release = release_ddc,
};
