/* The host's side of the skimmer: its memory, and the order of its steps. */
#ifndef IQF_SKIM_SKIMMER_H
#define IQF_SKIM_SKIMMER_H

#include <stdlib.h>

#include "kernels/device/memory.h"
#include "kernels/skim/steps.h"

typedef struct skimmer skimmer;
struct skimmer {
    /* The device's: runs or enqueues all the jobs of a step. */
    iqf_status (*run_step)(void *op, const skim_batch *batch, skim_step step);
    void *op;

    iqf_skim skim;
    skim_batch batches[IQF_MODES];
    skim_schedule schedules[IQF_MODES];
    int most_tasks;
};

static inline iqf_status skimmer_list_channels(iqf_device *device, const iqf_skim *skim, int count,
                                               iqf_mode mode, skim_batch *b)
{
    skim_channel *channels = (skim_channel *)iqf_calloc(count, sizeof *channels);
    if (!channels)
        return IQF_FAILED;
    for (int c = 0; c < count; c++) {
        const skim_channel channel = {c, skim->bands[c]};
        if (channel.band.mode != mode)
            continue;
        const float tones = (channel.band.high_hz - channel.band.low_hz) * b->geometry.symbol_s;
        b->subbands = IQF_MAX(b->subbands, (int)(tones / SUBBAND_SPACING) + 1);
        channels[b->channel_count++] = channel;
    }
    const iqf_status status =
        iqf_device_store(device, channels, count * sizeof *channels, &b->channels);
    free(channels);
    return status;
}

/* A batch holds as many tasks as a call has, up to `most_tasks` and an eighth of the memory. */
static inline iqf_status skimmer_plan(skimmer *s, iqf_device *device, const iqf_input_spec *in_spec,
                                      const iqf_skim *skim, int own_depth, int most_tasks)
{
    s->skim = *skim;
    int64_t tasks = 1;
    size_t buffer_bytes = 0;
    for (int mode = 0; mode < IQF_MODES; mode++) {
        skim_batch *b = &s->batches[mode];
        b->geometry = skim_geometry_of(skim, (iqf_mode)mode);
        IQF_TRY(skimmer_list_channels(device, skim, in_spec->channels, (iqf_mode)mode, b));
        if (b->channel_count == 0)
            continue;
        protocol p;
        protocol_of_mode((iqf_mode)mode, &p);
        IQF_TRY(iqf_device_store(device, &p, sizeof p, &b->protocol));
        s->schedules[mode] = skim_schedule_of((iqf_mode)mode, skim->depth ? skim->depth : own_depth,
                                              b->geometry.recalled > 0);
        tasks = IQF_MAX(tasks,
                        b->channel_count *
                            iqf_ceil_div(in_spec->max_items * lround(skim->cycle_s / SKIM_TICK_S),
                                         b->geometry.ticks));
        buffer_bytes = IQF_MAX(buffer_bytes, 2 * sizeof(complex32) * b->geometry.points);
    }
    const int64_t room = (int64_t)(device->limit_bytes / 8 / (buffer_bytes + sizeof(skim_slot)));
    s->most_tasks = (int)IQF_MAX(IQF_MIN(IQF_MIN(tasks, room), most_tasks), 1);
    skim_batch common;
    IQF_TRY(iqf_device_allocate(device, sizeof *common.began_ns, &common.began_ns));
    IQF_TRY(skim_store_sinc(device, &common.sinc));
    IQF_TRY(iqf_device_allocate(device, s->most_tasks * sizeof(skim_slot), &common.slots));
    IQF_TRY(iqf_device_allocate(device, s->most_tasks * buffer_bytes, &common.buffers));
    for (skim_batch *b = s->batches; b < s->batches + IQF_MODES; b++) {
        b->sinc = common.sinc;
        b->began_ns = common.began_ns;
        b->slots = common.slots;
        b->buffers = common.buffers;
        b->remembered = b->geometry.recalled + s->most_tasks / IQF_MAX(b->channel_count, 1) + 2;
        const size_t memory_bytes =
            sizeof(heard_slot) * IQF_MAX(b->channel_count, 1) * b->remembered;
        IQF_TRY(iqf_device_allocate(device, memory_bytes, &b->memory));
        IQF_TRY(device->api->fill(device, b->memory, 0, memory_bytes));
    }
    return IQF_OK;
}

static inline iqf_status skimmer_run_batch(const skimmer *s, skim_batch *b,
                                           const skim_schedule *schedule)
{
    for (int step = STEP_BEGIN; step < STEP_SEARCH; step++)
        IQF_TRY(s->run_step(s->op, b, (skim_step)step));
    for (b->pass = 0; b->pass < schedule->count; b->pass++) {
        b->effort = schedule->passes[b->pass];
        for (int step = STEP_REMEMBER; b->effort.recalls && step <= STEP_RECALL; step++)
            IQF_TRY(s->run_step(s->op, b, (skim_step)step));
        for (int step = STEP_SEARCH; step <= STEP_SUBTRACT; step++)
            IQF_TRY(s->run_step(s->op, b, (skim_step)step));
    }
    IQF_TRY(s->run_step(s->op, b, STEP_FLOOR));
    return s->run_step(s->op, b, STEP_REPORT);
}

/* Finds the slots of a call. Returns its tasks. */
static inline int64_t skimmer_place_slots(const iqf_skim *skim, const iqf_work *work, skim_batch *b)
{
    enum { FINER = 32 - IQF_CYCLE_BITS };
    const int64_t each = lround(skim->cycle_s / SKIM_TICK_S), ticks = b->geometry.ticks;
    const int64_t first = (work->first_cycle + work->done) * each,
                  tick = (skim->hop << FINER) / each;
    const int64_t first_end = work->start + skim->window - llround(SKIM_LATE_S * skim->rate_hz);
    b->work = *work;
    b->first_slot = iqf_floor_div(first, ticks);
    b->slot_length = ticks * tick;
    b->end = first_end * (INT64_C(1) << 32) +
             (uint32_t)((uint64_t)work->done * skim->hop << FINER) +
             ((b->first_slot + 1) * ticks - (first + each)) * tick;
    return b->channel_count * (iqf_floor_div(first + work->items * each, ticks) - b->first_slot);
}

/* Of the time that a radio can spare. The rest is for the steps that cannot be cut short. */
#define SEARCHING_SHARE 0.6

/* Each batch's time is in proportion to its subbands, and what it does not use goes to the next. */
static inline iqf_status skimmer_run(skimmer *s, const iqf_work *work)
{
    int64_t tasks[IQF_MODES], all = 0, so_far = 0;
    for (int mode = 0; mode < IQF_MODES; mode++) {
        tasks[mode] = skimmer_place_slots(&s->skim, work, &s->batches[mode]);
        all += tasks[mode] * s->batches[mode].subbands;
    }
    for (int mode = 0; mode < IQF_MODES; mode++) {
        skim_batch *b = &s->batches[mode];
        for (b->first_task = 0; b->first_task < tasks[mode]; b->first_task += b->tasks) {
            const int64_t left = tasks[mode] - b->first_task;
            b->tasks = (int)iqf_ceil_div(left, iqf_ceil_div(left, s->most_tasks));
            b->begins_call = so_far == 0;
            so_far += (int64_t)b->tasks * b->subbands;
            b->due_ns =
                (int64_t)(1e9 * SEARCHING_SHARE * work->spare_s * (double)so_far / (double)all);
            IQF_TRY(skimmer_run_batch(s, b, &s->schedules[mode]));
        }
    }
    return IQF_OK;
}

#endif
