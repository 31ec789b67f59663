#include "pipeline/stages/propagation/tuner.h"

#include <math.h>
#include <stdlib.h>

#include "io/core/input_info.h"
#include "kernels/common/phase.h"
#include "kernels/ops/pick.h"

#define FLAT_SHARE 0.8     /* of a channel's rate; nothing aliases into it */
#define RECEIVER_SHARE 0.9 /* of the input's rate; a receiver's filters bend the rest */
#define ATTEN_DB 90.0

iqf_status tuner_add(tuner *t, const iqf_stream *in, tuning wanted)
{
    if (fabs(wanted.offset_hz) > in->rate_hz / 2 || (!in->is_complex && wanted.offset_hz <= 0))
        return IQF_REFUSE("an offset is %.10g Hz, but the band is from %.10g to %.10g Hz",
                          wanted.offset_hz, in->is_complex ? -in->rate_hz / 2 : 0, in->rate_hz / 2);
    if (t->count == MAX_CHANNELS)
        return IQF_REFUSE("this gives over %d channels, which is the limit", MAX_CHANNELS);
    IQF_TRY(iqf_make_room(&t->wanted, t->count, sizeof *t->wanted));
    t->wanted[t->count++] = wanted;
    return IQF_OK;
}

/* The largest number up to `most` with no prime factor above 5. */
static int64_t smooth_factor(double most)
{
    int64_t best = 1;
    for (int64_t fives = 1; (double)fives <= most; fives *= 5)
        for (int64_t threes = fives; (double)threes <= most; threes *= 3)
            for (int64_t n = threes; (double)n <= most; n *= 2)
                best = IQF_MAX(best, n);
    return best;
}

static iqf_status design_filter(tuner *t, double rate_hz, double span_hz)
{
    filter *f = &t->filter;
    const int64_t decim = smooth_factor(fmin(FLAT_SHARE * rate_hz / span_hz, MAX_DECIM));
    const double channel_hz = decim > 1 ? rate_hz / (double)decim : NAN;
    *f = (filter){.decim = decim,
                  .cutoff_hz = 0.4999 * channel_hz,
                  .transition_hz = (1 - FLAT_SHARE) * channel_hz,
                  .atten_db = decim > 1 ? ATTEN_DB : NAN};
    IQF_TRY(filter_find_steps(f, rate_hz, 1 / (double)decim));
    for (int i = 0; i < f->step_count; i++)
        f->steps[i].is_flushed = true;
    f->steps[f->step_count - 1].next = t->then;
    return IQF_OK;
}

static iqf_status aim(tuner *t)
{
    t->sources = iqf_calloc(t->count, sizeof *t->sources);
    t->steps = iqf_calloc(t->count, sizeof *t->steps);
    t->centres_hz = iqf_calloc(t->count, sizeof *t->centres_hz);
    if (!t->sources || !t->steps || !t->centres_hz)
        return IQF_FAILED;
    for (size_t i = 0; i < t->count; i++) {
        const tuning *w = &t->wanted[i];
        t->sources[i] = w->source;
        t->steps[i] = phase_step(w->offset_hz, t->in.rate_hz);
        t->centres_hz[i] = t->in.offset_hz[w->source] + w->offset_hz;
    }
    return IQF_OK;
}

iqf_status tuner_plan(tuner *t, const iqf_stream *in, double span_hz, stage_step then,
                      stage_plan *plan)
{
    t->in = *in;
    t->then = then;
    IQF_TRY(aim(t));
    IQF_TRY(design_filter(t, in->rate_hz, span_hz));
    filter *f = &t->filter;
    const int count = (int)t->count;
    plan->out->kind = IQF_SAMPLES;
    plan->out->channels = count;
    plan->out->offset_hz = t->centres_hz;
    if (bank_step_pays(f->steps, count / in->channels, plan))
        return bank_step_plan(&f->bank, f->steps, t->sources, t->steps, count, plan);
    t->picks = in->channels > 1;
    if (t->picks) {
        plan->out->is_complex = true;
        plan->next = f->decim > 1 ? (stage_step){&filter_step_type, f->steps} : then;
        return IQF_OK;
    }
    f->steps->phase_steps = t->steps;
    f->steps->phase_step_count = count;
    return filter_step_plan(f->steps, in, plan);
}

iqf_status tuner_open(void *state, iqf_device *device, const iqf_input_spec *in_spec, iqf_op **op)
{
    tuner *t = state;
    if (t->picks)
        return iqf_create_pick(device, in_spec, &(iqf_pick){t->sources, t->steps, (int)t->count},
                               op);
    return filter_open(&t->filter, device, in_spec, op);
}

void tuner_release(tuner *t)
{
    filter_release(&t->filter);
    free(t->wanted);
    free(t->sources);
    free(t->steps);
    free(t->centres_hz);
}

void tuner_usable(const tuner *t, int channel, double rate_hz, double *low_hz, double *high_hz)
{
    const double offset_hz = t->wanted[channel].offset_hz,
                 edge_hz = RECEIVER_SHARE * t->in.rate_hz / 2;
    const double flat_hz = (rate_hz < t->in.rate_hz ? FLAT_SHARE : 1) * rate_hz / 2;
    *low_hz = fmax((t->in.is_complex ? -edge_hz : 0) - offset_hz, -flat_hz);
    *high_hz = fmin(edge_hz - offset_hz, flat_hz);
}
