/* Links each tile's detections to those of the tile before. */
#ifndef IQF_TRACKS_H
#define IQF_TRACKS_H

#include "kernels/survey/detection.h"

#define DEEPEST_FADE 100  /* of one signal from a tile to the next, as a ratio of powers */
#define SAME_POWER 3      /* to within this, which a change of band leaves it */
#define SAME_WIDTH 2.5f   /* likewise, since how much of its skirts shows depends on its data */
#define COMMON_SHARE 0.6f /* of the narrower band, which two looks at one signal share */

enum {
    FRAGMENT_FRAMES = IQF_TILE_FRAMES / 4
}; /* too few to be sure of grouping a signal's parts */

/* NULL for a tile before the stream, or within a gap that was skipped. */
PER_THREAD tile_result *result_if_present(const survey *s, int channel, int64_t number)
{
    tile_result *result = number >= 0 ? survey_result(s, channel, number) : NULL;
    return result && result->number == number ? result : NULL;
}

/* The share of their joint band that they have in common, or 0 if `late` does not continue `early`.
 */
PER_THREAD float fit_across_border(const iqf_detect *options, const detection *early,
                                   const detection *late)
{
    const int pause = IQF_TILE_FRAMES - early->box.t1 + late->box.t0;
    const float apart = bins_between(early, late),
                narrower = min_float(width_of(early), width_of(late));
    if (apart >= 1)
        return 0;
    /* It goes on at once with the same power, or in the same band after a pause in its keying. */
    const bool goes_on =
        pause <= 1 && is_within_ratio(mean_power_of(early), mean_power_of(late), SAME_POWER);
    const bool resumes = pause <= pause_allowed_between(options, early, late) &&
                         is_within_ratio(mean_power_of(early), mean_power_of(late), DEEPEST_FADE) &&
                         -apart >= COMMON_SHARE * narrower &&
                         (is_within_ratio(width_of(early), width_of(late), SAME_WIDTH) ||
                          is_within_ratio(early->core + 1, late->core + 1, SAME_WIDTH));
    return goes_on || resumes ? (1 - apart) / (1 + width_of(early) + width_of(late) + apart) : 0;
}

PER_THREAD int best_match(const iqf_detect *options, const detection *p, const tile_result *others,
                          bool is_late)
{
    float best = 0;
    int match = -1;
    for (int i = 0; i < others->count; i++) {
        const detection *other = &others->detections[i];
        const float fit = fit_across_border(options, is_late ? other : p, is_late ? p : other);
        match = fit > best ? i : match;
        best = max_float(best, fit);
    }
    return match;
}

/* Two detections are linked if each is the other's best match. */
PER_BLOCK void link_tile(const survey *s, int channel, int64_t number)
{
    tile_result *early = result_if_present(s, channel, number - 1);
    tile_result *late = survey_result(s, channel, number);
    BLOCK_FOR (i, early ? late->count : 0) {
        const int match = best_match(&s->options, &late->detections[i], early, true);
        if (match >= 0 && best_match(&s->options, &early->detections[match], late, false) == i) {
            late->detections[i].before = match;
            early->detections[match].after = i;
        }
    }
}

/* A tile can hold too little of a burst's start or end to join its parts, such as the tones of FSK.
 * One part is then linked to the whole in the tile beside, and the others are fragments. */
PER_THREAD bool is_fragment(const survey *s, int channel, int64_t number, const detection *p)
{
    const bool is_start = p->box.t0 >= IQF_TILE_FRAMES - FRAGMENT_FRAMES;
    if (p->before >= 0 || p->after >= 0 || !(is_start || p->box.t1 <= FRAGMENT_FRAMES))
        return false;
    const tile_result *beside = result_if_present(s, channel, number + (is_start ? 1 : -1));
    for (int i = 0; beside && i < beside->count; i++) {
        const detection *whole = &beside->detections[i];
        const int link = is_start ? whole->before : whole->after;
        if (link < 0 || -bins_between(p, whole) < COMMON_SHARE * width_of(p))
            continue;
        const detection *part = &survey_result(s, channel, number)->detections[link];
        if (frames_of(part) <= FRAGMENT_FRAMES && frames_between(p, part) <= 0 &&
            is_within_ratio(mean_power_of(p), mean_power_of(part), DEEPEST_FADE))
            return true;
    }
    return false;
}

/* Each track is walked from where it enters the batch, and starts a new event every `span` tiles.
 */
PER_BLOCK void age_tracks(const survey *s, const tile_batch *batch, int channel, int64_t number)
{
    const int64_t first = batch->work.done + batch->first;
    tile_result *result = survey_result(s, channel, number);
    BLOCK_FOR (i, result->count) {
        detection *p = &result->detections[i];
        if (p->before >= 0 && number > first)
            continue;
        int age = p->before < 0
                      ? 0
                      : survey_result(s, channel, number - 1)->detections[p->before].age + 1;
        for (int64_t n = number + 1;; n++, age++) {
            p->age = age % s->options.span;
            if (p->after < 0)
                break;
            p = &survey_result(s, channel, n)->detections[p->after];
        }
    }
}

#endif
