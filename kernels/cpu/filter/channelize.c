/* A polyphase channelizer. The taps weight a window, which is folded onto `size` points and
 * transformed. Sample n of the stream lands on point n mod size, and that is all the mixing. */
#include <complex.h>
#include <string.h>

#include "kernels/cpu/fft.h"
#include "kernels/cpu/products.h"
#include "kernels/ops/channelize.h"

enum { TILE_POINTS = 8192, LEAST_TILE = 8 /* a cache line of each channel */ };

typedef struct channelize_op {
    cpu_fft_op fft;
    iqf_channelize bank;
    int64_t tile; /* items a task */
    float *taps;  /* each twice, for I and Q */
} channelize_op;

static int64_t samples_under(const iqf_channelize *bank, int64_t items)
{
    return (items - 1) * (bank->size / bank->oversample) + (int64_t)bank->size * bank->depth;
}

static void split_tile(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const channelize_op *op = self;
    const iqf_channelize *bank = &op->bank;
    const int64_t size = bank->size, hop = size / bank->oversample, pitch = fft_pitch(size);
    const int channel = (int)(task % op->fft.base.in_spec.channels);
    const int64_t first = task / op->fft.base.in_spec.channels * op->tile;
    const int64_t count = IQF_MIN(op->tile, work->items - first), start = work->start + first * hop;
    float *folded = scratch, *spectra = folded + pitch;
    const float *x = cpu_load_complex(&op->fft.base, work, channel, start,
                                      samples_under(bank, count), spectra + op->tile * pitch);
    for (int64_t i = 0; i < count; i++, x += 2 * hop) {
        const int64_t point = ((work->in_index + start + i * hop) % size + size) % size;
        const int64_t ahead = 2 * (size - point);
        op->fft.base.vectors->fold(x, op->taps, 2 * size, bank->depth, ahead, folded + 2 * point);
        op->fft.base.vectors->fold(x + ahead, op->taps + ahead, 2 * size, bank->depth, 2 * point,
                                   folded);
        cpu_fft_run(&op->fft.plan, folded, folded, spectra + i * pitch);
    }

    for (int64_t k = 0; k < size; k++) {
        const int64_t bin = k - size / 2;
        const float *in = spectra + 2 * (bin < 0 ? bin + size : bin);
        float complex *out =
            (float complex *)work->out + (channel * size + k) * work->out_stride + first;
        for (int64_t i = 0; i < count; i++)
            memcpy(out + i, in + i * pitch, sizeof *out);
        if (!work->in_fraction)
            continue;
        const float complex turn = (float complex)cexp(-2 * M_PI * I * 0x1p-31 * work->in_fraction *
                                                       (double)bin / (double)size);
        for (int64_t i = 0; i < count; i++)
            out[i] *= turn;
    }
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    const channelize_op *op = (channelize_op *)self;
    const cpu_op *base = &op->fft.base;
    cost_of_channelize(cost, &base->in_spec, &op->bank, work->items);
    cpu_op_run(base, work, iqf_ceil_div(work->items, op->tile) * base->in_spec.channels,
               cost->flops, split_tile);
    return IQF_OK;
}

static iqf_status create_channelize(iqf_device *device, const iqf_input_spec *in_spec,
                                    const iqf_channelize *bank, iqf_op **created)
{
    channelize_op *op = cpu_op_create(sizeof *op, device, in_spec, "channelize", process, created);
    if (!op)
        return IQF_FAILED;
    op->bank = *bank;
    op->tile = iqf_round_up(iqf_ceil_div(TILE_POINTS, bank->size), LEAST_TILE);
    const int64_t length = (int64_t)bank->size * bank->depth;
    IQF_TRY(products_store_taps(device, bank->taps, 1, length, false, 2, 2 * length, &op->taps));
    IQF_TRY(cpu_op_reserve(
        &op->fft.base, iqf_ceil_div(in_spec->max_items, op->tile) * in_spec->channels,
        (op->tile + 1) * fft_pitch(bank->size) + 2 * samples_under(bank, op->tile)));
    return cpu_fft_op_plan(&op->fft, bank->size);
}

CPU_OPERATION(channelize, create_channelize)
