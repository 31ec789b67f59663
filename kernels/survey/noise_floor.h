/* The noise floor of each bin. Bursts are removed along time, by taking each bin's quietest strips,
 * and steady signals along frequency, by a morphological opening. That keeps a receiver's slopes
 * however steep they are, but it also keeps a very wide signal, which plateau.h looks for. */
#ifndef IQF_NOISE_FLOOR_H
#define IQF_NOISE_FLOOR_H

#include "kernels/survey/dc_offset.h"

#define DC_WANDER 0.01f  /* the share of a DC spike that removing its mean may leave */
#define STOP_BAND 0.01f  /* noise further than this below the floor's top is in a stop band */
#define LEAKAGE 0.1f     /* of the pass band's noise, under which a stop band holds only aliases */
#define OVER_SECOND 1.8f /* noise in a strip seldom exceeds the second lowest strip's by this, */
#define OVER_LOWEST 2.7f /* or the lowest's by this */
#define BAND_WEIGHT 0.1f /* of the whole band's quiet bins, against those nearby */

enum {
    LEAST_FRAMES_FOR_A_FLOOR = 48,
    LIFTS = 3,
    LIFT_GROUPS = 128, /* of bins, each lifted as one, */
    LIFT_REACH = 4,    /* by as many groups to each side */
    MEAN_ROW = 0,      /* of `rows`: each bin's mean power, */
    QUIET_ROW,         /* its power in the quiet strips, */
    PEAK_ROW,          /* and in the loudest */
    FIRST_SPARE_ROW,
};

/* A strip says nothing of the noise if it is short or mostly silent, unless all are so. */
PER_BLOCK void find_valid_strips(const tile *s)
{
    bool *is_valid = s->state->is_valid;
    BLOCK_FOR (strip, strip_count(s))
        is_valid[strip] = frames_with_noise(s, strip) >= STRIP_FRAMES / 2;
    ONE_THREAD () {
        int frames = 0;
        for (int strip = 0; strip < strip_count(s); strip++)
            frames += is_valid[strip] ? strip_frames(s, strip) : 0;
        s->result->has_floor = s->state->has_floor = frames >= LEAST_FRAMES_FOR_A_FLOOR;
        for (int strip = 0; frames == 0 && strip < strip_count(s); strip++)
            is_valid[strip] = true;
    }
}

/* Divides the cells by the gain on the way. Rows past the tile's last frame are never used. */
PER_BLOCK void average_strips(const tile *s)
{
    const bool has_gain = s->state->has_gain;
    float *scales = s->profiles, *losses = scales + TILE_STRIPS;
    BLOCK_FOR (strip, strip_count(s)) { /* which make up for silent frames */
        const int count = frames_with_noise(s, strip);
        scales[strip] = 1 / (float)(count >= STRIP_FRAMES / 2 ? count : strip_frames(s, strip));
    }
    BLOCK_FOR (t, IQF_TILE_FRAMES)
        losses[t] = t < s->frames ? 1 / s->state->gain[t] : 0;
    BLOCK_FOR_2D (strip, strip_count(s), k, s->bins) {
        float *cell = &row_of(s, s->cells, strip * STRIP_FRAMES)[k], powers[STRIP_FRAMES], sum = 0;
        const int last = strip_frames(s, strip) - 1;
        for (int64_t t = 0; t < STRIP_FRAMES; t++) {
            powers[t] =
                cell[IQF_MIN(t, last) * s->pitch] * losses[(int64_t)strip * STRIP_FRAMES + t];
            sum += powers[t];
        }
        for (int64_t t = 0; has_gain && t < STRIP_FRAMES; t++)
            cell[t * s->pitch] = powers[t];
        row_of(s, s->strips, strip)[k] = scales[strip] * sum;
    }
}

/* The mean of the strips that are not clearly above the lowest, the mean of all, and the highest.
 * Noise that did not rise with the gain, as in a stop band, keeps the level that it had. */
PER_THREAD void find_levels(const tile *s, const float *gains, int k, float *quiet, float *mean,
                            float *peak)
{
    float undivided = 0, lowest_strips = 0;
    *peak = 0;
    float levels[TILE_STRIPS], least = INFINITY, second = INFINITY, sum = 0, all = 0, count = 0;
    for (int strip = 0; strip < strip_count(s); strip++) {
        levels[strip] = s->state->is_valid[strip]
                            ? mean_around(row_of(s, s->strips, strip), s->bins, k, 2)
                            : INFINITY;
        second = min_float(second, max_float(least, levels[strip]));
        least = min_float(least, levels[strip]);
        if (s->state->has_steps && s->state->is_valid[strip] && gains[strip] < QUIET_RATIO) {
            undivided += levels[strip];
            lowest_strips++;
        }
        *peak = s->state->is_valid[strip] ? max_float(*peak, levels[strip]) : *peak;
    }
    const float limit = min_float(OVER_SECOND * second, OVER_LOWEST * least);
    for (int strip = 0; strip < strip_count(s); strip++) {
        const float power = row_of(s, s->strips, strip)[k];
        all += power * (float)strip_frames(s, strip) / (float)s->frames;
        if (levels[strip] <= limit) {
            sum += power;
            count++;
        }
    }
    undivided = min_float(undivided / max_float(lowest_strips, 1), s->state->lowest);
    *quiet = max_float(sum / max_float(count, 1), undivided);
    *mean = all;
}

/* Gives each bin the highest level that some window of `width` bins round it stays above. The width
 * is a power of two, so the minima and then the maxima are found by doubling. */
PER_BLOCK void open_spectrum(const float *levels, int bins, int width, float *opened, float *spare)
{
    const float *from = levels;
    float *to = spare;
    for (int reach = 1; reach < width; reach *= 2, from = to, to = to == spare ? opened : spare) {
        BLOCK_FOR (k, bins)
            to[k] = k + reach < bins ? min_float(from[k], from[k + reach]) : 0;
    }
    for (int reach = 1; reach < width; reach *= 2, from = to, to = to == spare ? opened : spare) {
        BLOCK_FOR (k, bins)
            to[k] = k >= reach ? max_float(from[k], from[k - reach]) : from[k];
    }
}

/* An opening follows the lowest of the noise. This lifts it to the mean of the quiet bins nearby.
 */
PER_BLOCK void lift_to_mean(const tile *s, const float *quiet, float *space)
{
    const int width = s->bins / LIFT_GROUPS;
    float *ratios = space, *weights = ratios + LIFT_GROUPS, *lifts = weights + LIFT_GROUPS;
    BLOCK_FOR (group, LIFT_GROUPS) {
        float sum = 0, count = 0;
        for (int k = group * width; k < (group + 1) * width; k++) {
            const bool is_quiet = quiet[k] > 0 && quiet[k] <= QUIET_RATIO * s->floor[k];
            sum += is_quiet ? quiet[k] / s->floor[k] : 0;
            count += is_quiet ? 1.0f : 0.0f;
        }
        ratios[group] = sum / (float)width;
        weights[group] = count / (float)width;
    }
    const float share = sum_of(weights, LIFT_GROUPS), sum = sum_of(ratios, LIFT_GROUPS);
    BLOCK_FOR (group, LIFT_GROUPS)
        lifts[group] = (mean_around(ratios, LIFT_GROUPS, group, LIFT_REACH) +
                        BAND_WEIGHT * (share > 0 ? sum / share : 1)) /
                       (mean_around(weights, LIFT_GROUPS, group, LIFT_REACH) + BAND_WEIGHT);
    BLOCK_FOR_2D (group, LIFT_GROUPS, k, width)
        s->floor[group * width + k] *= lifts[group];
}

/* An opening keeps narrow dips, which are more often chance than real. */
PER_BLOCK void fill_dips(const tile *s, float *spare)
{
    enum { REACH = 4 };
    BLOCK_FOR (k, s->bins)
        spare[k] =
            max_float(s->floor[IQF_MAX(k - REACH, 0)], s->floor[IQF_MIN(k + REACH, s->bins - 1)]);
    BLOCK_FOR (k, s->bins)
        s->floor[k] = max_float(s->floor[k], spare[k]);
}

/* Leaves the opened spectrum in `floor`, and its `top`. */
PER_BLOCK void open_floor(const tile *s)
{
    tile_state *state = s->state;
    float *mean = row_of(s, s->rows, MEAN_ROW), *quiet = row_of(s, s->rows, QUIET_ROW);
    float *peaks = row_of(s, s->rows, PEAK_ROW), *spare = row_of(s, s->rows, FIRST_SPARE_ROW);
    float *gains = s->profiles;
    estimate_gain(s);
    find_valid_strips(s);
    remove_dc(s);
    average_strips(s);
    BLOCK_FOR (strip, strip_count(s))
        gains[strip] = strip_gain(s, strip);
    BLOCK_FOR (k, s->bins)
        find_levels(s, gains, k, &spare[k], &mean[k], &peaks[k]);
    BLOCK_FOR (k, s->bins) /* few frames are made up for by more bins */
        quiet[k] = mean_around(spare, s->bins, k, s->frames < IQF_TILE_FRAMES / 4 ? 3 : 1);
    open_spectrum(quiet, s->bins, s->bins / 4, s->floor, spare);
    for (int round = 0; round < LIFTS; round++)
        lift_to_mean(s, quiet, s->profiles);
    fill_dips(s, spare);

    /* Where there is noise to go by, an outlier must not lift the floor. */
    const float *steady = s->result->has_floor ? quiet : mean;
    const float strongest = max_float(argmax_in(steady, s->bins).value, state->spike);
    const float top = argmax_in(s->floor, s->bins).value;
    ONE_THREAD () {
        state->least_floor = max_float(state->least_floor, STOP_BAND * DYNAMIC_RANGE * strongest);
        state->top = max_float(top, max_float(DYNAMIC_RANGE * strongest, IQF_POWER_FLOOR));
    }
}

/* Makes that the tile's own estimate, given its `cap`. */
PER_BLOCK void cap_floor(const tile *s)
{
    tile_state *state = s->state;
    const float *peaks = row_of(s, s->rows, PEAK_ROW);
    const int width = s->bins / FLOOR_PARTS;
    /* A few frames give a rough floor, so it errs on the high side. */
    const float allowance =
        s->frames < 2 * STRIP_FRAMES ? 1 + STRIP_FRAMES / (2 * (float)(s->frames + 1)) : 1;
    WARP_FOR (part, FLOOR_PARTS) {
        float sum = 0, standing = 0;
        LANES_FOR (k, part * width, (part + 1) * width) {
            standing = peaks[k] > STANDS_OUT * s->floor[k] ? 1 : standing;
            s->floor[k] =
                max_float(allowance * min_float(s->floor[k], state->cap), state->least_floor);
            sum += s->floor[k] / (float)width;
        }
        state->part_floors[part] = sum_over_lanes(sum, MOST_LANES);
        state->bears_signal[part] = max_over_lanes(standing) > 0;
    }
}

/* Raises the tracked floor where what stands on it is not to be believed: in a stop band, and
 * beside a DC spike, whose leakage falls as the window's does. */
PER_BLOCK void guard_floor(const tile *s)
{
    tile_state *state = s->state;
    const float top = argmax_in(s->floor, s->bins).value;
    BLOCK_FOR (k, s->bins) {
        const float square = (float)(k - s->dc_bin) * (float)(k - s->dc_bin);
        const float spike = square <= DC_REACH * DC_REACH ? DC_WANDER * state->spike : 0;
        const float floor = s->floor[k] < STOP_BAND * top ? LEAKAGE * top : s->floor[k];
        s->floor[k] = max_float(floor, state->least_floor) + spike / (1 + 3 * square * square);
    }
    ONE_THREAD ()
        state->top = top;
}

#endif
