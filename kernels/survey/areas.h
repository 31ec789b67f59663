/* The mean level in any rectangle of a tile, from four values of a summed-area table. Levels are
 * logarithms in fixed point, so the differences of their sums are exact even after an overflow. */
#ifndef IQF_AREAS_H
#define IQF_AREAS_H

#include "kernels/survey/tile.h"

enum { AREA_FRACTION_BITS = 4 }; /* which leaves room for the sum of the largest tile */

/* log2 of a level from 1/4 up, plus 2. A float's bits give that to within 0.09. */
PER_THREAD uint32_t fixed_logarithm(float level)
{
    const float lowest = 0.25f;
    uint32_t bits, of_lowest;
    level = max_float(level, lowest);
    memcpy(&bits, &level, sizeof bits);
    memcpy(&of_lowest, &lowest, sizeof of_lowest);
    return (bits - of_lowest) >> (23 - AREA_FRACTION_BITS);
}

PER_THREAD int area_rows(const tile *s)
{
    return (s->frames + SHORTEST_STRIP - 1) / SHORTEST_STRIP;
}

/* Value k of a row is the sum of all that lies before that row and below that bin. */
PER_THREAD uint32_t *area_row(const tile *s, int row)
{
    return (uint32_t *)row_of(s, s->rows, row);
}

/* From the cells, whether they have been taken or not. */
PER_BLOCK void sum_areas(const tile *s)
{
    enum { AT_ONCE = 4 }; /* rows or stretches of one, whose loads are in flight together */
    const int rows = (area_rows(s) + AT_ONCE - 1) / AT_ONCE * AT_ONCE;
    BLOCK_FOR (k, s->bins + 1)
        area_row(s, 0)[k] = 0;
    for (int first = 0; first < rows; first += AT_ONCE) { /* each thread keeps to its own bins */
        THREADS_FOR (k, s->bins) {
            uint32_t total = first > 0 ? area_row(s, first)[k + 1] : 0;
            float sums[AT_ONCE] = {0};
            for (int i = 0; i < AT_ONCE * SHORTEST_STRIP; i++) {
                const int t = IQF_MIN(first * SHORTEST_STRIP + i, s->frames - 1);
                sums[i / SHORTEST_STRIP] += fabsf(row_of(s, s->cells, t)[k]);
            }
            for (int n = 0; n < AT_ONCE; n++)
                area_row(s, first + n + 1)[k + 1] = total +=
                    fixed_logarithm(sums[n] / SHORTEST_STRIP);
        }
    }
    WARP_FOR (row, area_rows(s)) {
        uint32_t *sums = area_row(s, row + 1), total = 0, values[AT_ONCE];
        for (int k = 1 + LANE_RANK; k <= s->bins; k += AT_ONCE * MOST_LANES) {
            for (int n = 0; n < AT_ONCE; n++)
                values[n] = sums[k + n * MOST_LANES];
            for (int n = 0; n < AT_ONCE; n++)
                sums[k + n * MOST_LANES] = scan_over_lanes(values[n], &total);
        }
        sums[0] = 0;
    }
}

/* Of `width` bins round `centre`, in frames [t0, t1): 0 for the floor, 1 for 24 dB above it, and -1
 * beyond the tile. */
PER_THREAD float area_level(const tile *s, int t0, int t1, float centre, float width)
{
    const int count = IQF_MAX((int)(width + 0.5f), 1);
    const int first = (int)floorf(centre - (float)(count - 1) / 2);
    const int k0 = IQF_MAX(first, 0), k1 = IQF_MIN(first + count, s->bins);
    const int early = IQF_MAX(t0, 0) / SHORTEST_STRIP;
    const int late = (IQF_MIN(t1, s->frames) + SHORTEST_STRIP - 1) / SHORTEST_STRIP;
    if (k0 >= k1 || IQF_MAX(t0, 0) >= IQF_MIN(t1, s->frames))
        return -1;
    const uint32_t sum = area_row(s, late)[k1] - area_row(s, late)[k0] - area_row(s, early)[k1] +
                         area_row(s, early)[k0];
    const float cells = (float)((late - early) * (k1 - k0));
    return (rough_quotient((float)sum, cells * (1 << AREA_FRACTION_BITS)) - 2) / 8;
}

#endif
