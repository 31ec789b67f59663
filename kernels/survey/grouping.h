/* Joins a tile's boxes into one detection for each transmission, by agglomerative clustering.
 *
 * In each round, the pair network compares every box with a few stronger ones, and the box joins
 * the one that it most probably belongs to. Since it joins only one, a click cannot tie together
 * all that it touches. Groups are then measured as wholes, and compared again. */
#ifndef IQF_GROUPING_H
#define IQF_GROUPING_H

#include "kernels/survey/pair_view.h"
#include "kernels/survey/segmentation.h"
#include "kernels/survey/sidebands.h"

/* The log odds that a join needs, which go by what a wrong one would cost. Each box has several
 * chances to err, so most need more than even odds. */
#define CLICK_LOG_ODDS (-1.0f) /* nothing but a click is lost */
#define FAINT_LOG_ODDS                                                                             \
    0.5f                      /* a signal is lost that leaves the other's measurements as they are \
                               */
#define JOINING_LOG_ODDS 1.0f /* both are spoilt, */
#define WIDENING_LOG_ODDS                                                                          \
    0.8f /* and more for each e-fold of the band that the event then spans                         \
          */
/* Of its signal's power, which a click or an image stays under. */
#define BY_PRODUCT_RATIO 0.1f

enum {
    GROUPING_ROUNDS = 4,
    PAIR_FLOATS = PAIR_FEATURES + 2 * PERCEPTRON_WIDTH, /* that the network needs for a pair */
    NEAREST = CANDIDATES - 3, /* beside itself, the strongest, and the one that it may mirror */
};

PER_THREAD bool is_stronger(const tile *s, int i, int than)
{
    const float more = s->found[i].energy - s->found[than].energy;
    return more > 0 || (more == 0 && i < than);
}

/* It orders the candidates, and decides nothing. A wide signal reaches further, and so does one
 * that starts and ends with the weak box. */
PER_THREAD float remoteness(const detection *weak, const detection *strong, int mismatch)
{
    const float bins =
        1 + max_float(bins_between(weak, strong), 0) + fabsf(weak->centroid - strong->centroid) / 4;
    return rough_quotient(bins * bins, 2 + width_of(strong)) * (float)(SHORTEST_STRIP + mismatch);
}

/* Fills in the `chosen` boxes for box i, or -1. Returns how many others start and end with it. */
PER_THREAD int choose_candidates(const tile *s, int i, int *chosen)
{
    const detection weak = s->found[i];
    float costs[CANDIDATES];
    int companions = 0;
    for (int n = 0; n < CANDIDATES; n++) {
        costs[n] = INFINITY;
        chosen[n] = -1;
    }
    for (int j = 0; j < s->state->found_count; j++) {
        const detection *strong = &s->found[j];
        const int early = weak.box.t0 - strong->box.t0, late = weak.box.t1 - strong->box.t1;
        const int mismatch = IQF_MAX(early, -early) + IQF_MAX(late, -late);
        const int pause = frames_between(&weak, strong);
        companions += j != i && mismatch <= SHORTEST_STRIP;
        if (!is_stronger(s, j, i) ||
            (pause > 1 && pause > pause_allowed_between(s->options, &weak, strong)))
            continue;
        float cost = remoteness(&weak, strong, mismatch);
        for (int n = 0, index = j; n < NEAREST; n++) { /* an insertion, in order */
            const float other = costs[n];
            const int displaced = chosen[n];
            chosen[n] = cost < other ? index : displaced;
            index = cost < other ? displaced : index;
            costs[n] = min_float(cost, other);
            cost = max_float(cost, other);
        }
        if (pause >= 0 || mean_power_of(&weak) > BY_PRODUCT_RATIO * mean_power_of(strong))
            continue;
        const float error = fabsf(offset_of(s, &weak) + offset_of(s, strong));
        const float others[] = {-mean_power_of(strong),
                                error < width_of(strong) ? error : INFINITY};
        for (int n = NEAREST; n < NEAREST + 2; n++) {
            chosen[n] = others[n - NEAREST] < costs[n] ? j : chosen[n];
            costs[n] = min_float(others[n - NEAREST], costs[n]);
        }
    }
    chosen[CANDIDATES - 1] = i;
    return companions;
}

/* Describes the boxes, and lists the pairs that the network has not seen. Those of box i begin at
 * starts[i]. Returns their number. */
PER_BLOCK int list_pairs(const tile *s)
{
    const int count = s->state->found_count;
    int *lists = (int *)s->profiles;
    BLOCK_FOR (i, count) {
        int chosen[CANDIDATES], listed = 0;
        const int companions = choose_candidates(s, i, chosen);
        view_box(s, &s->found[i], companions, s->box_features + (int64_t)i * BOX_FEATURES);
        for (int n = 0; n < CANDIDATES; n++) {
            bool is_new = chosen[n] >= 0 && (s->found[i].is_fresh || s->found[chosen[n]].is_fresh);
            for (int earlier = 0; earlier < n; earlier++)
                is_new &= chosen[earlier] != chosen[n];
            if (is_new)
                lists[i * CANDIDATES + listed++] = chosen[n];
        }
        s->starts[i] = listed;
    }
    const int pairs = prefix_sums(s->starts, count);
    BLOCK_FOR (n, pairs) {
        const int i = last_at_most(s->starts, count, n);
        const box_pair pair = {i, lists[i * CANDIDATES + n - s->starts[i]]};
        s->pairs[n] = pair;
    }
    return pairs;
}

PER_BLOCK void judge_pairs(const tile *s, int pairs)
{
    const int most = IQF_TILE_FRAMES * s->pitch / PAIR_FLOATS; /* the cells are no longer needed */
    float *views = s->cells, *space = views + (int64_t)most * PAIR_FEATURES;
    for (int first = 0; first < pairs; first += most) {
        const int count = IQF_MIN(pairs - first, most);
        BLOCK_FOR (i, count)
            view_pair(s, s->pairs[first + i], views + (int64_t)i * PAIR_FEATURES);
        const float *answers = run_perceptron(&s->options->pair_network, views, count, space);
        BLOCK_FOR (i, count) {
            s->pairs[first + i].same = answers[(int64_t)i * CHANNEL_PADDING];
            s->pairs[first + i].spurious = answers[i * CHANNEL_PADDING + 1];
        }
    }
}

/* A window reaches past a signal's ends, and its click there is no part of its length. */
PER_THREAD bool is_click_of(const detection *part, const detection *whole)
{
    return frames_of(part) <= SHORTEST_STRIP && frames_between(part, whole) <= 0 &&
           mean_power_of(part) < BY_PRODUCT_RATIO * mean_power_of(whole);
}

PER_THREAD float odds_needed(const tile *s, const detection *weak, const detection *strong)
{
    if (weak->energy < OUTSIDE_SHARE * strong->energy)
        return is_click_of(weak, strong) ? CLICK_LOG_ODDS : FAINT_LOG_ODDS;
    if (are_in_one_voice_channel(s, weak, strong) && is_carrier(s, weak) && is_carrier(s, strong))
        return 0; /* tones, which apart would each be misnamed */
    const float empty = max_float(bins_between(weak, strong), 0);
    return JOINING_LOG_ODDS +
           WIDENING_LOG_ODDS * logf(1 + empty / (width_of(weak) + width_of(strong)));
}

/* Sets `parents` to the box that each one joins, or to itself. Returns whether any joins another.
 */
PER_BLOCK bool choose_parents(const tile *s)
{
    int joins = 0;
    BLOCK_FOR (i, s->state->found_count) {
        detection *p = &s->found[i];
        highest best = argmax_of(0, i);
        float spurious = p->is_fresh ? 0 : p->spurious; /* the surest of the answers */
        for (int n = s->starts[i]; n < s->starts[i + 1]; n++) {
            const box_pair pair = s->pairs[n];
            const float lead = pair.same - odds_needed(s, p, &s->found[pair.strong]);
            best = pair.strong != i && lead > best.value ? argmax_of(lead, pair.strong) : best;
            spurious = fabsf(pair.spurious) > fabsf(spurious) ? pair.spurious : spurious;
        }
        p->spurious = spurious;
        s->parents[i] = best.index;
        joins += best.index != i;
    }
    return block_count(joins) > 0;
}

/* Lists each group from its strongest box by `next_members`, and puts its bounds in the result. */
PER_BLOCK int bound_groups(const tile *s)
{
    const int count = s->state->found_count;
    int *roots = s->more_starts;
    BLOCK_FOR (i, count) {
        int root = i;
        while (s->parents[root] != root)
            root = s->parents[root];
        roots[i] = root;
        s->starts[i] = root == i;
    }
    const int groups = prefix_sums(s->starts, count);
    BLOCK_FOR (i, count) {
        if (roots[i] != i)
            continue;
        detection whole = s->found[i];
        int last = i;
        for (int n = 0; n < count; n++) {
            if (roots[n] != i || n == i)
                continue;
            box part = s->found[n].box;
            if (is_click_of(&s->found[n], &s->found[i])) {
                part.t0 = whole.box.t0;
                part.t1 = whole.box.t1;
            }
            const box both = {IQF_MIN(whole.box.t0, part.t0), IQF_MAX(whole.box.t1, part.t1),
                              IQF_MIN(whole.box.k0, part.k0), IQF_MAX(whole.box.k1, part.k1), 0};
            whole.box = both;
            last = s->next_members[last] = n;
        }
        s->next_members[last] = -1;
        whole.is_fresh = last != i;
        s->result->detections[s->starts[i]] = whole;
        s->boxes[s->starts[i]] = whole.box;
        s->parents[s->starts[i]] = i; /* from here on, each group's first member */
    }
    return groups;
}

/* The sum of a group's envelopes at frame `place`, or of its spectra at that bin. */
PER_THREAD float sum_members(const tile *s, int group, bool is_along_time, int place)
{
    float sum = 0;
    for (int n = s->parents[group]; n >= 0; n = s->next_members[n]) {
        const detection *p = &s->found[n];
        const int within = place - (is_along_time ? p->box.t0 : p->box.k0);
        if (within >= 0 && within < extent_of(&p->box, is_along_time))
            sum += is_along_time ? s->envelopes[p->envelope_at + within]
                                 : s->found_spectra[p->box.at + within];
    }
    return sum;
}

/* Makes one detection of each group, in the tile's result and then in `found` again. */
PER_BLOCK void merge_groups(const tile *s)
{
    detection *detections = s->result->detections;
    int count = bound_groups(s);
    count = place_boxes(s, count, true, s->pool, s->more_starts);
    count = place_boxes(s, count, false, SPECTRA_A_TILE * s->bins, s->starts);
    WARP_FOR (i, count) {
        const box b = s->boxes[i];
        LANES_FOR (k, b.k0, b.k1)
            s->spectra[s->starts[i] + k - b.k0] = sum_members(s, i, false, k);
        LANES_FOR (t, b.t0, b.t1)
            s->profiles[s->more_starts[i] + t - b.t0] = sum_members(s, i, true, t);
    }
    BLOCK_FOR (i, count) {
        detection *p = &detections[i];
        p->box.at = s->starts[i];
        p->envelope_at = s->more_starts[i];
        if (p->is_fresh)
            measure_detection(p, s->spectra);
        s->found[i] = *p;
    }
    BLOCK_FOR (k, s->starts[count])
        s->found_spectra[k] = s->spectra[k];
    BLOCK_FOR (t, s->more_starts[count])
        s->envelopes[t] = s->profiles[t];
    ONE_THREAD ()
        s->state->found_count = s->result->count = count;
}

/* From `found` to the tile's result. */
PER_BLOCK void group_boxes(const tile *s)
{
    ONE_THREAD ()
        s->result->count = 0;
    if (s->state->found_count == 0)
        return;
    sum_areas(s);
    bool has_joins = true;
    for (int round = 0; round < GROUPING_ROUNDS && has_joins; round++) {
        judge_pairs(s, list_pairs(s));
        has_joins = choose_parents(s);
        if (has_joins || round == 0)
            merge_groups(s);
    }
    BLOCK_FOR (i, s->result->count)
        s->result->detections[i].spurious = s->found[i].spurious;
}

#endif
