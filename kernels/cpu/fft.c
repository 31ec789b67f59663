#include "kernels/cpu/fft.h"

#include <stdlib.h>
#include <string.h>

#include "base/planner_lock.h"
#include "base/simd.h"

static void destroy(iqf_op *self)
{
    pthread_mutex_lock(&planner_lock);
    fftwf_destroy_plan(((cpu_fft_op *)self)->plan);
    pthread_mutex_unlock(&planner_lock);
    free(self);
}

iqf_status cpu_fft_plan(cpu_fft_op *op, int size)
{
    op->size = size;
    IQF_TRY(avx2_fft_plan(&op->avx2, op->base.device, size));
    if (op->avx2.rows)
        return IQF_OK;
    float *in = op->base.scratch[0], *out = in + cpu_fft_pitch(size);
    pthread_mutex_lock(&planner_lock);
    op->plan = fftwf_plan_dft_1d(size, (fftwf_complex *)in, (fftwf_complex *)out, FFTW_FORWARD,
                                 FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
    pthread_mutex_unlock(&planner_lock);
    if (!op->plan)
        return IQF_FAIL("FFTW cannot plan a size of %d", size);
    op->base.op.destroy = destroy;
    return IQF_OK;
}

void cpu_fft_run(const cpu_fft_op *op, const float *in, float *work, float *out)
{
    if (op->avx2.rows) {
        avx2_fft_run(&op->avx2, in, work, out);
        return;
    }
    if (in != work)
        memcpy(work, in, sizeof(fftwf_complex) * op->size);
    fftwf_execute_dft(op->plan, (fftwf_complex *)work, (fftwf_complex *)out);
}

SIMD_CLONES void cpu_conjugate_times(const float *restrict x, const float *restrict r,
                                     int64_t count, float *restrict out)
{
    int64_t i = 0;
    for (; i + SIMD_LANES <= 2 * count; i += SIMD_LANES) {
        const simd_floats a = *(const simd_floats *)(x + i), b = *(const simd_floats *)(r + i);
        *(simd_floats *)(out + i) =
            SIMD_REAL_PARTS(a) * b + SIMD_IMAGINARY_PARTS(a) * SIMD_SWAP_PARTS(b) * SIMD_CONJUGATE;
    }
    for (; i < 2 * count; i += 2) {
        out[i] = x[i] * r[i] + x[i + 1] * r[i + 1];
        out[i + 1] = x[i] * r[i + 1] - x[i + 1] * r[i];
    }
}

SIMD_CLONES void cpu_load_frame(const cpu_op *op, const iqf_work *work, int channel, int64_t start,
                                int64_t size, const float *restrict window, float *restrict frame,
                                float *spare)
{
    const float *x = cpu_load_complex(op, work, channel, start, size, spare);
    for (int64_t n = 0; n < size; n++) {
        frame[2 * n] = x[2 * n] * window[n];
        frame[2 * n + 1] = x[2 * n + 1] * window[n];
    }
}
