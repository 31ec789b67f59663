/* correlate: item i has a window of 3 * length - 2 samples, and so holds the scores of its middle
 * position and of length - 1 neighbours on each side. It gives an iqf_match if the middle score
 * reaches the threshold and is the earliest of their largest. Only whole spans have a score. */
#ifndef IQF_OPS_CORRELATE_H
#define IQF_OPS_CORRELATE_H

#include "kernels/device/operation.h"

typedef struct iqf_correlate {
    const float *pattern; /* complex pairs with a norm of 1 */
    int length;
    float threshold;
} iqf_correlate;

typedef struct iqf_match {
    int64_t index;
    int32_t channel;
    float score;
} iqf_match;

IQF_DECLARE_OPERATION(correlate)

/* `tap_flops` covers the product and the energy. */
static inline void cost_of_correlate(iqf_cost *cost, const iqf_input_spec *in_spec, int length,
                                     int64_t scores, int tap_flops)
{
    const double count = (double)scores * in_spec->channels;
    cost->flops += count * ((double)tap_flops * length + 8);
    cost->bytes += cost_of_input(in_spec, scores, length, 1) + 8.0 * length;
}

#endif
