/* The CPU's inner loops. Those in vector/ are compiled once for each width of vector, and a run
 * takes the widest that its processor has. */
#ifndef IQF_CPU_VECTOR_H
#define IQF_CPU_VECTOR_H

#include "kernels/cpu/prime_factor_fft.h"
#include "kernels/ops/classify.h"

enum {
    WIDEST_VECTOR = 16,
    SLIDE_STEP = 8 * WIDEST_VECTOR,
    DOT_STEP = WIDEST_VECTOR,
    DOT_WINDOWS = 8
};

/* Independent sums, to cover the multiply-add's latency. */
enum { PEAK_CHAINS = 12 };

/* Sums of products add a few hundred terms at a time, and then add those subtotals. One running
 * float would lose the low bits of each term, all in the same direction if the input is constant.
 * Each result is summed in the same order wherever it lies, so equal windows give equal results. */
typedef struct vector_kernels {
    int lanes;

    /* y[j] = sum over k of taps[k] * x[j + k * spacing], for j below `count` rounded up to a
     * multiple of SLIDE_STEP. */
    void (*slide)(const float *x, const float *taps, int length, int spacing, int64_t count,
                  float *y);
    /* y[2 i] is the sum over even k of taps[k] * x[i * hop + k], and y[2 i + 1] the sum over odd k,
     * for i below `count` rounded up to a multiple of DOT_WINDOWS. `length` is a multiple of
     * DOT_STEP. */
    void (*dot)(const float *x, int64_t hop, const float *taps, int64_t length, int64_t count,
                float *y);
    /* For complex samples and taps. The row of imaginary parts follows that of the real ones. */
    void (*dot_complex)(const float *x, int64_t hop, const float *taps, int64_t length,
                        int64_t count, float *y);
    /* `dot` for a single window. */
    void (*dot_once)(const float *x, const float *taps, int64_t length, float sums[2]);
    /* out[i] = sum over q below `depth` of taps[q * spacing + i] * x[q * spacing + i] */
    void (*fold)(const float *x, const float *taps, int64_t spacing, int depth, int64_t count,
                 float *out);
    /* y[i] *= exp(-2 pi j (phase + i * step) / 2^64), for `count` complex points. */
    void (*mix)(uint64_t phase, uint64_t step, int64_t count, float *y);

    /* Leaves the transform in `out` or, with `adds_power`, adds its squared magnitudes to that.
     * `work` has the size of the input. It may hold the input, but may not be `out`. */
    void (*fft)(const vector_fft *fft, const fft_input *in, float *work, float *out,
                bool adds_power);
    /* The first `count` points of conj(FFT(conj(FFT(in)) * response)), for a power of two of points
     * and a `count` that is a multiple of the lanes. The table is from vector_fft_arrange. `out`
     * may be `work`. */
    void (*convolve)(const vector_fft *fft, const float *table, const float *in, float *work,
                     float *out, int64_t count);
    /* `fft` of conj(x) * y, with everything in the layout of that plan. */
    void (*prime_factor_fft)(const prime_factor_fft *fft, const float *x, const float *y,
                             float *work, float *out, bool adds_power);

    /* A convolution with its bias and activation. Each panel holds the biases and then the weights,
     * [1 + taps * in_channels][2 * lanes], of as many output channels. */
    void (*layer)(const iqf_layer *layer, const float *panels, const float *in, float *out);

    /* So many multiply-adds on each of PEAK_CHAINS vectors, with the two that follow them. */
    void (*multiply_add)(float *vectors, int rounds);
} vector_kernels;

/* The widest that this processor has, with at most `most_lanes`; or NULL. */
const vector_kernels *vector_kernels_within(int most_lanes);

#endif
