/* AGC, squelch and the stereo decoder. A task is one cell or border of one channel. */
#include "kernels/audio/gain_control.h"

#include "kernels/cpu/cpu.h"

typedef struct gain_op {
    cpu_op base;
    gain_passes passes;
    int64_t scored;
} gain_op;

static void summary_task(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const gain_op *op = self;
    const int channels = op->base.in_spec.channels;
    summarise_cell(&op->passes, work, op->passes.how.kind, op->passes.format,
                   (int)(task % channels), (int)(task / channels));
}

static void score_task(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const gain_op *op = self;
    const int channels = op->base.in_spec.channels;
    score_border(&op->passes, work, (int)(task % channels), (int)(task / channels));
}

static void gain_task(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const gain_op *op = self;
    const int channels = op->base.in_spec.channels;
    find_gain(&op->passes, (int)(task % channels), (int)(task / channels));
}

static void scale_task(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const gain_op *op = self;
    const int channels = op->base.in_spec.channels;
    scale_cell(&op->passes, work, op->passes.how.kind == IQF_STEREO_DECODER, op->passes.format,
               (int)(task % channels), (int)(task / channels));
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    gain_op *op = (gain_op *)self;
    if (work->items == 0)
        return IQF_OK;
    const gain_call call = gain_control_call(&op->passes.how, work, &op->scored);
    const int64_t channels = op->base.in_spec.channels;
    op->passes.call = call;
    cost_of_gain_control(cost, &op->base.in_spec, &op->passes.how, &call, work->items);
    cpu_op_run(&op->base, work, channels * call.cells, cost->flops, summary_task);
    if (op->passes.how.kind == IQF_SIGNAL_SQUELCH)
        cpu_op_run(&op->base, work, channels * call.scores, cost->flops, score_task);
    cpu_op_run(&op->base, work, channels * call.gains, cost->flops, gain_task);
    cpu_op_run(&op->base, work, channels * (call.gains - 1), cost->flops, scale_task);
    return IQF_OK;
}

static iqf_status create_gain_control(iqf_device *device, const iqf_input_spec *in_spec,
                                      const iqf_gain_control *how, iqf_op **created)
{
    gain_op *op =
        cpu_op_create(sizeof *op, device, in_spec, gain_control_name(how->kind), process, created);
    if (!op)
        return IQF_FAILED;
    const int size = gain_control_ring(how, in_spec);
    op->passes = (gain_passes){*how, in_spec->format, {.size = size}};
    IQF_TRY(iqf_device_allocate(device, sizeof(float) * size * RING_PARTS * in_spec->channels,
                                &op->passes.ring.values));
    if (how->kind == IQF_AGC) {
        float *weights;
        IQF_TRY(iqf_device_allocate(device, agc_weight_count(how) * sizeof *weights, &weights));
        fill_agc_weights(how, weights);
        op->passes.weights = weights;
    }
    return cpu_op_reserve(&op->base, INT64_MAX, 1);
}

CPU_OPERATION(gain_control, create_gain_control)
