/* A forward FFT of powers of two for x86 with AVX2 and FMA, which FFTW's packages do not use. */
#ifndef IQF_CPU_FFT_AVX2_H
#define IQF_CPU_FFT_AVX2_H

#include "kernels/kernels.h"

/* All zero is no plan. */
typedef struct avx2_fft {
    int rows;              /* of eight points */
    float *pass_twiddles;  /* for each pass in turn, [butterfly][output - 1] pairs */
    float *lane_twiddles;  /* [rows]: eight real parts, then eight imaginary ones */
    int32_t *row_position; /* where the passes leave each row */
} avx2_fft;

/* Leaves no plan if the size or this CPU does not suit. */
iqf_status avx2_fft_plan(avx2_fft *fft, iqf_device *device, int size);

/* `in` and `out` may be the same. `work` is another buffer of their size, or `in` if that is not
 * `out` and may be spoilt. */
void avx2_fft_run(const avx2_fft *fft, const float *in, float *work, float *out);

#endif
