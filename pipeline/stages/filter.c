#include "pipeline/stages/filter.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

#define DEFAULT_ATTEN_DB 70.0

/* Kaiser's formulas are fits that can fall a few dB short, and `atten` is a promise. They fall
 * shorter where the band's edge lies near its mirror image, since the two ripples add. */
static double design_margin_db(double cutoff, double transition)
{
    return fmin(cutoff, 0.5 - cutoff) < 4 * transition ? 9 : 4;
}

static iqf_status allocate_taps(vector *taps, int64_t count)
{
    taps->values = iqf_calloc(2 * count, sizeof *taps->values);
    taps->count = count;
    return taps->values ? IQF_OK : IQF_FAILED;
}

static double bessel_i0(double x)
{
    double sum = 1, term = 1;
    for (int k = 1; term > 1e-17 * sum; k++) {
        term *= x * x / (4.0 * k * k);
        sum += term;
    }
    return sum;
}

/* A Kaiser-windowed sinc of odd length, so that its delay is a whole number of samples. liquid-dsp
 * designs these in single precision, which leaves long ones up to 11 dB short of `atten`. */
static iqf_status design_low_pass(vector *taps, double cutoff, double transition, double atten_db)
{
    const double half = ceil((atten_db - 7.95) / (14.36 * transition) / 2);
    if (2 * half + 1 > MAX_TAPS)
        return IQF_REFUSE("this filter needs %.0f taps, and the limit is %d; widen the transition "
                          "or decimate in two stages",
                          2 * half + 1, MAX_TAPS);
    IQF_TRY(allocate_taps(taps, 2 * (int64_t)half + 1));
    const double beta = atten_db > 50
                            ? 0.1102 * (atten_db - 8.7)
                            : 0.5842 * pow(atten_db - 21, 0.4) + 0.07886 * (atten_db - 21);
    double *h = taps->values, gain = 0;
    for (int64_t k = 0; k < taps->count; k++) {
        const double t = (double)k - half, angle = 2 * M_PI * cutoff * t;
        h[2 * k] =
            (t == 0 ? 1 : sin(angle) / angle) * bessel_i0(beta * sqrt(1 - t * t / (half * half)));
        gain += h[2 * k];
    }
    for (int64_t k = 0; k < taps->count; k++)
        h[2 * k] = (float)(h[2 * k] / gain); /* as floats, so that save_taps is exact */
    return IQF_OK;
}

static iqf_status design(filter *f, double rate_hz)
{
    /* The defaults pass 80 % of the output band, and let nothing alias into any of it. */
    const double cutoff = isnan(f->cutoff_hz) ? 0.45 / (double)f->decim : f->cutoff_hz / rate_hz;
    if (cutoff >= 0.5)
        return IQF_REFUSE("cutoff is %.10g Hz, but must be below half the rate, %.10g Hz",
                          f->cutoff_hz, rate_hz / 2);
    const double widest = 2 * fmin(cutoff, 0.5 - cutoff);
    const double transition =
        isnan(f->transition_hz) ? fmin(cutoff * 2 / 9, widest) : f->transition_hz / rate_hz;
    if (transition > widest * (1 + 1e-9))
        return IQF_REFUSE("transition is %.10g Hz, but at most %.10g Hz fits round this cutoff",
                          f->transition_hz, widest * rate_hz);
    if (cutoff > 0.5 / (double)f->decim)
        iqf_log(IQF_LOG_WARNING,
                "a cutoff of %.10g Hz is above half the output rate, so the output will alias",
                f->cutoff_hz);
    const double atten_db = isnan(f->atten_db) ? DEFAULT_ATTEN_DB : f->atten_db;
    return design_low_pass(&f->taps, cutoff, transition,
                           atten_db + design_margin_db(cutoff, transition));
}

static iqf_status find_taps(filter *f, double rate_hz)
{
    const bool specified = !isnan(f->cutoff_hz) || !isnan(f->transition_hz) || !isnan(f->atten_db);
    if (f->taps_path && specified)
        return IQF_REFUSE("give either taps, or cutoff, transition and atten, but not both");
    if (f->taps_path)
        return iqf_within(vector_file_read(f->taps_path, MAX_TAPS, &f->taps), "taps");
    if (specified || f->decim > 1)
        return design(f, rate_hz);
    IQF_TRY(allocate_taps(&f->taps, 1));
    f->taps.values[0] = 1;
    return IQF_OK;
}

static iqf_status plan_saving(filter *f, stage_plan *plan)
{
    const int64_t width = f->taps.is_complex ? 2 : 1;
    f->saved = iqf_calloc(f->taps.count * width, sizeof *f->saved);
    if (!f->saved)
        return IQF_FAILED;
    for (int64_t i = 0; i < f->taps.count * width; i++)
        f->saved[i] = (float)f->taps.values[2 * i / width];
    plan->saved.path = f->save_path;
    plan->saved.values = f->saved;
    plan->saved.count = f->taps.count;
    plan->saved.is_complex = f->taps.is_complex;
    return IQF_OK;
}

iqf_status filter_plan(filter *f, const iqf_stream *in, stage_plan *plan)
{
    IQF_TRY(find_taps(f, in->rate_hz));
    plan->window = f->taps.count;
    plan->lead = f->taps.count - 1;
    plan->hop = f->decim;
    plan->delay = (double)(f->taps.count - 1) / 2;
    plan->out.is_complex |= f->taps.is_complex;
    return f->save_path ? plan_saving(f, plan) : IQF_OK;
}

/* Mixing and then filtering equals filtering with taps h[k] exp(j w k) and then mixing:
 *
 *     sum of h[k] x[n - k] exp(-j w (n - k)) = exp(-j w n) * sum of h[k] exp(j w k) x[n - k]
 *
 * The oscillator then runs at the output rate, and every offset reads the same input. */
static void turn_taps(const vector *taps, uint64_t step, int64_t width, float *out)
{
    for (int64_t k = 0; k < taps->count; k++) {
        const double turns = 0x1p-64 * (double)(int64_t)(step * (uint64_t)k);
        const double complex tap =
            (taps->values[2 * k] + I * taps->values[2 * k + 1]) * cexp(2 * M_PI * I * turns);
        float *place = out + (taps->count - 1 - k) * width;
        place[0] = (float)creal(tap);
        if (width == 2)
            place[1] = (float)cimag(tap);
    }
}

iqf_status filter_open(const filter *f, const uint64_t *steps, int count, iqf_device *device,
                       const iqf_feed *feed, iqf_op **op)
{
    const bool complex_taps = steps || f->taps.is_complex;
    const int64_t width = complex_taps ? 2 : 1;
    float *taps = iqf_calloc(count * f->taps.count * width, sizeof *taps);
    if (!taps)
        return IQF_FAILED;
    for (int i = 0; i < count; i++)
        turn_taps(&f->taps, steps ? steps[i] : 0, width, taps + i * f->taps.count * width);
    const iqf_fir fir = {taps,
                         complex_taps,
                         count,
                         (int)f->taps.count,
                         (int)f->decim,
                         steps,
                         (iqf_fir_method)f->method};
    const iqf_status status = device->kernels->fir(device, feed, &fir, op);
    free(taps);
    return status;
}

void filter_release(void *state)
{
    filter *f = state;
    free(f->taps.values);
    free(f->saved);
}
