/* The noise is modelled as a floor for each bin times a gain for each frame. The gain follows what
 * moves the whole band at once: a receiver's gain steps and AGC, a mute, or the splatter of a
 * strong signal. Dividing it out keeps the false alarm rate constant, and other signals visible. */
#ifndef IQF_GAIN_H
#define IQF_GAIN_H

#include "kernels/survey/probes.h"

#define QUIET_RATIO 1.5f                       /* estimates of one noise agree to within this */
#define CLEAR_STEP (QUIET_RATIO * QUIET_RATIO) /* between two levels, each that uncertain */
#define DYNAMIC_RANGE 1e-9f /* what is further below the strongest bin may be rounding */
#define MUTE 1e-6f          /* 60 dB: a deeper fall of the noise is a mute, and no pause */
#define PASS_BAND 0.03f     /* further below the band's top, noise need not follow the gain */
#define EXCISION 1.8f       /* over the mean, for a sub-band that holds more than noise */
#define STANDS_OUT 4        /* over the noise, which its mean in a strip never reaches */
#define SAME_CHANGE 4       /* two rises of power within this ratio can have one cause */

enum {
    LEAST_SUBBAND_BINS = 16, /* about 8 independent cells */
    MOST_SUBBANDS = 64,
    MEDIAN_REACH = 2,   /* frames to each side; a median smooths the level and keeps its steps */
    EXCISION_REACH = 3, /* likewise, over which noise very seldom exceeds its mean by EXCISION */
    BURST_FRAMES = 32,  /* a receiver's gain seldom rises and falls back sooner */
    EXCISION_ROUNDS = 4,
    EXCISION_START = 16, /* one in so many sub-bands holds noise alone, even in a crowd */
    CLICK_FRAMES = 3,    /* the most that an instant can show in */
};

PER_THREAD int subband_count(const tile *s)
{
    return IQF_MIN(s->bins / LEAST_SUBBAND_BINS, MOST_SUBBANDS);
}

/* The pass band's shape, from 0 to 1: the nearest that each sub-band comes, in any strip, to the
 * highest level that a quarter of the band holds. Narrower signals do not count, and a wide burst
 * does not make a stop band of the noise beside it. But half a band with signals on it is a pass
 * band, and far quieter strips then show only the converter's own noise, as during a mute. */
PER_BLOCK void find_pass_band(const tile *s, const float *powers, float *shape, float *space)
{
    const int count = subband_count(s), width = count / 4, strips = strip_count(s);
    float *means = space, *eroded = means + (int64_t)strips * count;
    float *tops = eroded + (int64_t)strips * count, *bearing = tops + strips;
    BLOCK_FOR_2D (strip, strips, b, count) {
        /* A click fills a stop band, but cannot reach both ends of a strip. */
        const int end = strip_frames(s, strip),
                  frames = IQF_MIN(end, (STRIP_FRAMES - CLICK_FRAMES) / 2);
        const float *first = &powers[strip * STRIP_FRAMES * count + b];
        means[strip * count + b] =
            min_float(mean_level(first, frames, count, INFINITY),
                      mean_level(first + (int64_t)(end - frames) * count, frames, count, INFINITY));
    }
    BLOCK_FOR_2D (strip, strips, b, count) {
        float least = b + width <= count ? INFINITY : 0;
        for (int n = b; n < IQF_MIN(b + width, count); n++)
            least = min_float(least, means[strip * count + n]);
        eroded[strip * count + b] = least;
    }
    BLOCK_FOR_2D (strip, strips, b, count) {
        float top = 0, opened = 0;
        for (int n = 0; n < count; n++) {
            top = max_float(top, eroded[strip * count + n]);
            opened =
                n <= b && b < n + width ? max_float(opened, eroded[strip * count + n]) : opened;
        }
        const int from_dc = 2 * b + 1 - 2 * s->dc_bin * count / s->bins;
        const bool stands = opened > top / STANDS_OUT && IQF_MAX(from_dc, -from_dc) > 1 &&
                            means[strip * count + b] > STANDS_OUT * top;
        bearing[strip * count + b] = stands ? top : 0;
        means[strip * count + b] = top > s->state->least_floor ? opened / top : 0;
        if (b == 0)
            tops[strip] = top;
    }
    BLOCK_FOR (strip, strips) {
        float top = 0;
        int plateau = 0;
        for (int b = 0; b < count; b++) {
            top = max_float(top, bearing[strip * count + b]);
            plateau += STANDS_OUT * means[strip * count + b] > 1;
        }
        eroded[strip] = 2 * plateau >= count ? top : 0;
    }
    BLOCK_FOR (b, count) {
        float muted = 0;
        for (int strip = 0; strip < strips; strip++)
            muted = max_float(muted, max_float(PASS_BAND * eroded[strip], MUTE * tops[strip]));
        shape[b] = 0;
        for (int strip = 0; strip < strips; strip++)
            shape[b] = max_float(shape[b], tops[strip] >= muted ? means[strip * count + b] : 0);
    }
}

/* The noise in one frame's pass band. Forward consecutive mean excision picks the sub-bands that
 * hold noise alone: it starts from the lowest sixteenth, and takes in all that are not clearly
 * above the mean so far. It goes by several frames, since one can be low by chance. */
PER_THREAD float frame_level(const tile *s, const float *powers, const float *shape, int t)
{
    const int count = subband_count(s), first = IQF_MAX(t - EXCISION_REACH, 0);
    const int frames = IQF_MIN(t + EXCISION_REACH + 1, s->frames) - first;
    float levels[MOST_SUBBANDS], level = -1, momentary = 0;
    int passed = 0, used = 0;
    for (int b = 0; b < count; b++)
        passed += shape[b] >= PASS_BAND;
    /* Less than half the band is as likely a signal, so the rest must follow the gain too. */
    const float least = 2 * passed >= count ? PASS_BAND : MUTE;
    for (int b = 0; b < count; b++) {
        used += shape[b] >= least;
        levels[b] = shape[b] >= least
                        ? mean_level(&powers[first * count + b], frames, count, INFINITY) / shape[b]
                        : INFINITY;
    }
    for (int rank = 0; rank <= (used + EXCISION_START / 2) / EXCISION_START; rank++) {
        float next = INFINITY;
        for (int b = 0; b < count; b++)
            next = levels[b] > level ? min_float(next, levels[b]) : next;
        level = isinf(next) ? level : next;
    }
    for (int round = 0; level > 0 && round < EXCISION_ROUNDS; round++) {
        float sum = 0, now = 0, quiet = 0;
        for (int b = 0; b < count; b++) {
            if (levels[b] <= EXCISION * level) {
                sum += levels[b];
                now += powers[t * count + b] / shape[b];
                quiet++;
            }
        }
        level = sum / quiet;
        momentary = now / quiet;
    }
    return momentary;
}

/* Of the frames round t that hold noise, as t itself must. */
PER_THREAD float median_around(const tile *s, const float *values, int t)
{
    const int first = IQF_MAX(t - MEDIAN_REACH, 0), end = IQF_MIN(t + MEDIAN_REACH + 1, s->frames);
    float median = INFINITY;
    for (int i = first; i < end; i++) {
        int balance = 0;
        for (int n = first; n < end; n++)
            balance += !s->state->has_noise[n] ? 0 : values[n] <= values[i] ? 1 : -1;
        median = s->state->has_noise[i] && balance > 0 ? min_float(median, values[i]) : median;
    }
    return median;
}

/* Removes the rises that are briefer than BURST_FRAMES, by a morphological opening. One at the
 * tile's border may go on beyond it, and stays. `space` has room for twice the frames. */
PER_BLOCK void remove_bursts(const tile *s, const float *values, float *lasting, float *space)
{
    BLOCK_FOR (t, s->frames)
        lasting[t] = s->state->has_noise[t] ? median_around(s, values, t) : INFINITY;
    BLOCK_FOR (last, s->frames + BURST_FRAMES - 1) {
        float least = INFINITY;
        for (int t = IQF_MAX(last - BURST_FRAMES + 1, 0); t <= IQF_MIN(last, s->frames - 1); t++)
            least = min_float(least, lasting[t]);
        space[last] = least;
    }
    BLOCK_FOR (t, s->frames) {
        float most = 0;
        for (int last = t; last < t + BURST_FRAMES; last++)
            most = isinf(space[last]) ? most : max_float(most, space[last]);
        lasting[t] = most;
    }
}

/* Fills in each frame's `level`, `power` and `has_noise`, and its `total`, and leaves its
 * momentary noise in `levels`. */
PER_BLOCK void measure_frames(const tile *s, float *levels)
{
    tile_state *state = s->state;
    float *totals = state->total;
    const int count = subband_count(s), width = s->bins / count;
    float *powers = s->found_spectra, *shape = s->profiles, *space = shape + count;
    BLOCK_FOR_2D (t, s->frames, b, count)
        powers[t * count + b] =
            mean_level(row_of(s, s->cells, t) + (int64_t)b * width, width, 1, INFINITY);
    find_pass_band(s, powers, shape, space);
    BLOCK_FOR (t, s->frames) {
        const float level = frame_level(s, powers, shape, t);
        totals[t] = mean_level(powers + (int64_t)t * count, count, 1, INFINITY);
        state->has_noise[t] = !state->has_dropout[t] && level > DYNAMIC_RANGE * totals[t];
        levels[t] = max_float(level, state->least_floor);
    }
    remove_bursts(s, levels, state->level, space);
    remove_bursts(s, totals, state->power, space);
}

/* Fills in `gain`, which is 1 where the noise is lowest, and all through a tile of steady noise.
 * A brief rise is left to be found as a signal if it accounts for the rise of the frame's power. If
 * that rose by much more it is splatter, and if by much less it is an AGC's pumping. */
PER_BLOCK void estimate_gain(const tile *s)
{
    tile_state *state = s->state;
    float *levels = s->rows, *noise = levels + IQF_TILE_FRAMES, lowest = INFINITY, loudest = 0,
          most = 0;
    probe_samples(s);
    measure_frames(s, levels);
    BLOCK_FOR (t, s->frames) {
        const float lasting = state->level[t];
        const bool is_noise =
            levels[t] > QUIET_RATIO * lasting &&
            !is_within_ratio(levels[t] - lasting, state->total[t] - state->power[t], SAME_CHANGE);
        noise[t] = state->has_noise[t] && is_noise ? levels[t] : lasting;
        lowest = state->has_noise[t] ? min_float(lowest, lasting) : lowest;
        loudest = state->has_noise[t] ? max_float(loudest, lasting) : loudest;
        most = max_float(most, noise[t]);
    }
    lowest = block_min(lowest);
    loudest = block_max(loudest);
    most = block_max(most);
    ONE_THREAD () {
        state->lowest = lowest;
        state->has_steps = loudest > QUIET_RATIO * lowest;
        state->has_gain = most > QUIET_RATIO * lowest;
    }
    BLOCK_FOR (t, s->frames) {
        /* Frames overlap, so a step also shows in the one on its lower side. */
        const float beside =
            max_float(state->level[IQF_MAX(t - 1, 0)], state->level[IQF_MIN(t + 1, s->frames - 1)]);
        /* The opening also cut the crests off a gain that ramps. */
        const float median =
            state->has_steps && state->has_noise[t] ? median_around(s, levels, t) : 0;
        const float crest = median < CLEAR_STEP * state->level[t] ? median : 0;
        const float level = max_float(max_float(noise[t], crest), beside);
        const bool counts = state->has_steps || noise[t] > state->level[t];
        state->base[t] = 0;
        state->gain[t] = counts ? max_float(level / state->lowest, 1) : 1;
    }
}

PER_THREAD float strip_gain(const tile *s, int strip)
{
    float least = INFINITY;
    for (int t = 0; t < strip_frames(s, strip); t++)
        least = min_float(least, s->state->gain[strip * STRIP_FRAMES + t]);
    return least;
}

/* The gain of some frames, without splatter. It is their power over what that would be at a gain
 * of 1, so that a frame of loud noise beside a burst hardly counts. */
PER_THREAD float lasting_gain(const tile *s, int t0, int t1)
{
    const tile_state *state = s->state;
    float whole = 0, divided = 0;
    for (int t = t0; state->has_steps && t < t1; t++) {
        whole += state->has_noise[t] ? state->power[t] : 0;
        divided += state->has_noise[t] ? state->power[t] * (state->lowest / state->level[t]) : 0;
    }
    return divided > 0 ? whole / divided : 1;
}

#endif
