/* A carrier can have 99 % of a signal's power while its sidebands have all that tells its kind. So
 * they are measured apart, to be cut out with it. */
#ifndef IQF_SIDEBANDS_H
#define IQF_SIDEBANDS_H

#include "kernels/survey/detection.h"

#define LINE_BINS 4.5f         /* the widest core that an unmodulated tone measures */
#define STEADY_VARIANCE 0.3f   /* of an envelope; on-off keying has about 1 */
#define HIGHEST_AUDIO_HZ 12e3f /* and so the furthest that faint sidebands are looked for */
#define SIDEBAND_SHARE 0.9f    /* of their power, which their width holds */
#define LINE_LEAKAGE 1e-3f     /* of a line's power, which the window leaves beyond its main lobe */

enum {
    MAIN_LOBE_BINS = 3,   /* to each side */
    FOUND_DEVIATIONS = 4, /* that the sum of a sideband's excess must reach, */
    LOST_DEVIATIONS = 16, /* and by which it falls before the search stops */
};

PER_THREAD bool is_carrier(const tile *s, const detection *p)
{
    return p->core < LINE_BINS && envelope_variance(s, p) < STEADY_VARIANCE;
}

/* How far the power in three bins round k is above the floor, while the detection lasts. The floor
 * may have crept up under what is this faint, so a lower one further out counts too. */
PER_THREAD float rise_over(const tile *s, const detection *p, int k, int far_k)
{
    const int first = p->box.t0 / STRIP_FRAMES, end = (p->box.t1 - 1) / STRIP_FRAMES + 1;
    float power = 0;
    for (int strip = first; strip < end; strip++)
        power += mean_around(row_of(s, s->strips, strip), s->bins, k, 1) / (float)(end - first);
    return max_float(power, s->floor[k]) / min_float(s->floor[k], s->floor[far_k]) - 1;
}

/* Sidebands can be under the margin and still plain, since they are on both sides and last as long
 * as their carrier. The search stops where anything stronger is in the way. */
PER_THREAD int reach_of_faint_sidebands(const tile *s, const detection *p)
{
    if (!p->is_carrier || frames_of(p) < 2 * STRIP_FRAMES)
        return 0;
    const int centre = (int)p->centroid, room = IQF_MIN(centre, s->bins - 1 - centre);
    const int farthest = (int)min_float(HIGHEST_AUDIO_HZ / s->options->bin_hz, (float)room);
    const float deviation = HANN_BANDWIDTH / sqrtf((float)frames_of(p)); /* of a rise, by chance */
    float sum = 0, best = FOUND_DEVIATIONS * deviation;
    int reach = 0;
    for (int d = 2 + IQF_MAX(centre - p->box.k0, p->box.k1 - 1 - centre);
         d < farthest && sum > best - LOST_DEVIATIONS * deviation; d += 2) {
        const float below = rise_over(s, p, centre - d, centre - farthest);
        const float above = rise_over(s, p, centre + d, centre + farthest);
        if (max_float(below, above) > 2 * s->options->margin)
            break;
        sum += min_float(below, above) - deviation;
        reach = sum > best ? d + 1 : reach;
        best = max_float(best, sum);
    }
    return reach;
}

/* The width of the sidebands that are part of a carrier's spectrum, or 0 if they are mere leakage.
 */
PER_THREAD float width_of_sidebands(const float *spectrum, int count, float total, float carrier)
{
    const int centre = (int)carrier;
    float all = 0, sum = 0;
    for (int k = 0; k < count; k++)
        all += IQF_MAX(k - centre, centre - k) >= MAIN_LOBE_BINS ? spectrum[k] : 0;
    int distance = MAIN_LOBE_BINS;
    for (; distance < count && sum < SIDEBAND_SHARE * all; distance++)
        sum += (centre >= distance ? spectrum[centre - distance] : 0) +
               (centre + distance < count ? spectrum[centre + distance] : 0);
    return all > LINE_LEAKAGE * total ? (float)IQF_MIN(2 * distance, count) : 0;
}

#endif
