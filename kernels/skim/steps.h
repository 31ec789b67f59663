/* The steps by which a batch of slots of one mode is decoded. Each is a number of jobs that do not
 * depend on each other, and a job is a thread block's. */
#ifndef IQF_SKIM_STEPS_H
#define IQF_SKIM_STEPS_H

#include <time.h>

#include "kernels/skim/decode.h"
#include "kernels/skim/load.h"
#include "kernels/skim/measure.h"
#include "kernels/skim/subtract.h"

typedef enum skim_step {
    STEP_BEGIN,
    STEP_LOAD,
    STEP_TRANSFORM,
    STEP_SEARCH, /* these three make a pass */
    STEP_DECODE,
    STEP_SUBTRACT,
    STEP_REMEMBER,
    STEP_RECALL,
    STEP_FLOOR,
    STEP_REPORT,
    STEP_COUNT
} skim_step;

typedef struct skim_channel {
    int number;
    iqf_band band;
} skim_channel;

/* Task i is channel i mod `channel_count` in slot first_slot + i / channel_count. */
typedef struct skim_batch {
    const protocol *protocol;
    skim_geometry geometry;
    const skim_channel *channels;
    int channel_count, subbands;
    heard_slot *memory; /* [channels][remembered], by the slot's number */
    int remembered;
    const float *sinc;
    skim_slot *slots;
    complex32 *buffers; /* two for each task */

    iqf_work work;
    int64_t first_slot, first_task;
    int64_t end, slot_length; /* of the first slot in the work's input, in 2^-32 samples */
    int tasks, pass;
    skim_effort effort;

    int64_t *began_ns; /* when the call did, by the device's clock */
    int64_t due_ns;    /* after that, from when the batch searches no further; or 0 */
    bool begins_call;
} skim_batch;

/* A block's own memory. */
typedef struct skim_scratch {
    complex32 points[SUBBAND_POINTS + 40], spare[SUBBAND_POINTS + 40];
    float floats[SCRATCH_FLOATS];
} skim_scratch;

/* For each task. */
PORTABLE int jobs_of_step(const skim_batch *b, skim_step step)
{
    return step == STEP_LOAD                           ? LOADED_PARTS
           : step == STEP_SEARCH || step == STEP_FLOOR ? b->subbands
           : step == STEP_DECODE                       ? b->subbands * b->effort.peaks
                                                       : 1;
}

PER_THREAD int64_t slots_before(const skim_batch *b, int task)
{
    return (b->first_task + task) / b->channel_count;
}

PER_THREAD int channel_of_task(const skim_batch *b, int task)
{
    return (int)((b->first_task + task) % b->channel_count);
}

PER_THREAD slot_samples samples_of_task(const skim_batch *b, int task)
{
    const slot_samples in = {(const complex32 *)b->work.in +
                                 b->channels[channel_of_task(b, task)].number * b->work.in_stride,
                             (int)b->work.in_count,
                             b->end + slots_before(b, task) * b->slot_length + b->geometry.first};
    return in;
}

PER_THREAD heard_slot *memory_of(const skim_batch *b, int task, int64_t number)
{
    return b->memory + (ptrdiff_t)channel_of_task(b, task) * b->remembered +
           (number % b->remembered + b->remembered) % b->remembered;
}

PER_THREAD int64_t device_clock_ns(void)
{
#ifdef __CUDACC__
    int64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
#else
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
#endif
}

/* The best candidates of all the slots come first, so those that are left out are the worst. */
PER_BLOCK bool is_overdue(const skim_batch *b, skim_slot *slot)
{
    if (b->due_ns == 0 || block_count(device_clock_ns() - *b->began_ns > b->due_ns) == 0)
        return false;
    ONE_THREAD ()
        count_up(&slot->hurried_jobs, 1);
    return true;
}

/* A slot is tried if it has enough to hold a message, wherever that starts. */
PER_BLOCK void begin_slot(const skim_batch *b, int task, const skim_task *t)
{
    const skim_geometry *g = t->geometry;
    const iqf_band band = b->channels[channel_of_task(b, task)].band;
    const slot_samples in = samples_of_task(b, task);
    find_gaps(t, &in);
    const float share = present_share(t, g->zero_start);
    skim_slot *slot = t->slot;
    ONE_THREAD () {
        slot->number = b->first_slot + slots_before(b, task);
        slot->low = band.low_hz * g->symbol_s;
        slot->high = band.high_hz * g->symbol_s;
        slot->usual_start = g->zero_start;
        slot->usual_share = share;
        slot->is_tried = share > 0.3f;
        slot->spot_count = slot->station_count = 0;
        slot->hurried_jobs = 0;
        if (b->begins_call && task == 0)
            *b->began_ns = device_clock_ns();
    }
}

/* The median start of the decodes shows how far the receiver's clock is off. */
PER_BLOCK float median_start(const skim_slot *slot)
{
    float median = 0;
    BLOCK_FOR (i, slot->spot_count) {
        const float own = slot->spots[i].found.place.start;
        int rank = 0;
        for (int other = 0; other < slot->spot_count; other++)
            rank += slot->spots[other].found.place.start < own ||
                    (slot->spots[other].found.place.start == own && other < i);
        median += rank == slot->spot_count / 2 ? own : 0;
    }
    return block_sum(median);
}

PER_BLOCK void end_pass(const skim_batch *b, skim_task *t, fit_space *space)
{
    take_decodes(t, b->pass, space);
    const float median = median_start(t->slot);
    const bool is_off = t->slot->spot_count >= 3 &&
                        fabsf(median - t->geometry->zero_start) > t->geometry->usual_reach / 2;
    ONE_THREAD ()
        t->slot->usual_start = is_off ? median : t->geometry->zero_start;
}

PER_BLOCK void search_job(const skim_batch *b, skim_task *t, int number, search_space *space)
{
    const placement middle = {0, t->slot->low + ((float)number + 0.5f) * SUBBAND_SPACING - 0.5f,
                              SUBBAND_SPACING};
    if ((!b->effort.is_repeat || has_changed(t, middle, b->pass - 1, NULL)) &&
        (!b->effort.recalls || t->slot->station_count > 0) && !is_overdue(b, t->slot))
        search_subband(t, number, &b->effort,
                       b->pass == 0 ? t->geometry->reach : t->geometry->usual_reach, space);
    else
        BLOCK_FOR (i, MOST_PEAKS)
            t->slot->candidates[number][i].sync = 0;
}

PER_BLOCK void decode_job(const skim_batch *b, skim_task *t, candidate *stored, decode_space *space)
{
    candidate c = *stored;
    if (c.sync == 0 || (b->effort.is_repeat && !has_changed(t, c.place, b->pass - 1, NULL)) ||
        is_overdue(b, t->slot))
        return;
    prepare_filters(&space->cells);
    decode_candidate(t, &b->effort, space, &c);
    ONE_THREAD ()
        if (c.margin >= least_margin(t->protocol))
            *stored = c;
}

PER_BLOCK void push_record(const skim_batch *b, const iqf_spot *record)
{
    iqf_queue *queue = (iqf_queue *)b->work.out;
    ONE_THREAD ()
        if ((int64_t)queue->count < b->work.out_stride)
            ((iqf_spot *)(queue + 1))[count_up(&queue->count, 1)] = *record;
}

PER_BLOCK void report_slot(const skim_batch *b, int task, skim_task *t)
{
    const skim_slot *slot = t->slot;
    const skim_channel channel = b->channels[channel_of_task(b, task)];
    const float symbol_s = t->geometry->symbol_s;
    const int64_t end = b->end + slots_before(b, task) * b->slot_length;
    const int64_t start = (end - b->slot_length + (INT64_C(1) << 31)) >> 32;
    const iqf_spot blank = {{{b->work.in_index + start, channel.number},
                             0,
                             (int32_t)(((end + (INT64_C(1) << 31)) >> 32) - start)},
                            (int32_t)slot->number,
                            .was_hurried = slot->hurried_jobs > 0};
    for (const spot *s = slot->spots; s < slot->spots + slot->spot_count; s++) {
        iqf_spot record = blank;
        if (s->is_copy)
            continue;
        measure_spot(t, s, &record);
        record.extent.event.rank =
            (int32_t)(s->found.place.frequency * 1024) * 256 + (int32_t)(s - slot->spots);
        record.present_share = present_share(t, s->found.place.start);
        push_record(b, &record);
    }
    iqf_spot record = blank;
    record.extent.event.rank = INT32_MAX;
    record.noise_density = symbol_s * noise_between(t, channel.band.noise_low_hz * symbol_s,
                                                    channel.band.noise_high_hz * symbol_s);
    record.dt_s = (median_start(slot) - t->geometry->zero_start) * symbol_s;
    record.present_share = slot->usual_share;
    push_record(b, &record);
}

/* `space` is in shared memory, and of the type that the step needs. */
PER_BLOCK void run_job(const skim_batch *b, skim_step step, int job, skim_scratch *scratch,
                       const struct plans *cpu_plans, void *space)
{
    const int task = job % b->tasks, part = job / b->tasks;
    skim_slot *slot = &b->slots[task];
    complex32 *buffer = b->buffers + (int64_t)task * 2 * b->geometry.points;
    skim_task t = {b->protocol,
                   &b->geometry,
                   slot,
                   slot->spectrum,
                   {scratch->points, scratch->spare, cpu_plans},
                   scratch->floats};
    if (step == STEP_BEGIN) {
        begin_slot(b, task, &t);
    } else if (step == STEP_REMEMBER) {
        remember_spots(slot, memory_of(b, task, slot->number));
    } else if (!slot->is_tried) {
        return;
    } else if (step == STEP_LOAD) {
        const slot_samples in = samples_of_task(b, task);
        resample_part(&t, &in, b->sinc, part, buffer);
    } else if (step == STEP_TRANSFORM) {
        t.bytes = 2 * (int64_t)sizeof *buffer * b->geometry.points;
        t.fft.points = buffer;
        t.fft.spare = buffer + b->geometry.points;
        complex32 *spectrum = (complex32 *)transform_rows(&t.fft, b->geometry.points, 1);
        ONE_THREAD ()
            slot->spectrum = spectrum;
    } else if (step == STEP_SEARCH && part < subband_count(slot)) {
        search_job(b, &t, part, (search_space *)space);
    } else if (step == STEP_DECODE && part % b->subbands < subband_count(slot)) {
        decode_job(b, &t, &slot->candidates[part % b->subbands][part / b->subbands],
                   (decode_space *)space);
    } else if (step == STEP_SUBTRACT) {
        end_pass(b, &t, (fit_space *)space);
    } else if (step == STEP_RECALL) {
        const int64_t oldest = slot->number - b->geometry.recalled;
        for (int64_t number = slot->number - 1; number >= oldest; number--)
            if (memory_of(b, task, number)->number == number)
                recall_stations(&t, memory_of(b, task, number));
    } else if (step == STEP_FLOOR && part < subband_count(slot)) {
        measure_floor(&t, part, (search_space *)space);
    } else if (step == STEP_REPORT) {
        report_slot(b, task, &t);
    }
    iqf_queue *queue = (iqf_queue *)b->work.out;
    if (THREAD_RANK == 0 && t.fft.flops > 0) {
        count_up(&queue->flops, (unsigned long long)t.fft.flops + (unsigned long long)t.flops);
        count_up(&queue->bytes, (unsigned long long)t.bytes);
    }
}

#endif
