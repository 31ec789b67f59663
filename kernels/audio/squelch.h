/* Tells a signal from noise without knowing the level of either. Noise has a Rayleigh envelope, and
 * is unlike itself a few milliseconds later. FM has a constant envelope, while a carrier, a tone
 * and a voiced sound repeat. */
#ifndef IQF_AUDIO_SQUELCH_H
#define IQF_AUDIO_SQUELCH_H

#include "kernels/audio/measures.h"

#define RAYLEIGH_RATIO 0.78539816f /* of the squared mean envelope to the mean power */

typedef struct frame_means {
    float real, envelope, power;
} frame_means;

/* Over the two cells on each side of the border. */
PER_BLOCK frame_means means_round(const iqf_gain_control *how, const sample_source *source,
                                  int border)
{
    frame_means sums = {0, 0, 0};
    THREADS_FOR (i, 4 * how->cell) {
        const complex32 x = sample_at(source, border - 2 * how->cell + i);
        sums.real += x.re;
        sums.envelope += sqrtf(complex_power(x));
        sums.power += complex_power(x);
    }
    const float share = 1 / (4 * (float)how->cell);
    sums.real = share * block_sum(sums.real);
    sums.envelope = share * block_sum(sums.envelope);
    sums.power = share * block_sum(sums.power);
    return sums;
}

PER_THREAD float correlation_at(const complex32 *x, int count, int lag, bool is_complex)
{
    float re = 0, im = 0;
#ifndef __CUDACC__
#pragma omp simd reduction(+ : re, im)
#endif
    for (int i = 0; i < count; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): all are filled */
        re += x[i + lag].re * x[i].re + x[i + lag].im * x[i].im;
        im += x[i + lag].im * x[i].re - x[i + lag].re * x[i].im;
    }
    return (is_complex ? sqrtf(re * re + im * im) : re) / (float)count;
}

/* The highest autocorrelation at the lags of a voice's pitch. The samples are hard-limited, so that
 * neither a click nor the edge of a strong signal outweighs the rest of the frame. */
PER_BLOCK float periodicity_round(const iqf_gain_control *how, const sample_source *source,
                                  int border, float dc)
{
    BLOCK_SHARED complex32 limited[SQUELCH_MOST_POINTS];
    const int count = how->squelch.points + how->squelch.most_lag;
    BLOCK_FOR (i, count) {
        const complex32 x = sample_at(source, border + (i - count / 2) * how->squelch.stride);
        const complex32 ac = complex_of(x.re - dc, x.im);
        const bool is_silent = complex_power(x) == 0 || complex_power(ac) == 0;
        limited[i] = complex_scale(is_silent ? 0 : 1 / sqrtf(complex_power(ac)), ac);
    }
    float best = 0;
    THREADS_FOR (i, how->squelch.most_lag - how->squelch.least_lag + 1)
        best =
            max_float(best, correlation_at(limited, how->squelch.points, how->squelch.least_lag + i,
                                           source->format.is_complex));
    return block_max(best);
}

PER_BLOCK float squelch_score(const iqf_gain_control *how, const sample_source *source, int border)
{
    const frame_means means = means_round(how, source, border);
    if (how->kind == IQF_LEVEL_SQUELCH || means.power == 0)
        return means.power;
    if (!source->format.is_complex)
        return periodicity_round(how, source, border, means.real);
    const float ratio = means.envelope * means.envelope / means.power;
    const float constancy = (ratio - RAYLEIGH_RATIO) / (1 - RAYLEIGH_RATIO);
    return constancy > how->squelch.threshold ? constancy
                                              : periodicity_round(how, source, border, 0);
}

/* It is open if three scores in a row are over the threshold, which trims a signal's noisy ends. */
PER_THREAD float squelch_gain(const iqf_gain_control *how, border_ring scores, int64_t border)
{
    int in_a_row = 0;
    for (int i = -how->past; i <= how->ahead && in_a_row < 3; i++)
        in_a_row = at_border(scores, border + i)->re > how->squelch.threshold ? in_a_row + 1 : 0;
    return in_a_row == 3 ? 1 : 0;
}

#endif
