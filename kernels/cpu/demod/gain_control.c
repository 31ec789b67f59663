/* AGC, squelch and the stereo decoder. A task is one border of one channel. */
#include "kernels/audio/gain_control.h"

#include "kernels/cpu/cpu.h"

typedef struct gain_op {
    cpu_op base;
    gain_passes passes;
    int64_t measured;
} gain_op;

static void measure_task(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const gain_op *op = self;
    const int channels = op->base.in_spec.channels;
    take_measure(&op->passes, work, (int)(task % channels), (int)(task / channels));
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
    scale_cell(&op->passes, work, (int)(task % channels), (int)(task / channels));
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    gain_op *op = (gain_op *)self;
    if (work->items == 0)
        return IQF_OK;
    const gain_call call = gain_control_call(&op->passes.how, work, &op->measured);
    const int64_t channels = op->base.in_spec.channels;
    op->passes.call = call;
    cost_of_gain_control(cost, &op->base.in_spec, &op->passes.how, &call, work->items);
    cpu_op_run(&op->base, work, channels * call.measures, cost->flops, measure_task);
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
    const int64_t size = gain_control_ring(how, in_spec);
    const size_t bytes = size * in_spec->channels * sizeof(complex32);
    op->passes = (gain_passes){*how, in_spec->format, {.size = size}, {.size = size}};
    IQF_TRY(iqf_device_allocate(device, bytes, &op->passes.measures.values));
    IQF_TRY(iqf_device_allocate(device, bytes, &op->passes.gains.values));
    return cpu_op_reserve(&op->base, INT64_MAX, 1);
}

CPU_OPERATION(gain_control, create_gain_control)
