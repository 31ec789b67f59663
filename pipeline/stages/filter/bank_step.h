/* A filter bank in place of the first steps of many mixing filters. It passes exactly what those
 * steps pass, with their delay, so the steps after it give the same channels. */
#ifndef IQF_BANK_STEP_H
#define IQF_BANK_STEP_H

#include "kernels/ops/bank.h"
#include "pipeline/stages/filter/filter_step.h"

/* All zero is one that is not used. */
typedef struct bank_step {
    iqf_bank bank;
    iqf_bank_group alone; /* if it cannot share its transforms */
} bank_step;

/* Whether it pays, for so many mixers on each of the input's channels. */
bool bank_step_pays(const filter_step *first, int mixers, const stage_plan *plan);

/* For `count` channels, whose sources and steps must outlive it. */
iqf_status bank_step_plan(bank_step *b, const filter_step *first, const int32_t *sources,
                          const uint64_t *steps, int count, stage_plan *plan);

#endif
