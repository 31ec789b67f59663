#include "io/scene/oscillator.h"

#include <math.h>

#include "base/simd.h"

/* The Taylor series in Horner's form, for |a| <= pi/2. Unlike libm's functions they vectorise. */
SIMD_INLINE float sine_series(float a)
{
    float sum = 1;
    for (int n = 11; n > 1; n -= 2)
        sum = 1 - sum * a * a * (1.0F / (float)(n * (n - 1)));
    return a * sum;
}

SIMD_INLINE float cosine_series(float a)
{
    float sum = 1;
    for (int n = 12; n > 0; n -= 2)
        sum = 1 - sum * a * a * (1.0F / (float)(n * (n - 1)));
    return sum;
}

SIMD_CLONES void oscillator_from_turns(chunk *values, int count)
{
    for (int i = 0; i < count; i++) {
        const float half_angle = (float)M_PI * (values->re[i] - rintf(values->re[i]));
        const float sine = sine_series(half_angle), cosine = cosine_series(half_angle);
        values->re[i] = cosine * cosine - sine * sine;
        values->im[i] = 2 * sine * cosine;
    }
}

uint64_t oscillator_step(double freq_hz, double rate_hz)
{
    /* Half a turn does not fit in a signed word, so the last doubling is done unsigned. */
    return 2 * (uint64_t)llround(ldexp(remainder(freq_hz / rate_hz, 1), 63));
}

SIMD_CLONES void oscillator_tone(uint64_t step, stretch at, chunk *out)
{
    uint64_t phase = step * (uint64_t)at.first;
    for (int i = 0; i < at.count; i++, phase += step)
        out->re[i] = 0x1p-32F * (float)(int32_t)(phase >> 32);
    oscillator_from_turns(out, at.count);
}

SIMD_CLONES void oscillator_apply(const chunk *restrict tone, int count, chunk *restrict signal)
{
    for (int i = 0; i < count; i++) {
        const float re = signal->re[i], im = signal->im[i];
        signal->re[i] = re * tone->re[i] - im * tone->im[i];
        signal->im[i] = re * tone->im[i] + im * tone->re[i];
    }
}

void oscillator_mix(uint64_t step, stretch at, chunk *signal)
{
    chunk tone;
    oscillator_tone(step, at, &tone);
    oscillator_apply(&tone, at.count, signal);
}
