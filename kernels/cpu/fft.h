/* Forward transforms of any size: those of vector.h where they have a plan, and else FFTW's. */
#ifndef IQF_CPU_FFT_H
#define IQF_CPU_FFT_H

#include <fftw3.h>

#include "kernels/cpu/cpu.h"

/* The floats from one buffer of `size` points to the next. The spare cache lines keep the same
 * point of each from competing for one cache set. */
static inline int64_t fft_pitch(int64_t size)
{
    return iqf_round_up(2 * size, 16) + 80;
}

/* All zero is no plan. */
typedef struct cpu_fft {
    int size;
    vector_fft vector;
    fftwf_plan fftw;
} cpu_fft;

/* The operation's scratch must be reserved, with room for two transforms. */
iqf_status cpu_fft_plan(cpu_fft *fft, const cpu_op *op, int size);
void cpu_fft_release(cpu_fft *fft);

/* It spoils `work`, which may hold the input. That and `out` are different
 * buffers, aligned to 64 bytes. */
void cpu_fft_of(const cpu_fft *fft, const fft_input *in, float *work, float *out);

static inline void cpu_fft_run(const cpu_fft *fft, const float *in, float *work, float *out)
{
    cpu_fft_of(fft, &(fft_input){in}, work, out);
}

/* Adds the transform's squared magnitudes to `sums`. It spoils two buffers, from `work` on. */
void cpu_fft_add_power(const cpu_fft *fft, const fft_input *in, float *work, float *sums);

/* The head of an operation that has one transform. */
typedef struct cpu_fft_op {
    cpu_op base;
    cpu_fft plan;
} cpu_fft_op;

iqf_status cpu_fft_op_plan(cpu_fft_op *op, int size);

#endif
