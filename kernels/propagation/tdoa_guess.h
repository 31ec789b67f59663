/* Likely frequency offsets between two inputs. Trying one costs a transform, and there are as many
 * of them as samples, so two cheaper and less sensitive methods choose which to try.
 *
 * Any modulation leaves a ripple on the power spectrum, which a delay does not change and an offset
 * only moves. So the two ripples match at the offset.
 *
 * A periodic signal's ripple matches at every one of its lines. But an offset only turns the delay
 * products x[n] conj(x[n - d]) by a constant, so those give the lag, and the lag gives the offset.
 */
#ifndef IQF_TDOA_GUESS_H
#define IQF_TDOA_GUESS_H

#include "kernels/propagation/tdoa_spectrum.h"

/* The ripple is taken about the mean of this many bins, and cut off at this multiple of it. */
enum { RIPPLE_BINS = 64, MAX_RIPPLE = 4 };

enum { PRODUCT_DISTANCE = 16, STEADY_BINS = 32 };

/* Loud stretches count no more than in the whitened spectrum, and those that held a carrier not at
 * all. */
PER_BLOCK void fill_ripple(const tdoa_interval *v, const side_findings *s, int side)
{
    enum { EACH = RIPPLE_BINS / MOST_LANES };
    const float ceiling = CEILING_OVER_NOISE * s->noise;
    BLOCK_FOR_2D (stretch, v->t.size / RIPPLE_BINS, lane, MOST_LANES) {
        const int first = stretch * RIPPLE_BINS + lane;
        float powers[EACH], mean = 0, kept = 0, removed = 0;
        for (int i = 0; i < EACH; i++) {
            powers[i] = complex_power(v->raw[side][first + i * MOST_LANES]);
            mean += powers[i];
            removed += was_removed(v->whitened[side][first + i * MOST_LANES]) ? 1.0f : 0.0f;
        }
        mean = sum_over_lanes(mean, MOST_LANES) / RIPPLE_BINS;
        for (int i = 0; i < EACH; i++) {
            powers[i] = min_float(powers[i], MAX_RIPPLE * mean);
            kept += powers[i];
        }
        kept = sum_over_lanes(kept, MOST_LANES) / RIPPLE_BINS;
        const float gain =
            sum_over_lanes(removed, MOST_LANES) > 0 ? 0 : 1 / max_float(mean, ceiling);
        for (int i = 0; i < EACH; i++)
            v->points[first + i * MOST_LANES] = complex_of(gain * (powers[i] - kept), 0);
    }
}

/* Takes the correlation of the two ripples. */
PER_BLOCK void score_ripples(const tdoa_interval *v)
{
    const int most = v->t.max_shift.whole;
    BLOCK_FOR (i, 2 * most + 1)
        v->ripple_scores[i] = v->transformed[wrapped(i - most, v->t.size)].re;
}

/* Gives the shift at which the ripples match best, of those not yet given. False if none is left.
 */
PER_BLOCK bool next_ripple_guess(const tdoa_interval *v, int *shift)
{
    const highest best = argmax_in(v->ripple_scores, 2 * v->t.max_shift.whole + 1);
    ONE_THREAD ()
        v->ripple_scores[best.index] = -INFINITY;
    *shift = best.index - v->t.max_shift.whole;
    return best.value > -INFINITY;
}

/* A forward transform between two of these is an inverse one. */
PER_BLOCK_NOINLINE void copy_conjugates(const complex32 *in, complex32 *out, int size)
{
    BLOCK_FOR (n, size)
        out[n] = complex_conjugate(in[n]);
}

PER_BLOCK void fill_delay_products(const tdoa_interval *v, int side)
{
    const int size = v->t.size;
    const float scale = 1 / (float)size;
    const complex32 *x = v->waveforms[side];
    complex32 *points = v->points;
    BLOCK_FOR (n, size)
        points[n] =
            complex_scale(scale, times_conjugate(x[n], x[wrapped(n - PRODUCT_DISTANCE, size)]));
}

/* The products' steady part would match at every lag. */
PER_BLOCK void remove_steady_part(complex32 *spectrum, int size)
{
    BLOCK_FOR (k, 2 * STEADY_BINS)
        spectrum[wrapped(k - STEADY_BINS, size)] = complex_of(0, 0);
}

#endif
