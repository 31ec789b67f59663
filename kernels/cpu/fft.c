#include "kernels/cpu/fft.h"

#include <stdlib.h>

#include "base/planner_lock.h"

static void destroy(iqf_op *self)
{
    pthread_mutex_lock(&planner_lock);
    fftwf_destroy_plan(((cpu_fft_op *)self)->plan);
    pthread_mutex_unlock(&planner_lock);
    free(self);
}

iqf_status cpu_fft_plan(cpu_fft_op *op, int size, int64_t out_offset)
{
    float *in = op->base.scratch[0];
    pthread_mutex_lock(&planner_lock);
    op->plan = fftwf_plan_dft_1d(size, (fftwf_complex *)in, (fftwf_complex *)(in + out_offset),
                                 FFTW_FORWARD, FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
    pthread_mutex_unlock(&planner_lock);
    if (!op->plan)
        return IQF_FAIL("FFTW cannot plan a size of %d", size);
    op->base.op.destroy = destroy;
    return IQF_OK;
}
