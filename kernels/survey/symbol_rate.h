/* Estimates a keyed signal's symbol rate, from the line that it puts in the spectrum of a squared
 * quantity: its envelope or its frequency, or their changes. */
#ifndef IQF_SYMBOL_RATE_H
#define IQF_SYMBOL_RATE_H

#include "kernels/common/cooperative_fft.h"
#include "kernels/ops/identify.h"
#include "kernels/survey/extraction.h"

enum {
    RATE_POINTS = 1024,
    RATE_BINS = RATE_POINTS / 2,
    LEAST_RATE_POINTS = 128,
    LOWEST_RATE_BIN = 10,
    LINE_NEG_LOG_PFA = 14, /* noise then passes for a line in about one signal of a thousand */
    CLEAR_NEG_LOG_PFA = 2 * LINE_NEG_LOG_PFA, /* a fainter one may be a comb's only one to show */
    HARMONIC_NEG_LOG_PFA = 5, /* less, since its place is known and several must agree */
    CLOSEST_HARMONICS = 4,    /* in bins; closer ones leave no floor between them */
    CENSORED_DEVIATIONS = 3,  /* which noise passes too seldom to lower its mean */
};

typedef struct rate_space {
    complex32 points[RATE_POINTS], spare[RATE_POINTS];
    const struct plans *plans; /* the CPU's */
    float trace[RATE_POINTS];
    float spectra[2][RATE_BINS], levels[2][RATE_BINS];
    float sums[32];
    int places[32];
    float weights, squared_weights; /* of the traces in the spectra, summed */
} rate_space;

typedef struct rate_line {
    float rate;        /* in cycles a sample, or NaN */
    float neg_log_pfa; /* of the line that it comes from, or 0 */
} rate_line;

PER_THREAD rate_line line_of(float rate, float neg_log_pfa)
{
    const rate_line line = {rate, neg_log_pfa};
    return line;
}

PER_THREAD float trace_at(const complex32 *y, int count, int n, iqf_keying keying)
{
    if (keying != IQF_KEYED_FREQUENCY)
        return sqrtf(complex_power(y[n]));
    const complex32 earlier = y[IQF_MAX(n - 1, 0)];
    const complex32 turn =
        complex_multiply(y[IQF_MIN(n + 1, count - 1)], complex_conjugate(earlier));
    return turn.im / max_float(sqrtf(complex_power(turn)), 0.5f); /* bounded where the noise wins */
}

/* The two quantities go through one transform, as its real and imaginary parts. An on-off envelope
 * shows its data more than its rate, so only its changes count; for phase keying only its level. */
PER_BLOCK_NOINLINE void add_trace(int count, float gain, iqf_keying keying, rate_space *space)
{
    BLOCK_FOR (i, 32) {
        space->sums[i] = 0;
        for (int n = i; n < count && keying != IQF_KEYED_PHASE; n += 32)
            space->sums[i] += space->trace[n] * 32 / (float)count;
    }
    const float mean = mean_around(space->sums, 32, 0, 32);
    BLOCK_FOR (n, RATE_POINTS) {
        complex32 point = complex_of(0, 0);
        if (n > 0 && n < count - 1) {
            const float level = space->trace[n] - mean,
                        change = space->trace[n + 1] - space->trace[n - 1];
            const float taper =
                gain * min_float((float)IQF_MIN(n, count - 1 - n) * 8 / (float)count, 1);
            point = complex_of(taper * level * level,
                               keying == IQF_KEYED_PHASE ? 0 : taper * change * change);
        }
        space->points[n] = point;
    }
    cooperative_fft fft = {space->points, space->spare, space->plans, 0};
    const complex32 *bins = transform_rows(&fft, RATE_POINTS, 1);
    if (THREAD_RANK == 0) {
        const float mean_square = keying == IQF_KEYED_PHASE ? bins[0].re : bins[0].im;
        const float weight = mean_square * mean_square;
        space->weights += weight;
        space->squared_weights += weight * weight;
    }
    BLOCK_FOR (k, RATE_BINS) {
        const complex32 a = bins[k], b = bins[(RATE_POINTS - k) % RATE_POINTS];
        space->spectra[0][k] +=
            keying == IQF_KEYED_AMPLITUDE ? 0 : complex_power(complex_of(a.re + b.re, a.im - b.im));
        space->spectra[1][k] +=
            keying == IQF_KEYED_PHASE ? 0 : complex_power(complex_of(a.re - b.re, a.im + b.im));
    }
}

/* The mean of the bins around `centre`, censored: without those that are lines themselves. */
PER_THREAD float floor_around(const float *spectrum, int centre, int reach, float dof)
{
    const int first = IQF_MAX(centre - reach, 0), end = IQF_MIN(centre + reach + 1, RATE_BINS);
    const int step = IQF_MAX(reach / 12, 1); /* a short trace's neighbouring bins are alike */
    const float margin = 1 + CENSORED_DEVIATIONS / sqrtf(dof);
    float mean = INFINITY;
    for (int pass = 0; pass < 3; pass++) {
        float sum = 0, kept = 0;
        for (int k = first; k < end; k += step) {
            const bool is_kept = spectrum[k] <= margin * mean;
            sum += is_kept ? spectrum[k] : 0;
            kept += is_kept ? 1.0f : 0.0f;
        }
        mean = sum / max_float(kept, 1);
    }
    return mean;
}

/* A bin over the higher of its two neighbourhoods, so that a slope is no line. */
PER_THREAD float line_level(const float *spectrum, int k, int spread, float dof)
{
    const int reach = 6 * spread, distance = reach + 2 * spread;
    if (k < LOWEST_RATE_BIN || k - distance < 1 - reach || k + distance >= RATE_BINS ||
        !(spectrum[k] > 0))
        return 0;
    const float around = max_float(floor_around(spectrum, k - distance, reach, dof),
                                   floor_around(spectrum, k + distance, reach, dof));
    return around > 0 ? spectrum[k] / around : 0;
}

/* Whether `line` is a harmonic of that order: most of the lower ones that can be seen are there. */
PER_THREAD bool is_harmonic(const float *levels, float line, int order, float dof)
{
    int seen = 0, present = 0;
    for (int harmonic = 1; harmonic < order; harmonic++) {
        const float level = levels[lrintf(line * (float)harmonic / (float)order)];
        seen += level > 0;
        present += chernoff_exponent(level, dof) > HARMONIC_NEG_LOG_PFA;
    }
    return 3 * present > 2 * seen;
}

/* With both neighbours, so that it hardly matters where between two bins a line lies. */
PER_THREAD float line_power(const float *spectrum, float line)
{
    const float *nearest = spectrum + lrintf(line);
    return nearest[-1] + nearest[0] + nearest[1];
}

/* Sharp keying gives a comb, of which any line may be the clearest. The rate is the comb's lowest
 * strong line of which the clearest is a harmonic: patterns in the data, such as a Manchester code
 * or a repeated probe, add others between. */
PER_THREAD float lowest_strong_line(const float *spectrum, float line, int order)
{
    const float spacing = line / (float)order;
    float most = 0;
    for (int harmonic = 1; harmonic <= order; harmonic++)
        most = max_float(line_power(spectrum, (float)harmonic * spacing), most);
    for (int harmonic = 1; harmonic < order; harmonic++)
        if (order % harmonic == 0 && line_power(spectrum, (float)harmonic * spacing) > most / 2)
            return (float)harmonic * spacing;
    return line;
}

/* Unlike argmax_in, it takes no static shared memory, for which the frame network leaves no room.
 */
PER_BLOCK int place_of_highest(const float *x, int count, rate_space *space)
{
    BLOCK_FOR (lane, 32) {
        int best = 0;
        for (int i = lane; i < count; i += 32)
            best = x[i] > x[best] ? i : best;
        space->places[lane] = best;
    }
    int best = 0;
    for (int lane = 0; lane < 32; lane++)
        best = x[space->places[lane]] > x[best] ? space->places[lane] : best;
    return best;
}

/* From the clearest line, if noise could not have made it. */
PER_BLOCK rate_line pick_rate(rate_space *space, float dof)
{
    const int best = place_of_highest((const float *)space->levels, 2 * RATE_BINS, space);
    const float *levels = space->levels[best / RATE_BINS],
                *spectrum = space->spectra[best / RATE_BINS];
    const int k = best % RATE_BINS;
    const float neg_log_pfa = chernoff_exponent(levels[k], dof);
    if (!(neg_log_pfa >= LINE_NEG_LOG_PFA))
        return line_of(NAN, 0);
    const float above = sqrtf(spectrum[k + 1]), below = sqrtf(spectrum[k - 1]);
    const float line = (float)k + (above - below) / (max_float(above, below) + sqrtf(spectrum[k]));
    if (isnan(line))
        return line_of(NAN, 0);
    const int orders = (int)line / CLOSEST_HARMONICS;
    BLOCK_FOR (i, orders)
        space->trace[i] = is_harmonic(levels, line, i + 1, dof) ? (float)i : 0;
    const int order = 1 + place_of_highest(space->trace, orders, space);
    return line_of(lowest_strong_line(spectrum, line, order) / RATE_POINTS, neg_log_pfa);
}

PER_BLOCK void clear_rate_spectra(const struct plans *plans, rate_space *space)
{
    BLOCK_FOR (k, RATE_BINS) {
        space->spectra[0][k] = space->spectra[1][k] = 0;
        if (k == 0) {
            space->weights = space->squared_weights = 0;
            space->plans = plans;
        }
    }
}

/* From the traces of `count` points that have been added. Resampling leaves a line at the input's
 * own rate, so only those that are clearly below `input_rate` count. */
PER_BLOCK_NOINLINE rate_line rate_of_spectra(int count, float input_rate, rate_space *space)
{
    /* Unequal frames average the noise as fewer equal ones would. */
    const float dof = max_float(space->weights * space->weights / space->squared_weights, 1);
    BLOCK_FOR (i, 2 * RATE_BINS)
        space->levels[i / RATE_BINS][i % RATE_BINS] =
            (float)(i % RATE_BINS + LOWEST_RATE_BIN) < input_rate * RATE_POINTS
                ? line_level(space->spectra[i / RATE_BINS], i % RATE_BINS, RATE_POINTS / count, dof)
                : 0;
    const rate_line line = pick_rate(space, dof);
    BLOCK_SYNC();
    return line;
}

/* The frames are `pitch` apart, and each is scaled to unit power from its `powers`. Those weaker
 * than the `mean_power` count for less, since the pauses between packets hold only noise. */
PER_BLOCK rate_line symbol_rate_of_frames(const complex32 *y, const float *powers, float mean_power,
                                          int frames, int pitch, const extraction *e,
                                          iqf_keying keying, const struct plans *plans,
                                          rate_space *space)
{
    const int count = IQF_MIN(IQF_MIN(pitch, e->count), (int)RATE_POINTS);
    if (count < LEAST_RATE_POINTS)
        return line_of(NAN, 0);
    clear_rate_spectra(plans, space);
    for (int64_t f = 0; f < frames; f++) {
        BLOCK_FOR (n, count)
            space->trace[n] = trace_at(y + f * pitch, count, n, keying);
        add_trace(count, min_float(powers[f] / mean_power, 1), keying, space);
    }
    return rate_of_spectra(count, e->step, space);
}

/* A strong signal with sharp edges or a wide shift is so much wider than its rate that a frame
 * holds only a few symbols. It gets longer traces, in which a point is the mean of SLOW_STEP
 * samples. */
enum {
    SLOW_STEP = 8,
    SLOW_SPAN = SLOW_STEP * RATE_POINTS,
    SLOW_TRACES = 4,
    SLOW_INPUTS = 1 << 20, /* input samples, beyond which no further trace is taken */
    SLOW_ROOM = RATE_POINTS + SLOW_TRACES * RATE_POINTS / 2, /* in complex values */
};

PER_THREAD int slow_traces_of(const extraction *e)
{
    const int affordable = (int)(SLOW_INPUTS / (SLOW_SPAN * e->step));
    return clamped(IQF_MIN((e->count + SLOW_SPAN / 2) / SLOW_SPAN, affordable), 1, SLOW_TRACES);
}

PER_THREAD int slow_points_of(const extraction *e)
{
    return IQF_MIN(e->count / SLOW_STEP, RATE_POINTS);
}

/* `extracting` and `space` may share their memory. */
PER_BLOCK_NOINLINE rate_line slow_symbol_rate(const extraction *e, float mean_power,
                                              iqf_keying keying, complex32 *room,
                                              extraction_space *extracting,
                                              const struct plans *plans, rate_space *space)
{
    const int traces = slow_traces_of(e), points = slow_points_of(e), span = points * SLOW_STEP;
    float *stored = (float *)(room + RATE_POINTS);
    for (int t = 0; t < traces; t++) {
        const int first = (int)((int64_t)(e->count - span) * (2 * t + 1) / (2 * (int64_t)traces));
        for (int done = 0; done < span; done += RATE_POINTS) {
            const int count = IQF_MIN(span - done, RATE_POINTS);
            extract(e, first + done, count, room, extracting);
            BLOCK_FOR (n, count)
                room[n] = complex_scale(1 / sqrtf(mean_power), room[n]);
            BLOCK_FOR (i, count / SLOW_STEP) {
                float sum = 0;
                for (int n = 0; n < SLOW_STEP; n++)
                    sum += trace_at(room, count, i * SLOW_STEP + n, keying);
                stored[t * RATE_POINTS + done / SLOW_STEP + i] = sum / SLOW_STEP;
            }
        }
    }
    clear_rate_spectra(plans, space);
    for (int t = 0; t < traces; t++) {
        BLOCK_FOR (n, points)
            space->trace[n] = stored[t * RATE_POINTS + n];
        add_trace(points, 1, keying, space);
    }
    const rate_line line = rate_of_spectra(points, e->step * SLOW_STEP, space);
    return line_of(line.rate / SLOW_STEP, line.neg_log_pfa);
}

#endif
