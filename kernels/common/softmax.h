/* From a network's last layer to a label, on either device. */
#ifndef IQF_SOFTMAX_H
#define IQF_SOFTMAX_H

#include <math.h>

#include "kernels/device/portable.h"
#include "kernels/ops/classify.h"

PORTABLE float softmax_logit(const float *sums, const float *bias, int i)
{
    return bias ? sums[i] + bias[i] : sums[i];
}

/* Sets the label of the largest logit and its softmax share. `bias` is NULL if the sums hold it. */
PORTABLE void softmax_top_label(const float *sums, const float *bias, int labels,
                                iqf_classification *result)
{
    int best = 0;
    for (int i = 1; i < labels; i++)
        if (softmax_logit(sums, bias, i) > softmax_logit(sums, bias, best))
            best = i;
    float total = 0;
    for (int i = 0; i < labels; i++)
        total += expf(softmax_logit(sums, bias, i) - softmax_logit(sums, bias, best));
    result->label = best;
    result->confidence = total >= 1 ? 1 / total : 0; /* 0 if a sample was not finite */
}

#endif
