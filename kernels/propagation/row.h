/* One row's samples while a thread block measures them. A sample of exactly zero is not there: it
 * lies in a gap, or has been gated out. */
#ifndef IQF_ROW_H
#define IQF_ROW_H

#include "kernels/common/cooperative_fft.h"
#include "kernels/common/reductions.h"
#include "kernels/ops/meter.h"
#include "kernels/propagation/strips.h"

enum {
    COHERENT_TICKS = 256,
    COHERENT_SLOPES = 32, /* on each side */
    CHUNKS = 256,
};

typedef struct row {
    const iqf_line *line;
    float rate_hz, neg_log_pfa;
    complex32 *y; /* from the first sample that is there to the last */
    int count, alive;

    /* Hann frames that overlap by half, padded to twice their length. Of each spectrum, `cells`
     * keeps `pitch` bins from `first_cell`. White noise reads its own power in every bin. */
    int frame, frames, first_cell, pitch;
    int slopes; /* to try on each side: one for each bin that the line can drift by */
    float *shares, *cells, *mean;
    float noise, noise_dof;

    /* The spectrum of the whole row, in the same scale: `bins` from `first_bin`. Its window has the
     * sum `weight`, and its squares the sum `energy`. */
    float *weights, weight, energy;
    int size, first_bin, bins;
    float *power;

    complex32 *ticks;
    float *scratch;
    cooperative_fft fft;
} row;

/* A line at `frequency` in the middle of the row. */
typedef struct tone {
    iqf_fixed frequency, slope;
    float merit; /* its neg_log_pfa, less that which the number of trials explains */
    float power;
} tone;

PORTABLE int row_fft_size(int length)
{
    return IQF_MAX(power_of_two_from(2 * length), 2 * COHERENT_TICKS);
}

/* For rows of up to `length` samples. */
PORTABLE size_t row_lay_out(row *r, char *memory, int length)
{
    const size_t n = (size_t)length, size = (size_t)row_fft_size(length);
    const size_t points = IQF_MAX(size, (size_t)(2 * COHERENT_SLOPES + 1) * 2 * COHERENT_TICKS);
    arena a = {memory, 0};
    r->y = (complex32 *)arena_take(&a, n, sizeof(complex32));
    r->ticks = (complex32 *)arena_take(&a, n, sizeof(complex32));
    r->fft.points = (complex32 *)arena_take(&a, points, sizeof(complex32));
    r->fft.spare = (complex32 *)arena_take(&a, points, sizeof(complex32));
    r->shares = (float *)arena_take(&a, n, sizeof(float));
    r->weights = (float *)arena_take(&a, n, sizeof(float));
    r->mean = (float *)arena_take(&a, n, sizeof(float));
    /* 2 n / frame spectra: up to 4 n for the band, 2 n for its drift and 4 n for the margins. */
    r->cells = (float *)arena_take(&a, 10 * n, sizeof(float));
    r->power = (float *)arena_take(&a, size + 1, sizeof(float));
    r->scratch = (float *)arena_take(&a, size + 1, sizeof(float));
    return a.used;
}

PER_THREAD bool is_there(complex32 x)
{
    return x.re != 0 || x.im != 0;
}

/* For a sample that is there although it may be zero. */
PER_THREAD complex32 as_there(complex32 x)
{
    return is_there(x) ? x : complex_of(1e-15f, 0);
}

PER_BLOCK int count_there(const complex32 *y, int count)
{
    int alive = 0;
    BLOCK_FOR (n, count)
        alive += is_there(y[n]);
    return block_count(alive);
}

PER_BLOCK_NOINLINE void sum_weights(row *r)
{
    running_sum sum = {0, 0}, energy = {0, 0};
    BLOCK_FOR (n, r->count) {
        add_term(&sum, r->weights[n]);
        add_term(&energy, r->weights[n] * r->weights[n]);
    }
    r->weight = max_float(block_sum(sum.value), 1e-9f);
    r->energy = max_float(block_sum(energy.value), 1e-9f);
}

/* The middle of the samples from `first` to `end`, as a share of the row from its own middle. */
PER_THREAD float time_of_span(const row *r, int first, int end)
{
    return 0.5f * (float)(first + end - r->count) / (float)r->count;
}

/* What brings the tone to rest, at sample n. The phase is time (frequency + slope time / 2), with
 * the time from the row's middle, which is counted in halves of a sample. */
PER_THREAD complex32 undoing(const row *r, const tone *t, int n)
{
    const uint64_t halves = (uint64_t)(2 * n + 1 - r->count);
    return phasor_at(halves * (8 * (uint64_t)t->frequency + 2 * (uint64_t)t->slope * halves));
}

PER_BLOCK_NOINLINE void subtract_tone(row *r, const tone *t, complex32 amplitude)
{
    BLOCK_FOR (n, r->count)
        if (is_there(r->y[n]))
            r->y[n] = as_there(complex_add_scaled(
                r->y[n], -1, complex_multiply(amplitude, complex_conjugate(undoing(r, t, n)))));
}

/* Brings the tone to rest, and sums each `span` samples into a tick. Gives their number. */
PER_BLOCK_NOINLINE int make_ticks(row *r, const tone *t, int span, bool is_weighed)
{
    const int ticks = (r->count + span - 1) / span, strips = strips_in(span);
    BLOCK_FOR_2D (strip, strips, k, ticks) {
        const int end = IQF_MIN(k * span + strip_end(strip, span), r->count);
        complex32 sum = complex_of(0, 0);
        for (int n = k * span + strip * STRIP; n < end; n++)
            sum = complex_add_scaled(sum, is_weighed ? r->weights[n] : 1,
                                     complex_multiply(r->y[n], undoing(r, t, n)));
        r->ticks[strip * ticks + k] = sum;
    }
    add_strips((float *)r->ticks, strips, 2 * ticks);
    r->fft.flops += 8 * (int64_t)r->count;
    return ticks;
}

/* 1 for each tick whose `span` samples are all there, or else 0. `is_whole` needs room for a value
 * a strip. */
PER_BLOCK_NOINLINE void find_whole_ticks(const row *r, int span, float *is_whole)
{
    const int ticks = r->count / span, strips = strips_in(span);
    float *missing = is_whole;
    BLOCK_FOR_2D (strip, strips, k, ticks) {
        const int end = r->alive < r->count ? strip_end(strip, span) : 0;
        int count = 0;
        for (int n = strip * STRIP; n < end; n++)
            count += !is_there(r->y[k * span + n]);
        missing[strip * ticks + k] = (float)count;
    }
    add_strips(missing, strips, ticks);
    BLOCK_FOR (k, ticks)
        is_whole[k] = (float)(missing[k] == 0);
}

/* Minus the logarithm of the chance that the mean of `dof` noise powers reaches `level` times
 * the measured noise, by the saddle point of the gamma distribution's tail. */
PER_THREAD float row_neg_log_pfa(const row *r, float level, float dof)
{
    const float k = 1 / (1 / dof + 1 / r->noise_dof);
    level = min_float(level, 1e20f);
    return chernoff_exponent(level, k) + logf(max_float((level - 1) * sqrtf(TAU_F * k), 1));
}

#endif
