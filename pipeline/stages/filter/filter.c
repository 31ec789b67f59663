#include "pipeline/stages/filter/filter.h"

#include <math.h>
#include <stdlib.h>

/* Below the first, one step costs little more than two. Up to the second, an early step's windows
 * are short enough for the fastest kernels. */
enum { LEAST_SPLIT_DECIM = 16, EARLY_DECIM = 64, MAX_SAVED_TAPS = 1 << 26 };

static int64_t least_factor(int64_t n)
{
    for (int64_t factor = 2; factor * factor <= n; factor++)
        if (n % factor == 0)
            return factor;
    return n;
}

/* The factor to take next out of `left`. The last step has the sharp edge, and so the most taps for
 * each of its input samples: it gets the smallest factor, to have the fewest of those. */
static int64_t next_factor(int64_t left)
{
    const int64_t early = left / least_factor(left);
    if (early == 1)
        return left;
    for (int64_t factor = EARLY_DECIM; factor > 1; factor--)
        if (early % factor == 0)
            return factor;
    return least_factor(early);
}

static iqf_status add_step(filter *f, int64_t decim, filter_step **step)
{
    if (decim > MAX_STEP_DECIM)
        return IQF_REFUSE(
            "this needs a step that decimates by %lld, and the limit is %d; a designed "
            "filter is split into steps if the factor has small primes",
            (long long)decim, MAX_STEP_DECIM);
    *step = &f->steps[f->step_count++];
    (*step)->decim = decim;
    (*step)->is_centred = f->is_centred;
    (*step)->method = (iqf_fir_method)f->method;
    if (f->step_count > 1)
        (*step)[-1].next = (stage_step){&filter_step_type, *step};
    return IQF_OK;
}

/* An early step passes all that the last one will, and stops only what would alias onto that.
 * `last` is the last one's filter, and is brought to the new rate. */
static iqf_status design_early_step(filter_step *step, low_pass *last)
{
    const double band = 1 / (double)step->decim, kept = 2 * last->cutoff + last->transition;
    step->kept = kept;
    last->cutoff /= band;
    last->transition /= band;
    return low_pass_design(&(low_pass){band / 2, band - kept, last->atten_db}, &step->taps);
}

/* Adds centred steps that decimate by a power of two, which is left in `decim`, to between two and
 * four times the rate that the filter `last` needs. Its output has `out_band` times the input's
 * rate. `last` is brought to the new rate. */
static iqf_status decimate_early(filter *f, double out_band, low_pass *last)
{
    const double kept = fmax(2 * last->cutoff + last->transition, out_band);
    f->decim = (int64_t)ldexp(1, IQF_MAX(ilogb(0.5 / kept), 0));
    for (int64_t left = f->decim; left > 1;) {
        filter_step *step;
        IQF_TRY(add_step(f, IQF_MIN(left, EARLY_DECIM), &step));
        left /= step->decim;
        step->is_centred = true;
        IQF_TRY(design_early_step(step, last));
    }
    return IQF_OK;
}

static iqf_status add_unit_tap(filter *f, int64_t decim)
{
    filter_step *step;
    IQF_TRY(add_step(f, decim, &step));
    IQF_TRY(taps_allocate(&step->taps, 1));
    step->taps.values[0] = 1;
    return IQF_OK;
}

static iqf_status design_steps(filter *f, low_pass spec)
{
    const bool splits = f->decim >= LEAST_SPLIT_DECIM &&
                        (spec.cutoff + spec.transition / 2) * (double)f->decim < 0.75;
    for (int64_t left = f->decim;;) {
        const int64_t decim = splits ? next_factor(left) : left;
        filter_step *step;
        IQF_TRY(add_step(f, decim, &step));
        left /= decim;
        if (left == 1)
            return low_pass_design(&spec, &step->taps);
        IQF_TRY(design_early_step(step, &spec));
    }
}

iqf_status filter_find_steps(filter *f, double rate_hz, double band)
{
    const bool specified = !isnan(f->cutoff_hz) || !isnan(f->transition_hz) || !isnan(f->atten_db);
    if (f->taps_path && specified)
        return IQF_REFUSE("give either taps, or cutoff, transition and atten, but not both");
    if (!f->taps_path && (specified || band < 1)) {
        low_pass spec;
        IQF_TRY(
            low_pass_specify(f->cutoff_hz, f->transition_hz, f->atten_db, rate_hz, band, &spec));
        return design_steps(f, spec);
    }
    if (!f->taps_path)
        return add_unit_tap(f, f->decim);
    filter_step *only;
    IQF_TRY(add_step(f, f->decim, &only));
    return iqf_within(vector_file_read(f->taps_path, MAX_TAPS, &only->taps), "taps");
}

/* A filter after decimation by D equals, before it, the same taps set D samples apart. */
static iqf_status join_steps(const filter *f, vector *whole)
{
    IQF_TRY(taps_allocate(whole, 1));
    whole->values[0] = 1;
    int64_t spacing = 1;
    for (const filter_step *s = f->steps; s < f->steps + f->step_count; spacing *= s++->decim) {
        const vector before = *whole;
        const int64_t count = before.count + (s->taps.count - 1) * spacing;
        if (count > MAX_SAVED_TAPS)
            return IQF_REFUSE("save_taps would hold over %d taps, which is the limit",
                              MAX_SAVED_TAPS);
        const iqf_status status = taps_allocate(whole, count);
        for (int64_t k = 0; k < s->taps.count && status == IQF_OK; k++)
            for (int64_t i = 0; i < before.count; i++)
                whole->values[2 * (k * spacing + i)] +=
                    s->taps.values[2 * k] * before.values[2 * i];
        free(before.values);
        IQF_TRY(status);
    }
    return IQF_OK;
}

/* Saved taps are the formula of every channel, which a bank would keep only to within its ripple.
 */
static iqf_status plan_first_step(filter *f, const iqf_stream *in, stage_plan *plan)
{
    const int mixers = f->steps->phase_step_count, count = mixers * in->channels;
    if (mixers == 0 || f->save_path || !bank_step_pays(f->steps, mixers, plan))
        return filter_step_plan(f->steps, in, plan);
    f->sources = iqf_calloc(count, sizeof *f->sources);
    f->phase_steps = iqf_calloc(count, sizeof *f->phase_steps);
    if (!f->sources || !f->phase_steps)
        return IQF_FAILED;
    for (int c = 0; c < count; c++) {
        f->sources[c] = c / mixers;
        f->phase_steps[c] = f->steps->phase_steps[c % mixers];
    }
    return bank_step_plan(&f->bank, f->steps, f->sources, f->phase_steps, count, plan);
}

iqf_status filter_plan(filter *f, const iqf_stream *in, stage_plan *plan)
{
    IQF_TRY(filter_find_steps(f, in->rate_hz, 1 / (double)f->decim));
    IQF_TRY(plan_first_step(f, in, plan));
    if (f->step_count == 1 || !f->save_path)
        return taps_plan_saving(&f->steps->taps, f->save_path, &f->saved, plan);
    vector whole;
    iqf_status status = join_steps(f, &whole);
    if (status == IQF_OK)
        status = taps_plan_saving(&whole, f->save_path, &f->saved, plan);
    free(whole.values);
    return status;
}

/* Whole factors come first, since they cost far less for each input sample. */
iqf_status filter_plan_rate(filter *f, const iqf_stream *in, double rate_hz, stage_plan *plan)
{
    const double in_hz = in->rate_hz, ample_hz = 2 * fmax(in_hz, rate_hz);
    if (rate_hz > in_hz * MAX_FACTOR || in_hz > rate_hz * MAX_DECIM)
        return IQF_REFUSE("rate is %.10g Hz, too far from the input's %.10g Hz for one stage",
                          rate_hz, in_hz);
    low_pass spec;
    IQF_TRY(low_pass_specify(f->cutoff_hz, f->transition_hz, f->atten_db, ample_hz,
                             fmin(in_hz, rate_hz) / ample_hz, &spec));
    spec.cutoff *= ample_hz / in_hz;
    spec.transition *= ample_hz / in_hz;
    IQF_TRY(decimate_early(f, rate_hz / in_hz, &spec));
    IQF_TRY(interpolator_design(&f->last, in_hz / (double)f->decim, rate_hz, spec));
    if (f->step_count == 0 && !f->steps->phase_steps)
        return interpolator_type.plan(&f->last, in, plan);
    if (f->step_count == 0)
        IQF_TRY(add_unit_tap(f, 1));
    f->steps[f->step_count - 1].next = (stage_step){&interpolator_type, &f->last};
    return plan_first_step(f, in, plan);
}

iqf_status filter_open(void *state, iqf_device *device, const iqf_input_spec *in_spec, iqf_op **op)
{
    filter *f = state;
    if (f->bank.bank.count)
        return iqf_create_bank(device, in_spec, &f->bank.bank, op);
    return f->step_count ? filter_step_open(f->steps, device, in_spec, op)
                         : interpolator_type.open(&f->last, device, in_spec, op);
}

void filter_release(void *state)
{
    filter *f = state;
    for (int i = 0; i < f->step_count; i++)
        free(f->steps[i].taps.values);
    free(f->last.taps);
    free(f->sources);
    free(f->phase_steps);
    free(f->saved);
}
