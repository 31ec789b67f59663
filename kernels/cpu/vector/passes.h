/* The passes of a transform down columns, on rows in memory. vector_fft.h has their plan. */
#ifndef IQF_CPU_PASSES_H
#define IQF_CPU_PASSES_H

#include "kernels/cpu/vector/rows.h"

#if LANES == 16
#define EACH_RADIX(f) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(11) f(16)
#else
#define EACH_RADIX(f) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(11)
#endif

typedef struct pass_kernels {
    void (*split_input)(const fft_pass *pass, fft_input in, float *rows);
    void (*split_rows)(const fft_pass *pass, float *rows, ptrdiff_t count);
} pass_kernels;

extern const pass_kernels OF_WIDTH(passes)[]; /* by radix */

/* A first pass, from the input. */
INLINE void split_input(const fft_pass *pass, fft_input in, float *rows)
{
    OF_WIDTH(passes)[pass->radix].split_input(pass, in, rows);
}

/* Any other, in place, over `count` rows that hold one or more of its transforms. */
INLINE void split_rows(const fft_pass *pass, float *rows, ptrdiff_t count)
{
    OF_WIDTH(passes)[pass->radix].split_rows(pass, rows, count);
}

/* Those from `pass` on. */
void OF_WIDTH(finish_columns)(const column_fft *fft, const fft_pass *pass, float *rows,
                              ptrdiff_t count);

/* Output or input r of a butterfly. */
INLINE row twiddled(row x, const float *twiddles, ptrdiff_t r)
{
    return r ? times_scalar(x, twiddles[2 * r - 2], twiddles[2 * r - 1]) : x;
}

#endif
