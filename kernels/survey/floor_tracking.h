/* What one tile's noise says about the next. A tile alone cannot tell a wide signal that lasts all
 * through it from noise, so the floor is remembered. But memory must never hide a signal, so it
 * gives way whenever the rise looks like the receiver's own. */
#ifndef IQF_FLOOR_TRACKING_H
#define IQF_FLOOR_TRACKING_H

#include "kernels/survey/detection.h"
#include "kernels/survey/noise_floor.h"

#define FLOOR_RISE 1.4f /* in a tile, under a wide signal, so that no mistake lasts */

/* From what is `held` of the last tile's floor, and a tile's own estimate. It averages small
 * changes, and falls at once. */
PER_THREAD float next_floor(float held, float estimate)
{
    if (held <= 0 || estimate < held / QUIET_RATIO)
        return estimate;
    return estimate < held * QUIET_RATIO ? (held + estimate) / 2 : held * FLOOR_RISE;
}

/* Gives the factor for the remembered floor, which is what all of its pass band has risen by. It is
 * 0, to start afresh, if the band rose evenly, if it is back where it was before a fall, or if most
 * of it rose and has signals on top. A warp's lanes call it together. */
PER_THREAD float judge_rise(const float *remembered, const tile_state *state, float *fell_from)
{
    float before = 0, now = 0, least = INFINITY, most = 0, lead = 0, bearing = 0;
    LANES_FOR (part, 0, FLOOR_PARTS) {
        before += remembered[part] / FLOOR_PARTS;
        now += state->part_floors[part] / FLOOR_PARTS;
    }
    before = sum_over_lanes(before, MOST_LANES);
    now = sum_over_lanes(now, MOST_LANES);
    LANES_FOR (part, 0, FLOOR_PARTS) {
        if (remembered[part] <= PASS_BAND * before)
            continue;
        const float ratio = state->part_floors[part] / remembered[part];
        least = min_float(least, ratio);
        most = max_float(most, ratio);
        lead += ratio > QUIET_RATIO ? 1.0f : -1.0f; /* of the parts that rose over the others */
        bearing = ratio > QUIET_RATIO && state->bears_signal[part] ? 1 : bearing;
    }
    least = min_over_lanes(least);
    most = max_over_lanes(most);
    lead = sum_over_lanes(lead, MOST_LANES);
    bearing = max_over_lanes(bearing);
    const bool is_even = least > QUIET_RATIO && most < CLEAR_STEP * least;
    const bool is_back =
        now > QUIET_RATIO * before && is_within_ratio(now, *fell_from, QUIET_RATIO);
    *fell_from = is_back                      ? 0
                 : now * QUIET_RATIO < before ? max_float(*fell_from, before)
                                              : *fell_from;
    return is_even || is_back || (bearing > 0 && lead > 0) ? 0 : least > QUIET_RATIO ? least : 1;
}

/* Sets `held` in each of a channel's tiles, by following the floor in a few parts of the band. */
PER_BLOCK void follow_floor_parts(const survey *s, const tile_batch *batch, int channel)
{
    floor_memory *m = &s->memories[channel];
    BLOCK_SHARED float remembered[FLOOR_PARTS];
    BLOCK_FOR (lane, MOST_LANES) {
        float fell_from = m->fell_from;
        LANES_FOR (part, 0, FLOOR_PARTS)
            remembered[part] = m->part_floors[part];
        for (int i = 0; i < batch->count; i++) {
            tile_state *state = survey_state(s, i * s->channels + channel);
            const bool has_floor = state->has_floor;
            const float held = state->held = judge_rise(remembered, state, &fell_from);
            LANES_FOR (part, 0, has_floor ? FLOOR_PARTS : 0)
                remembered[part] = next_floor(held * remembered[part], state->part_floors[part]);
        }
        LANES_FOR (part, 0, FLOOR_PARTS)
            m->part_floors[part] = remembered[part];
        m->fell_from = fell_from;
    }
}

/* Then replaces the tiles' own estimates of the floor, in `count` bins from `first`. */
PER_BLOCK void follow_floor(const survey *s, const tile_batch *batch, int channel, int first,
                            int count)
{
    float *tracked = s->tracked + (int64_t)channel * s->bins + first;
    float *ring = survey_kept(s, channel, 0) + first;
    int place = (int)((batch->work.done + batch->first) % s->ring);
    for (int i = 0; i < batch->count; i++, place = place + 1 < s->ring ? place + 1 : 0) {
        const tile_state *state = survey_state(s, i * s->channels + channel);
        const float factor = state->held;
        const bool has_floor = state->has_floor;
        float *floor = ring + place * tile_kept_floats(s);
        THREADS_FOR (k, count) {
            const float held = factor * tracked[k], own = floor[k];
            floor[k] = has_floor || held <= 0 ? next_floor(held, own) : held;
            tracked[k] = has_floor ? next_floor(held, own) : tracked[k];
        }
    }
}

/* A rise may be a transmitter's if it is a sudden one from a steady level, accounts for the rise in
 * power, and is no return to a recent level or from a mute. */
PER_THREAD bool is_onset(const floor_history *h, float level, float power)
{
    return h->settled >= 2 * ONSET_FRAMES && h->usual > MUTE * level &&
           level > CLEAR_STEP * max_float(h->usual, h->levels[0]) &&
           is_within_ratio(level - h->levels[0], power - h->powers[0], SAME_CHANGE);
}

PER_THREAD void push_frame(floor_history *h, float level, float power)
{
    const bool holds = is_within_ratio(h->levels[0], h->levels[1], QUIET_RATIO);
    h->settled = holds ? IQF_MIN(h->settled + 1, 2 * ONSET_FRAMES) : 0;
    for (int i = 0; i + 1 < ONSET_FRAMES; i++) {
        h->levels[i] = h->levels[i + 1];
        h->powers[i] = h->powers[i + 1];
    }
    h->levels[ONSET_FRAMES - 1] = level;
    h->powers[ONSET_FRAMES - 1] = power;
}

/* A rise or a dip that is older than `patience` frames becomes the usual level. */
PER_THREAD void follow_level(floor_history *h, float level, float power, int patience)
{
    const bool is_old = h->age > patience;
    h->age += !is_old;
    if (h->base > 0 && (level < QUIET_RATIO * h->base || is_old)) {
        for (int i = 1; i < ONSET_FRAMES; i++)
            push_frame(h, level, power);
        h->usual = level;
        h->base = 0;
        h->age = 0;
    } else if (h->base == 0 && is_onset(h, level, power)) {
        h->base = h->levels[0];
        h->age = 0;
    } else if (h->base == 0 && (is_old || h->levels[0] * QUIET_RATIO > h->usual)) {
        h->usual = h->levels[0];
        h->age = 0;
    }
    push_frame(h, level, power);
}

/* Noise that fills the band looks the same from a transmitter as from more gain, and the gain has
 * divided it out. This sets `base` under each rise that may be a transmitter's. */
PER_THREAD floor_history follow_frames(const iqf_detect *options, tile_state *state, int frames,
                                       floor_history h)
{
    for (int t = 0; t < frames; t++) {
        if (state->has_noise[t])
            follow_level(&h, state->level[t], state->power[t],
                         (options->span + 1) * IQF_TILE_FRAMES);
        state->base[t] = h.base;
    }
    return h;
}

/* Nearly every tile goes on at the level that the last one left, and outside any rise or dip. So
 * all are followed at once on that assumption, and follow_rises corrects the others. */
PER_THREAD void follow_calm_start(const tile *s)
{
    tile_state *state = s->state;
    floor_history h = {{0}};
    h.usual = s->frames > 0 && state->has_noise[0] ? state->level[0] : INFINITY;
    for (int i = 0; i < 3 * ONSET_FRAMES && !isinf(h.usual); i++)
        push_frame(&h, h.usual, state->power[0]);
    state->first_level = h.usual;
    state->after_calm = follow_frames(s->options, state, isinf(h.usual) ? 0 : s->frames, h);
}

PER_THREAD void follow_rises(const survey *s, const tile_batch *batch, int channel)
{
    floor_history h = s->memories[channel].history;
    for (int i = 0; i < batch->count; i++) {
        tile_state *state = survey_state(s, i * s->channels + channel);
        const floor_history after_calm = state->after_calm;
        const int64_t number = batch->work.done + batch->first + i;
        if (h.base == 0 && is_within_ratio(state->first_level, h.usual, QUIET_RATIO))
            h = after_calm;
        else
            h = follow_frames(&s->options, state, tile_frames(s, &batch->work, number), h);
    }
    s->memories[channel].history = h;
}

/* Adds a detection for each such rise. It gives an event only if it is seen to end. */
PER_BLOCK void add_rises(const tile *s)
{
    const tile_state *state = s->state;
    tile_result *result = s->result;
    /* If the floor is capped, what fills the band has been found already. */
    if (!isinf(state->cap) || argmax_in(state->base, s->frames).value <= 0)
        return;
    ONE_THREAD () {
        for (int t0 = 0, t1 = 0; t0 < s->frames; t0 = IQF_MAX(t1, t0 + 1)) {
            float excess = 0;
            for (t1 = t0; t1 < s->frames && state->base[t1] > 0; t1++)
                excess +=
                    state->has_noise[t1] ? (state->level[t1] - state->base[t1]) / state->lowest : 0;
            if (excess <= 0)
                continue;
            const box *last = &result->detections[IQF_MAX(result->count - 1, 0)].box;
            const box whole = {t0, t1, 0, s->bins,
                               result->count > 0 ? last->at + last->k1 - last->k0 : 0};
            if (result->count == s->signals || whole.at > (SPECTRA_A_TILE - 1) * s->bins) {
                result->lost++;
                continue;
            }
            detection rise = {whole};
            for (int k = 0; k < s->bins; k++)
                s->spectra[whole.at + k] = excess * s->floor[k];
            measure_detection(&rise, s->spectra);
            rise.noise = noise_under(s, &rise) * state->base[t0] / state->lowest;
            rise.before = rise.after = -1;
            rise.may_be_gain = true;
            result->detections[result->count++] = rise;
        }
    }
}

#endif
