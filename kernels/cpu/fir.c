/* Direct-form filters. A task converts one tile of one channel, then runs every filter over it.
 *
 * Samples stay interleaved: real taps treat I and Q alike, and complex taps are two real filters.
 * Without decimation the vector lanes hold neighbouring outputs; with it, neighbouring taps. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/costs.h"
#include "kernels/cpu/fir.h"
#include "kernels/cpu/products.h"
#include "kernels/phase.h"

enum { TILE_SAMPLES = 4096 };

/* How many times as fast the direct form gets through its FLOPs as FFTW does. */
#define DIRECT_ADVANTAGE 2.5

typedef struct fir_op {
    cpu_op base;
    iqf_fir fir;
    int64_t tile; /* outputs a task, a multiple of the products' step */
    float *taps;  /* [filters][real part, imaginary part][row] */
    int64_t row;  /* for products_dot, each tap is repeated for I and Q and the row is padded */
} fir_op;

static int64_t output_step(const fir_op *op)
{
    return op->fir.decim == 1 ? SLIDE_STEP : DOT_WINDOWS;
}

/* Samples that the products read for `outputs` outputs. */
static int64_t samples_under(const fir_op *op, int64_t outputs)
{
    const int64_t window = op->fir.decim == 1 ? op->row : op->row / cpu_sample_width(&op->base);
    return (round_up(outputs, output_step(op)) - 1) * op->fir.decim + window;
}

static void apply_real_taps(const fir_op *op, const float *x, const float *taps, int64_t count,
                            float *y)
{
    const int width = cpu_sample_width(&op->base);
    if (op->fir.decim == 1) {
        products_slide(x, taps, op->fir.length, width, count * width, y);
        return;
    }
    const int64_t hop = (int64_t)op->fir.decim * width;
    for (int64_t i = 0; i < count; i += DOT_WINDOWS) {
        float sums[DOT_WINDOWS][2];
        products_dot(x + i * hop, hop, taps, op->row, sums);
        if (width == 2)
            memcpy(y + 2 * i, sums, sizeof sums);
        else
            for (int w = 0; w < DOT_WINDOWS; w++)
                y[i + w] = sums[w][0] + sums[w][1];
    }
}

static void turn(uint64_t phase, double *re, double *im)
{
    const double angle = -2 * M_PI * 0x1p-64 * (double)(int64_t)phase;
    *re = cos(angle);
    *im = sin(angle);
}

/* The phasor restarts from the exact integer phase in each tile, so no error builds up. */
void cpu_fir_mix(const iqf_fir *fir, int filter, const iqf_work *work, int64_t first, int64_t count,
                 float *y)
{
    if (!fir->steps)
        return;
    const int64_t newest = work->in_index + work->start + first * fir->decim + fir->length - 1;
    double re, im, step_re, step_im;
    turn(phase_at(fir->steps[filter], (uint64_t)newest, work->in_fraction), &re, &im);
    turn(fir->steps[filter] * (uint64_t)fir->decim, &step_re, &step_im);
    for (int64_t i = 0; i < count; i++) {
        const double y_re = y[2 * i], y_im = y[2 * i + 1], was_re = re;
        y[2 * i] = (float)(y_re * re - y_im * im);
        y[2 * i + 1] = (float)(y_re * im + y_im * re);
        re = was_re * step_re - im * step_im;
        im = was_re * step_im + im * step_re;
    }
}

static void filter_tile(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const fir_op *op = self;
    const iqf_fir *fir = &op->fir;
    const int width = cpu_sample_width(&op->base);
    const int channel = (int)(task % op->base.feed.channels);
    const int64_t first = task / op->base.feed.channels * op->tile;
    const int64_t count = IQF_MIN(op->tile, work->items - first);
    const int64_t start = work->start + first * fir->decim;
    float *a = scratch, *b = a + 2 * op->tile;
    const float *x =
        cpu_load(&op->base, work, channel, start, samples_under(op, count), b + 2 * op->tile);

    for (int64_t f = 0; f < fir->filters; f++) {
        const float *taps = op->taps + (f * op->row << fir->complex_taps);
        const int64_t place = ((int64_t)channel * fir->filters + f) * work->out_stride + first;
        apply_real_taps(op, x, taps, count, a);
        if (!fir->complex_taps) {
            memcpy((float *)work->out + place * width, a, count * width * sizeof *a);
            continue;
        }
        float *y = (float *)work->out + 2 * place;
        apply_real_taps(op, x, taps + op->row, count, b);
        for (int64_t i = 0; i < count; i++)
            products_combine(a, b, width, i, &y[2 * i], &y[2 * i + 1]);
        cpu_fir_mix(fir, (int)f, work, first, count, y);
    }
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    const fir_op *op = (fir_op *)self;
    cost_of_fir(cost, &op->base.feed, &op->fir, work->items);
    cpu_op_run(&op->base, work, iqf_ceil_div(work->items, op->tile) * op->base.feed.channels,
               cost->flops, filter_tile);
    return IQF_OK;
}

static iqf_status arrange_taps(fir_op *op, const iqf_fir *fir)
{
    const int64_t repeat = fir->decim == 1 ? 1 : cpu_sample_width(&op->base);
    op->row = fir->decim == 1 ? fir->length : round_up(fir->length * repeat, DOT_STEP);
    return products_store_taps(op->base.device, fir->taps, fir->filters, fir->length,
                               fir->complex_taps, repeat, op->row, &op->taps);
}

static iqf_status create(iqf_device *device, const iqf_feed *feed, const iqf_fir *fir,
                         iqf_op **created)
{
    if (fir_prefers_fast(feed, fir, cpu_fast_fir_size(fir->length), 1, DIRECT_ADVANTAGE))
        return cpu_fast_fir(device, feed, fir, created);
    const char *kernel = fir->decim == 1 ? "fir_slide" : "fir_dot";
    fir_op *op = cpu_op_create(sizeof *op, device, feed, kernel, process, created);
    if (!op)
        return IQF_FAILED;
    op->fir = *fir;
    op->fir.taps = NULL;
    /* A tile several filters long spends little of its time converting the overlap again. */
    const int64_t samples = IQF_MAX(TILE_SAMPLES, fir->decim == 1 ? 0 : 2 * fir->length);
    op->tile = round_up(iqf_ceil_div(samples, fir->decim), output_step(op));
    IQF_TRY(arrange_taps(op, fir));
    if (fir->steps)
        IQF_TRY(iqf_device_store(device, fir->steps, fir->filters * sizeof *fir->steps,
                                 &op->fir.steps));
    return cpu_op_reserve(&op->base, iqf_ceil_div(feed->max_items, op->tile) * feed->channels,
                          4 * op->tile + 2 * samples_under(op, op->tile));
}

iqf_status cpu_fir(iqf_device *device, const iqf_feed *feed, const iqf_fir *fir, iqf_op **created)
{
    iqf_fir turned;
    IQF_TRY(iqf_fir_turn(fir, &turned));
    const iqf_status status = create(device, feed, &turned, created);
    free((void *)turned.taps);
    return status;
}
