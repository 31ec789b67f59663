/* Tells a signal from noise without knowing the level of either. Noise has a Rayleigh envelope, and
 * is unlike itself a few milliseconds later. FM has a constant envelope, while a carrier, a tone
 * and a voiced sound repeat. */
#ifndef IQF_AUDIO_SQUELCH_H
#define IQF_AUDIO_SQUELCH_H

#include "kernels/audio/cell_ring.h"

#define RAYLEIGH_RATIO 0.78539816f /* of the squared mean envelope to the mean power */

/* MEAN_SUM is that of the envelope of I/Q, or of real samples themselves. */
enum { POWER_SUM, MEAN_SUM, SCORE = SUMMARY_PARTS - 1 };

PER_THREAD void add_to_squelch(iqf_gain_kind kind, bool is_complex, complex32 x, float *parts)
{
    parts[POWER_SUM] += complex_power(x);
    if (kind == IQF_SIGNAL_SQUELCH)
        parts[MEAN_SUM] += is_complex ? sqrtf(complex_power(x)) : x.re;
}

/* Over the two cells on each side of the border. */
PER_THREAD float frame_mean(const iqf_gain_control *how, cell_ring ring, int part, int64_t border)
{
    float sum = 0;
    for (int i = -2; i < 2; i++)
        sum += *ring_at(ring, part, border + i);
    return sum / (4 * (float)how->cell);
}

PER_THREAD float lagged_sum(const float *x, const float *lagged, int count)
{
    float sum = 0;
#ifndef __CUDACC__
#pragma omp simd reduction(+ : sum)
#endif
    for (int i = 0; i < count; i++)
        sum += x[i] * lagged[i]; /* NOLINT(clang-analyzer-core.UndefinedBinaryOperatorResult) */
    return sum;
}

PER_THREAD float lagged_magnitude(const float *re, const float *im, int lag, int count)
{
    float real = 0, imaginary = 0;
#ifndef __CUDACC__
#pragma omp simd reduction(+ : real, imaginary)
#endif
    for (int i = 0; i < count; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): all are filled */
        real += re[i + lag] * re[i] + im[i + lag] * im[i];
        imaginary += im[i + lag] * re[i] - re[i + lag] * im[i];
    }
    return sqrtf(real * real + imaginary * imaginary);
}

/* The highest autocorrelation at the lags of a voice's pitch. The samples are hard-limited, so that
 * neither a click nor the edge of a strong signal outweighs the rest of the frame. */
PER_BLOCK float periodicity_round(const iqf_gain_control *how, const sample_source *source,
                                  int place, float dc)
{
    BLOCK_SHARED float re[SQUELCH_MOST_POINTS], im[SQUELCH_MOST_POINTS];
    const int points = how->squelch.points, count = points + how->squelch.most_lag;
    BLOCK_FOR (i, count) {
        const complex32 x = sample_at(source, place + (i - count / 2) * how->squelch.stride);
        const complex32 ac = complex_of(x.re - dc, x.im);
        const bool is_silent = complex_power(x) == 0 || complex_power(ac) == 0;
        const float gain = is_silent ? 0 : 1 / sqrtf(complex_power(ac));
        re[i] = gain * ac.re;
        im[i] = gain * ac.im;
    }
    float best = 0;
    THREADS_FOR (i, how->squelch.most_lag - how->squelch.least_lag + 1) {
        const int lag = how->squelch.least_lag + i;
        best = max_float(best, source->format.is_complex ? lagged_magnitude(re, im, lag, points)
                                                         : lagged_sum(re, re + lag, points));
    }
    return block_max(best) / (float)points;
}

/* `place` is that of the border in the source. */
PER_BLOCK float signal_score(const iqf_gain_control *how, cell_ring ring, int64_t border,
                             const sample_source *source, int place)
{
    const float power = frame_mean(how, ring, POWER_SUM, border);
    const float mean = frame_mean(how, ring, MEAN_SUM, border);
    if (power == 0)
        return 0;
    if (!source->format.is_complex)
        return periodicity_round(how, source, place, mean);
    const float constancy = (mean * mean / power - RAYLEIGH_RATIO) / (1 - RAYLEIGH_RATIO);
    return constancy > how->squelch.threshold ? constancy
                                              : periodicity_round(how, source, place, 0);
}

/* It is open if three scores in a row are over the threshold, which trims a signal's noisy ends. */
PER_THREAD float squelch_gain(const iqf_gain_control *how, cell_ring ring, int64_t border)
{
    int in_a_row = 0;
    for (int i = -how->past; i <= how->ahead && in_a_row < 3; i++) {
        const float score = how->kind == IQF_LEVEL_SQUELCH
                                ? frame_mean(how, ring, POWER_SUM, border + i)
                                : *ring_at(ring, SCORE, border + i);
        in_a_row = score > how->squelch.threshold ? in_a_row + 1 : 0;
    }
    return in_a_row == 3 ? 1 : 0;
}

#endif
