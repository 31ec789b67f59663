/* Polyphase resampling: each output is one dot product, with the row of taps for its phase. */
#include <string.h>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/products.h"
#include "kernels/ops/resample.h"

enum { TILE_SAMPLES = 4096, MOST_OUTPUTS = 4096 };

typedef struct resample_op {
    cpu_op base;
    iqf_resample resample;
    int64_t tile; /* outputs a task */
    float *taps;  /* [up][real part, imaginary part if any][row] */
    int64_t row;  /* each tap is repeated for I and Q, and the row is padded */
} resample_op;

static int64_t samples_under(const resample_op *op, int64_t outputs)
{
    return iqf_ceil_div((outputs - 1) * op->resample.down, op->resample.up) +
           op->row / cpu_sample_width(&op->base);
}

/* The sum for complex samples, or for real ones in sum[0]. */
static void dot(const resample_op *op, const float *x, const float *taps, float sum[2])
{
    op->base.vectors->dot_once(x, taps, op->row, sum);
    if (!op->base.in_spec.format.is_complex)
        sum[0] += sum[1];
}

static void resample_tile(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const resample_op *op = self;
    const iqf_resample *r = &op->resample;
    const int channel = (int)(task % op->base.in_spec.channels),
              width = cpu_sample_width(&op->base);
    const int64_t first = task / op->base.in_spec.channels * op->tile;
    const int64_t count = IQF_MIN(op->tile, work->items - first);
    const int64_t position = work->done % r->up * r->down % r->up + first * r->down;
    const float *x = cpu_load(&op->base, work, channel, work->start + position / r->up,
                              samples_under(op, count), scratch);
    const int out_width = r->complex_taps ? 2 : width;
    float *y = (float *)work->out + (channel * work->out_stride + first) * out_width;

    for (int64_t i = 0, phase = position % r->up; i < count; i++, y += out_width) {
        const float *taps = op->taps + (phase * op->row << r->complex_taps);
        float a[2], b[2];
        dot(op, x, taps, a);
        if (r->complex_taps) {
            dot(op, x, taps + op->row, b);
            products_combine(a, b, width, 0, &y[0], &y[1]);
        } else {
            memcpy(y, a, width * sizeof *y);
        }
        x += (phase + r->down) / r->up * width;
        phase = (phase + r->down) % r->up;
    }
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    const resample_op *op = (resample_op *)self;
    cost_of_resample(cost, &op->base.in_spec, &op->resample, work->items);
    cpu_op_run(&op->base, work, iqf_ceil_div(work->items, op->tile) * op->base.in_spec.channels,
               cost->flops, resample_tile);
    return IQF_OK;
}

static iqf_status create_resample(iqf_device *device, const iqf_input_spec *in_spec,
                                  const iqf_resample *resample, iqf_op **created)
{
    resample_op *op = cpu_op_create(sizeof *op, device, in_spec, "resample_dot", process, created);
    if (!op)
        return IQF_FAILED;
    op->resample = *resample;
    const int64_t width = cpu_sample_width(&op->base);
    const int64_t samples = IQF_MAX(TILE_SAMPLES, 2 * resample->length);
    op->tile = IQF_MIN(iqf_ceil_div(samples * resample->up, resample->down), MOST_OUTPUTS);
    op->row = iqf_round_up(resample->length * width, DOT_STEP);
    IQF_TRY(products_store_taps(device, resample->taps, resample->up, resample->length,
                                resample->complex_taps, width, op->row, &op->taps));
    return cpu_op_reserve(&op->base, iqf_ceil_div(in_spec->max_items, op->tile) * in_spec->channels,
                          width * samples_under(op, op->tile));
}

CPU_OPERATION(resample, create_resample)
