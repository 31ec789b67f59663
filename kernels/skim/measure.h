/* The noise of a slot, from what is left of it, and each spot's power and Doppler spread. */
#ifndef IQF_SKIM_MEASURE_H
#define IQF_SKIM_MEASURE_H

#include "kernels/skim/search.h"

enum { SPREAD_POINTS = 1024 };

#define LOUD_RATIO 3.0f /* of a frame's power in a subband, over the median frame's */

/* Marks the frames of static, and those before a receiver's AGC has turned a strong signal down. */
PER_BLOCK void find_loud_frames(const skim_slot *slot, const sync_map *m, uint8_t *is_loud)
{
    float *levels = m->powers[m->frames];
    int absent = 0;
    BLOCK_FOR (f, m->frames) {
        const bool is_present =
            is_symbol_present(slot, (float)(m->first_frame + f) / SYMBOL_FRAMES);
        levels[f] = 0;
        for (int c = 0; c < COLUMNS && is_present; c++)
            levels[f] += m->powers[f][c];
        absent += !is_present;
    }
    const float median =
        quantile_of(levels, m->frames, 0.5f + 0.5f * (float)block_count(absent) / (float)m->frames);
    BLOCK_FOR (frame, SPAN_FRAMES) {
        const int f = frame - m->first_frame;
        is_loud[frame] = f >= 0 && f < m->frames && levels[f] > LOUD_RATIO * median;
    }
}

/* Gives the subband's columns of the floor their mean power in one tone's bandwidth. */
PER_BLOCK void measure_floor(skim_task *t, int number, search_space *space)
{
    skim_slot *slot = t->slot;
    const int first = (COLUMNS - CORE_COLUMNS) / 2;
    const int usual_frame = (int)rintf(slot->usual_start * SYMBOL_FRAMES);
    const int usual_frames = SYMBOL_FRAMES * (t->protocol->symbols - 1);
    const int margin = (int)(t->geometry->usual_reach * SYMBOL_FRAMES);
    sync_map m = {usual_frame - margin};
    m.frames = usual_frames + 2 * margin;
    m.powers = (float(*)[COLUMNS])t->scratch;
    const subband cut = cut_subband(t, slot->low + ((float)number + 0.5f) * SUBBAND_SPACING);
    make_spectrogram(&cut, &m, true, space);
    find_loud_frames(slot, &m, slot->is_loud[number]);
    BLOCK_FOR (c, CORE_COLUMNS) {
        float sum = 0, frames = 1e-20f;
        for (int frame = usual_frame; frame < usual_frame + usual_frames; frame++) {
            if (is_symbol_present(slot, (float)frame / SYMBOL_FRAMES) &&
                !slot->is_loud[number][frame]) {
                sum += m.powers[frame - m.first_frame][first + c];
                frames++;
            }
        }
        slot->floor[number * CORE_COLUMNS + c] = sum / (frames * SYMBOL_POINTS * SYMBOL_POINTS);
    }
}

/* The mean of the lowest 30 % of the floor between two frequencies, as wsprdaemon takes it. In
 * plain noise that is 1.16 deviations low, which is made good. */
PER_BLOCK float noise_between(const skim_task *t, float low, float high)
{
    const skim_slot *slot = t->slot;
    const int columns = IQF_MAX((int)(2 * (slot->high - slot->low)), 1);
    const int first = clamped((int)(2 * (low - slot->low)), 0, columns - 1);
    const int count = clamped((int)(2 * (high - slot->low)), first + 1, columns) - first;
    const float *floor = slot->floor + first, top = 1.001f * quantile_of(floor, count, 0.3f);
    float sum = 0;
    int taken = 0;
    BLOCK_FOR (i, count) {
        sum += floor[i] <= top ? floor[i] : 0;
        taken += floor[i] <= top;
    }
    const float looks = max_float(2 * slot->usual_share * (float)t->protocol->symbols, 10);
    return block_sum(sum) / (float)IQF_MAX(block_count(taken), 1) / (1 - 1.16f / sqrtf(looks));
}

/* On the slope of a receiver's filter, the quieter side is not the noise that the signal had. */
PER_BLOCK float noise_round(const skim_task *t, float middle)
{
    const float reach = max_float(130 * t->geometry->symbol_s, 12),
                half = middle_tone(t->protocol) + 1;
    const float both = noise_between(t, middle - reach, middle + reach);
    const float louder = max_float(noise_between(t, middle - reach, middle - half),
                                   noise_between(t, middle + half, middle + reach));
    return louder < 2 * both
               ? both
               : max_float(min_float(noise_between(t, middle - half, middle + half), louder), both);
}

/* Where the sum of `excess` from -reach to reach passes that share of its whole. */
PER_THREAD float share_point(const float *excess, int reach, float share)
{
    float whole = 0, sum = 0;
    for (int k = -reach; k <= reach; k++)
        whole += excess[k];
    int k = -reach;
    while (k < reach && sum + excess[k] < share * whole)
        sum += excess[k++];
    return (float)k + (excess[k] > 0 ? min_float((share * whole - sum) / excess[k], 1) : 0);
}

/* The width, in tones, that holds the middle half of the power of the gains. It is summed over
 * three times that, beyond which there is little but noise. The gains are in the transform's
 * buffer. */
PER_BLOCK float measure_spread(skim_task *t, float noise_energy)
{
    const int symbols = t->protocol->symbols, resolution = SPREAD_POINTS / symbols + 1;
    const complex32 *bins = transform_rows(&t->fft, SPREAD_POINTS, 1);
    float *excess = t->scratch + SPREAD_POINTS / 2, width = 0;
    BLOCK_FOR (i, SPREAD_POINTS)
        excess[i - SPREAD_POINTS / 2] = complex_power(bins[i ^ SPREAD_POINTS / 2]) - noise_energy;
    ONE_THREAD () {
        for (int round = 0, reach = SPREAD_POINTS / 4; round < 3; round++) {
            width = share_point(excess, reach, 0.75f) - share_point(excess, reach, 0.25f);
            reach = clamped((int)(3 * width), 4 * resolution, SPREAD_POINTS / 2 - 1);
        }
    }
    return block_sum(width) / SPREAD_POINTS;
}

PER_BLOCK void measure_spot(skim_task *t, const spot *s, iqf_spot *record)
{
    const protocol *p = t->protocol;
    const placement place = s->found.place;
    const float symbol_s = t->geometry->symbol_s, middle = place.frequency + middle_tone(p);
    const float noise = noise_round(t, middle);
    float energy = 0;
    int present = 0;
    const uint8_t *is_loud = t->slot->is_loud[clamped(
        (int)((middle - t->slot->low) / SUBBAND_SPACING), 0, subband_count(t->slot) - 1)];
    BLOCK_FOR (i, SPREAD_POINTS) {
        const int frame = (int)rintf((place.start + (float)i) * SYMBOL_FRAMES) & (SPAN_FRAMES - 1);
        const complex32 gain =
            i < p->symbols && !is_loud[frame] ? s->measured[i] : complex_of(0, 0);
        t->fft.points[i] = gain;
        energy += complex_power(gain);
        present += complex_power(gain) > 0;
    }
    const float count = (float)IQF_MAX(block_count(present), 1);
    record->power = max_float(block_sum(energy) / count - noise, 0.1f * noise);
    record->noise_density = noise * symbol_s;
    record->w50_hz = measure_spread(t, count * noise) / symbol_s;
    record->extent.offset_hz = place.frequency / symbol_s;
    record->dt_s = (place.start - t->geometry->zero_start) * symbol_s;
    record->drift_hz_min = 60 * place.drift / (symbol_s * symbol_s * (float)p->symbols);
    record->is_spot = true;
    record->margin_bits = s->found.margin;
    record->is_assisted = s->found.is_assisted;
    for (int i = 0; i < 3; i++)
        record->bits[i] = (int32_t)(uint32_t)(s->found.message.words[i / 2] >> i % 2 * 32);
}

#endif
