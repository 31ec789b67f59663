/* What the pair network reads of two boxes: each one's measurements, how they lie to each other,
 * how their envelopes agree, and the spectrogram round them at several scales. Frequencies are
 * mirrored so that the weak box is the upper one. */
#ifndef IQF_PAIR_VIEW_H
#define IQF_PAIR_VIEW_H

#include "kernels/survey/areas.h"
#include "kernels/survey/detection.h"
#include "kernels/survey/plateau.h"

/* Steady tones that are this close are more often one sideband transmitter's than several carriers.
 * Nothing else here is in hertz or seconds. */
#define VOICE_CHANNEL_HZ 2.7e3f

enum { SHAPE_POINTS = 8, BOX_MEASURES = BOX_FEATURES - SHAPE_POINTS };

/* From the input's centre, in bins. */
PER_THREAD float offset_of(const tile *s, const detection *p)
{
    return p->centroid - 0.5f - (float)s->dc_bin;
}

PER_THREAD bool are_in_one_voice_channel(const tile *s, const detection *a, const detection *b)
{
    return fabsf(b->centroid - a->centroid) * s->options->bin_hz < VOICE_CHANNEL_HZ;
}

/* The spectrum's highest value in each eighth of the box, over the highest of all. Returns that. */
PER_THREAD float view_shape(const tile *s, const detection *p, float *view)
{
    const int width = extent_of(&p->box, false);
    float peak = IQF_POWER_FLOOR;
    for (int i = 0; i < SHAPE_POINTS; i++) {
        const int first = i * width / SHAPE_POINTS;
        float most = 0;
        for (int k = first; k < IQF_MAX((i + 1) * width / SHAPE_POINTS, first + 1); k++)
            most = max_float(most, s->found_spectra[p->box.at + k]);
        view[i] = most;
        peak = max_float(peak, most);
    }
    for (int i = 0; i < SHAPE_POINTS; i++)
        view[i] = log_feature(view[i] / peak + 1e-4f);
    return peak;
}

/* How its power varies, and what the samples and the gain do meanwhile. */
PER_THREAD float *view_envelope(const tile *s, const detection *p, float *view)
{
    const tile_state *state = s->state;
    const float *envelope = s->envelopes + p->envelope_at, scale = 1 / mean_power_of(p);
    const float frames = (float)frames_of(p);
    float changes = 0, on = 0, weights = 0, total = 0, evenness = 0, clipped = 0, gain = 1;
    for (int i = 0, t = p->box.t0; t < p->box.t1; i++, t++) {
        const float level = scale * envelope[i], weight = max_float(level, 1e-3f);
        const float change = level - scale * envelope[IQF_MAX(i - 1, 0)];
        changes += change * change;
        on += 2 * level > 1 ? 1.0f : 0.0f;
        weights += weight;
        total += scale * state->total[t];
        evenness += weight * (state->evenness[t] - GAUSSIAN_EVENNESS);
        clipped += weight * state->clipped[t];
        gain = max_float(gain, state->gain[t]);
    }
    const float before = state->level[IQF_MAX(p->box.t0 - CLICK_FRAMES, 0)];
    const float after = state->level[IQF_MIN(p->box.t1 + CLICK_FRAMES, s->frames) - 1];
    *view++ = log_feature(envelope_variance(s, p) + 1e-4f);
    *view++ = log_feature(changes / frames + 1e-4f);
    *view++ = on / frames;
    *view++ = level_feature(frames / (total * (float)s->bins)); /* its share of all the power */
    *view++ = feature_of(5 * evenness / weights);
    *view++ = signed_feature(30 * clipped / weights);
    *view++ = level_feature(gain);
    *view++ = fabsf(level_feature(after / before));
    return view;
}

/* `companions` are the other boxes that start and end with it. */
PER_THREAD void view_box(const tile *s, const detection *p, int companions, float *view)
{
    const tile_state *state = s->state;
    const float peak = view_shape(s, p, view + BOX_MEASURES), noise = noise_under(s, p);
    const float frames = (float)frames_of(p), offset = fabsf(offset_of(s, p));
    const float codes = mean_power_of(p) / (float)s->options->size / (state->code * state->code);
    view = view_envelope(s, p, view);
    *view++ = log_feature(frames / STRIP_FRAMES);
    *view++ = log_feature((float)extent_of(&p->box, false) / 8);
    *view++ = log_feature(width_of(p) / 8);
    *view++ = log_feature((p->core + 0.5f) / 4);
    *view++ = log_feature(max_float(p->variance - 0.3f, 0.02f)); /* a pure tone's is 1/3 */
    *view++ = level_feature(mean_power_of(p) / (noise * width_of(p)));
    *view++ = level_feature(peak / (frames * noise));
    *view++ = p->box.t0 == 0 ? 1.0f : 0.0f;
    *view++ = p->box.t1 == s->frames ? 1.0f : 0.0f;
    *view++ = s->removes_dc ? 1 / (1 + offset) : 0;
    *view++ = s->removes_dc && offset < width_of(p) + DC_REACH
                  ? level_feature(1 + state->spike / mean_power_of(p))
                  : 0;
    *view++ = 2 * offset / (float)s->options->size;
    *view++ = log_feature(noise / state->top);
    *view++ = log_feature(min_float(codes, 3) + 1e-3f) / 2; /* its power in the converter's steps */
    *view++ = log_feature((float)(1 + IQF_MIN(companions, 64)));
    *view++ = fabsf(p->low + p->high - 2 * p->centroid) / width_of(p);
}

/* Two boxes, and the frequencies that count from the strong one towards the weak one. */
typedef struct oriented_pair {
    const detection *weak, *strong;
    float way, distance;
} oriented_pair;

PER_THREAD float *view_geometry(const tile *s, oriented_pair pair, float *view)
{
    const detection *b = pair.weak, *a = pair.strong;
    const int pause = frames_between(a, b);
    *view++ = a == b ? 1.0f : 0.0f;
    *view++ = level_feature(b->energy / max_float(a->energy, IQF_POWER_FLOOR));
    *view++ = signed_feature(4 * logf(mean_power_of(b) / mean_power_of(a)));
    *view++ = signed_feature(10 * logf((b->core + 0.5f) / (a->core + 0.5f)));
    *view++ = signed_feature(2 * pair.distance);
    *view++ = signed_feature(bins_between(a, b));
    *view++ =
        signed_feature((float)(IQF_MAX(a->box.k0, b->box.k0) - IQF_MIN(a->box.k1, b->box.k1)));
    *view++ = signed_feature(8 * bins_between(a, b) / width_of(a));
    *view++ = signed_feature(4 * bins_between(a, b) / width_of(b));
    *view++ = signed_feature(4 * pair.distance / (a->core + b->core + 1));
    *view++ = signed_feature((float)(b->box.t0 - a->box.t0));
    *view++ = signed_feature((float)(b->box.t1 - a->box.t1));
    *view++ = signed_feature((float)pause);
    *view++ = (float)IQF_MAX(-pause, 0) / (float)frames_of(b);
    *view++ = (float)IQF_MAX(-pause, 0) / (float)frames_of(a);
    *view++ = signed_feature((float)pause_allowed_between(s->options, a, b));
    *view++ = size_feature(s);
    *view++ = s->dc_bin > 0 ? 0.0f : 1.0f;
    *view++ = log_feature((float)IQF_MIN(s->state->found_count, 128) / 8);
    *view++ = log_feature((float)s->frames / IQF_TILE_FRAMES);
    *view++ = isinf(s->state->cap) ? 0.0f : 1.0f;
    *view++ = are_in_one_voice_channel(s, a, b) ? 1.0f : 0.0f;
    return view;
}

/* How far the weak box lies from the strong one's image and aliased harmonics. Limiting I and Q
 * gives those at -3, 5, -7 and 9 times the offset, and a real signal has all. */
PER_THREAD float *view_harmonics(const tile *s, oriented_pair pair, float *view)
{
    const float orders[][6] = {{2, 3, 4, 5, 6, 7}, {-1, -3, 5, -7, 9, 3}};
    const float size = (float)s->options->size, place = offset_of(s, pair.weak);
    for (int i = 0; i < 6; i++) {
        const float harmonic = orders[s->dc_bin > 0][i] * offset_of(s, pair.strong);
        const float aliased = harmonic - size * rintf(harmonic / size);
        const float error = fabsf(place - (s->dc_bin > 0 ? aliased : fabsf(aliased)));
        *view++ = 1 / (1 + sqrtf(min_float(error, size - error) * 8 / width_of(pair.weak)));
    }
    return view;
}

/* Over its mean, and 0 outside its box. */
PER_THREAD float envelope_at(const tile *s, const detection *p, float scale, int t)
{
    const bool is_within = t >= p->box.t0 && t < p->box.t1;
    return is_within ? scale * s->envelopes[p->envelope_at + t - p->box.t0] : 0;
}

typedef struct products {
    float xx, yy, xy;
} products;

PER_THREAD void add_products(products *sums, float x, float y)
{
    sums->xx += x * x;
    sums->yy += y * y;
    sums->xy += x * y;
}

PER_THREAD float correlation_of(products sums)
{
    return feature_of(sums.xy / sqrtf(sums.xx * sums.yy + 1e-9f));
}

/* Sidebands and images rise and fall with their signal, and the tones of FSK take turns. Starting
 * together is no sign of that, but a handover is at the very edges. */
PER_THREAD float *view_agreement(const tile *s, oriented_pair pair, float *view)
{
    const detection *b = pair.weak, *a = pair.strong;
    const int later = IQF_MAX(a->box.t0, b->box.t0), sooner = IQF_MIN(a->box.t1, b->box.t1);
    const bool start_together = later - IQF_MIN(a->box.t0, b->box.t0) <= CLICK_FRAMES;
    const bool end_together = IQF_MAX(a->box.t1, b->box.t1) - sooner <= CLICK_FRAMES;
    const int first = IQF_MAX(later + (start_together ? 1 : -CLICK_FRAMES), 0);
    const int end = a == b ? 0 : IQF_MIN(sooner + (end_together ? -1 : CLICK_FRAMES), s->frames);
    const float of_a = 1 / mean_power_of(a), of_b = 1 / mean_power_of(b);
    products levels = {0, 0, 0}, steps = levels, strides = levels;
    float x[3] = {0}, y[3] = {0}, sum_x = 0, sum_y = 0, spread = 0;
    for (int t = first; t < end; t++) {
        for (int i = 2; i > 0; i--) {
            x[i] = x[i - 1];
            y[i] = y[i - 1];
        }
        sum_x += (x[0] = envelope_at(s, a, of_a, t)) - 1;
        sum_y += (y[0] = envelope_at(s, b, of_b, t)) - 1;
        add_products(&levels, x[0] - 1, y[0] - 1);
        if (t < first + 2)
            continue;
        const float dx = x[0] - x[2], dy = y[0] - y[2];
        add_products(&steps, x[0] - x[1], y[0] - y[1]);
        add_products(&strides, dx, dy);
        spread += dx * dy * dx * dy;
    }
    const float count = (float)IQF_MAX(end - first, 1), ratio = of_a / of_b;
    const products centred = {max_float(levels.xx - sum_x * sum_x / count, 0),
                              max_float(levels.yy - sum_y * sum_y / count, 0),
                              levels.xy - sum_x * sum_y / count};
    const float apart = strides.xx + ratio * ratio * strides.yy + 1e-9f;
    *view++ = correlation_of(centred);
    *view++ = correlation_of(steps);
    *view++ = correlation_of(strides);
    *view++ = signed_feature(correlation_of(centred) * sqrtf(count)) * 2;
    *view++ = signed_feature(correlation_of(strides) * sqrtf(count)) * 2;
    *view++ = feature_of(strides.xy / sqrtf(spread + 1e-9f) / 4); /* which few changes keep low */
    *view++ = log_feature((strides.yy + 1e-6f) / (strides.xx + 1e-6f));
    *view++ = log_feature(max_float(1 + 2 * ratio * strides.xy / apart, 1e-3f)); /* of their sum */
    *view++ = log_feature(count / STRIP_FRAMES);
    return view;
}

/* While `p` lasts, at `steps` times their distance from the strong box. */
PER_THREAD float level_along(const tile *s, oriented_pair pair, const detection *p, float steps,
                             float width)
{
    const float centre = pair.strong->centroid + pair.way * steps * pair.distance;
    return area_level(s, p->box.t0, p->box.t1, centre, width);
}

PER_THREAD float *view_surroundings(const tile *s, oriented_pair pair, float *view)
{
    enum { GRID_REACH = 8, RING_REACH = 2, PIECES = 8 };
    const detection *b = pair.weak, *a = pair.strong;
    const float core = max_float(b->core, 2), width = width_of(b), gap = bins_between(a, b);

    /* The whole neighbourhood, and where mirror images and the lines of a comb would lie. */
    const float spacing = max_float(pair.distance, width_of(a) / 2) / 4;
    for (int i = -GRID_REACH; i <= GRID_REACH; i++)
        *view++ = area_level(s, b->box.t0, b->box.t1, a->centroid + pair.way * (float)i * spacing,
                             spacing);
    const float places[] = {1, 0, 2, -2, 3, 0.5f};
    for (size_t i = 0; i < IQF_COUNT(places); i++)
        *view++ = level_along(s, pair, b, places[i], core);
    const float mirrored = level_along(s, pair, b, -1, core);
    *view++ = mirrored;
    *view++ = signed_feature(40 * (mirrored - level_along(s, pair, b, 1, core)));
    *view++ = level_along(s, pair, a, 2, core);

    /* Round the weak box at its own scale, and between the two. */
    const int frames = IQF_MAX(frames_of(b), 2 * SHORTEST_STRIP), skip = SHORTEST_STRIP - 1;
    const int spans[][2] = {{b->box.t0 - frames, b->box.t0 - skip},
                            {b->box.t0, b->box.t1},
                            {b->box.t1 + skip, b->box.t1 + frames}};
    for (size_t span = 0; span < IQF_COUNT(spans); span++)
        for (int i = -RING_REACH; i <= RING_REACH; i++)
            *view++ = area_level(s, spans[span][0], spans[span][1],
                                 b->centroid + pair.way * (float)i * width, width);
    const float between = (max_float(a->low, b->low) + min_float(a->high, b->high)) / 2;
    *view++ = area_level(s, b->box.t0, b->box.t1, between, gap);
    *view++ = area_level(s, b->box.t0, b->box.t1, between, 1);

    /* Each one's band, all through the time of both. */
    const int t0 = IQF_MIN(a->box.t0, b->box.t0), length = IQF_MAX(a->box.t1, b->box.t1) - t0;
    for (int i = 0; i < PIECES; i++) {
        const int first = t0 + i * length / PIECES;
        const int end = IQF_MAX(t0 + (i + 1) * length / PIECES, first + 1);
        *view++ = area_level(s, first, end, b->centroid, core);
        *view++ = area_level(s, first, end, a->centroid, max_float(a->core, 2));
    }
    return view;
}

PER_THREAD float *copy_box_view(const tile *s, int i, float way, float *view)
{
    const float *own = s->box_features + (int64_t)i * BOX_FEATURES;
    for (int n = 0; n < BOX_FEATURES; n++)
        *view++ = own[n < BOX_MEASURES || way > 0 ? n : BOX_FEATURES - 1 + BOX_MEASURES - n];
    return view;
}

/* Writes PAIR_FEATURES values. */
PER_THREAD_NOINLINE void view_pair(const tile *s, box_pair places, float *view)
{
    const detection *b = &s->found[places.weak], *a = &s->found[places.strong];
    const float distance = b->centroid - a->centroid;
    const bool is_above = a == b ? offset_of(s, b) > 0 : distance > 0;
    const oriented_pair pair = {b, a, is_above ? 1.0f : -1.0f, fabsf(distance)};
    view = copy_box_view(s, places.weak, pair.way, view);
    view = copy_box_view(s, places.strong, pair.way, view);
    view = view_geometry(s, pair, view);
    view = view_harmonics(s, pair, view);
    view = view_agreement(s, pair, view);
    view_surroundings(s, pair, view);
}

#endif
