/* The pilot-tone system of ITU-R BS.450. The multiplex is M + S sin(2 theta) + p sin(theta), so
 * multiplying it by 1 + 2 sin(2 theta) leaves M + S in the audio band. */
#ifndef IQF_AUDIO_STEREO_H
#define IQF_AUDIO_STEREO_H

#include "kernels/audio/cell_ring.h"

/* Amplitudes, where the full deviation is 1 and a pilot should be 0.08 to 0.1. Between them the
 * sound blends from mono to stereo. */
#define ABSENT_PILOT 0.02f
#define PRESENT_PILOT 0.04f

/* The pilot's amplitude and phase at a border are taken against the oscillator, under a Hann window
 * of two cells. So each cell has a complex sum under each half of that. */
enum { RISING_SUM = 0, FALLING_SUM = 2 };

/* It is sample `n` of its cell, and `index` of the stream. */
PER_THREAD void add_to_pilot(const iqf_gain_control *how, float x, int n, int64_t index,
                             float *parts)
{
    const float cosine = complex_phasor((float)n * (0.5f / (float)how->cell)).re;
    const complex32 mixed = complex_scale(x, phasor_at(how->stereo.pilot_step * (uint64_t)index));
    parts[RISING_SUM] += (1 - cosine) * mixed.re;
    parts[RISING_SUM + 1] += (1 - cosine) * mixed.im;
    parts[FALLING_SUM] += (1 + cosine) * mixed.re;
    parts[FALLING_SUM + 1] += (1 + cosine) * mixed.im;
}

/* Twice the pilot's phase, with the weight that the difference signal gets. */
PER_THREAD complex32 subcarrier_at(const iqf_gain_control *how, cell_ring ring, int64_t border)
{
    const float share = 1 / ((float)how->cell * (float)(how->past + how->ahead + 1));
    complex32 pilot = complex_of(0, 0);
    for (int i = -how->past; i <= how->ahead; i++) {
        pilot = complex_add_scaled(pilot, share, complex_at(ring, RISING_SUM, border + i - 1));
        pilot = complex_add_scaled(pilot, share, complex_at(ring, FALLING_SUM, border + i));
    }
    const float power = complex_power(pilot);
    const float blend =
        min_float((sqrtf(power) - ABSENT_PILOT) / (PRESENT_PILOT - ABSENT_PILOT), 1);
    return complex_scale(blend > 0 ? 2 * how->stereo.subcarrier_gain * blend / power : 0,
                         complex_multiply(pilot, pilot));
}

/* 2 sin(2 theta) at that sample of the stream. The pilot's phasor is that of a cosine. */
PER_THREAD float stereo_switch(const iqf_gain_control *how, complex32 subcarrier, int64_t index)
{
    const complex32 oscillator = phasor_at(2 * how->stereo.pilot_step * (uint64_t)index);
    return -complex_multiply(subcarrier, complex_conjugate(oscillator)).im;
}

#endif
