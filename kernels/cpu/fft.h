/* The head of a CPU operation that has a forward FFT. */
#ifndef IQF_CPU_FFT_H
#define IQF_CPU_FFT_H

#include <fftw3.h>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/fft_avx2.h"

typedef struct cpu_fft_op {
    cpu_op base;
    int size;
    avx2_fft avx2;
    fftwf_plan plan; /* where that has none */
} cpu_fft_op;

/* The floats from one buffer of `size` points to the next. The spare cache lines keep the same
 * point of each from competing for one cache set. */
static inline int64_t cpu_fft_pitch(int64_t size)
{
    return iqf_round_up(2 * size, 16) + 80;
}

/* The scratch must be reserved, and start with two such buffers. */
iqf_status cpu_fft_plan(cpu_fft_op *op, int size);

/* It spoils `work`, which may be `in`. That and `out` must be aligned to 64 bytes. */
void cpu_fft_run(const cpu_fft_op *op, const float *in, float *work, float *out);

/* out = conj(x) * r, for `count` points. */
void cpu_conjugate_times(const float *x, const float *r, int64_t count, float *out);

/* A frame of a channel times the window, as pairs in `frame`. It spoils `spare`. */
void cpu_load_frame(const cpu_op *op, const iqf_work *work, int channel, int64_t start,
                    int64_t size, const float *window, float *frame, float *spare);

#endif
