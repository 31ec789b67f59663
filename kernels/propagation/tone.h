/* An oscillator's value from its integer phase. */
#ifndef IQF_TONE_H
#define IQF_TONE_H

#include "kernels/common/complex.h"

/* exp(2 j x), for x up to pi / 2, to 3e-7: Taylor's series at half the angle, then squared. It has
 * no branch and no call, so a CPU's loops over it become vector code. */
PER_THREAD complex32 tone_of_half_angle(float x)
{
    const float xx = x * x;
    float sine = 1 - xx * (1.0f / 110), cosine = 1 - xx * (1.0f / 132);
    cosine = 1 - xx * (1.0f / 90) * cosine;
    sine = 1 - xx * (1.0f / 72) * sine;
    cosine = 1 - xx * (1.0f / 56) * cosine;
    sine = 1 - xx * (1.0f / 42) * sine;
    cosine = 1 - xx * (1.0f / 30) * cosine;
    sine = 1 - xx * (1.0f / 20) * sine;
    cosine = 1 - xx * (1.0f / 12) * cosine;
    sine = x * (1 - xx * (1.0f / 6) * sine);
    cosine = 1 - xx * 0.5f * cosine;
    return complex_of(cosine * cosine - sine * sine, 2 * sine * cosine);
}

/* exp(2 pi j phase / 2^64) */
PER_THREAD complex32 tone_at(uint64_t phase)
{
    return tone_of_half_angle((float)(int32_t)(phase >> 32) * (TAU_F * 0x1p-33f));
}

/* exp(2 pi j turns) */
PER_THREAD complex32 tone_of_turns(float turns)
{
    return tone_of_half_angle(TAU_F / 2 * (turns - rintf(turns)));
}

#endif
