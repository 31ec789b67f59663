/* The head of a CPU operation that has a forward FFT. */
#ifndef IQF_CPU_FFT_H
#define IQF_CPU_FFT_H

#include <fftw3.h>

#include "kernels/cpu/cpu.h"

typedef struct cpu_fft_op {
    cpu_op base;
    fftwf_plan plan;
} cpu_fft_op;

/* Plans from the start of the scratch, which must be reserved, to `out_offset` floats into it. */
iqf_status cpu_fft_plan(cpu_fft_op *op, int size, int64_t out_offset);

/* It spoils `in`. Both must be aligned to 64 bytes. */
static inline void cpu_fft_run(const cpu_fft_op *op, float *in, float *out)
{
    fftwf_execute_dft(op->plan, (fftwf_complex *)in, (fftwf_complex *)out);
}

#endif
