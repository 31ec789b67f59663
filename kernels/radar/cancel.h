/* The steps of the clutter canceller that kernels/ops/cancel.h defines. For each new knot:
 *
 *     correlate_strip    sums the tapered signals' cross-spectra over a part of its window
 *     add_strips         adds those parts
 *     set_up_equations   turns the sums into correlations
 *     toeplitz_advance   solves for the weights
 *     find_response      transforms them
 *
 * subtract_segment then filters the reference by overlap-save, with the knots on both sides. */
#ifndef IQF_RADAR_CANCEL_H
#define IQF_RADAR_CANCEL_H

#include "kernels/common/cooperative_fft.h"
#include "kernels/ops/cancel.h"
#include "kernels/radar/toeplitz.h"

enum { CANCEL_ROWS = 3 }; /* transforms that a task makes at once */

/* The operation's memory. A round's new knots are its *fits*, of which there are up to `slots`. */
typedef struct canceller {
    iqf_cancel how;
    int slots;
    complex32 *strip_sums;     /* [fit][strip][2][size] */
    complex64 *spectra;        /* [fit][2 buffers][2][size] */
    complex64 *recursions;     /* [fit][4 * taps] */
    toeplitz_error *errors;    /* [fit] */
    complex32 *responses;      /* [slot][size] */
    const complex64 *twiddles; /* [size / 2] of exp(2 pi j k / size) */
} canceller;

/* One of the two inputs, and its channel of the output. */
typedef struct cancel_channel {
    sample_source source;
    int at; /* the place in it of the call's first sample */
    float *out;
} cancel_channel;

typedef struct cancel_call {
    cancel_channel reference, echo;
    int begin, end; /* of the stream, if they are within reach */
    cancel_round round;
} cancel_call;

static inline size_t canceller_lay_out(canceller *c, char *memory)
{
    const size_t slots = (size_t)c->slots, points = slots * c->how.size;
    arena a = {memory, 0};
    c->strip_sums = (complex32 *)arena_take(&a, points * c->how.strips * 2, sizeof(complex32));
    c->spectra = (complex64 *)arena_take(&a, points * 4, sizeof(complex64));
    c->recursions = (complex64 *)arena_take(&a, slots * 4 * c->how.taps, sizeof(complex64));
    c->errors = (toeplitz_error *)arena_take(&a, slots, sizeof(toeplitz_error));
    c->responses = (complex32 *)arena_take(&a, points, sizeof(complex32));
    return a.used;
}

static inline complex64 cancel_twiddle(int64_t k, int size)
{
    const complex64 w = {cos(2 * M_PI * (double)k / size), sin(2 * M_PI * (double)k / size)};
    return w;
}

static inline cancel_call cancel_call_of(const iqf_cancel *how, const iqf_input_spec *in_spec,
                                         const iqf_work *work)
{
    cancel_channel channels[2];
    for (int i = 0; i < 2; i++) {
        const iqf_work *in = &work->inputs[i];
        const cancel_channel channel = {
            {in->in, 0, (int)in->in_count, in_spec->format},
            (int)in->start + how->lead,
            (float *)work->out + i * work->out_stride * (in_spec->format.is_complex ? 2 : 1)};
        channels[i] = channel;
    }
    const cancel_call call = {channels[how->reference], channels[1 - how->reference],
                              -(int)IQF_MIN(work->done, how->lead),
                              (int)work->in_count - channels->at};
    return call;
}

PER_THREAD complex32 channel_sample(const cancel_channel *channel, int n)
{
    return sample_at(&channel->source, channel->at + n);
}

PER_THREAD void channel_store(const cancel_channel *channel, int n, complex32 value)
{
    if (channel->source.format.is_complex)
        ((complex32 *)channel->out)[n] = value;
    else
        channel->out[n] = value.re;
}

/* The samples that a knot is fitted to. */
typedef struct knot_window {
    int first, length;
    float scale; /* that brings the taper's middle to 1 */
} knot_window;

PER_THREAD knot_window window_of_fit(const iqf_cancel *how, const cancel_call *call, int fit)
{
    const int knot_at = call->round.knot_at + (call->round.known + fit) * how->spacing;
    const int middle = clamped(knot_at, call->begin, call->end);
    const int first = IQF_MAX(middle - how->spacing, call->begin);
    const int length = IQF_MIN(middle + how->spacing, call->end) - first;
    const knot_window window = {first, length, 4 / ((float)length * (float)length)};
    return window;
}

/* Sample i of the window, from a channel that is delayed by `delay`. */
PER_THREAD complex32 tapered_sample(const cancel_channel *channel, int delay,
                                    const knot_window *window, int i)
{
    if ((unsigned)i >= (unsigned)window->length)
        return complex_of(0, 0);
    const float taper = window->scale * ((float)i + 0.5f) * ((float)(window->length - i) - 0.5f);
    return complex_scale(taper, channel_sample(channel, window->first + i - delay));
}

/* `step` samples of the reference, padded with zeros, meet `size` of each signal. The first `taps`
 * lags of those circular correlations are linear ones. */
PER_BLOCK void correlate_strip(const canceller *c, const cancel_call *call, int task,
                               cooperative_fft *fft)
{
    const iqf_cancel *how = &c->how;
    const int size = how->size, step = how->step, strip = task % how->strips;
    const knot_window window = window_of_fit(how, call, task / how->strips);
    const int segments = (window.length + step - 1) / step;
    complex32 *sums = c->strip_sums + (size_t)task * 2 * size, *x = fft->points;
    BLOCK_FOR (i, 2 * size)
        sums[i] = complex_of(0, 0);
    for (int s = strip * segments / how->strips; s < (strip + 1) * segments / how->strips; s++) {
        BLOCK_FOR (i, size) {
            const int n = s * step + i;
            const complex32 r = tapered_sample(&call->reference, how->pivot, &window, n);
            x[i] = i < step ? r : complex_of(0, 0);
            x[size + i] = r;
            x[2 * size + i] = tapered_sample(&call->echo, 0, &window, n + how->first - how->pivot);
        }
        const complex32 *y = transform_rows(fft, size, CANCEL_ROWS);
        BLOCK_FOR_2D (row, 2, i, size)
            sums[row * size + i] = complex_add_scaled(
                sums[row * size + i], 1,
                complex_multiply(complex_conjugate(y[i]), y[(row + 1) * size + i]));
    }
}

PER_THREAD toeplitz equations_of(const canceller *c, int fit)
{
    const size_t taps = (size_t)c->how.taps;
    complex64 *memory = c->recursions + 4 * taps * fit;
    const toeplitz t = {c->how.taps, memory, memory + taps, memory + 3 * taps, c->errors + fit};
    return t;
}

/* Stockham's inverse transform of two rows, without its scale. In single precision, its rounding
 * would bury the weak parts of a reference's spectrum. The result is in either buffer. */
PER_BLOCK const complex64 *invert_spectra(const canceller *c, complex64 *in, complex64 *out)
{
    const int size = c->how.size, half = size / 2;
    for (int length = 1; length < size; length *= 2) {
        BLOCK_FOR_2D (row, 2, j, half) {
            const int k = j & (length - 1), to = row * size + 2 * j - k, turn = half / length * k;
            const complex64 a = in[row * size + j];
            const complex64 sum =
                complex64_add_product(a, c->twiddles[turn], in[row * size + j + half]);
            out[to] = sum;
            out[to + length] = complex64_of(2 * a.re - sum.re, 2 * a.im - sum.im);
        }
        complex64 *const result = out;
        out = in;
        in = result;
    }
    return in;
}

/* For point i of a fit's two spectra. */
PER_THREAD void add_strips(const canceller *c, int fit, int i)
{
    const int points = 2 * c->how.size, strips = c->how.strips;
    const complex32 *sums = c->strip_sums + (size_t)fit * strips * points + i;
    running_sum re = {0, 0}, im = {0, 0};
    for (int strip = 0; strip < strips; strip++, sums += points) {
        add_term(&re, sums->re);
        add_term(&im, sums->im);
    }
    c->spectra[(size_t)fit * 2 * points + i] = complex64_of(re.value, im.value);
}

PER_BLOCK void set_up_equations(const canceller *c, int fit)
{
    const int points = 2 * c->how.size;
    complex64 *spectra = c->spectra + (size_t)fit * 2 * points;
    const complex64 *correlations = invert_spectra(c, spectra, spectra + points);
    const toeplitz equations = equations_of(c, fit);
    toeplitz_begin(&equations, correlations, correlations + c->how.size);
}

/* `knot` counts from the round's first. */
PER_THREAD complex32 *response_of(const canceller *c, const cancel_round *round, int knot)
{
    return c->responses + (size_t)((round->slot + knot) % c->slots) * c->how.size;
}

PER_BLOCK void find_response(const canceller *c, const cancel_round *round, int fit,
                             cooperative_fft *fft)
{
    const int size = c->how.size;
    const complex64 *weights = equations_of(c, fit).solution;
    BLOCK_FOR (k, size)
        fft->points[k] = k < c->how.taps ? complex_of((float)weights[k].re, (float)weights[k].im)
                                         : complex_of(0, 0);
    const complex32 *spectrum = transform_rows(fft, size, 1);
    complex32 *response = response_of(c, round, round->known + fit);
    BLOCK_FOR (i, size)
        response[i] = complex_scale(1 / (float)size, spectrum[i]);
}

/* Segments are counted from each knot, so a sample's arithmetic is the same wherever the blocks
 * end. The way back is conj(FFT(conj(X W))). */
PER_BLOCK void subtract_segment(const canceller *c, const cancel_call *call, int task,
                                cooperative_fft *fft)
{
    const iqf_cancel *how = &c->how;
    const cancel_round *round = &call->round;
    const int size = how->size, overlap = how->taps - 1, segment = round->first_segment + task;
    const int knot = segment / round->each, past_knot = segment % round->each * how->step;
    const int at = round->knot_at + knot * how->spacing + past_knot;
    const int count = IQF_MIN(how->step, how->spacing - past_knot);
    BLOCK_FOR (i, size)
        fft->points[i] = i < overlap + count
                             ? channel_sample(&call->reference, at - how->first - overlap + i)
                             : complex_of(0, 0);
    const complex32 *spectrum = transform_rows(fft, size, 1);
    const complex32 *earlier = response_of(c, round, knot),
                    *later = response_of(c, round, knot + 1);
    BLOCK_FOR (i, size) {
        const complex32 x = spectrum[i];
        fft->points[i] = complex_conjugate(complex_multiply(x, earlier[i]));
        fft->points[size + i] = complex_conjugate(complex_multiply(x, later[i]));
    }
    const complex32 *y = transform_rows(fft, size, 2) + overlap;
    const int skipped = IQF_MAX(round->from - at, 0);
    const float slope = 1 / (float)how->spacing;
    BLOCK_FOR (k, IQF_MIN(count, round->to - at) - skipped) {
        const int i = skipped + k, n = at + i;
        const complex32 r = channel_sample(&call->reference, n), s = channel_sample(&call->echo, n);
        const complex32 clutter = complex_add_scaled(y[i], slope * (float)(past_knot + i),
                                                     complex_add_scaled(y[size + i], -1, y[i]));
        const bool is_gap = r.re == 0 && r.im == 0 && s.re == 0 && s.im == 0;
        channel_store(&call->reference, n, r);
        channel_store(&call->echo, n,
                      is_gap ? s : complex_add_scaled(s, -1, complex_conjugate(clutter)));
    }
}

#endif
