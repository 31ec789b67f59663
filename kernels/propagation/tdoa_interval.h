/* What the steps of kernels/ops/tdoa.h work on, and the passes over an array that they share. */
#ifndef IQF_TDOA_INTERVAL_H
#define IQF_TDOA_INTERVAL_H

#include "kernels/common/complex.h"
#include "kernels/common/cooperative_fft.h"
#include "kernels/common/reductions.h"
#include "kernels/device/memory.h"
#include "kernels/ops/tdoa.h"

enum { SIDE_A, SIDE_B, SIDES };
enum { QUANTILE_POINTS = 1024, LEVELLED_BANDS = 64, CELL_BINS = 16, USUAL_BANDS = 256 };

#define LN2_F 0.69314718f

/* A few bins of the cross-spectrum, over which the phase is level once the whole lag is removed. */
typedef struct fit_cell {
    complex32 cross, raw_cross;
    float level;           /* the geometric mean of the two powers */
    complex32 term;        /* of the weighted sum, at the lag that is being tried */
    float pull, stiffness; /* its shares of that sum's gradient and curvature */
} fit_cell;

/* Neighbouring cells that have one weight, with their sums. */
typedef struct fit_band {
    complex32 cross;
    float level, variance, cells, weight;
    float pull, stiffness, most_stiffness; /* the last is the highest of the partial sums */
} fit_band;

/* One interval and the memory for it. The arrays of points have `t.size` of them. */
typedef struct tdoa_interval {
    iqf_tdoa t;
    iqf_format format;
    uint64_t bin_step; /* the step of phase of the first bin */

    iqf_work inputs[SIDES]; /* `start` is this interval's */
    int count, max_lag;     /* those of `t`, or less for a short interval */
    bool is_first;
    float *row; /* of the frames; or NULL */

    complex32 *points, *transformed; /* before and after a transform. They may be the same array */
    complex32 *raw[SIDES];
    complex32 *whitened[SIDES]; /* without carriers, and with no bin above the ceiling */
    complex32
        *waveforms[SIDES]; /* of those, in place of the raw spectra while shifts are guessed */
    complex32 *spare;
    float *ripple_scores; /* for each shift, from the lowest */
    float *sampled;       /* [QUANTILE_POINTS] */
    float *band_gains;    /* [SIDES][LEVELLED_BANDS] */
    fit_cell *cells;
    fit_band *bands;
} tdoa_interval;

typedef struct side_findings {
    float gain;  /* that gives the samples unit energy */
    int used;    /* samples in the spectrum */
    float noise; /* the power of a bin */
    bool has_carrier;
    int carrier; /* the signed bin of the strongest */
} side_findings;

typedef struct correlation_peak {
    int shift, lag;
    float power, noise;
} correlation_peak;

/* What the steps have found so far. Every thread has its own copy, and all are the same. */
typedef struct tdoa_findings {
    int likely_shift; /* this alone is kept from one interval to the next */
    bool has_ended;   /* no later step can find a delay */
    side_findings sides[SIDES];
    int guessed_lag, guessed_shift, trial_shift;
    correlation_peak best, outside; /* within max_lag, and beyond it */
    mixed_number shift;
    int width, second_lag;
    float second_peak; /* its amplitude over that of the best */
} tdoa_findings;

/* Places all but `points` and `transformed` at `base`, and gives their bytes. */
static inline size_t tdoa_lay_out(tdoa_interval *v, char *base)
{
    const size_t size = v->t.size;
    arena a = {base, 0};
    for (int side = 0; side < SIDES; side++) {
        v->waveforms[side] = v->raw[side] = (complex32 *)arena_take(&a, size, sizeof(complex32));
        v->whitened[side] = (complex32 *)arena_take(&a, size, sizeof(complex32));
    }
    v->spare = (complex32 *)arena_take(&a, size, sizeof(complex32));
    v->ripple_scores = (float *)arena_take(&a, 2 * (size_t)v->t.max_shift.whole + 1, sizeof(float));
    v->sampled = (float *)arena_take(&a, QUANTILE_POINTS, sizeof(float));
    v->band_gains = (float *)arena_take(&a, (size_t)SIDES * LEVELLED_BANDS, sizeof(float));
    v->cells = (fit_cell *)arena_take(&a, size / CELL_BINS, sizeof(fit_cell));
    v->bands = (fit_band *)arena_take(&a, (size_t)2 * USUAL_BANDS, sizeof(fit_band));
    return a.used;
}

static inline iqf_status tdoa_allocate(tdoa_interval *v, iqf_device *device,
                                       const iqf_input_spec *in_spec, const iqf_tdoa *t)
{
    v->t = *t;
    v->format = in_spec->format;
    v->bin_step = UINT64_MAX / (uint64_t)t->size + 1;
    char *base;
    IQF_TRY(iqf_device_allocate(device, tdoa_lay_out(v, NULL), &base));
    tdoa_lay_out(v, base);
    return IQF_OK;
}

/* Makes `v` the call's interval of this number. */
static inline void tdoa_choose_item(tdoa_interval *v, const iqf_work *work, int64_t item)
{
    for (int side = 0; side < SIDES; side++) {
        v->inputs[side] = work->inputs[side];
        v->inputs[side].start += item * v->t.interval;
    }
    v->count = (int)IQF_MIN(v->t.interval, v->inputs->in_count - v->inputs->start);
    v->max_lag = IQF_MIN(v->t.max_lag, (v->count + 1) / 2);
    v->is_first = work->done + item == 0;
    float *rows = (float *)work->outputs[TDOA_FRAMES].out;
    v->row = rows ? rows + item * (2 * v->t.max_lag + 1) : NULL;
}

/* Where a signed bin or lag lies in a transform. */
PER_THREAD int wrapped(int index, int size)
{
    return index < 0 ? index + size : index >= size ? index - size : index;
}

PER_THREAD complex32 times_conjugate(complex32 a, complex32 b)
{
    return complex_multiply(a, complex_conjugate(b));
}

typedef struct complex_sum {
    running_sum re, im;
} complex_sum;

PER_THREAD void add_complex(complex_sum *sum, complex32 term)
{
    add_term(&sum->re, term.re);
    add_term(&sum->im, term.im);
}

PER_BLOCK complex32 block_complex_sum(complex_sum part)
{
    const float re = block_sum(part.re.value);
    return complex_of(re, block_sum(part.im.value));
}

PER_BLOCK_NOINLINE float energy_of(const complex32 *x, int size)
{
    running_sum energy = {0, 0};
    BLOCK_FOR (run, size / BLOCK_VECTOR) {
        float part = 0;
        for (int k = 0; k < BLOCK_VECTOR; k++)
            part += complex_power(x[run * BLOCK_VECTOR + k]);
        add_term(&energy, part);
    }
    return block_sum(energy.value);
}

/* The highest power from the signed index `first` to `last`, which is 0 if there are none. */
PER_BLOCK_NOINLINE highest strongest_of(const complex32 *x, int size, int first, int last)
{
    highest best = argmax_of(0, first);
    BLOCK_FOR (i, last - first + 1) {
        const float power = complex_power(x[wrapped(first + i, size)]);
        if (power > best.value)
            best = argmax_of(power, first + i);
    }
    return block_argmax(best);
}

/* The power that this share of the same range lies below, judged from a sample of it. Steps of the
 * golden ratio never fall in with the lines of a periodic signal. */
PER_BLOCK_NOINLINE float power_quantile(const tdoa_interval *v, const complex32 *x, int first,
                                        int last, float share)
{
    float *sampled = v->sampled;
    BLOCK_FOR (i, QUANTILE_POINTS) {
        const uint64_t place = (uint64_t)i * UINT64_C(0x9E3779B97F4A7C15) >> 32;
        const int index = first + (int)(place * (uint64_t)(last - first + 1) >> 32);
        sampled[i] = complex_power(x[wrapped(index, v->t.size)]);
    }
    uint32_t bits = 0;
    for (uint32_t bit = 1u << 30; bit > 0; bit /= 2) {
        const float trial = float_of_bits(bits | bit);
        int below = 0;
        EACH_BLOCK_FOR (i, QUANTILE_POINTS)
            below += sampled[i] < trial;
        bits |= sum_in_each_block((float)below) <= share * QUANTILE_POINTS ? bit : 0;
    }
    return float_of_bits(bits);
}

/* out[n] = in[n] exp(-2 pi j n step / 2^64). They may be the same array. */
PER_BLOCK_NOINLINE void turn_points(const complex32 *in, complex32 *out, int size, uint64_t step)
{
    complex32 within[BLOCK_VECTOR];
    for (int k = 0; k < BLOCK_VECTOR; k++)
        within[k] = phasor_at(step * (uint64_t)k);
    BLOCK_FOR (run, size / BLOCK_VECTOR) {
        const int first = run * BLOCK_VECTOR;
        const complex32 turn = phasor_at(step * (uint64_t)first);
        for (int k = 0; k < BLOCK_VECTOR; k++)
            out[first + k] = complex_multiply(in[first + k], complex_multiply(turn, within[k]));
    }
}

/* The transform of these points is, at each lag, the conjugate of the sum over f of
 * a[f + shift] conj(b[f]) exp(2 pi j f lag / size). `b` may be `transformed`. */
PER_BLOCK_NOINLINE void fill_correlation(const tdoa_interval *v, const complex32 *a,
                                         const complex32 *b, int shift)
{
    const int size = v->t.size, turn = wrapped(shift, size), rest = size - turn;
    complex32 *points = v->points;
    BLOCK_FOR (f, rest)
        points[f] = times_conjugate(b[f], a[f + turn]);
    BLOCK_FOR (f, turn)
        points[rest + f] = times_conjugate(b[rest + f], a[f]);
}

#endif
