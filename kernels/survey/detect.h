/* The steps of detect that follow the transforms. Each is one task, and every task of a step must
 * finish before the next step starts. */
#ifndef IQF_SURVEY_DETECT_H
#define IQF_SURVEY_DETECT_H

#include "kernels/device/device.h"
#include "kernels/device/memory.h"
#include "kernels/survey/events.h"
#include "kernels/survey/floor_tracking.h"
#include "kernels/survey/grouping.h"

/* The floor is followed from tile to tile after the first, and events are given after the last. */
typedef enum tile_step {
    ESTIMATE_FLOOR,
    SEGMENT,
    GROUP_BOXES,
    LINK_DETECTIONS,
    AGE_TRACKS
} tile_step;

/* Keeps what detect needs of a frame's transform, whose bin 0 comes first. */
PER_BLOCK void store_frame(const tile *s, int t, const complex32 *bins)
{
    const int size = s->options->size;
    float *row = row_of(s, s->cells, t);
    THREADS_FOR (k, s->dc_bin)
        row[k] = complex_power(bins[size / 2 + k]);
    THREADS_FOR (k, size / 2)
        row[s->dc_bin + k] = complex_power(bins[k]);
    THREADS_FOR (side, DC_BINS)
        s->state->near_dc[t][side] = bins[(size - 1 + side) % size];
}

/* Makes one frame's cells, at any size. */
PER_BLOCK void transform_frame(const tile *s, int t, int start, cooperative_fft *fft)
{
    BLOCK_FOR (n, s->options->size)
        fft->points[n] = complex_scale(s->options->window[n], sample_at(&s->source, start + n));
    store_frame(s, t, transform_rows(fft, s->options->size, 1));
}

PER_BLOCK void begin_result(const survey *s, const iqf_work *work, int64_t number, const tile *view)
{
    ONE_THREAD () {
        view->result->number = number;
        view->result->frames = view->frames;
        view->result->samples = tile_samples_present(s, work, number);
    }
}

PER_BLOCK void finish_detections(const tile *s)
{
    BLOCK_FOR (i, s->result->count) {
        detection *p = &s->result->detections[i];
        p->is_carrier = is_carrier(s, p);
        p->faint_reach = reach_of_faint_sidebands(s, p);
        p->noise = noise_under(s, p) * lasting_gain(s, p->box.t0, p->box.t1);
        p->before = p->after = -1;
    }
    add_rises(s);
}

/* SEGMENT is taken once for each round. */
PER_BLOCK void take_tile_step(const survey *s, const tile_batch *batch, int task, tile_step step,
                              int round, const struct plans *plans)
{
    const int channel = task % s->channels;
    const int64_t number = batch->work.done + batch->first + task / s->channels;
    BLOCK_SHARED tile view;
    ONE_THREAD ()
        view = tile_of(s, batch, task);
    if (step == ESTIMATE_FLOOR) {
        begin_result(s, &batch->work, number, &view);
        open_floor(&view);
        look_for_wide_signal(&view, plans);
        cap_floor(&view);
        ONE_THREAD ()
            follow_calm_start(&view);
    } else if (step == SEGMENT) {
        segment_tile(&view, round);
    } else if (step == GROUP_BOXES) {
        group_boxes(&view);
        finish_detections(&view);
    } else if (step == LINK_DETECTIONS) {
        link_tile(s, channel, number);
    } else {
        age_tracks(s, batch, channel, number);
    }
}

static inline iqf_status store_perceptron(iqf_device *device, iqf_perceptron *network)
{
    return iqf_device_store(device, network->parameters, network->parameter_count * sizeof(float),
                            &network->parameters);
}

static inline iqf_status survey_allocate(survey *s, iqf_device *device)
{
    const size_t tiles = (size_t)s->batch * s->channels, kept = (size_t)s->ring * s->channels;
    IQF_TRY(iqf_device_store(device, s->options.window, s->options.size * sizeof(float),
                             &s->options.window));
    IQF_TRY(iqf_device_store(device, s->options.removes_dc, s->channels * sizeof(bool),
                             &s->options.removes_dc));
    IQF_TRY(store_perceptron(device, &s->options.plateau_network));
    IQF_TRY(store_perceptron(device, &s->options.pair_network));
    IQF_TRY(iqf_device_allocate(device, s->channels * sizeof *s->memories, &s->memories));
    IQF_TRY(iqf_device_allocate(device, tiles * s->space_bytes, &s->spaces));
    IQF_TRY(iqf_device_allocate(device, kept * tile_kept_floats(s) * sizeof(float), &s->kept));
    IQF_TRY(iqf_device_allocate(device, kept * tile_result_bytes(s), &s->results));
    return iqf_device_allocate(device, sizeof(float) * s->channels * s->bins, &s->tracked);
}

/* Gives every tile in the ring the number -1 as a stream begins, and forgets the noise. */
static inline iqf_status survey_start(const survey *s, iqf_device *device, const iqf_work *work)
{
    const size_t bytes = tile_result_bytes(s) * s->ring * s->channels;
    if (work->done > 0)
        return IQF_OK;
    IQF_TRY(device->api->fill(device, s->memories, 0, s->channels * sizeof *s->memories));
    IQF_TRY(device->api->fill(device, s->tracked, 0, sizeof(float) * s->channels * s->bins));
    return device->api->fill(device, s->results, 0xFF, bytes);
}

/* The transforms, and the passes that every cell gets whatever it holds. */
static inline void cost_of_survey(iqf_cost *cost, const survey *s, const iqf_input_spec *in_spec,
                                  int64_t items)
{
    const double size = s->options.size, frames = (double)items * s->channels * IQF_TILE_FRAMES;
    const int64_t samples = (int64_t)IQF_TILE_FRAMES * s->options.size / 2;
    cost->flops += frames * (size * (5 * log2(size) + 2) + s->bins * (3.0 + 4 + ROUNDS));
    cost->bytes +=
        cost_of_input(in_spec, items, samples, samples) + frames * s->bins * 4 * sizeof(float);
}

#endif
