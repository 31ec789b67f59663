#include "kernels/cpu/block_op.h"

#include <stdlib.h>

#include "kernels/common/cooperative_fft.h"

static void destroy(iqf_op *self)
{
    plans *p = &((block_op *)self)->plans;
    for (size_t i = 0; i < IQF_COUNT(p->of_power); i++)
        cpu_fft_release(&p->of_power[i]);
    free(self);
}

iqf_status block_op_reserve(block_op *op, size_t bytes, int longest)
{
    const iqf_input_spec *in_spec = &op->base.in_spec;
    IQF_TRY(cpu_op_reserve(&op->base, in_spec->max_items * in_spec->channels,
                           (int64_t)(bytes / sizeof(float))));
    return block_op_plan(op, longest);
}

iqf_status block_op_plan(block_op *op, int longest)
{
    op->base.op.destroy = destroy;
    for (int size = LEAST_COOPERATIVE_FFT; size <= longest; size *= 2)
        IQF_TRY(cpu_fft_plan(&op->plans.of_power[__builtin_ctz(size)], &op->base, size));
    return IQF_OK;
}

const complex32 *run_transforms(const cooperative_fft *fft, int size, int rows)
{
    for (ptrdiff_t first = 0; first < (ptrdiff_t)rows * size; first += size) {
        float *points = (float *)(fft->points + first);
        cpu_fft_run(&fft->plans->of_power[__builtin_ctz(size)], points, points,
                    (float *)(fft->spare + first));
    }
    return fft->spare;
}
