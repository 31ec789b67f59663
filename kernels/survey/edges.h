/* Finds where a burst starts and ends to within 1 / bandwidth, which frames cannot tell. */
#ifndef IQF_EDGES_H
#define IQF_EDGES_H

#include "kernels/common/complex.h"
#include "kernels/survey/runs.h"

#define EDGE_CONTRAST 3 /* between on and off, which smoothed noise does not show */
#define STRONG_EDGE 10  /* a strong signal ends where its power has fallen by this ratio */

enum { SMOOTHING_REACH = 6 };

typedef struct edge_search {
    sample_source source;
    float centre; /* in cycles a sample */
    int spacing;  /* in samples: about 1 / bandwidth */
    float noise;  /* the floor there */
} edge_search;

/* The signal's band round one sample, through a triangular window whose sum is `spacing`. */
PER_THREAD complex32 band_at(const edge_search *s, int middle)
{
    const complex32 step = complex_phasor(s->centre);
    complex32 sum = complex_of(0, 0), turn = complex_of(1, 0);
    for (int n = 1 - s->spacing; n < s->spacing; n++, turn = complex_multiply(turn, step))
        sum = complex_add_scaled(sum, 1 - fabsf((float)n) / (float)s->spacing,
                                 complex_multiply(sample_at(&s->source, middle + n), turn));
    return sum;
}

/* Its power over the noise's. */
PER_THREAD float level_at(const edge_search *s, int middle)
{
    const float spacing = (float)s->spacing, noise_gain = (2 * spacing + 1 / spacing) / 3;
    return min_float(complex_power(band_at(s, middle)) / (noise_gain * s->noise), HIGHEST_LEVEL);
}

/* How far from `peak` the sum of level - edge is largest, going one way. */
PER_THREAD int reach_from(const float *levels, int count, int peak, int way, float edge)
{
    float sum = 0, best = 0;
    int end = peak;
    for (int i = peak + way; i >= 0 && i < count; i += way) {
        sum += min_float(levels[i], STRONG_EDGE * edge) - edge;
        end = sum > best ? i : end;
        best = max_float(best, sum);
    }
    return end;
}

/* Narrows `*burst` to the part of `zone` that holds the signal, if the zone shows a clear step.
 * `levels` has room for twice the zone's samples. */
PER_BLOCK void find_edges(const edge_search *s, run_span zone, float *levels, run_span *burst)
{
    const int count = (zone.end - zone.begin) / s->spacing;
    float *smooth = levels + count;
    BLOCK_FOR (i, count)
        levels[i] = level_at(s, zone.begin + i * s->spacing + s->spacing / 2);
    BLOCK_FOR (i, count)
        smooth[i] = mean_around(levels, count, i, SMOOTHING_REACH);
    ONE_THREAD () {
        float on = 0, off = INFINITY;
        int peak = 0;
        for (int i = 0; i < count; i++) {
            peak = smooth[i] > on ? i : peak;
            on = max_float(on, smooth[i]);
            off = min_float(off, max_float(smooth[i], 1));
        }
        if (on > EDGE_CONTRAST * off) { /* the edge is the level at which both are as likely */
            const float edge = max_float(off * logf(on / off) / (1 - off / on), on / STRONG_EDGE);
            burst->begin = zone.begin + s->spacing * reach_from(levels, count, peak, -1, edge);
            burst->end = zone.begin + s->spacing * (reach_from(levels, count, peak, 1, edge) + 1);
        }
    }
}

#endif
