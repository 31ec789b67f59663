/* Cuts signals out, one a task. */
#include "kernels/survey/clip.h"

#include "kernels/cpu/cpu.h"
#include "kernels/ops/detect.h"

typedef struct clip_op {
    cpu_op base;
    iqf_clip clip;
} clip_op;

static void clip_one(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const clip_op *op = self;
    const iqf_format format = op->base.in_spec.format;
    clip_signal(&op->clip, work, format, (int)iqf_format_bytes(format), (int)task,
                (extraction_space *)scratch);
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    cpu_op_run((cpu_op *)self, work, pass_queue_on(work, true), INFINITY, clip_one);
    return IQF_OK;
}

/* The device's own threads are at work on a later block. */
static iqf_status cut_clip(const iqf_op *self, const iqf_work *work, const iqf_signal *signal,
                           float *samples)
{
    const clip_op *op = (const clip_op *)self;
#pragma omp parallel for schedule(dynamic)                                                         \
    num_threads(op->base.threads) if (signal->clip_wanted > LONGEST_IN_ROOM)
    for (int first = 0; first < signal->clip_wanted; first += CLIP_PIECE) {
        extraction_space space;
        clip_piece(&op->clip, work, op->base.in_spec.format, signal, first,
                   (complex32 *)samples + first, &space);
    }
    return IQF_OK;
}

static iqf_status create_clip(iqf_device *device, const iqf_input_spec *in_spec,
                              const iqf_clip *clip, iqf_op **created)
{
    clip_op *op = cpu_op_create(sizeof *op, device, in_spec, "clip_signals", process, created);
    if (!op)
        return IQF_FAILED;
    op->clip = *clip;
    op->base.op.cut_clip = cut_clip;
    return cpu_op_reserve(&op->base, LEAST_TILE_SIGNALS, sizeof(extraction_space) / sizeof(float));
}

CPU_OPERATION(clip, create_clip)
