/* The plan of an FFT of N = 31 A points, as a GPS period has at any multiple of 1.023 MS/s.
 *
 * By Good and Thomas, point (31 a + A b) mod N is row a and column b of a matrix, whose transform
 * needs no twiddles. The columns are the lanes of vectors. A row's 31 points take 32 lanes: columns
 * 0 to 15, a zero, and columns 30 down to 16. The two halves' sums then meet a matrix of cosines,
 * and their differences one of sines. A vector of real parts is followed by its imaginary ones.
 *
 * The points stay in that layout, and so do the bins, in an order that a second transform undoes.
 * It therefore suits a correlation. */
#ifndef IQF_CPU_PRIME_FACTOR_FFT_H
#define IQF_CPU_PRIME_FACTOR_FFT_H

#include "kernels/cpu/vector_fft.h"

enum { PRIME_FACTOR = 31, PRIME_HALF = 16 };

typedef struct prime_factor_fft {
    int size, slots; /* `slots` counts the zeros too */
    int lanes;
    column_fft columns;
    float *cosines, *sines; /* [PRIME_HALF][PRIME_HALF] */
    int32_t *slot_of;       /* each point */
} prime_factor_fft;

bool prime_factor_fft_suits(int size);
iqf_status prime_factor_fft_plan(prime_factor_fft *fft, iqf_device *device, int lanes, int size);

/* From complex pairs in their plain order. */
void prime_factor_fft_arrange(const prime_factor_fft *fft, const float *pairs, float *out);

#endif
