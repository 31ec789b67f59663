/* The plan of a forward FFT for the kernels of vector.h.
 *
 * Its N points are A rows of one vector's B lanes, x[B a + b], and with W = exp(-2 pi j / N)
 *
 *     X[k + A l] = sum over b of W^(A b l) * W^(b k) * sum over a of W^(B a k) x[B a + b]
 *
 * The inner sum is a transform down the columns. It treats all the lanes alike, so it needs no
 * shuffles, and takes any radix. A last pass turns B rows, transposes them, and takes the outer sum
 * as one more butterfly. */
#ifndef IQF_CPU_VECTOR_FFT_H
#define IQF_CPU_VECTOR_FFT_H

#include "kernels/device/device.h"

enum { MOST_PASSES = 16 };

/* By decimation in frequency, it splits transforms of `length` into `radix` shorter ones. */
typedef struct fft_pass {
    int radix, length;
    float *twiddles; /* [length / radix][radix - 1] pairs */
} fft_pass;

typedef struct column_fft {
    int length, pass_count;
    fft_pass passes[MOST_PASSES];
    int32_t *position; /* where the passes leave each bin */
} column_fft;

/* Whether it has no prime factor above 11. */
bool column_fft_suits(int length);
iqf_status column_fft_plan(column_fft *fft, iqf_device *device, int lanes, int length);

/* All zero is no plan. */
typedef struct vector_fft {
    const struct vector_kernels *kernels;
    column_fft columns;
    float *twiddles; /* W^(b k), for each k: the real parts, and then the imaginary ones */
} vector_fft;

/* The points to transform: complex pairs times a real window, or their conjugates times other
 * pairs. Either of those may be NULL. */
typedef struct fft_input {
    const float *points, *window, *factors;
} fft_input;

/* Which of a vector's points a lane holds. AVX2 splits pairs most cheaply within each half of a
 * vector. The order is its own inverse. */
#define POINT_IN_LANE(i, lanes) ((lanes) == 8 && ((i) / 2 + 1) / 2 == 1 ? (i) ^ 6 : (i))

/* Leaves no plan for a size that is very small or large, is no multiple of four, or has a large
 * prime factor. */
iqf_status vector_fft_plan(vector_fft *fft, iqf_device *device, int most_lanes, int size);

/* Makes the table for a convolution, which is twice the size of the response. */
void vector_fft_arrange(const vector_fft *fft, const float *response, float *table);

#endif
