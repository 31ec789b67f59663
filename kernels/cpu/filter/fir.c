/* Direct-form filters. A task converts one tile of one channel, then runs every filter over it.
 *
 * Samples stay interleaved: real taps treat I and Q alike, and complex taps are two real filters.
 * Without decimation the vector lanes hold neighbouring outputs; with it, neighbouring taps. */
#include <stdlib.h>
#include <string.h>

#include "kernels/common/phase.h"
#include "kernels/cpu/filter/fir.h"
#include "kernels/cpu/products.h"

enum { TILE_SAMPLES = 4096 };

/* How many times as fast the direct form gets through its FLOPs as the transforms do. */
#define DIRECT_ADVANTAGE 1.4

typedef struct fir_op {
    cpu_op base;
    iqf_fir fir;
    int64_t tile; /* outputs a task, a multiple of the products' step */
    float *taps;  /* [filters][real part, imaginary part][row] */
    int64_t row;  /* for dot products, each tap is repeated for I and Q and the row is padded */
} fir_op;

static int64_t output_step(const fir_op *op)
{
    return op->fir.decim == 1 ? SLIDE_STEP : DOT_WINDOWS;
}

/* Samples that the products read for `outputs` outputs. */
static int64_t samples_under(const fir_op *op, int64_t outputs)
{
    const int64_t window = op->fir.decim == 1 ? op->row : op->row / cpu_sample_width(&op->base);
    return (iqf_round_up(outputs, output_step(op)) - 1) * op->fir.decim + window;
}

static void apply_real_taps(const fir_op *op, const float *x, const float *taps, int64_t count,
                            float *y)
{
    const int width = cpu_sample_width(&op->base);
    if (op->fir.decim == 1) {
        op->base.vectors->slide(x, taps, op->fir.length, width, count * width, y);
        return;
    }
    const int64_t hop = (int64_t)op->fir.decim * width;
    op->base.vectors->dot(x, hop, taps, op->row, count, y);
    for (int64_t i = 0; width == 1 && i < count; i++)
        y[i] = y[2 * i] + y[2 * i + 1];
}

void cpu_fir_mix(const cpu_op *op, const iqf_fir *fir, int filter, const iqf_work *work,
                 int64_t first, int64_t count, float *y)
{
    const int64_t newest = work->in_index + work->start + first * fir->decim + fir->length - 1;
    if (fir->steps)
        op->vectors->mix(phase_at(fir->steps[filter], (uint64_t)newest, work->in_fraction),
                         fir->steps[filter] * (uint64_t)fir->decim, count, y);
}

static void filter_tile(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const fir_op *op = self;
    const iqf_fir *fir = &op->fir;
    const int width = cpu_sample_width(&op->base);
    const int channel = (int)(task % op->base.in_spec.channels);
    const int64_t first = task / op->base.in_spec.channels * op->tile;
    const int64_t count = IQF_MIN(op->tile, work->items - first);
    const int64_t start = work->start + first * fir->decim;
    float *a = scratch, *b = a + 2 * op->tile;
    const float *x =
        cpu_load(&op->base, work, channel, start, samples_under(op, count), b + 2 * op->tile);

    for (int64_t f = 0; f < fir->filters; f++) {
        const float *taps = op->taps + (f * op->row << fir->complex_taps);
        const int64_t place = ((int64_t)channel * fir->filters + f) * work->out_stride + first;
        if (!fir->complex_taps) {
            apply_real_taps(op, x, taps, count, a);
            memcpy((float *)work->out + place * width, a, count * width * sizeof *a);
            continue;
        }
        float *y = (float *)work->out + 2 * place;
        if (width == 2 && fir->decim > 1) {
            op->base.vectors->dot_complex(x, 2 * (int64_t)fir->decim, taps, op->row, count, a);
            memcpy(y, a, 2 * count * sizeof *a);
        } else {
            apply_real_taps(op, x, taps, count, a);
            apply_real_taps(op, x, taps + op->row, count, b);
            for (int64_t i = 0; i < count; i++)
                products_combine(a, b, width, i, &y[2 * i], &y[2 * i + 1]);
        }
        cpu_fir_mix(&op->base, fir, (int)f, work, first, count, y);
    }
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    const fir_op *op = (fir_op *)self;
    cost_of_fir(cost, &op->base.in_spec, &op->fir, work->items);
    cpu_op_run(&op->base, work, iqf_ceil_div(work->items, op->tile) * op->base.in_spec.channels,
               cost->flops, filter_tile);
    return IQF_OK;
}

static iqf_status arrange_taps(fir_op *op, const iqf_fir *fir)
{
    const int64_t repeat = fir->decim == 1 ? 1 : cpu_sample_width(&op->base);
    op->row = fir->decim == 1 ? fir->length : iqf_round_up(fir->length * repeat, DOT_STEP);
    return products_store_taps(op->base.device, fir->taps, fir->filters, fir->length,
                               fir->complex_taps, repeat, op->row, &op->taps);
}

static iqf_status create(iqf_device *device, const iqf_input_spec *in_spec, const iqf_fir *fir,
                         iqf_op **created)
{
    if (fir_prefers_fast(in_spec, fir, cpu_fast_fir_size(fir->length), DIRECT_ADVANTAGE))
        return cpu_fast_fir(device, in_spec, fir, created);
    const char *kernel = fir->decim == 1 ? "fir_slide" : "fir_dot";
    fir_op *op = cpu_op_create(sizeof *op, device, in_spec, kernel, process, created);
    if (!op)
        return IQF_FAILED;
    op->fir = *fir;
    op->fir.taps = NULL;
    /* A tile several filters long spends little of its time converting the overlap again. */
    const int64_t samples = IQF_MAX(TILE_SAMPLES, fir->decim == 1 ? 0 : 2 * fir->length);
    op->tile = iqf_round_up(iqf_ceil_div(samples, fir->decim), output_step(op));
    IQF_TRY(arrange_taps(op, fir));
    if (fir->steps)
        IQF_TRY(iqf_device_store(device, fir->steps, fir->filters * sizeof *fir->steps,
                                 &op->fir.steps));
    return cpu_op_reserve(&op->base, iqf_ceil_div(in_spec->max_items, op->tile) * in_spec->channels,
                          4 * op->tile + 2 * samples_under(op, op->tile));
}

static iqf_status create_fir(iqf_device *device, const iqf_input_spec *in_spec, const iqf_fir *fir,
                             iqf_op **created)
{
    iqf_fir turned;
    IQF_TRY(iqf_fir_turn(fir, &turned));
    const iqf_status status = create(device, in_spec, &turned, created);
    free((void *)turned.taps);
    return status;
}

CPU_OPERATION(fir, create_fir)
