/* Measures the receiver's DC offset where the band round 0 Hz is quietest, and removes it. */
#ifndef IQF_DC_OFFSET_H
#define IQF_DC_OFFSET_H

#include "kernels/survey/gain.h"

#define STEADY_SHARE (1.f / 3) /* of the power at 0 Hz, which the mean of noise never has */

PER_THREAD int frames_with_noise(const tile *s, int strip)
{
    int count = 0;
    for (int t = 0; t < strip_frames(s, strip); t++)
        count += s->state->has_noise[strip * STRIP_FRAMES + t];
    return count;
}

/* Silent frames are left out of a strip that has enough others. */
PER_THREAD bool is_left_out(const tile *s, int t)
{
    return !s->state->has_noise[t] && frames_with_noise(s, t / STRIP_FRAMES) >= STRIP_FRAMES / 2;
}

PER_THREAD void measure_offset(const tile *s, int strip)
{
    tile_state *state = s->state;
    complex32 sum = complex_of(0, 0);
    float power = 0, beside = 0, count = 0;
    for (int t = strip * STRIP_FRAMES; t < strip * STRIP_FRAMES + strip_frames(s, strip); t++) {
        const float *row = row_of(s, s->cells, t) + s->dc_bin + DC_REACH;
        if (is_left_out(s, t))
            continue;
        sum = complex_add_scaled(sum, 1, state->near_dc[t][1]);
        power += complex_power(state->near_dc[t][1]) / STRIP_FRAMES;
        beside += (row[0] + row[2]) / STRIP_FRAMES;
        count++;
    }
    const complex32 mean = complex_add_scaled(complex_of(0, 0), 1 / count, sum);
    const bool is_steady = complex_power(mean) > STEADY_SHARE * power * STRIP_FRAMES / count;
    state->offsets[strip] = is_steady ? mean : complex_of(0, 0);
    const float *levels = state->level + (int64_t)strip * STRIP_FRAMES;
    bool counts = state->is_valid[strip];
    for (int t = 1; state->has_steps && t < strip_frames(s, strip); t++)
        counts &= is_within_ratio(levels[0], levels[t], CLEAR_STEP);
    state->unrest[strip] = counts ? sqrtf(power) * sqrtf(beside) / count : INFINITY;
}

/* The strip that is quietest at 0 Hz and beside it, so that bursts there do not count, among those
 * whose noise is at this level or, for 0, among all. It is -1 if there is none. */
PER_THREAD int quietest_at_dc(const tile *s, float level)
{
    const tile_state *state = s->state;
    float least = INFINITY;
    int best = -1;
    for (int strip = 0; strip < strip_count(s); strip++) {
        const float own = state->level[(int64_t)strip * STRIP_FRAMES];
        const bool matches = level == 0 || is_within_ratio(own, level, QUIET_RATIO);
        best = matches && state->unrest[strip] < least ? strip : best;
        least = best == strip ? state->unrest[strip] : least;
    }
    return best;
}

/* The offset can step with the gain. What grew by much more than the noise, and outweighs all of
 * it, is a carrier. */
PER_THREAD complex32 offset_in_frame(const tile *s, int t)
{
    const tile_state *state = s->state;
    if (!state->has_noise[t] && s->result->has_floor)
        return state->near_dc[t][1]; /* a mute can hold any constant */
    if (!state->has_steps || is_within_ratio(state->level[t], state->dc_level, QUIET_RATIO))
        return s->result->dc;
    const int strip = quietest_at_dc(s, state->level[t]);
    const complex32 offset = strip >= 0 ? state->offsets[strip] : state->near_dc[t][1];
    const float growth = max_float(state->level[t] / state->dc_level, 1);
    const float most =
        SAME_CHANGE * growth * complex_power(s->result->dc) + (float)s->bins * state->level[t];
    return complex_power(offset) <= most ? offset : s->result->dc;
}

/* Through a Hann window, an offset gives the bins on either side minus half of its own value. */
PER_BLOCK void remove_dc(const tile *s)
{
    tile_state *state = s->state;
    BLOCK_FOR (strip, s->removes_dc ? strip_count(s) : 0)
        measure_offset(s, strip);
    ONE_THREAD () {
        const int strip = s->removes_dc ? quietest_at_dc(s, 0) : -1;
        s->result->dc = strip >= 0 ? state->offsets[strip] : complex_of(0, 0);
        const int t = IQF_MAX(strip, 0) * STRIP_FRAMES;
        state->dc_level = max_float(state->level[t], state->least_floor);
        state->spike = complex_power(s->result->dc) / (state->has_steps ? state->gain[t] : 1);
    }
    BLOCK_FOR (t, s->removes_dc ? s->frames : 0) {
        const complex32 dc = offset_in_frame(s, t);
        for (int side = 0; side < DC_BINS; side++) {
            const int k = s->dc_bin - 1 + side;
            const complex32 x = state->near_dc[t][side];
            if (k >= 0 && complex_power(x) > 0)
                row_of(s, s->cells, t)[k] =
                    complex_power(complex_add_scaled(x, side == 1 ? -1 : 0.5f, dc));
        }
    }
}

#endif
