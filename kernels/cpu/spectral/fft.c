/* Complex spectra. A task is one frame of one channel. */
#include <string.h>

#include "kernels/cpu/fft.h"
#include "kernels/ops/fft.h"

typedef struct frames_op {
    cpu_fft_op base;
    iqf_fft fft;
} frames_op;

static void transform_frame(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const frames_op *op = self;
    const iqf_input_spec *in_spec = &op->base.base.in_spec;
    const int64_t size = op->fft.size, bins = fft_bins(in_spec, op->fft.size);
    const int64_t negative = in_spec->format.is_complex ? size / 2 : 0;
    float *spectrum = scratch + fft_pitch(size), *out = (float *)work->out + 2 * task * bins;
    const float *x =
        cpu_load_complex(&op->base.base, work, (int)(task % in_spec->channels),
                         work->start + task / in_spec->channels * op->fft.hop, size, scratch);
    cpu_fft_of(&op->base.plan, &(fft_input){x, op->fft.window}, scratch, spectrum);
    memcpy(out, spectrum + 2 * (size - negative), 2 * negative * sizeof *out);
    memcpy(out + 2 * negative, spectrum, 2 * (bins - negative) * sizeof *out);
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    const frames_op *op = (frames_op *)self;
    const cpu_op *base = &op->base.base;
    cost_of_fft(cost, &base->in_spec, &op->fft, work->items);
    cpu_op_run(base, work, work->items * base->in_spec.channels, cost->flops, transform_frame);
    return IQF_OK;
}

static iqf_status create_fft(iqf_device *device, const iqf_input_spec *in_spec, const iqf_fft *fft,
                             iqf_op **created)
{
    frames_op *op = cpu_op_create(sizeof *op, device, in_spec, "fft", process, created);
    if (!op)
        return IQF_FAILED;
    op->fft = *fft;
    IQF_TRY(iqf_device_store(device, fft->window, fft->size * sizeof(float), &op->fft.window));
    IQF_TRY(cpu_op_reserve(&op->base.base, in_spec->max_items * in_spec->channels,
                           2 * fft_pitch(fft->size)));
    return cpu_fft_op_plan(&op->base, fft->size);
}

CPU_OPERATION(fft, create_fft)
