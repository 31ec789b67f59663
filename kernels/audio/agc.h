/* A hang AGC that looks ahead, and so never lets a sample exceed its target. */
#ifndef IQF_AUDIO_AGC_H
#define IQF_AUDIO_AGC_H

#include "kernels/audio/cell_ring.h"
#include "kernels/device/portable.h"

enum { PEAK };

/* Of the cell that starts at a border, and of those before it. */
PORTABLE int agc_weight_count(const iqf_gain_control *how)
{
    return how->past + 2;
}

/* A peak is held for the hang time after its cell has ended, and then decays. */
static inline void fill_agc_weights(const iqf_gain_control *how, float *weights)
{
    for (int age = 0; age < agc_weight_count(how); age++)
        weights[age] = (float)exp2(-(double)how->agc.decay * IQF_MAX(age - 1 - how->agc.hang, 0));
}

PER_THREAD float held_peak(const iqf_gain_control *how, const float *weights, cell_ring peaks,
                           int64_t border)
{
    float most = 0;
    for (int age = 0; age < agc_weight_count(how); age++)
        most = max_float(*ring_at(peaks, PEAK, border - age) * weights[age], most);
    return most;
}

PER_THREAD float agc_gain(const iqf_gain_control *how, const float *weights, cell_ring peaks,
                          int channel, int64_t border)
{
    float level = held_peak(how, weights, ring_of(peaks, channel), border);
    if (how->agc.links_pairs)
        level = max_float(level, held_peak(how, weights, ring_of(peaks, channel ^ 1), border));
    return level * how->agc.most_gain > how->agc.target ? how->agc.target / level
                                                        : how->agc.most_gain;
}

#endif
