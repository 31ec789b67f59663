#include "kernels/cpu/fft.h"

#include <stdlib.h>
#include <string.h>

#include "base/planner_lock.h"
#include "base/simd.h"

iqf_status cpu_fft_plan(cpu_fft *fft, const cpu_op *op, int size)
{
    fft->size = size;
    IQF_TRY(vector_fft_plan(&fft->vector, op->device, op->vectors->lanes, size));
    if (fft->vector.kernels)
        return IQF_OK;
    fftwf_complex *in = (fftwf_complex *)op->scratch[0];
    pthread_mutex_lock(&planner_lock);
    fft->fftw = fftwf_plan_dft_1d(size, in, in + iqf_round_up(size, 8), FFTW_FORWARD,
                                  FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
    pthread_mutex_unlock(&planner_lock);
    return fft->fftw ? IQF_OK : IQF_FAIL("FFTW cannot plan a size of %d", size);
}

void cpu_fft_release(cpu_fft *fft)
{
    if (!fft->fftw)
        return;
    pthread_mutex_lock(&planner_lock);
    fftwf_destroy_plan(fft->fftw);
    pthread_mutex_unlock(&planner_lock);
}

SIMD_CLONES static void gather_input(const fft_input *in, int64_t size, float *out)
{
    const float *x = in->points, *window = in->window, *r = in->factors;
    if (!window && !r && x != out)
        memcpy(out, x, 2 * size * sizeof *out);
    for (int64_t n = 0; window && n < size; n++) {
        const float re = x[2 * n] * window[n], im = x[2 * n + 1] * window[n];
        out[2 * n] = re;
        out[2 * n + 1] = im;
    }
    for (int64_t i = 0; r && i < 2 * size; i += 2) {
        const float re = x[i] * r[i] + x[i + 1] * r[i + 1], im = x[i] * r[i + 1] - x[i + 1] * r[i];
        out[i] = re;
        out[i + 1] = im;
    }
}

void cpu_fft_of(const cpu_fft *fft, const fft_input *in, float *work, float *out)
{
    if (fft->vector.kernels) {
        fft->vector.kernels->fft(&fft->vector, in, work, out, false);
        return;
    }
    gather_input(in, fft->size, work);
    fftwf_execute_dft(fft->fftw, (fftwf_complex *)work, (fftwf_complex *)out);
}

SIMD_CLONES static void add_power(const float *restrict x, int64_t count, float *restrict sums)
{
    for (int64_t n = 0; n < count; n++)
        sums[n] += x[2 * n] * x[2 * n] + x[2 * n + 1] * x[2 * n + 1];
}

void cpu_fft_add_power(const cpu_fft *fft, const fft_input *in, float *work, float *sums)
{
    if (fft->vector.kernels) {
        fft->vector.kernels->fft(&fft->vector, in, work, sums, true);
        return;
    }
    cpu_fft_of(fft, in, work, work + fft_pitch(fft->size));
    add_power(work + fft_pitch(fft->size), fft->size, sums);
}

static void destroy(iqf_op *self)
{
    cpu_fft_release(&((cpu_fft_op *)self)->plan);
    free(self);
}

iqf_status cpu_fft_op_plan(cpu_fft_op *op, int size)
{
    op->base.op.destroy = destroy;
    return cpu_fft_plan(&op->plan, &op->base, size);
}
