/* What is measured of one detection. */
#ifndef IQF_DETECTION_H
#define IQF_DETECTION_H

#include "kernels/survey/tile.h"

#define HANN_BANDWIDTH 1.5f  /* its equivalent noise bandwidth, in bins */
#define OUTSIDE_SHARE 0.005f /* of the power, on each side of the occupied bandwidth */

enum {
    PAUSE_SYMBOLS = 64, /* the longest run of zeros, where a symbol lasts 1 / bandwidth */
    LONGEST_PAUSE = IQF_TILE_FRAMES / 4,
};

PER_THREAD int extent_of(const box *b, bool is_along_time)
{
    return is_along_time ? b->t1 - b->t0 : b->k1 - b->k0;
}

PER_THREAD int frames_of(const detection *p)
{
    return extent_of(&p->box, true);
}

PER_THREAD float width_of(const detection *p)
{
    return max_float(p->high - p->low, 1);
}

PER_THREAD float mean_power_of(const detection *p)
{
    return max_float(p->energy / (float)frames_of(p), IQF_POWER_FLOOR);
}

/* These two are negative by as much as the detections overlap. */
PER_THREAD float bins_between(const detection *a, const detection *b)
{
    return max_float(a->low, b->low) - min_float(a->high, b->high);
}

PER_THREAD int frames_between(const detection *a, const detection *b)
{
    return IQF_MAX(a->box.t0, b->box.t0) - IQF_MIN(a->box.t1, b->box.t1);
}

/* The bin below which this share of a spectrum's sum lies, counting from its first. */
PER_THREAD float spectrum_quantile(const float *spectrum, int count, float total, float share)
{
    float sum = 0;
    for (int k = 0; k < count; k++) {
        if (spectrum[k] > 0 && sum + spectrum[k] >= share * total)
            return (float)k + (share * total - sum) / spectrum[k];
        sum += spectrum[k];
    }
    return (float)count;
}

/* Fills in what follows from its spectrum. */
PER_THREAD void measure_detection(detection *p, const float *spectra)
{
    const float *spectrum = spectra + p->box.at, first = (float)p->box.k0;
    const int count = p->box.k1 - p->box.k0;
    float total = 0, moment = 0;
    for (int k = 0; k < count; k++) {
        total += spectrum[k];
        moment += spectrum[k] * ((float)k + 0.5f) / (float)count;
    }
    p->energy = total;
    p->centroid = first + (float)count * (total > 0 ? moment / total : 0.5f);
    p->variance = 0;
    for (int k = 0; k < count && total > 0; k++) {
        const float distance = first + (float)k + 0.5f - p->centroid;
        p->variance += spectrum[k] / total * distance * distance;
    }
    p->low = first + spectrum_quantile(spectrum, count, total, OUTSIDE_SHARE);
    p->high = first + spectrum_quantile(spectrum, count, total, 1 - OUTSIDE_SHARE);
    p->core = 2 * (spectrum_quantile(spectrum, count, total, 0.75f) -
                   spectrum_quantile(spectrum, count, total, 0.25f));
}

/* The frames of silence that do not end a signal of this width: the slower it can be keyed, the
 * longer its pauses are. */
PER_THREAD int pause_allowed(const iqf_detect *options, float width_bins)
{
    const float frames = 2 * PAUSE_SYMBOLS / max_float(width_bins, 1); /* which overlap by half */
    return options->gap >= 0 ? options->gap : clamped((int)frames, 1, LONGEST_PAUSE);
}

/* A keyed carrier's core is narrower than its symbol rate, and its whole band much wider. */
PER_THREAD int pause_allowed_between(const iqf_detect *options, const detection *a,
                                     const detection *b)
{
    return pause_allowed(options, sqrtf(min_float(a->core * width_of(a), b->core * width_of(b))));
}

/* The variance of its power from frame to frame, over the square of the mean. */
PER_THREAD float envelope_variance(const tile *s, const detection *p)
{
    const float *envelope = s->envelopes + p->envelope_at, scale = 1 / mean_power_of(p);
    float squares = 0;
    for (int t = 0; t < frames_of(p); t++)
        squares += (scale * envelope[t] - 1) * (scale * envelope[t] - 1);
    return squares / (float)frames_of(p);
}

/* The mean floor in its band. Round 0 Hz that holds more than noise, so the bin beside stands in.
 */
PER_THREAD float noise_under(const tile *s, const detection *p)
{
    const int last = IQF_MIN((int)p->high, p->box.k1 - 1), first = IQF_MIN((int)p->low, last);
    float mean = 0;
    for (int k = first; k <= last; k++) {
        const bool is_near_dc = IQF_MAX(k - s->dc_bin, s->dc_bin - k) <= DC_REACH;
        mean += s->floor[is_near_dc ? s->dc_bin + DC_REACH + 1 : k];
    }
    return mean / (float)(last - first + 1);
}

#endif
