/* OFDM repeats part of each symbol, which puts a peak in its autocorrelation. Nothing else tells a
 * band that is full of it from one that is full of noise. */
#ifndef IQF_CYCLIC_PREFIX_H
#define IQF_CYCLIC_PREFIX_H

#include "kernels/survey/noise_floor.h"

enum {
    PREFIX_POINTS = 8192, /* twice the longest symbol */
    PREFIX_SEGMENTS = 4,
    PREFIX_PARTS = 16,  /* of the band, each scaled to its own mean */
    SHORTEST_LAG = 24,  /* shorter ones show the spectrum's shape */
    LAG_REACH = 4,      /* of the lags on each side that a peak must stand over */
    HIGHEST_RIPPLE = 5, /* so that a carrier counts for little */
};

typedef struct prefix_peak {
    float ratio;       /* of its power to that of other lags, about 10 at most for noise */
    float correlation; /* from 0 to 1 */
} prefix_peak;

/* The sum of the periodograms of segments that are spread over the tile, from low to high. */
PER_BLOCK void sum_periodograms(const tile *s, cooperative_fft *fft, float *power)
{
    const int samples = s->result->samples, spare = IQF_MAX(samples - PREFIX_POINTS, 0);
    const int segments = clamped((samples + PREFIX_POINTS / 2) / PREFIX_POINTS, 1, PREFIX_SEGMENTS);
    const float scale = 1 / sqrtf(s->state->top * PREFIX_POINTS);
    for (int segment = 0; segment < segments; segment++) {
        const int first = s->start + spare / IQF_MAX(segments - 1, 1) * segment;
        BLOCK_FOR (n, PREFIX_POINTS / SAMPLES_AT_ONCE) {
            complex32 x[SAMPLES_AT_ONCE];
            samples_at(&s->source, first + n, PREFIX_POINTS / SAMPLES_AT_ONCE, x);
            for (int m = 0; m < SAMPLES_AT_ONCE; m++)
                fft->points[n + m * (PREFIX_POINTS / SAMPLES_AT_ONCE)] = complex_scale(scale, x[m]);
        }
        const complex32 *bins = transform_rows(fft, PREFIX_POINTS, 1);
        BLOCK_FOR (k, PREFIX_POINTS)
            power[k] = (segment ? power[k] : 0) + complex_power(bins[k ^ PREFIX_POINTS / 2]);
    }
}

/* The clearest peak, from the ripple in the spectrum of the floor's highest part. */
PER_BLOCK prefix_peak find_cyclic_prefix(const tile *s, const struct plans *plans)
{
    enum { LAGS = PREFIX_POINTS / 2, WIDTH = PREFIX_POINTS / PREFIX_PARTS };
    complex32 *points = (complex32 *)s->profiles;
    cooperative_fft fft = {points, points + PREFIX_POINTS, plans, 0};
    float *power = s->envelopes, used = 0, squares = 0;
    sum_periodograms(s, &fft, power);
    WARP_FOR (part, PREFIX_PARTS) {
        float sum = 0, count = 0;
        LANES_FOR (k, part * WIDTH, (part + 1) * WIDTH) {
            const int bin = s->dc_bin + (k - LAGS) * s->options->size / PREFIX_POINTS;
            const bool counts = bin >= 0 && s->floor[bin] > PASS_BAND * s->state->top;
            const float level = counts ? row_of(s, s->rows, MEAN_ROW)[bin] : 0;
            power[k] = counts && level < STANDS_OUT * STANDS_OUT * s->floor[bin]
                           ? min_float(power[k] * (s->state->top / s->floor[bin]), HIGHEST_LEVEL)
                           : 0;
            sum += power[k];
            count += power[k] > 0 ? 1.0f : 0.0f;
        }
        const float scale = sum_over_lanes(count, MOST_LANES) / sum_over_lanes(sum, MOST_LANES);
        LANES_FOR (k, part * WIDTH, (part + 1) * WIDTH) {
            const float ripple = power[k] > 0 ? min_float(scale * power[k], HIGHEST_RIPPLE) - 1 : 0;
            fft.points[k] = complex_of(ripple, 0);
            squares += ripple * ripple;
        }
        used += count;
    }
    const complex32 *lags = transform_rows(&fft, PREFIX_POINTS, 1);
    BLOCK_FOR (lag, LAGS + 1)
        power[lag] = complex_power(lags[lag]);
    used = block_sum(used);
    squares = block_sum(squares); /* which is the mean power of a lag */
    highest best = argmax_of(0, 0);
    BLOCK_FOR (i, LAGS + 1 - SHORTEST_LAG) {
        const int lag = SHORTEST_LAG + i, away = 2 * LAG_REACH;
        if (power[lag] <= best.value * squares / 2)
            continue;
        const float beside =
            max_float(mean_around(power, LAGS + 1, lag - away, LAG_REACH),
                      mean_around(power, LAGS + 1, IQF_MIN(lag + away, LAGS), LAG_REACH));
        best = higher(best, argmax_of(power[lag] / max_float(beside, squares / 2), lag));
    }
    best = block_argmax(best);
    const prefix_peak peak = {best.value, best.value > 0 ? sqrtf(power[best.index]) / used : 0};
    return peak;
}

#endif
