/* The formulas of the mend operation, for both devices. Each keeps up to three sums over a moving
 * window. They are doubles, since a loud stretch must leave no trace once it has passed. */
#ifndef IQF_MENDING_H
#define IQF_MENDING_H

#include <math.h>

#include "kernels/portable.h"

typedef struct moments {
    double a, b, c;
} moments;

PORTABLE moments moments_of(iqf_mending kind, double i, double q)
{
    const moments first = {i, q, 0}, second = {i * i, q * q, i * q};
    const moments power = {i * i + q * q, i != 0 || q != 0 ? 1.0 : 0.0,
                           0}; /* and what is not silence */
    return kind == IQF_REMOVE_DC ? first : kind == IQF_BALANCE_IQ ? second : power;
}

PORTABLE moments moments_plus(moments x, moments y)
{
    const moments sum = {x.a + y.a, x.b + y.b, x.c + y.c};
    return sum;
}

PORTABLE moments moments_minus(moments x, moments y)
{
    const moments difference = {x.a - y.a, x.b - y.b, x.c - y.c};
    return difference;
}

/* Takes from Q the part that follows I, and gives the rest I's power. No receiver is out by more
 * than these limits, so a window that seems to be holds too little, or a signal that is not
 * circular. Within them nothing cancels, so floats suffice. */
PORTABLE float balanced_q(moments sums, float i, float q)
{
    const float leak = (float)sums.c / (float)sums.a;
    const float power = (float)sums.b / (float)sums.a - leak * leak;
    const bool plausible = fabsf(leak) <= 0.5f && power >= 0.25f && power <= 4;
    return plausible ? (q - leak * i) / sqrtf(power) : q;
}

/* Mends one sample, given the sums over the `count` samples that end with it. */
PORTABLE void mend_sample(iqf_mending kind, double threshold, moments sums, int count, float *i,
                          float *q)
{
    if (kind == IQF_REMOVE_DC) { /* a large offset must cancel before anything is rounded */
        *i = (float)((double)*i * count - sums.a) / (float)count;
        *q = (float)((double)*q * count - sums.b) / (float)count;
    } else if (kind == IQF_BALANCE_IQ) {
        *q = balanced_q(sums, *i, *q);
    } else if (moments_of(kind, *i, *q).a * sums.b > threshold * sums.a) {
        *i = *q = 0;
    }
}

#endif
