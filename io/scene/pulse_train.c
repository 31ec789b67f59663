#include "io/scene/pulse_train.h"

#include <math.h>

#include "base/simd.h"
#include "base/status.h"

/* An instant between symbols k and k + 1 is reached by symbols k - EARLIER to k + EARLIER + 1. */
enum { EARLIER = PULSE_SPAN / 2 - 1 };

void pulse_train_init(pulse_train *train, const pulse *shape, double symbols_per_sample)
{
    train->symbols_per_sample = symbols_per_sample;
    for (int row = 0; row <= PULSE_STEPS; row++)
        for (int j = 0; j < PULSE_SPAN; j++)
            train->weights[row][j] = shape->at[PULSE_CENTRE + (EARLIER - j) * PULSE_STEPS + row];
}

/* Sums the lanes of two vectors at once, in half the shuffles that they would take apart. */
SIMD_INLINE void sum_lanes(const simd_floats *re, const simd_floats *im, float *sum_re,
                           float *sum_im)
{
    const simd_floats a = *re, b = *im;
    const simd_floats fours = (simd_floats){a[0], b[0], a[1], b[1], a[4], b[4], a[5], b[5]} +
                              (simd_floats){a[2], b[2], a[3], b[3], a[6], b[6], a[7], b[7]};
    const simd_floats twos = fours + (simd_floats){fours[4], fours[5], fours[6], fours[7],
                                                   fours[0], fours[1], fours[2], fours[3]};
    *sum_re = twos[0] + twos[2];
    *sum_im = twos[1] + twos[3];
}

/* `start` is the first sample's instant, in symbols after symbol EARLIER of the window. */
SIMD_CLONES static void weigh_symbols(const pulse_train *train, const chunk *window, double start,
                                      int count, float *restrict out_re, float *restrict out_im)
{
    /* In steps of the table, with 32 bits of fraction. */
    const uint64_t stride = (uint64_t)(train->symbols_per_sample * PULSE_STEPS * 0x1p32);
    uint64_t position = (uint64_t)(start * PULSE_STEPS * 0x1p32);
    for (int i = 0; i < count; i++, position += stride) {
        const uint64_t step = position >> 32, symbol = step / PULSE_STEPS, row = step % PULSE_STEPS;
        const float between = 0x1p-32F * (float)(uint32_t)position;
        const simd_floats *before = (const simd_floats *)train->weights[row];
        const simd_floats *after = (const simd_floats *)train->weights[row + 1];
        const simd_floats *symbols_re = (const simd_floats *)&window->re[symbol];
        const simd_floats *symbols_im = (const simd_floats *)&window->im[symbol];
        simd_floats re = {0}, im = {0};
        for (int j = 0; j < PULSE_SPAN / SIMD_LANES; j++) {
            const simd_floats weight = before[j] + between * (after[j] - before[j]);
            re += weight * symbols_re[j];
            im += weight * symbols_im[j];
        }
        sum_lanes(&re, &im, &out_re[i], &out_im[i]);
    }
}

void pulse_train_render(const pulse_train *train, chunk_filler *symbols, void *state, stretch at,
                        chunk *out)
{
    /* Fast symbols take several passes, since the window that holds them is one chunk. */
    const double pace = train->symbols_per_sample;
    const int longest = (int)fmin(CHUNK_SIZE, (CHUNK_SIZE - PULSE_SPAN - 2) / pace);
    for (int done = 0; done < at.count; done += longest) {
        const int count = IQF_MIN(at.count - done, longest);
        const double instant = (double)(at.first + done) * pace, start = instant - floor(instant);
        const stretch needed = {at.key, (int64_t)floor(instant) - EARLIER,
                                (int)(start + count * pace) + PULSE_SPAN};
        chunk window;
        symbols(state, needed, &window);
        weigh_symbols(train, &window, start, count, out->re + done, out->im + done);
    }
}
