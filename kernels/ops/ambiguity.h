/* ambiguity: item i is the row [delays][2 * side_bins + 1] of 10 log10 |A|^2, where
 *
 *     A[d][f] = sum over b of window[b] exp(-2 pi j (f - side_bins) b / batches) c[d][b]
 *     c[d][b] = sum over n in batch b of conj(r[reference_start + n]) s[echo_start + n + d]
 *
 * r is the input `reference`, s the other of two, and batch b the `batch` samples from b * batch.
 */
#ifndef IQF_OPS_AMBIGUITY_H
#define IQF_OPS_AMBIGUITY_H

#include <math.h>

#include "kernels/device/operation.h"

typedef struct iqf_ambiguity {
    const float *window;
    int reference, reference_start, echo_start;
    int delays, batch, batches, side_bins;
} iqf_ambiguity;

IQF_DECLARE_OPERATION(ambiguity)

static inline double direct_batch_flops(const iqf_ambiguity *map)
{
    return 8.0 * map->batch * map->delays;
}

/* `batch_flops` give one batch's sums at all the delays. */
static inline void cost_of_ambiguity(iqf_cost *cost, const iqf_input_spec *in_spec,
                                     const iqf_ambiguity *map, int64_t items, double batch_flops)
{
    const int64_t length = (int64_t)map->batch * map->batches;
    const double lines = (double)items * map->delays, bins = 2 * map->side_bins + 1;
    cost->flops +=
        map->batches * ((double)items * batch_flops + lines * (2 + 5 * log2(map->batches)));
    cost->bytes += 2 * cost_of_input(in_spec, items, length, length) +
                   lines * (24.0 * map->batches + 12 * bins); /* sums: written, transformed, read */
}

#endif
