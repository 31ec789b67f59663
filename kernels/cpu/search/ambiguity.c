/* Delay-Doppler maps. One pass correlates each batch at every delay, as a filter whose taps are the
 * reference. A second transforms each delay across the batches. */
#include <string.h>

#include "kernels/cpu/fft.h"
#include "kernels/cpu/products.h"
#include "kernels/ops/ambiguity.h"

enum { PIECE = 1024 }; /* of a batch: that many terms are summed in floats */

typedef struct ambiguity_op {
    cpu_fft_op fft;
    iqf_ambiguity map;
    int64_t row;  /* floats in the sums of one batch */
    float *sums;  /* [batches][row] */
    int64_t item; /* in progress */
} ambiguity_op;

static void correlate_batch(const void *self, const iqf_work *work, int64_t batch, float *scratch)
{
    const ambiguity_op *op = self;
    const iqf_ambiguity *map = &op->map;
    const iqf_work *reference = &work->inputs[map->reference];
    const iqf_work *echo = &work->inputs[1 - map->reference];
    const int64_t start = (op->item * map->batches + batch) * map->batch;
    float *a = scratch, *b = a + op->row, *real = b + op->row, *imaginary = real + PIECE;
    float *samples = imaginary + PIECE, *sums = op->sums + batch * op->row;
    memset(sums, 0, op->row * sizeof *sums);
    for (int first = 0; first < map->batch; first += PIECE) {
        const int count = IQF_MIN(PIECE, map->batch - first);
        const float *x = cpu_load_complex(&op->fft.base, reference, 0,
                                          reference->start + start + map->reference_start + first,
                                          count, samples);
        for (ptrdiff_t n = 0; n < count; n++) {
            real[n] = x[2 * n] * map->window[batch];
            imaginary[n] = -x[2 * n + 1] * map->window[batch];
        }
        x = cpu_load_complex(&op->fft.base, echo, 0, echo->start + start + map->echo_start + first,
                             count + op->row / 2, samples);
        op->fft.base.vectors->slide(x, real, count, 2, op->row, a);
        op->fft.base.vectors->slide(x, imaginary, count, 2, op->row, b);
        for (ptrdiff_t d = 0; d < map->delays; d++) {
            float re, im;
            products_combine(a, b, 2, d, &re, &im);
            sums[2 * d] += re;
            sums[2 * d + 1] += im;
        }
    }
}

static void transform_delay(const void *self, const iqf_work *work, int64_t delay, float *scratch)
{
    const ambiguity_op *op = self;
    const int64_t batches = op->map.batches, side = op->map.side_bins;
    float *spectrum = scratch + fft_pitch(batches);
    float *out = (float *)work->out + (op->item * op->map.delays + delay) * (2 * side + 1);
    for (int64_t b = 0; b < batches; b++)
        memcpy(scratch + 2 * b, op->sums + b * op->row + 2 * delay, 2 * sizeof(float));
    cpu_fft_run(&op->fft.plan, scratch, scratch, spectrum);
    for (int64_t f = -side; f <= side; f++) {
        const float *bin = spectrum + 2 * (f < 0 ? f + batches : f);
        *out++ = 20 * log10f(fmaxf(hypotf(bin[0], bin[1]), sqrtf(IQF_POWER_FLOOR)));
    }
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    ambiguity_op *op = (ambiguity_op *)self;
    cost_of_ambiguity(cost, &op->fft.base.in_spec, &op->map, work->items,
                      direct_batch_flops(&op->map));
    for (op->item = 0; op->item < work->items; op->item++) {
        const double flops = cost->flops / (double)work->items;
        cpu_op_run(&op->fft.base, work, op->map.batches, flops, correlate_batch);
        cpu_op_run(&op->fft.base, work, op->map.delays, flops, transform_delay);
    }
    return IQF_OK;
}

static iqf_status create_ambiguity(iqf_device *device, const iqf_input_spec *in_spec,
                                   const iqf_ambiguity *map, iqf_op **created)
{
    ambiguity_op *op = cpu_op_create(sizeof *op, device, in_spec, "ambiguity", process, created);
    if (!op)
        return IQF_FAILED;
    op->map = *map;
    op->row = iqf_round_up(2 * (int64_t)map->delays, SLIDE_STEP);
    IQF_TRY(iqf_device_store(device, map->window, map->batches * sizeof(float), &op->map.window));
    IQF_TRY(iqf_device_allocate(device, map->batches * op->row * sizeof(float), &op->sums));
    IQF_TRY(cpu_op_reserve(&op->fft.base, INT64_MAX,
                           IQF_MAX(2 * fft_pitch(map->batches), 3 * op->row + (int64_t)4 * PIECE)));
    return cpu_fft_op_plan(&op->fft, map->batches);
}

CPU_OPERATION(ambiguity, create_ambiguity)
