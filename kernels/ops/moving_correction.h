/* moving_correction: corrects the newest sample of each window by statistics of that window, not
 * counting what lies before the stream. kernels/cpu/correct/moving_correction.c has the formulas.
 */
#ifndef IQF_OPS_MOVING_CORRECTION_H
#define IQF_OPS_MOVING_CORRECTION_H

#include "kernels/device/operation.h"

typedef enum iqf_correction_kind { IQF_REMOVE_DC, IQF_BALANCE_IQ, IQF_BLANK } iqf_correction_kind;

typedef struct iqf_moving_correction {
    iqf_correction_kind kind;
    int length;
    double threshold; /* for blanking: a ratio of powers */
} iqf_moving_correction;

IQF_DECLARE_OPERATION(moving_correction)

/* The input is read as it is corrected. A long window first has so many `summed`, in whole tiles.
 */
static inline void cost_of_moving_correction(iqf_cost *cost, const iqf_input_spec *in_spec,
                                             const iqf_moving_correction *correction, int64_t items,
                                             int64_t summed)
{
    const double samples = (double)items * in_spec->channels;
    cost->flops += (correction->kind == IQF_BALANCE_IQ ? 26 : 12) * samples;
    cost->bytes += cost_of_input(in_spec, items, correction->length, 1) +
                   cost_of_input(in_spec, summed, 1, 1) +
                   samples * (in_spec->format.is_complex ? 8 : 4);
}

#endif
