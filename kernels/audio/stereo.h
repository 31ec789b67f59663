/* The pilot-tone system of ITU-R BS.450. The multiplex is M + S sin(2 theta) + p sin(theta), so
 * multiplying it by 1 + 2 sin(2 theta) leaves M + S in the audio band. */
#ifndef IQF_AUDIO_STEREO_H
#define IQF_AUDIO_STEREO_H

#include "kernels/audio/measures.h"

/* Amplitudes, where the full deviation is 1 and a pilot should be 0.08 to 0.1. Between them the
 * sound blends from mono to stereo. */
#define ABSENT_PILOT 0.02f
#define PRESENT_PILOT 0.04f

/* The pilot's amplitude and phase against the oscillator, under a Hann window of two cells.
 * `index` is that of the border in the stream. */
PER_BLOCK complex32 pilot_round(const iqf_gain_control *how, const sample_source *source,
                                int border, int64_t index)
{
    complex32 sum = complex_of(0, 0);
    THREADS_FOR (i, 2 * how->cell) {
        const int n = i - how->cell;
        const float window = 1 + complex_phasor((float)n / (2 * (float)how->cell)).re;
        sum = complex_add_scaled(sum, window * sample_at(source, border + n).re,
                                 phasor_at(how->stereo.pilot_step * (uint64_t)(index + n)));
    }
    const float re = block_sum(sum.re), im = block_sum(sum.im);
    return complex_scale(1 / (float)how->cell, complex_of(re, im));
}

/* Twice the pilot's phase, with the weight that the difference signal gets. */
PER_THREAD complex32 subcarrier_at(const iqf_gain_control *how, border_ring pilots, int64_t border)
{
    complex32 pilot = complex_of(0, 0);
    for (int i = -how->past; i <= how->ahead; i++)
        pilot = complex_add_scaled(pilot, 1 / (float)(how->past + how->ahead + 1),
                                   *at_border(pilots, border + i));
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
