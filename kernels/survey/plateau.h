/* A very wide signal looks like a receiver's pass band, and so is at first taken for the floor. A
 * network tells them apart, and estimates the noise under the signal. It is run on each part of the
 * band, with that part's neighbours and the statistics of the whole. */
#ifndef IQF_PLATEAU_H
#define IQF_PLATEAU_H

#include "kernels/survey/cyclic_prefix.h"
#include "kernels/survey/perceptron.h"

#define HANN_CORRELATION 1.94f /* the sum of the squared correlations of a bin with all bins */
#define GAUSSIAN_EVENNESS (TAU_F / 8)

enum { PART_FEATURES = 7, FLOOR_QUANTILES = 8, FLOOR_SAMPLES = 64, STATISTICS = 16 };

/* Larger sizes than training has are taken for its largest. */
PER_THREAD float size_feature(const tile *s)
{
    return log_feature((float)IQF_MIN(s->bins, 2048) / 512);
}

/* How one part of the band lies, what stands on it, and how much it changes from strip to strip. */
PER_BLOCK void view_floor_parts(const tile *s, float *view)
{
    const float *mean = row_of(s, s->rows, MEAN_ROW), *quiet = row_of(s, s->rows, QUIET_ROW);
    const int width = s->bins / FLOOR_PARTS;
    WARP_FOR (part, FLOOR_PARTS) {
        float lowest = INFINITY, most = 0, steady = 0, peak = 0, bursts = 0, steepest = 1;
        float level = 0, changes = 0, count = 0;
        LANES_FOR (k, part * width, (part + 1) * width) {
            const float floor = max_float(s->floor[k], s->state->least_floor);
            const bool is_dc = IQF_MAX(k - s->dc_bin, s->dc_bin - k) <= DC_REACH;
            const float next = s->floor[IQF_MIN(k + 3, s->bins - 1)] + s->state->least_floor;
            steepest = max_float(steepest, max_float(floor / next, next / floor));
            level += log_feature(min_float(floor / s->state->top, 1));
            lowest = min_float(lowest, floor);
            most = max_float(most, floor);
            steady += level_feature(quiet[k] / floor);
            bursts += level_feature(mean[k] / floor);
            peak = is_dc ? peak : max_float(peak, mean[k] / floor);
        }
        LANES_FOR (strip, 0, strip_count(s)) {
            const int first = part * width;
            const float now = mean_level(row_of(s, s->strips, strip) + first, width, 1, INFINITY);
            const float usual = mean_level(mean + first, width, 1, INFINITY);
            changes += s->state->is_valid[strip] ? fabsf(log_feature(now / usual)) : 0;
            count += s->state->is_valid[strip] ? 1.0f : 0.0f;
        }
        float *own = view + (int64_t)part * PART_FEATURES;
        lowest = min_over_lanes(lowest);
        own[0] = sum_over_lanes(level, MOST_LANES) / (float)width;
        own[1] = signed_feature(2 * logf(max_over_lanes(most) / lowest));
        own[2] = 2 * sum_over_lanes(steady, MOST_LANES) / (float)width;
        own[3] = 2 * sum_over_lanes(bursts, MOST_LANES) / (float)width;
        own[4] = level_feature(max_over_lanes(peak));
        own[5] = signed_feature(30 * sum_over_lanes(changes, MOST_LANES) /
                                max_float(sum_over_lanes(count, MOST_LANES), 1));
        own[6] = signed_feature(4 * logf(max_over_lanes(steepest)));
    }
}

PER_THREAD float floor_sample(const tile *s, int i)
{
    return s->floor[(2 * i + 1) * s->bins / (2 * FLOOR_SAMPLES)];
}

PER_BLOCK void view_floor_quantiles(const tile *s, float *view)
{
    enum { STEP = FLOOR_SAMPLES / FLOOR_QUANTILES };
    BLOCK_FOR (i, FLOOR_SAMPLES) {
        const float own = floor_sample(s, i);
        int rank = 0;
        for (int n = 0; n < FLOOR_SAMPLES; n++)
            rank += floor_sample(s, n) < own || (floor_sample(s, n) == own && n < i);
        if (rank % STEP == 2)
            view[rank / STEP] = log_feature(own / s->state->top);
    }
}

/* How much the plateau's power varies from frame to frame, as a share of what noise would give. A
 * single carrier's envelope is steadier, whatever its modulation. */
PER_BLOCK float plateau_fluctuation(const tile *s)
{
    const tile_state *state = s->state;
    const float *mean = row_of(s, s->rows, MEAN_ROW);
    float *weights = row_of(s, s->rows, FIRST_SPARE_ROW), *power = s->profiles;
    float expected = 0, found = 0, count = 0;
    BLOCK_FOR (k, s->bins) {
        const bool is_plateau =
            s->floor[k] > PASS_BAND * state->top && mean[k] < STANDS_OUT * s->floor[k];
        weights[k] = is_plateau ? 1 / state->top : 0;
        expected += HANN_CORRELATION * (weights[k] * mean[k]) * (weights[k] * mean[k]);
    }
    WARP_FOR (t, s->frames) {
        const float *row = row_of(s, s->cells, t);
        float parts[SUMS_AT_ONCE] = {0};
        for (int k = LANE_RANK; k < s->bins; k += SUMS_AT_ONCE * MOST_LANES)
            for (int n = 0; n < SUMS_AT_ONCE; n++)
                parts[n] += row[k + n * MOST_LANES] * weights[k + n * MOST_LANES];
        power[t] = sum_over_lanes(parts[0] + parts[1] + parts[2] + parts[3], MOST_LANES);
    }
    BLOCK_FOR (t, s->frames - 2) {
        if (s->result->has_floor && !(state->has_noise[t] && state->has_noise[t + 2]))
            continue;
        /* As it was before the gain was divided out, which steadies even noise. */
        const float ratio = sqrtf(state->gain[t + 2] / state->gain[t]);
        const float change = power[t + 2] * ratio - power[t] / ratio;
        found += change * change / 2;
        count++;
    }
    expected = block_sum(expected) * block_sum(count);
    found = block_sum(found);
    return expected > 0 ? found / expected : 1;
}

/* Of the whole tile: whether its samples are those of Gaussian noise. */
PER_BLOCK void view_statistics(const tile *s, const struct plans *plans, float *view)
{
    const tile_state *state = s->state;
    const float frames = (float)IQF_MAX(s->frames, 1), fluctuation = plateau_fluctuation(s);
    const prefix_peak prefix = find_cyclic_prefix(s, plans);
    const float floor = sum_of(s->floor, s->bins) / (float)s->bins;
    const float all = sum_of(row_of(s, s->rows, MEAN_ROW), s->bins) / (float)s->bins;
    float evenness = 0, clipped = 0, noisy = 0, gain = 1, pauses = 0, deepest = INFINITY;
    BLOCK_FOR (t, s->frames) {
        evenness += state->has_noise[t] ? state->evenness[t] - GAUSSIAN_EVENNESS : 0;
        clipped += state->has_noise[t] ? state->clipped[t] : 0;
        noisy += state->has_noise[t] ? 1.0f : 0.0f;
        gain = max_float(gain, state->gain[t]);
    }
    BLOCK_FOR (strip, strip_count(s)) { /* noise does not pause, but packets do */
        const float least = min_float(state->least_power[strip] / strip_gain(s, strip) / floor, 1);
        pauses += log_feature(least) / (float)strip_count(s);
        deepest = min_float(deepest, least);
    }
    noisy = block_sum(noisy);
    const float values[STATISTICS] = {
        log_feature(frames / IQF_TILE_FRAMES),
        size_feature(s),
        s->dc_bin > 0 ? 0.0f : 1.0f,
        log_feature(fluctuation),
        signed_feature(logf(fluctuation) * sqrtf(frames / 3)), /* in deviations, for noise */
        log_feature(1 + prefix.ratio / 10) * 3,
        log_feature(1 + 50 * prefix.correlation),
        signed_feature(100 * block_sum(evenness) / max_float(noisy, 1)),
        signed_feature(30 * block_sum(clipped) / max_float(noisy, 1)),
        noisy / frames,
        level_feature(block_max(gain)),
        block_sum(pauses),
        log_feature(block_min(deepest)),
        log_feature(all / floor),
        state->is_coarse ? 1.0f : 0.0f,
        log_feature(min_float(state->top / (state->code * state->code), 100)),
    };
    ONE_THREAD ()
        memcpy(view, values, sizeof values);
}

/* Of one part, its neighbours and the whole. Neighbours count outwards, so that mirrored bands look
 * alike. */
PER_THREAD void view_part(const tile *s, const float *parts, const float *whole, int part,
                          float *view)
{
    const int outwards = s->dc_bin > 0 && 2 * part < FLOOR_PARTS ? -1 : 1;
    const int steps[] = {-4, -2, -1, 1, 2, 4, outwards * (FLOOR_PARTS - 1 - 2 * part)};
    const float *own = parts + (int64_t)part * PART_FEATURES;
    float weights = 0, moment = 0, steepest = 0, means[PART_FEATURES] = {0};
    for (int i = 0; i < PART_FEATURES; i++)
        *view++ = own[i];
    for (size_t i = 0; i < IQF_COUNT(steps); i++) { /* of which the last is to its mirror image */
        const int64_t other = clamped(part + outwards * steps[i], 0, FLOOR_PARTS - 1);
        *view++ = signed_feature(10 * (parts[other * PART_FEATURES] - own[0]));
        *view++ = parts[other * PART_FEATURES + 1];
        *view++ = parts[other * PART_FEATURES + PART_FEATURES - 1];
    }
    for (int n = 0; n < FLOOR_PARTS; n++) { /* the plateau's own means, and its steepest edge */
        const float weight = expf(3 * parts[(int64_t)n * PART_FEATURES]);
        const float slope = parts[(n + 1) * PART_FEATURES - 1];
        steepest = weight > STOP_BAND ? max_float(steepest, slope) : steepest;
        weights += weight;
        moment += weight * (float)(2 * n + 1 - FLOOR_PARTS) / FLOOR_PARTS;
        for (int i = 0; i < PART_FEATURES; i++)
            means[i] += weight * parts[n * PART_FEATURES + i];
    }
    for (int i = 1; i < PART_FEATURES; i++)
        *view++ = means[i] / weights;
    const float place = (float)(outwards * (2 * part + 1 - FLOOR_PARTS)) / FLOOR_PARTS;
    *view++ = place;
    *view++ = steepest;
    *view++ = weights / FLOOR_PARTS;
    *view++ = signed_feature(30 * (float)outwards * moment / weights);
    *view++ = signed_feature(30 * fabsf(moment) / weights);
    *view++ = signed_feature(10 * (own[0] - whole[0]));
    for (int i = 0; i < FLOOR_QUANTILES + STATISTICS; i++)
        *view++ = whole[i];
}

/* Writes PLATEAU_FEATURES values for each part, of which the first is its floor. */
PER_BLOCK void view_plateau(const tile *s, const struct plans *plans, float *views)
{
    float *parts = (float *)s->pairs, *whole = parts + (int64_t)FLOOR_PARTS * PART_FEATURES;
    BLOCK_FOR (i, FLOOR_QUANTILES)
        whole[i] = 0;
    view_floor_parts(s, parts);
    view_floor_quantiles(s, whole);
    view_statistics(s, plans, whole + FLOOR_QUANTILES);
    BLOCK_FOR (part, FLOOR_PARTS)
        view_part(s, parts, whole, part, views + (int64_t)part * PLATEAU_FEATURES);
}

/* Where a stretch of the floor lies near the network's estimate, that is the noise beside the
 * signal, and the better measure. This is the mean shift, with a narrowing window. */
PER_BLOCK float nearest_shelf(const tile *s, float level)
{
    const float windows[] = {CLEAR_STEP, QUIET_RATIO, sqrtf(QUIET_RATIO)};
    for (size_t i = 0; i < IQF_COUNT(windows); i++) {
        float sum = 0, count = 0;
        BLOCK_FOR (k, s->bins) {
            const bool is_near = is_within_ratio(s->floor[k], level, windows[i]) &&
                                 QUIET_RATIO * s->floor[k] < s->state->top;
            sum += is_near ? s->floor[k] / level : 0;
            count += is_near ? 1.0f : 0.0f;
        }
        sum = block_sum(sum);
        count = block_sum(count);
        level *= count * FLOOR_PARTS >= (float)s->bins ? sum / count : 1;
    }
    return level;
}

/* Where packets pause all through the tile, the quietest samples show the noise. The lowest of a
 * strip's probes has about half of its power. */
PER_THREAD float noise_in_pauses(const tile *s)
{
    float sum = 0;
    for (int strip = 0; strip < strip_count(s); strip++)
        sum += s->state->least_power[strip] / strip_gain(s, strip);
    return 2 * sum / (float)strip_count(s);
}

/* Sets `cap`. For each part, the network gives the log odds of a signal, the log weight of the part
 * as a measure of the noise, and how far the noise lies from the part's floor. */
PER_BLOCK void look_for_wide_signal(const tile *s, const struct plans *plans)
{
    float *views = s->box_features, odds = 0, most = -INFINITY, weights = 0, level = 0;
    view_plateau(s, plans, views);
    const float *answers =
        run_perceptron(&s->options->plateau_network, views, FLOOR_PARTS, s->profiles);
    for (int64_t part = 0; part < FLOOR_PARTS; part++) {
        odds += answers[part * CHANNEL_PADDING] / FLOOR_PARTS;
        most = max_float(most, answers[part * CHANNEL_PADDING + 1]);
    }
    for (int64_t part = 0; odds > 0 && part < FLOOR_PARTS; part++) {
        const float *answer = answers + part * CHANNEL_PADDING, weight = expf(answer[1] - most);
        weights += weight;
        level += weight * (views[part * PLATEAU_FEATURES] + answer[2]);
    }
    const float cap =
        weights > 0 ? nearest_shelf(s, s->state->top * expf(3 * level / weights)) : INFINITY;
    ONE_THREAD ()
        s->state->cap = isinf(cap) ? cap : min_float(cap, noise_in_pauses(s));
}

#endif
