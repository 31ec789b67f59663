/* A model of a radio channel, a tile a task. Each step is a pass over the tile, a path at a time.
 */
#include <string.h>

#include "base/simd.h"
#include "kernels/cpu/cpu.h"
#include "kernels/propagation/channel_model.h"

typedef struct channel_op {
    cpu_op base;
    iqf_channel model;
} channel_op;

typedef struct channel_space {
    float in_re[CHANNEL_TILE + CHANNEL_TAPS], in_im[CHANNEL_TILE + CHANNEL_TAPS];
    float re[CHANNEL_TILE], im[CHANNEL_TILE]; /* of the path in hand */
    float sum_re[CHANNEL_TILE], sum_im[CHANNEL_TILE];
    float taps[CHANNEL_TAPS];
    fade_space fade;
} channel_space;

static void scale_sample(channel_space *space, int i, complex32 factor)
{
    const complex32 product = complex_multiply(complex_of(space->re[i], space->im[i]), factor);
    space->re[i] = product.re;
    space->im[i] = product.im;
}

/* `window` is where that of the tile's first sample starts. */
static void delay_path(const iqf_path *path, const sample_source *source, int window,
                       channel_space *space)
{
    const int first = window + path->start;
    const bool is_whole = path->length == 1;
    float *re = is_whole ? space->re : space->in_re, *im = is_whole ? space->im : space->in_im;
    const int count = CHANNEL_TILE + path->length - 1;
    for (int i = 0; i < count; i++) {
        const complex32 x = sample_at(source, first + i);
        re[i] = x.re;
        im[i] = x.im;
    }
    if (is_whole)
        return;
    for (int k = 0; k < CHANNEL_TAPS; k++)
        space->taps[k] = path->taps[k];
    for (int i = 0; i < CHANNEL_TILE; i++) {
        float sum_re = 0, sum_im = 0;
        CHANNEL_UNROLLED
        for (int k = 0; k < CHANNEL_TAPS; k++) {
            sum_re += space->taps[k] * space->in_re[i + k];
            sum_im += space->taps[k] * space->in_im[i + k];
        }
        space->re[i] = sum_re;
        space->im[i] = sum_im;
    }
}

static void fade_path(const iqf_channel *model, const channel_tile *tile, int path,
                      channel_space *space)
{
    const uint64_t one = (uint64_t)1 << KNOT_BITS;
    const fade_stretches s = draw_stretches(model, tile, path, &space->fade);
    const float slope = (float)s.step / (float)one;
    for (int stretch = 0, first = 0; stretch < s.count; stretch++) {
        const int end = stretch == s.count - 1
                            ? CHANNEL_TILE
                            : (int)(((stretch + 1) * one - s.start + s.step - 1) / s.step);
        const float from = (float)((s.start + first * s.step) % one) / (float)one - 0.5f;
        complex32 terms[FADE_TERMS];
        memcpy(terms, space->fade.terms[stretch], sizeof terms);
        for (int i = first; i < end; i++)
            scale_sample(space, i, fade_at(terms, from + (float)(i - first) * slope));
        first = end;
    }
}

static void shift_path(sweep tone, channel_space *space)
{
    for (int i = 0; i < CHANNEL_TILE; i++)
        scale_sample(space, i, sweep_at(&tone, i));
}

static void start_with_noise(const iqf_channel *model, const channel_tile *tile,
                             channel_space *space)
{
    for (int i = 0; i < CHANNEL_TILE; i++) {
        const complex32 noise = model->noise_rms > 0 ? noise_at(model, tile, i) : complex_of(0, 0);
        space->sum_re[i] = noise.re;
        space->sum_im[i] = noise.im;
    }
}

static void add_path(complex32 gain, channel_space *space)
{
    for (int i = 0; i < CHANNEL_TILE; i++) {
        const complex32 x = complex_multiply(gain, complex_of(space->re[i], space->im[i]));
        space->sum_re[i] += x.re;
        space->sum_im[i] += x.im;
    }
}

/* `item` is that of the tile's first sample, which can lie before the call's. */
static void write_tile(const iqf_work *work, bool is_complex, int channel, int item,
                       const channel_space *space)
{
    const int first = IQF_MAX(-item, 0), end = (int)IQF_MIN(work->items - item, CHANNEL_TILE);
    const int64_t place = channel * work->out_stride + item;
    void *out = work->out;
    for (int i = first; i < end; i++) {
        if (is_complex)
            ((complex32 *)out)[place + i] = complex_of(space->sum_re[i], space->sum_im[i]);
        else
            ((float *)out)[place + i] = space->sum_re[i];
    }
}

/* Flattening compiles the steps into each of this function's builds. */
SIMD_CLONES __attribute__((flatten)) static void pass_tile(const void *self, const iqf_work *work,
                                                           int64_t task, float *scratch)
{
    const channel_op *op = self;
    const iqf_channel *model = &op->model;
    const iqf_format format = op->base.in_spec.format;
    const int64_t tiles = channel_tiles(model, work);
    const int channel = (int)(task / tiles);
    const channel_tile tile = channel_tile_of(model, work, channel, (int)(task % tiles));
    const sample_source source = source_of(work, format, channel);
    channel_space *space = (channel_space *)scratch;
    start_with_noise(model, &tile, space);
    for (int p = 0; p < model->path_count; p++) {
        const iqf_path *path = &model->paths[p];
        delay_path(path, &source, (int)work->start + tile.item, space);
        if (path->knot_step)
            fade_path(model, &tile, p, space);
        if (path_turns(model, path))
            shift_path(sweep_of(model, path, tile.n), space);
        add_path(complex_of(path->gain[0], path->gain[1]), space);
    }
    write_tile(work, format.is_complex, channel, tile.item, space);
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    const channel_op *op = (channel_op *)self;
    cost_of_channel(cost, &op->base.in_spec, &op->model, channel_flops(&op->model), work->items);
    cpu_op_run(&op->base, work, channel_tiles(&op->model, work) * op->base.in_spec.channels,
               cost->flops, pass_tile);
    return IQF_OK;
}

static iqf_status create_channel(iqf_device *device, const iqf_input_spec *in_spec,
                                 const iqf_channel *model, iqf_op **created)
{
    channel_op *op = cpu_op_create(sizeof *op, device, in_spec, "channel", process, created);
    if (!op)
        return IQF_FAILED;
    op->model = *model;
    IQF_TRY(iqf_device_store(device, model->paths, model->path_count * sizeof *model->paths,
                             &op->model.paths));
    return cpu_op_reserve(&op->base, INT64_MAX, sizeof(channel_space) / sizeof(float));
}

CPU_OPERATION(channel, create_channel)
