#include "pipeline/stages/filter/bank_step.h"

enum {
    LEAST_MIXERS = 4,
    MOST_DECIM =
        4096, /* beyond which a live input's short blocks would waste most of a transform */
};

/* The other stages on this input bring at least one mixer each. */
bool bank_step_pays(const filter_step *first, int mixers, const stage_plan *plan)
{
    return first->kept > 0 && first->decim <= MOST_DECIM && first->method != IQF_FIR_DIRECT &&
           mixers + plan->siblings >= LEAST_MIXERS;
}

static const filter_step *early_step_after(const filter_step *step)
{
    const filter_step *next = step->next.type == &filter_step_type ? step->next.state : NULL;
    return next && next->kept > 0 ? next : NULL;
}

iqf_status bank_step_plan(bank_step *b, const filter_step *first, const int32_t *sources,
                          const uint64_t *steps, int count, stage_plan *plan)
{
    const double pass = first->kept / 2;
    int64_t decim = 1, delay = 0;
    for (const filter_step *s = first; s && decim * s->decim <= MOST_DECIM;
         s = early_step_after(s)) {
        delay += s->is_centred ? 0 : s->taps.count / 2 * decim;
        decim *= s->decim;
        plan->next = s->next;
    }
    const double stop = 1 / (double)decim - pass;
    const int64_t half = IQF_MAX(iqf_bank_window(pass, stop) / 2, delay);
    b->bank = (iqf_bank){sources, steps, count, (int)decim, (int)(2 * half + 1), pass, stop};
    plan->window = b->bank.window;
    plan->hop = decim;
    plan->lead = half + delay;
    plan->tail = half - (first->is_flushed ? 0 : delay);
    plan->delay = (double)delay;
    plan->out->is_complex = true;

    if (!*plan->shared)
        *plan->shared = iqf_calloc(1, sizeof(iqf_bank_group));
    if (!*plan->shared)
        return IQF_FAILED;
    if (!iqf_bank_join(&b->bank, *plan->shared))
        iqf_bank_join(&b->bank, &b->alone);
    return IQF_OK;
}
