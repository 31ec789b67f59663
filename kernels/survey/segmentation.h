/* Cuts a tile into boxes that stand above the floor.
 *
 * Each round looks at the cells through strips of one length, the longest first. The bins in which
 * any strip shows something form sub-bands. Each sub-band is cut along time, each part of it along
 * frequency, and both once more, so every edge is found from a mean over the box's whole other
 * side. The boxes' cells are then taken out, which uncovers whatever they hid from the next round.
 */
#ifndef IQF_SEGMENTATION_H
#define IQF_SEGMENTATION_H

#include "kernels/survey/detection.h"
#include "kernels/survey/noise_floor.h"
#include "kernels/survey/runs.h"

#define LOWEST_EDGE 1.35f  /* of a run, over the floor, which is uncertain by nearly that */
#define HIGHEST_EDGE 2.5f  /* up to which a stronger signal's edge is raised, to keep noise out, */
#define EDGE_OF_PEAK 0.25f /* to this share of its level, or half as much of its highest frame */
#define OTHER_SIGNAL 0.1f  /* of a box's peak: what is weaker may have another width */

enum { ROUNDS = 5, LONG_ROUNDS = 2, LONGEST_STRIP = 64, PEAK_REACH = 4, FRAMES_AT_ONCE = 4 };

PER_THREAD int strip_length_of(int round)
{
    return round == 0 ? LONGEST_STRIP : round < 3 ? STRIP_FRAMES : round == 3 ? SHORTEST_STRIP : 1;
}

/* A burst of a few frames is thinned out by the window, so it needs only part of the margin. */
PER_THREAD run_search search_of(const tile *s, const float *levels, int count, int across,
                                bool is_along_time)
{
    const bool is_brief = is_along_time || across <= SHORTEST_STRIP;
    const float margin = is_brief ? sqrtf(s->options->margin) : s->options->margin;
    const run_search search = {levels,
                               count,
                               across,
                               is_along_time,
                               max_float((1 + margin) / 2, LOWEST_EDGE),
                               margin,
                               s->options->neg_log_pfa};
    return search;
}

/* Counts those that there is no room for. */
PER_BLOCK int keep_boxes(const tile *s, int count, int room)
{
    if (THREAD_RANK == 0)
        s->result->lost += IQF_MAX(count - room, 0);
    return IQF_MIN(count, room);
}

/* The runs of occupied bins become boxes. Returns how many, as each step of the cutting does. */
PER_BLOCK int list_subbands(const tile *s, const bool *is_occupied)
{
    enum { WIDTH = 32 };
    int *starts = (int *)s->profiles; /* of each WIDTH bins' edges, among all the edges */
    BLOCK_FOR (i, s->bins / WIDTH) {
        int edges = 0;
        for (int k = i * WIDTH; k < (i + 1) * WIDTH; k++)
            edges += is_occupied[k] != (k > 0 && is_occupied[k - 1]);
        starts[i] = edges;
    }
    const int count = (prefix_sums(starts, s->bins / WIDTH) + 1) / 2;
    BLOCK_FOR (i, IQF_MIN(count, s->signals)) {
        const box band = {0, s->frames, 0, s->bins, 0};
        s->boxes[i] = band;
    }
    BLOCK_FOR (i, s->bins / WIDTH) {
        for (int k = i * WIDTH, edge = starts[i]; k < (i + 1) * WIDTH; k++) {
            if (is_occupied[k] == (k > 0 && is_occupied[k - 1]) || edge >= 2 * s->signals)
                continue;
            *(edge % 2 ? &s->boxes[edge / 2].k1 : &s->boxes[edge / 2].k0) = k;
            edge++;
        }
    }
    return keep_boxes(s, count, s->signals);
}

PER_BLOCK int find_subbands(const tile *s, int length)
{
    const int rows = (s->frames + length - 1) / length;
    /* Cells are limited, or a click would fill a long strip. */
    const float limit =
        length >= STRIP_FRAMES ? s->options->margin * sqrtf((float)length) / 2 : INFINITY;
    bool *is_occupied = (bool *)s->box_features;
    BLOCK_FOR_2D (row, length > 1 ? rows : 0, k, s->bins)
        row_of(s, s->rows, row)[k] =
            mean_level(&row_of(s, s->cells, row * length)[k],
                       IQF_MIN(length, s->frames - row * length), s->pitch, limit);
    BLOCK_FOR (k, s->bins)
        is_occupied[k] = false;
    BLOCK_FOR (row, rows) {
        const run_search search =
            search_of(s, row_of(s, length > 1 ? s->rows : s->cells, row), s->bins,
                      IQF_MIN(length, s->frames - row * length), false);
        for (run_span r = {0, 0}; next_run(&search, &r);)
            for (int k = r.begin; k < r.end; k++)
                is_occupied[k] = true;
    }
    BLOCK_FOR (i, s->dc_bin > 0 ? 2 * DC_REACH + 1 : 0)
        is_occupied[s->dc_bin - DC_REACH + i] |=
            is_occupied[s->dc_bin - DC_REACH - 1] && is_occupied[s->dc_bin + DC_REACH + 1];
    return list_subbands(s, is_occupied);
}

/* Sets `starts` to where each box's values lie in a pool. Returns how many boxes fit `room`. */
PER_BLOCK int place_boxes(const tile *s, int count, bool is_along_time, int room, int *starts)
{
    BLOCK_FOR (i, count)
        starts[i] = extent_of(&s->boxes[i], is_along_time);
    prefix_sums(starts, count);
    return keep_boxes(s, count, last_at_most(starts, count + 1, room));
}

/* A thread takes several frames together, to have as many loads in flight. */
PER_THREAD int frame_groups(const tile *s)
{
    return (s->frames + FRAMES_AT_ONCE - 1) / FRAMES_AT_ONCE;
}

/* Whether any of a group's frames is in the box. The nearest that is stands in for each other. */
PER_THREAD bool rows_in_box(const tile *s, const box *b, int group, float **rows)
{
    const int first = group * FRAMES_AT_ONCE;
    for (int n = 0; n < FRAMES_AT_ONCE; n++)
        rows[n] = row_of(s, s->cells, clamped(first + n, b->t0, b->t1 - 1));
    return first + FRAMES_AT_ONCE > b->t0 && first < b->t1;
}

/* Each box's mean level in each of its frames, or in each of its bins. */
PER_BLOCK int take_profiles(const tile *s, int count, bool is_along_time)
{
    count = place_boxes(s, count, is_along_time, s->pool, s->starts);
    BLOCK_FOR (i, count)
        s->boxes[i].at = s->starts[i];
    BLOCK_FOR_2D (group, is_along_time ? frame_groups(s) : 0, i, count) {
        const box b = s->boxes[i];
        float *rows[FRAMES_AT_ONCE];
        float sums[FRAMES_AT_ONCE] = {0};
        if (!rows_in_box(s, &b, group, rows))
            continue;
        for (int k = b.k0; k < b.k1; k++)
            for (int n = 0; n < FRAMES_AT_ONCE; n++)
                sums[n] += untaken(rows[n][k]);
        for (int n = 0, t = group * FRAMES_AT_ONCE; n < FRAMES_AT_ONCE; n++, t++)
            if (t >= b.t0 && t < b.t1)
                s->profiles[b.at + t - b.t0] = sums[n] / (float)(b.k1 - b.k0);
    }
    BLOCK_FOR (place, is_along_time ? 0 : s->starts[count]) {
        const box b = s->boxes[last_at_most(s->starts, count, place)];
        s->profiles[place] = mean_level(&row_of(s, s->cells, b.t0)[b.k0 + place - b.at],
                                        b.t1 - b.t0, s->pitch, INFINITY);
    }
    return count;
}

/* A box's runs take the places of its first levels, which the search has passed by then. */
PER_THREAD void store_run(const tile *s, const box *b, int i, int begin, int end)
{
    const uint16_t ends[] = {(uint16_t)begin, (uint16_t)(end - 1)};
    memcpy(s->profiles + b->at + i, ends, sizeof(float));
}

PER_THREAD run_span stored_run(const tile *s, const box *b, int i)
{
    uint16_t ends[2];
    memcpy(ends, s->profiles + b->at + i, sizeof(float));
    const run_span r = {ends[0], ends[1] + 1};
    return r;
}

/* The first rounds leave to later ones what is 10 dB under the box's best, which may be another
 * signal with another width, and what is so brief that their strips show only its loudest bins. */
PER_THREAD int cut_along_time(const tile *s, const box *b, int round)
{
    run_search search = search_of(s, s->profiles + b->at, b->t1 - b->t0, b->k1 - b->k0, true);
    float peak = 0, most = 0, sum = 0;
    for (int t = -PEAK_REACH; t < search.count; t++) { /* the highest moving mean, and level */
        const int first = t - PEAK_REACH, last = t + PEAK_REACH;
        const float newest = last < search.count ? search.levels[last] : 0;
        sum += newest - (first > 0 ? search.levels[first - 1] : 0);
        const int count = IQF_MIN(last + 1, search.count) - IQF_MAX(first, 0);
        peak = t >= 0 ? max_float(peak, rough_quotient(sum, (float)count)) : 0;
        most = max_float(most, newest);
    }
    search.edge =
        max_float(search.edge, min_float(EDGE_OF_PEAK * max_float(peak, most / 2), HIGHEST_EDGE));
    search.edge = max_float(search.edge, round < LONG_ROUNDS ? OTHER_SIGNAL * peak : 0);
    const int pause = pause_allowed(s->options, (float)search.across);
    const int shortest = IQF_MIN(strip_length_of(round), (int)SHORTEST_STRIP);
    run_span joined = {0, 0}, r = {0, 0};
    int count = 0;
    for (bool has_next = true; has_next;) {
        has_next = next_run(&search, &r);
        if (has_next && joined.end > 0 && r.begin - joined.end <= pause) {
            joined.end = r.end;
            continue;
        }
        if (joined.end - joined.begin >= shortest)
            store_run(s, b, count++, joined.begin, joined.end);
        joined = r;
    }
    return count;
}

/* The floor is raised round a DC spike, which must not cut a signal there in two. */
PER_THREAD void bridge_dc(const tile *s, const box *b)
{
    float *levels = s->profiles + b->at;
    const int below = s->dc_bin - DC_REACH - 1 - b->k0, above = below + 2 * DC_REACH + 2;
    for (int k = below + 1; below >= 0 && above < b->k1 - b->k0 && k < above; k++)
        levels[k] = max_float(levels[k], min_float(levels[below], levels[above]));
}

PER_THREAD int cut_along_frequency(const tile *s, const box *b)
{
    bridge_dc(s, b);
    const run_search search =
        search_of(s, s->profiles + b->at, b->k1 - b->k0, b->t1 - b->t0, false);
    int count = 0;
    for (run_span r = {0, 0}; next_run(&search, &r);) {
        for (run_span rest = r; rest.begin < r.end;) {
            const int valley = first_valley(&search, rest);
            store_run(s, b, count++, rest.begin, valley);
            rest.begin = valley;
        }
    }
    return count;
}

/* Replaces each box with its parts. */
PER_BLOCK int cut_boxes(const tile *s, int count, bool is_along_time, int round)
{
    count = take_profiles(s, count, is_along_time);
    BLOCK_FOR (i, count)
        s->starts[i] = is_along_time ? cut_along_time(s, &s->boxes[i], round)
                                     : cut_along_frequency(s, &s->boxes[i]);
    const int parts = keep_boxes(s, prefix_sums(s->starts, count), s->signals);
    BLOCK_FOR (part, parts) {
        const int i = last_at_most(s->starts, count, part);
        const box whole = s->boxes[i];
        const run_span r = stored_run(s, &whole, part - s->starts[i]);
        const box by_time = {whole.t0 + r.begin, whole.t0 + r.end, whole.k0, whole.k1, 0};
        const box by_bins = {whole.t0, whole.t1, whole.k0 + r.begin, whole.k0 + r.end, 0};
        s->next_boxes[part] = is_along_time ? by_time : by_bins;
    }
    BLOCK_FOR (i, parts)
        s->boxes[i] = s->next_boxes[i];
    return parts;
}

/* Marks its cells in a group of frames as taken, and keeps their power above the floor. */
PER_THREAD void take_cells(const tile *s, const detection *p, int group)
{
    const box b = p->box;
    float *rows[FRAMES_AT_ONCE], powers[FRAMES_AT_ONCE] = {0};
    if (!rows_in_box(s, &b, group, rows))
        return;
    for (int k = b.k0; k < b.k1; k++) {
        const float floor = s->floor[k];
        float levels[FRAMES_AT_ONCE];
        for (int n = 0; n < FRAMES_AT_ONCE; n++)
            levels[n] = rows[n][k];
        for (int n = 0; n < FRAMES_AT_ONCE; n++) {
            powers[n] += (untaken(levels[n]) - 1) * floor;
            rows[n][k] = -fabsf(levels[n]) - IQF_POWER_FLOOR;
        }
    }
    for (int n = 0, t = group * FRAMES_AT_ONCE; n < FRAMES_AT_ONCE; n++, t++)
        if (t >= b.t0 && t < b.t1)
            s->envelopes[p->envelope_at + t - b.t0] = powers[n];
}

/* Gives its envelope and spectrum the power that they had before the gain was divided out. */
PER_THREAD void restore_gain(const tile *s, const detection *p)
{
    float *envelope = s->envelopes + p->envelope_at, divided = 0, whole = 0;
    for (int t = 0; t < frames_of(p); t++) {
        divided += max_float(envelope[t], 0);
        envelope[t] *= s->state->gain[p->box.t0 + t];
        whole += max_float(envelope[t], 0);
    }
    for (int k = 0; divided > 0 && k < extent_of(&p->box, false); k++)
        s->found_spectra[p->box.at + k] *= whole / divided;
}

/* Moves the boxes to `found`, with their power above the floor by bin and by frame. */
PER_BLOCK void take_boxes(const tile *s, int count)
{
    tile_state *state = s->state;
    detection *found = s->found + state->found_count;
    count = keep_boxes(s, count, s->signals - state->found_count);
    count = place_boxes(s, count, true, s->pool - state->envelopes_used, s->more_starts);
    count = place_boxes(s, count, false, SPECTRA_A_TILE * s->bins - state->spectra_used, s->starts);
    count = take_profiles(s, count, false);
    BLOCK_FOR (i, count) {
        const detection blank = {s->boxes[i]};
        found[i] = blank;
        found[i].box.at += state->spectra_used;
        found[i].envelope_at = state->envelopes_used + s->more_starts[i];
        found[i].is_fresh = true;
    }
    BLOCK_FOR (place, s->starts[count]) {
        const box b = s->boxes[last_at_most(s->starts, count, place)];
        s->found_spectra[state->spectra_used + place] = max_float(s->profiles[place] - 1, 0) *
                                                        s->floor[b.k0 + place - b.at] *
                                                        (float)(b.t1 - b.t0);
    }
    BLOCK_FOR_2D (group, frame_groups(s), i, count)
        take_cells(s, &found[i], group);
    BLOCK_FOR (i, count) {
        if (state->has_gain)
            restore_gain(s, &found[i]);
        measure_detection(&found[i], s->found_spectra);
    }
    ONE_THREAD () {
        state->found_count += count;
        state->spectra_used += s->starts[count];
        state->envelopes_used += s->more_starts[count];
    }
}

/* Rows past the tile's last frame are never read again. */
PER_BLOCK void divide_by_floor(const tile *s)
{
    enum { AT_ONCE = STRIP_FRAMES };
    BLOCK_FOR (i, (s->frames + AT_ONCE - 1) / AT_ONCE * s->bins) {
        float *cell = &row_of(s, s->cells, i / s->bins * AT_ONCE)[i % s->bins], levels[AT_ONCE];
        const float scale = 1 / s->floor[i % s->bins];
        for (int64_t t = 0; t < AT_ONCE; t++)
            levels[t] = min_float(scale * cell[t * s->pitch], HIGHEST_LEVEL);
        for (int64_t t = 0; t < AT_ONCE; t++)
            cell[t * s->pitch] = levels[t];
    }
}

/* The rounds fill `found`. */
PER_BLOCK void segment_tile(const tile *s, int round)
{
    if (round == 0) {
        tile_state *state = s->state;
        ONE_THREAD ()
            state->found_count = state->spectra_used = state->envelopes_used = s->result->lost = 0;
        guard_floor(s);
        divide_by_floor(s);
    }
    int count = find_subbands(s, strip_length_of(round));
    for (int cut = 0; cut < 4 && count > 0; cut++)
        count = cut_boxes(s, count, cut % 2 == 0, round);
    if (count > 0)
        take_boxes(s, count);
}

#endif
