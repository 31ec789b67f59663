/* Complex exponentials. Phase is counted in turns, or in 2^-64 of a turn where it must not drift.
 */
#ifndef IQF_SCENE_OSCILLATOR_H
#define IQF_SCENE_OSCILLATOR_H

#include "io/scene/chunk.h"

/* Replaces each phase x, given in the real part, by exp(2 pi j x). It is good to 1e-6. */
void oscillator_from_turns(chunk *values, int count);

/* The phase that a tone gains in one sample. */
uint64_t oscillator_step(double freq_hz, double rate_hz);

/* out[i] = exp(2 pi j step n / 2^64) for each index n of the stretch. */
void oscillator_tone(uint64_t step, stretch at, chunk *out);

/* Multiplies the first `count` values of `signal` by those of `tone`. */
void oscillator_apply(const chunk *tone, int count, chunk *signal);

/* Multiplies `signal` by the tone that oscillator_tone gives. */
void oscillator_mix(uint64_t step, stretch at, chunk *signal);

#endif
