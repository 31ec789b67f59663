/* Names signals. A task takes one of them from the input's samples to its vote. */
#include "kernels/survey/identify.h"

#include <string.h>

#include "kernels/cpu/block_op.h"
#include "kernels/cpu/survey/network.h"
#include "kernels/ops/detect.h"

typedef struct identify_op {
    block_op block;
    iqf_identify identify;
    cpu_network network;
    iqf_cost frame_cost, event_cost;
} identify_op;

static int64_t vote_floats(const iqf_identify *identify, int labels)
{
    return iqf_round_up((int64_t)(sizeof(identify_space) / sizeof(float)) +
                            2 * frame_room(identify) +
                            (identify->votes + 1) * ((int64_t)labels + 1),
                        16);
}

static void identify_signal(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const identify_op *op = self;
    const iqf_identify *identify = &op->identify;
    const iqf_format format = op->block.base.in_spec.format;
    const iqf_layer *last = &identify->network.layers[identify->network.layer_count - 1];
    const int64_t frame = identify->network.frame, labels = last->out_channels;
    identify_space *space = (identify_space *)scratch;
    complex32 *frames = (complex32 *)(space + 1);
    float *logits = (float *)(frames + frame_room(identify));
    scratch += vote_floats(identify, (int)labels); /* for each network in turn */
    const vote_space b = {frames,  logits,          logits + (identify->votes + 1) * labels,
                          scratch, (int)labels,     (int)iqf_format_bytes(format),
                          space,   &op->block.plans};
    const extraction e =
        extraction_of(work, format, identify->rate_hz, &signals_of(work->events)[task]);

    for (int64_t f = 0; f < frames_to_take(identify, &e); f++) {
        take_frame(identify, &e, f, &b);
        memcpy(scratch, frames + f * frame, frame * sizeof *frames);
        memcpy(b.logits + f * labels, cpu_network_run(&op->network, scratch),
               labels * sizeof *logits);
    }
    count_votes(identify, work, (int)task, &e, &b);
    count_identification(identify, work, &e, b.sample_bytes, &op->frame_cost, &op->event_cost);
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    const identify_op *op = (identify_op *)self;
    const int count = pass_queue_on(work, true);
    cpu_op_run(&op->block.base, work, count, count * op->frame_cost.flops, identify_signal);
    return IQF_OK;
}

static iqf_status create_identify(iqf_device *device, const iqf_input_spec *in_spec,
                                  const iqf_identify *identify, iqf_op **created)
{
    identify_op *op = cpu_op_create(sizeof *op, device, in_spec, "identify_fp32", process, created);
    if (!op)
        return IQF_FAILED;
    const iqf_classify *network = &identify->network;
    op->identify = *identify;
    IQF_TRY(cpu_network_plan(&op->network, &op->block.base, network));
    cost_of_layers(&op->frame_cost, network, 1, sizeof(float));
    op->event_cost = cost_of_event_layers(&identify->event_network);
    IQF_TRY(cpu_op_reserve(
        &op->block.base, LEAST_TILE_SIGNALS,
        vote_floats(identify, network->layers[network->layer_count - 1].out_channels) +
            IQF_MAX(op->network.scratch_floats, event_network_floats(&identify->event_network))));
    return block_op_plan(&op->block, IQF_MAX((int)VIEW_FRAME, (int)RATE_POINTS));
}

CPU_OPERATION(identify, create_identify)
