/* Signals in a spectrogram. A task is one tile of one channel; kernels/survey has the method. */
#include "kernels/survey/detect.h"

#include "base/simd.h"
#include "kernels/cpu/block_op.h"
#include "kernels/cpu/fft.h"

enum { BATCH_BYTES_A_THREAD = 16 << 20 };

typedef struct detect_op {
    block_op block;
    survey survey;
    tile_batch batch; /* in progress */
    tile_step step;
} detect_op;

SIMD_CLONES __attribute__((flatten)) static void
transform_tile(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const detect_op *op = self;
    const survey *s = &op->survey;
    const tile view = tile_of(s, &op->batch, (int)task);
    const int64_t number = work->done + op->batch.first + task / s->channels;
    const int size = s->options.size;
    float *out = scratch + fft_pitch(size);
    cooperative_fft fft = {(complex32 *)scratch, (complex32 *)out, &op->block.plans};
    for (int t = 0; t < view.frames; t++) {
        cpu_load_frame(&op->block.base, work, (int)(task % s->channels),
                       frame_start(s, work, number, t), size, s->options.window, scratch, out);
        store_frame(&view, t, transform_rows(&fft, size, 1));
    }
    take_tile_step(s, &op->batch, (int)task, ESTIMATE_FLOOR, 0, &op->block.plans);
}

SIMD_CLONES __attribute__((flatten)) static void
find_in_tile(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const detect_op *op = self;
    for (int round = 0; round < ROUNDS; round++)
        take_tile_step(&op->survey, &op->batch, (int)task, SEGMENT, round, NULL);
    take_tile_step(&op->survey, &op->batch, (int)task, GROUP_BOXES, 0, NULL);
}

static void track_tile(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const detect_op *op = self;
    take_tile_step(&op->survey, &op->batch, (int)task,
                   op->step == LINK_DETECTIONS ? LINK_DETECTIONS : AGE_TRACKS, 0, NULL);
}

static void give_tile(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const detect_op *op = self;
    event_space space;
    emit_events(&op->survey, &op->batch, (int)task, 0, 1, &space, scratch);
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    detect_op *op = (detect_op *)self;
    const cpu_op *base = &op->block.base;
    const survey *s = &op->survey;
    IQF_TRY(survey_start(s, base->device, work));
    cost_of_survey(cost, s, &base->in_spec, work->items);
    for (int first = 0; first < work->items; first += s->batch) {
        op->batch = (tile_batch){*work, first, (int)IQF_MIN(s->batch, work->items - first)};
        const int tasks = op->batch.count * s->channels;
        cpu_op_run(base, work, tasks, cost->flops, transform_tile);
        for (int channel = 0; channel < s->channels; channel++) {
            follow_floor_parts(s, &op->batch, channel);
            follow_floor(s, &op->batch, channel, 0, s->bins);
            follow_rises(s, &op->batch, channel);
        }
        cpu_op_run(base, work, tasks, cost->flops, find_in_tile);
        for (op->step = LINK_DETECTIONS; op->step <= AGE_TRACKS; op->step++)
            cpu_op_run(base, work, tasks, 0, track_tile);
        cpu_op_run(base, work, (int64_t)tiles_to_emit(s, &op->batch) * s->channels, 0, give_tile);
    }
    return IQF_OK;
}

static iqf_status create_detect(iqf_device *device, const iqf_input_spec *in_spec,
                                const iqf_detect *detect, iqf_op **created)
{
    detect_op *op = cpu_op_create(sizeof *op, device, in_spec, "detect_tiles", process, created);
    if (!op)
        return IQF_FAILED;
    const int longest = IQF_MAX(detect->size, PREFIX_POINTS);
    op->survey = survey_plan(in_spec, detect, (double)BATCH_BYTES_A_THREAD * device->threads);
    IQF_TRY(survey_allocate(&op->survey, device));
    IQF_TRY(cpu_op_reserve(&op->block.base, (int64_t)op->survey.batch * in_spec->channels,
                           IQF_MAX(2 * fft_pitch(longest), event_floats(detect))));
    return block_op_plan(&op->block, longest);
}

CPU_OPERATION(detect, create_detect)
