/* Fractional resampling: each output lies between the dot products with two rows of taps. */
#include "kernels/common/interpolate.h"

#include <math.h>

#include "kernels/cpu/cpu.h"
#include "kernels/cpu/products.h"

enum { TILE_SAMPLES = 8192, MOST_OUTPUTS = 2048 };

typedef struct interpolate_op {
    cpu_op base;
    iqf_interpolate how;
    int64_t tile; /* outputs a task */
    float *taps;  /* [phases + 1][row] */
    int64_t row;  /* each tap is repeated for I and Q, and the row is padded */
} interpolate_op;

static int64_t samples_under(const interpolate_op *op, int64_t outputs)
{
    return (int64_t)((double)outputs * (double)op->how.down / (double)op->how.up) + 2 +
           op->row / cpu_sample_width(&op->base);
}

static void interpolate_tile(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const interpolate_op *op = self;
    const int channel = (int)(task % op->base.in_spec.channels);
    const int64_t width = cpu_sample_width(&op->base);
    const int first = (int)(task / op->base.in_spec.channels * op->tile);
    const int count = (int)IQF_MIN(op->tile, work->items - first);
    const item_grid grid = item_grid_of(&op->how, work->done);
    const int origin = item_place_of(&grid, first).sample;
    const float *x =
        cpu_load(&op->base, work, channel, work->start + origin, samples_under(op, count), scratch);
    float *y = (float *)work->out + (channel * work->out_stride + first) * width;

    for (int i = 0; i < count; i++, y += width) {
        const item_place place = item_place_of(&grid, first + i);
        const float *window = x + (place.sample - origin) * width;
        const float *taps = op->taps + place.phase * op->row;
        float before[2], after[2];
        op->base.vectors->dot_once(window, taps, op->row, before);
        op->base.vectors->dot_once(window, taps + op->row, op->row, after);
        const float even = before[0] + place.between * (after[0] - before[0]);
        const float odd = before[1] + place.between * (after[1] - before[1]);
        y[0] = width == 2 ? even : even + odd;
        if (width == 2)
            y[1] = odd;
    }
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    const interpolate_op *op = (interpolate_op *)self;
    cost_of_interpolate(cost, &op->base.in_spec, &op->how, work->items);
    cpu_op_run(&op->base, work, iqf_ceil_div(work->items, op->tile) * op->base.in_spec.channels,
               cost->flops, interpolate_tile);
    return IQF_OK;
}

static iqf_status create_interpolate(iqf_device *device, const iqf_input_spec *in_spec,
                                     const iqf_interpolate *how, iqf_op **created)
{
    interpolate_op *op =
        cpu_op_create(sizeof *op, device, in_spec, "interpolate_dot", process, created);
    if (!op)
        return IQF_FAILED;
    op->how = *how;
    const int64_t width = cpu_sample_width(&op->base);
    op->tile =
        (int64_t)fmin(ceil(TILE_SAMPLES * (double)how->up / (double)how->down), MOST_OUTPUTS);
    op->row = iqf_round_up(how->length * width, DOT_STEP);
    IQF_TRY(products_store_taps(device, how->taps, how->phases + 1, how->length, false, width,
                                op->row, &op->taps));
    return cpu_op_reserve(&op->base, iqf_ceil_div(in_spec->max_items, op->tile) * in_spec->channels,
                          width * samples_under(op, op->tile));
}

CPU_OPERATION(interpolate, create_interpolate)
