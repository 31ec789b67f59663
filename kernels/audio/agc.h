/* A hang AGC that looks ahead, and so never lets a sample exceed its target. */
#ifndef IQF_AUDIO_AGC_H
#define IQF_AUDIO_AGC_H

#include "kernels/audio/measures.h"

PER_BLOCK float peak_round(const iqf_gain_control *how, const sample_source *source, int border)
{
    float most = 0;
    THREADS_FOR (i, 2 * how->cell)
        most = max_float(most, complex_power(sample_at(source, border - how->cell + i)));
    return sqrtf(block_max(most));
}

/* The highest recent peak, when each is held for the hang time and then decays. */
PER_THREAD float held_peak(const iqf_gain_control *how, border_ring peaks, int64_t border)
{
    float most = 0;
    for (int age = 0; age <= how->past; age++) {
        const float peak = at_border(peaks, border - age)->re;
        if (peak > most)
            most = max_float(
                most, peak * exp2f(-how->agc.decay * (float)IQF_MAX(age - how->agc.hang, 0)));
    }
    return most;
}

PER_THREAD float agc_gain(const iqf_gain_control *how, border_ring peaks, int channel,
                          int64_t border)
{
    float level = held_peak(how, ring_of(peaks, channel), border);
    if (how->agc.links_pairs)
        level = max_float(level, held_peak(how, ring_of(peaks, channel ^ 1), border));
    return level * how->agc.most_gain > how->agc.target ? how->agc.target / level
                                                        : how->agc.most_gain;
}

#endif
