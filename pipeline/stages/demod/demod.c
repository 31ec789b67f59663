#include <complex.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/common/phase.h"
#include "kernels/ops/detector.h"
#include "pipeline/stages/correct/moving_correction.h"
#include "pipeline/stages/demod/stereo.h"

enum { AM, FM, STEREO, USB, LSB, CW };
static const char *const modes[] = {"am", "fm", "stereo", "usb", "lsb", "cw", NULL};

#define CARRIER_MEAN_S 0.1 /* long against the lowest note of speech */
#define SIDEBAND_LOW_HZ 300.0
#define SIDEBAND_WIDTH_HZ 2700.0
#define CW_WIDTH_HZ 500.0
#define CW_PITCH_HZ 700.0
#define EDGE_HZ 200.0
#define DEEMPHASIS_SPAN                                                                            \
    18 /* time constants, after which the response is below a float's rounding */

typedef struct demod {
    int mode;
    double deviation_hz, deemphasis_s, low_hz, bandwidth_hz, pitch_hz;
    const char *save_path;

    iqf_detector detector;
    correction carrier;
    filter_step filter;
    stereo_decoder stereo;
    uint64_t pitch_step;
    float *saved;
} demod;

static const option_spec options[] = {
    {"mode", OPTION_CHOICE, offsetof(demod, mode), "The modulation of the signal.",
     .choices = modes, .required = true},
    {"deviation", OPTION_NUMBER, offsetof(demod, deviation_hz),
     "For fm, the frequency deviation that gives an output of 1. By default it is half the sample "
     "rate, which no signal can exceed.",
     .unit = "Hz", .min = 1e-3, .max = 1e12},
    {"deemphasis", OPTION_SECONDS, offsetof(demod, deemphasis_s),
     "For fm and stereo, the time constant of the de-emphasis filter, such as 50us or 75us for "
     "broadcasts. By default there is no de-emphasis.",
     .min = 1e-9, .max = 1},
    {"low", OPTION_NUMBER, offsetof(demod, low_hz),
     "For usb and lsb, the lower edge of the audio band. By default it is 300.", .unit = "Hz",
     .min = 10, .max = 1e12},
    {"bandwidth", OPTION_NUMBER, offsetof(demod, bandwidth_hz),
     "For usb and lsb, the width of the audio band, which starts at `low`; by default 2700. For "
     "cw, the width of the filter; by default 500.",
     .unit = "Hz", .min = 1, .max = 1e12},
    {"pitch", OPTION_NUMBER, offsetof(demod, pitch_hz),
     "For cw, the audio frequency at which a carrier at 0 Hz is heard. By default it is 700.",
     .unit = "Hz", .min = 1, .max = 1e12},
    {"save_taps", OPTION_TEXT, offsetof(demod, save_path),
     "A .npy file in which to save the taps of the band-pass or de-emphasis filter."},
    {0},
};

static iqf_status plan_detector(void *state, const iqf_stream *in, stage_plan *plan)
{
    plan->out->is_complex = false;
    return IQF_OK;
}

static iqf_status open_detector(void *state, iqf_device *device, const iqf_input_spec *in_spec,
                                iqf_op **op)
{
    return iqf_create_detector(device, in_spec, state, op);
}

static const stage_type detector_step = {.name = "detector",
                                         .inputs = {{"in", READS_SAMPLES}},
                                         .outputs = {{"out", IQF_SAMPLES}},
                                         .plan = plan_detector,
                                         .open = open_detector};

static iqf_status check_options(const demod *d)
{
    const struct {
        const char *name;
        bool is_given, applies;
    } uses[] = {
        {"deviation", !isnan(d->deviation_hz), d->mode == FM},
        {"deemphasis", !isnan(d->deemphasis_s), d->mode == FM || d->mode == STEREO},
        {"low", !isnan(d->low_hz), d->mode == USB || d->mode == LSB},
        {"bandwidth", !isnan(d->bandwidth_hz), d->mode >= USB},
        {"pitch", !isnan(d->pitch_hz), d->mode == CW},
        {"save_taps", d->save_path, d->mode >= USB || !isnan(d->deemphasis_s)},
    };
    for (size_t i = 0; i < IQF_COUNT(uses); i++)
        if (uses[i].is_given && !uses[i].applies)
            return IQF_REFUSE("%s has no use with mode=%s", uses[i].name, modes[d->mode]);
    return IQF_OK;
}

static double given_or(double value, double fallback)
{
    return isnan(value) ? fallback : value;
}

static iqf_status plan_am(demod *d, const iqf_stream *in, stage_plan *plan)
{
    d->detector = (iqf_detector){IQF_MAGNITUDE, 1};
    d->carrier.length = llround(fmin(fmax(CARRIER_MEAN_S * in->rate_hz, 2), MAX_CORRECTION_LENGTH));
    plan->next = (stage_step){&dcblock_stage, &d->carrier};
    return plan_detector(d, in, plan);
}

/* The one-pole filter's response, cut off where it no longer counts. */
static iqf_status design_deemphasis(vector *taps, double time_constant)
{
    const double count = ceil(DEEMPHASIS_SPAN * time_constant);
    if (count > MAX_TAPS)
        return IQF_REFUSE("this deemphasis needs %.0f taps, and the limit is %d", count, MAX_TAPS);
    IQF_TRY(taps_allocate(taps, (int64_t)count));
    for (int64_t k = 0; k < taps->count; k++)
        taps->values[2 * k] = -expm1(-1 / time_constant) * exp(-(double)k / time_constant);
    return IQF_OK;
}

static iqf_status plan_fm(demod *d, const iqf_stream *in, stage_plan *plan)
{
    const double deviation_hz =
        d->mode == STEREO ? BROADCAST_DEVIATION_HZ : given_or(d->deviation_hz, in->rate_hz / 2);
    d->detector = (iqf_detector){IQF_PHASE_STEP, (float)(in->rate_hz / (2 * M_PI * deviation_hz))};
    plan->window = 2;
    plan->lead = 1;
    stage_step *last = &plan->next;
    if (d->mode == STEREO) {
        plan->next = (stage_step){&stereo_step_type, &d->stereo};
        last = &d->stereo.audio_band.next;
    }
    if (!isnan(d->deemphasis_s)) {
        IQF_TRY(design_deemphasis(&d->filter.taps, d->deemphasis_s * in->rate_hz));
        *last = (stage_step){&filter_step_type, &d->filter};
        /* The step claims the delay of a symmetric filter, but this one answers at once. */
        plan->delay = -(double)(d->filter.taps.count - 1) / 2;
    }
    return plan_detector(d, in, plan);
}

/* A low-pass, moved up to `centre` without adding to the phase of its middle tap. */
static iqf_status design_band_pass(vector *taps, double centre, double width, double edge)
{
    IQF_TRY(low_pass_design(&(low_pass){width / 2, edge, 70}, taps));
    for (int64_t k = 0, middle = taps->count / 2; k < taps->count; k++) {
        const double complex tap =
            taps->values[2 * k] * cexp(2 * M_PI * I * centre * (double)(k - middle));
        taps->values[2 * k] = creal(tap);
        taps->values[2 * k + 1] = cimag(tap);
    }
    taps->is_complex = true;
    return IQF_OK;
}

static iqf_status plan_sideband(demod *d, const iqf_stream *in, stage_plan *plan)
{
    const double rate_hz = in->rate_hz;
    const double width_hz =
        given_or(d->bandwidth_hz, d->mode == CW ? CW_WIDTH_HZ : SIDEBAND_WIDTH_HZ);
    const double low_hz = given_or(d->low_hz, SIDEBAND_LOW_HZ);
    const double centre_hz =
        d->mode == CW ? given_or(d->pitch_hz, CW_PITCH_HZ) : low_hz + width_hz / 2;
    const double edge_hz = fmin(fmin(EDGE_HZ, low_hz), width_hz / 2);
    const double reach_hz = (width_hz + edge_hz) / 2;
    if (centre_hz < reach_hz)
        return IQF_REFUSE("pitch is %g Hz, but must be at least %g Hz for this bandwidth",
                          centre_hz, reach_hz);
    if (centre_hz + reach_hz > rate_hz / 2)
        return IQF_REFUSE("this audio reaches %g Hz, so the rate must be twice that, but it is "
                          "%.10g Hz; decimate less",
                          centre_hz + reach_hz, rate_hz);
    if (rate_hz > edge_hz * MAX_TAPS / 6)
        return IQF_REFUSE(
            "a rate of %.10g Hz is too high for a filter this narrow; put a ddc before it",
            rate_hz);
    IQF_TRY(design_band_pass(&d->filter.taps, (d->mode == LSB ? -centre_hz : centre_hz) / rate_hz,
                             width_hz / rate_hz, edge_hz / rate_hz));
    if (d->mode == CW) {
        d->pitch_step = phase_step(-centre_hz, rate_hz);
        d->filter.phase_steps = &d->pitch_step;
        d->filter.phase_step_count = 1;
    }
    d->detector = (iqf_detector){IQF_REAL_PART, 1};
    d->filter.next = (stage_step){&detector_step, &d->detector};
    return filter_step_plan(&d->filter, in, plan);
}

static iqf_status plan_demod(void *state, const iqf_stream *in, stage_plan *plan)
{
    demod *d = state;
    if (!in->is_complex)
        return IQF_REFUSE("its input is real, but it needs I/Q; put a ddc before it");
    IQF_TRY(check_options(d));
    d->filter.decim = 1;
    IQF_TRY((d->mode == AM ? plan_am : d->mode < USB ? plan_fm : plan_sideband)(d, in, plan));
    return taps_plan_saving(&d->filter.taps, d->save_path, &d->saved, plan);
}

static iqf_status open_demod(void *state, iqf_device *device, const iqf_input_spec *in_spec,
                             iqf_op **op)
{
    demod *d = state;
    return d->mode >= USB ? filter_step_open(&d->filter, device, in_spec, op)
                          : open_detector(&d->detector, device, in_spec, op);
}

static void release_demod(void *state)
{
    demod *d = state;
    free(d->filter.taps.values);
    free(d->saved);
    stereo_decoder_release(&d->stereo);
}

const stage_type demod_stage = {
    .name = "demod",
    .summary = "Turn a signal at 0 Hz into audio",
    .help = "Demodulates a signal that is centred on 0 Hz, and gives real samples at the input's "
            "rate. Its level is the signal's, until an `agc` follows. `am` gives the envelope "
            "`abs(x)` minus its mean over the last 0.1 s. `fm` is the discriminator `angle(x[n] * "
            "conj(x[n - 1])) * rate / (2 * pi * deviation)`. `usb` and `lsb` filter out one "
            "sideband and give its real part, with the other sideband suppressed by 70 dB. `cw` "
            "filters out the band round 0 Hz, shifts it up to `pitch`, and gives its real part. "
            "`stereo` is `fm` with a broadcast's deviation of 75 kHz, and gives a left and a right "
            "channel of 15 kHz each. They are the same if there is no pilot tone.",
    .example = "ddc offset=400k decim=100 | demod mode=fm deviation=5k | resample rate=8k",
    .inputs = {{"in", READS_SAMPLES}},
    .outputs = {{"out", IQF_SAMPLES}},
    .options = options,
    .state_size = sizeof(demod),
    .plan = plan_demod,
    .open = open_demod,
    .release = release_demod,
};
