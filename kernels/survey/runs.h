/* Finds the stretches of a profile that stand above the noise, at whatever length they have. */
#ifndef IQF_RUNS_H
#define IQF_RUNS_H

#include "kernels/survey/tile.h"

#define TURN_SHARE 0.3f  /* of the edge level, by which a run's score must fall to close it, */
#define TURN_CELLS 8     /* and more by this over the cells in a level, whose noise is larger */
#define CLIP_EDGES 3     /* levels count up to this multiple of the edge */
#define DIP_DEVIATIONS 7 /* of a level, which noise does not span between a peak and a dip */
#define OWN_DIP 0.6f     /* times its level, the depth that a dip within one signal can have, */
#define DEEPEST_DIP 300  /* up to this */

/* How many independent values some cells are worth, at the least: their number over the largest
 * eigenvalue of their correlation, which is 8/3 for a Hann window and less for one bin or two. */
PER_THREAD float dof_of(int frames, int bins)
{
    return (float)frames * (float)bins * (bins > 2 ? 3.f / 8 : bins == 2 ? 0.5f : 0.75f);
}

typedef struct run_search {
    const float *levels; /* over the floor */
    int count;
    int across; /* cells averaged in each */
    bool is_along_time;
    float edge;        /* the level at which a value is as likely inside as outside */
    float margin;      /* that a run's mean must reach */
    float neg_log_pfa; /* likewise */
} run_search;

typedef struct run_span {
    int begin, end;
} run_span;

PER_THREAD bool is_significant(const run_search *s, float sum, int length)
{
    if (sum < s->margin * (float)length)
        return false;
    const float dof = s->is_along_time ? dof_of(length, s->across) : dof_of(s->across, length);
    const float level = sum / (float)length;
    return dof * (level - 1) >= s->neg_log_pfa && chernoff_exponent(level, dof) >= s->neg_log_pfa;
}

/* The next run after `found`, which starts out empty. It is the stretch with the largest sum of
 * level - edge, as in Page's test, and it closes once that sum has clearly turned down. Levels are
 * clipped in that sum, so a strong signal does not carry the noise beside it along. */
PER_THREAD bool next_run(const run_search *s, run_span *found)
{
    const float turn = s->edge * (TURN_SHARE + TURN_CELLS / (float)s->across),
                clip = CLIP_EDGES * s->edge + turn;
    float score = 0, best = 0, sum = 0;
    int begin = found->end;
    bool is_found = false;
    float next = begin < s->count ? s->levels[begin] : 0; /* fetched a step ahead of its use */
    for (int i = begin; i < s->count; i++) {
        const float level = untaken(next);
        next = s->levels[IQF_MIN(i + 1, s->count - 1)];
        score += min_float(level, clip) - s->edge;
        sum += level;
        if (score > best) {
            best = score;
            found->end = i + 1;
            is_found = is_found || is_significant(s, sum, i + 1 - begin);
        } else if (score <= 0 || score < best - turn) {
            if (is_found)
                break;
            score = best = sum = 0;
            begin = i + 1;
        }
    }
    found->begin = begin;
    return is_found;
}

/* Where a run of a spectrum should be cut in two: the first valley that lies well below a peak on
 * each side. Returns its end if there is none. Between signals that are far above the noise it must
 * be deeper, since a signal's own spectrum has dips. */
PER_THREAD int first_valley(const run_search *s, run_span r)
{
    const float by_chance = expf(DIP_DEVIATIONS / sqrtf(dof_of(s->across, 1)));
    float peak = 0, valley = 0;
    int place = r.begin;
    for (int k = r.begin; k < r.end; k++) {
        const float level = s->levels[k],
                    ratio = max_float(by_chance, min_float(1 + valley * OWN_DIP, DEEPEST_DIP));
        if (min_float(peak, level) > ratio * valley && valley > 0)
            return place;
        if (level > peak) {
            peak = valley = level;
            place = k;
        } else if (level < valley) {
            valley = level;
            place = k;
        }
    }
    return r.end;
}

#endif
