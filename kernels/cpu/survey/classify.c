/* Classifies frames of samples, one a task. */
#include "kernels/common/softmax.h"
#include "kernels/cpu/survey/network.h"

typedef struct classify_op {
    cpu_op base;
    cpu_network network;
} classify_op;

static void normalise(const float *x, int64_t frame, float *out)
{
    double energy = 0;
    for (int64_t i = 0; i < 2 * frame; i++)
        energy += (double)x[i] * x[i];
    const float gain = energy > 0 ? (float)sqrt((double)frame / energy) : 0;
    for (int64_t i = 0; i < 2 * frame; i++)
        out[i] = x[i] * gain;
}

static void classify_frame(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const classify_op *op = self;
    const iqf_classify *network = &op->network.layers;
    const iqf_layer *last = &network->layers[network->layer_count - 1];
    const int channel = (int)(task % op->base.in_spec.channels);
    const int64_t start = work->start + task / op->base.in_spec.channels * network->frame;
    float *spare = scratch + op->network.activation_floats;
    normalise(cpu_load(&op->base, work, channel, start, network->frame, spare), network->frame,
              scratch);
    const float *logits = cpu_network_run(&op->network, scratch);

    iqf_classification *result = cpu_queue_push(work, sizeof *result);
    if (result) {
        *result = (iqf_classification){.index = work->in_index + start, .channel = channel};
        softmax_top_label(logits, NULL, last->out_channels, result);
    }
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    const classify_op *op = (classify_op *)self;
    const iqf_classify *network = &op->network.layers;
    const int64_t frames = work->items * op->base.in_spec.channels;
    cost->bytes += cost_of_input(&op->base.in_spec, work->items, network->frame, network->frame);
    cost_of_layers(cost, network, frames, sizeof(float));
    cpu_op_run(&op->base, work, frames, cost->flops, classify_frame);
    return IQF_OK;
}

static iqf_status create_classify(iqf_device *device, const iqf_input_spec *in_spec,
                                  const iqf_classify *network, iqf_op **created)
{
    classify_op *op =
        cpu_op_create(sizeof *op, device, in_spec, "network_fused_fp32", process, created);
    if (!op)
        return IQF_FAILED;
    IQF_TRY(cpu_network_plan(&op->network, &op->base, network));
    return cpu_op_reserve(&op->base, in_spec->max_items * in_spec->channels,
                          op->network.scratch_floats);
}

CPU_OPERATION(classify, create_classify)
