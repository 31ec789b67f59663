#include <math.h>
#include <stdlib.h>

#include "pipeline/stages/filter.h"

enum { MAX_FACTOR = 1 << 16 };

typedef struct resample {
    filter filter;
    double rate_hz;
    int64_t up, down;
} resample;

static const option_spec options[] = {
    {"rate", OPTION_NUMBER, offsetof(resample, rate_hz),
     "the output's rate, in place of up and down", .unit = "Hz", .min = 1e-6, .max = 1e12},
    {"up", OPTION_INTEGER, offsetof(resample, up), "the factor to interpolate by; by default 1",
     .min = 1, .max = MAX_FACTOR},
    {"down", OPTION_INTEGER, offsetof(resample, down), "the factor to decimate by; by default 1",
     .min = 1, .max = MAX_DECIM},
    TAPS_OPTIONS,
    {0},
};

static bool is_within_limits(double up, double down)
{
    return up >= 1 && up <= MAX_FACTOR && down >= 1 && down <= (up == 1 ? MAX_DECIM : MAX_FACTOR);
}

/* The first exact fraction is in its lowest terms. Failing one, the message offers the nearest. */
static iqf_status find_factors(resample *r, double in_hz)
{
    double nearest_hz = NAN;
    for (int64_t up = 1; up <= MAX_FACTOR; up++) {
        const double down = round((double)up * in_hz / r->rate_hz);
        if (!is_within_limits((double)up, down))
            continue;
        const double out_hz = in_hz * (double)up / down;
        if (!(fabs(out_hz - r->rate_hz) >= fabs(nearest_hz - r->rate_hz))) {
            nearest_hz = out_hz;
            r->up = up;
            r->down = (int64_t)down;
        }
        if (fabs(out_hz - r->rate_hz) <= 1e-13 * r->rate_hz)
            return IQF_OK;
    }
    if (isnan(nearest_hz))
        return IQF_REFUSE("rate is %.10g Hz, too far from the input's %.10g Hz for one stage",
                          r->rate_hz, in_hz);
    return IQF_REFUSE(
        "%.15g Hz is not the input's %.15g Hz times a ratio of numbers up to %d; the "
        "nearest is up=%lld down=%lld, which gives %.15g Hz; two stages may reach it exactly",
        r->rate_hz, in_hz, MAX_FACTOR, (long long)r->up, (long long)r->down, nearest_hz);
}

static iqf_status settle_factors(resample *r, double in_hz)
{
    if (isnan(r->rate_hz) == (r->up < 0 && r->down < 0))
        return IQF_REFUSE("give either a rate, or up and down");
    if (!isnan(r->rate_hz))
        return find_factors(r, in_hz);
    r->up = IQF_MAX(r->up, 1);
    r->down = IQF_MAX(r->down, 1);
    if (!is_within_limits((double)r->up, (double)r->down))
        return IQF_REFUSE("down is %lld, but can be at most %d unless up is 1", (long long)r->down,
                          MAX_FACTOR);
    return IQF_OK;
}

static iqf_status plan_resample(void *state, const iqf_stream *in, stage_plan *plan)
{
    resample *r = state;
    filter *f = &r->filter;
    IQF_TRY(settle_factors(r, in->rate_hz));
    f->decim = r->up == 1 ? r->down : 1;
    if (r->up == 1)
        return filter_plan(f, in, plan);

    const double up = (double)r->up;
    IQF_TRY(filter_find_steps(f, in->rate_hz * up, 1 / (double)IQF_MAX(r->up, r->down)));
    vector *taps = &f->steps->taps;
    for (int64_t k = 0; k < taps->count && !f->taps_path; k++)
        taps->values[2 * k] *= up; /* for the zeros between the samples */
    plan->window = iqf_ceil_div(taps->count, r->up);
    plan->lead = plan->window - 1;
    plan->hop = r->down;
    plan->up = r->up;
    plan->delay = (double)(taps->count - 1) / 2 / up;
    plan->out.is_complex |= taps->is_complex;
    return taps_plan_saving(taps, f->save_path, &f->saved, plan);
}

static iqf_status open_resample(void *state, iqf_device *device, const iqf_feed *feed, iqf_op **op)
{
    const resample *r = state;
    if (r->up == 1)
        return filter_open(state, device, feed, op);
    const vector *taps = &r->filter.steps->taps;
    const int64_t length = iqf_ceil_div(taps->count, r->up), row = length << taps->is_complex;
    float *phases = iqf_calloc(r->up * row, sizeof *phases);
    if (!phases)
        return IQF_FAILED;
    for (int64_t phase = 0; phase < r->up; phase++)
        taps_reverse(taps, phase, r->up, length, phases + phase * row);
    const iqf_resample parameters = {phases, taps->is_complex, (int)length, (int)r->up,
                                     (int)r->down};
    const iqf_status status = device->kernels->resample(device, feed, &parameters, op);
    free(phases);
    return status;
}

const stage_type resample_stage = {
    .name = "resample",
    .summary = "Change the rate by a ratio",
    .help = "Gives the first `ceil(n * up / down)` values of `upfirdn(h, x, up, down)`. A designed "
            "`h` sums to `up`, so that levels are kept; taps from a file are used as they are. A "
            "`rate` must be the input's times a ratio of numbers up to 65536, or divide it.",
    .example = "ddc offset=200k decim=12 | resample rate=48k",
    .output = IQF_SAMPLES,
    .options = options,
    .state_size = sizeof(resample),
    .plan = plan_resample,
    .open = open_resample,
    .release = filter_release,
};
