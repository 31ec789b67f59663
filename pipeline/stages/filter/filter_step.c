#include "pipeline/stages/filter/filter_step.h"

#include <stdlib.h>

void taps_reverse(const vector *taps, int64_t first, int64_t spacing, int64_t count, float *out)
{
    for (int64_t k = first + (count - 1) * spacing; k >= first; k -= spacing)
        for (int part = 0; part <= taps->is_complex; part++)
            *out++ = k < taps->count ? (float)taps->values[2 * k + part] : 0;
}

iqf_status taps_plan_saving(const vector *taps, const char *path, float **copy, stage_plan *plan)
{
    if (!path)
        return IQF_OK;
    const int64_t width = taps->is_complex ? 2 : 1;
    *copy = iqf_calloc(taps->count * width, sizeof **copy);
    if (!*copy)
        return IQF_FAILED;
    for (int64_t i = 0; i < taps->count * width; i++)
        (*copy)[i] = (float)taps->values[2 * i / width];
    plan->saved.path = path;
    plan->saved.values = *copy;
    plan->saved.count = taps->count;
    plan->saved.is_complex = taps->is_complex;
    return IQF_OK;
}

iqf_status filter_step_plan(void *state, const iqf_stream *in, stage_plan *plan)
{
    const filter_step *s = state;
    if (s->taps.count * s->phase_step_count > MAX_BANK_TAPS)
        return IQF_REFUSE("%d offsets of %lld taps each exceed the limit of %d taps in all",
                          s->phase_step_count, (long long)s->taps.count, MAX_BANK_TAPS);
    plan->window = s->taps.count;
    plan->lead = s->is_centred ? s->taps.count / 2 : s->taps.count - 1;
    plan->tail = s->is_flushed || s->is_centred ? s->taps.count / 2 : 0;
    plan->hop = s->decim;
    plan->delay = s->is_centred ? 0 : (double)(s->taps.count - 1) / 2;
    plan->out->is_complex |= s->taps.is_complex || s->phase_steps;
    plan->next = s->next;
    return IQF_OK;
}

iqf_status filter_step_open(void *state, iqf_device *device, const iqf_input_spec *in_spec,
                            iqf_op **op)
{
    const filter_step *s = state;
    float *taps = iqf_calloc(s->taps.count, 2 * sizeof *taps);
    if (!taps)
        return IQF_FAILED;
    taps_reverse(&s->taps, 0, 1, s->taps.count, taps);
    const iqf_fir fir = {.taps = taps,
                         .complex_taps = s->taps.is_complex,
                         .filters = s->phase_steps ? s->phase_step_count : 1,
                         .length = (int)s->taps.count,
                         .decim = (int)s->decim,
                         .steps = s->phase_steps,
                         .method = s->method};
    const iqf_status status = iqf_create_fir(device, in_spec, &fir, op);
    free(taps);
    return status;
}

const stage_type filter_step_type = {.name = "fir",
                                     .inputs = {{"in", READS_SAMPLES}},
                                     .outputs = {{"out", IQF_SAMPLES}},
                                     .plan = filter_step_plan,
                                     .open = filter_step_open};
