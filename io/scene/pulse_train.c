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

SIMD_INLINE float sum_of_lanes(const simd_floats *v)
{
    return (((*v)[0] + (*v)[4]) + ((*v)[2] + (*v)[6])) +
           (((*v)[1] + (*v)[5]) + ((*v)[3] + (*v)[7]));
}

/* `start` is the first sample's instant, in symbols after symbol EARLIER of the window. */
SIMD_CLONES static void weigh_symbols(const pulse_train *train, const chunk *window, double start,
                                      int count, float *restrict out_re, float *restrict out_im)
{
    for (int i = 0; i < count; i++) {
        const double position = (start + i * train->symbols_per_sample) * PULSE_STEPS;
        const unsigned step = (unsigned)position;
        const unsigned symbol = step / PULSE_STEPS, row = step % PULSE_STEPS;
        const float between = (float)(position - step);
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
        out_re[i] = sum_of_lanes(&re);
        out_im[i] = sum_of_lanes(&im);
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
