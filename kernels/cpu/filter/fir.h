/* What the CPU's direct and fast filters share. */
#ifndef IQF_CPU_FIR_H
#define IQF_CPU_FIR_H

#include "kernels/cpu/cpu.h"
#include "kernels/ops/fir.h"

/* Mixes `count` outputs of one filter, from item `first`, if the filters have steps. */
void cpu_fir_mix(const cpu_op *op, const iqf_fir *fir, int filter, const iqf_work *work,
                 int64_t first, int64_t count, float *y);

int64_t cpu_fast_fir_size(int length);
iqf_status cpu_fast_fir(iqf_device *, const iqf_input_spec *, const iqf_fir *, iqf_op **);

#endif
