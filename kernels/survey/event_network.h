/* Runs the network that names a whole signal, in FP32. models/train/event_network.py trains it. */
#ifndef IQF_SURVEY_EVENT_NETWORK_H
#define IQF_SURVEY_EVENT_NETWORK_H

#include "kernels/ops/classify.h"
#include "kernels/survey/conv2d.h"
#include "kernels/survey/views.h"

/* Each channel's mean, and then each one's deviation. */
PER_BLOCK void pool_2d(iqf_feature_map map, const float *in, float *out)
{
    const int points = map.rows * map.columns;
    BLOCK_FOR (c, map.channels) {
        float mean = 0, variance = 0;
        for (int i = 0; i < points; i++)
            mean += in[i * map.pitch + c];
        mean /= (float)points;
        for (int i = 0; i < points; i++)
            variance += (in[i * map.pitch + c] - mean) * (in[i * map.pitch + c] - mean);
        out[c] = mean;
        out[map.channels + c] = sqrtf(variance / (float)points + IQF_POOL_EPSILON);
    }
}

/* Returns the output of the part's last layer, which is in `memory`. */
PER_BLOCK const float *run_part(const iqf_event_network *network, int part, const float *in,
                                float *memory)
{
    const int first = network->first_layer[part];
    for (int i = first; i < network->first_layer[part + 1]; i++) {
        float *out = memory + ((i - first) % 2 ? 0 : network->buffer_floats[0]);
        convolve_2d(&network->layers[i], network->parameters, in, out);
        in = out;
    }
    return in;
}

/* From the view at the start of `memory`. Returns the end of the features that it writes. */
PER_BLOCK float *run_tower(const iqf_event_network *network, int part, float *memory,
                           float *features)
{
    const iqf_feature_map last = network->layers[network->first_layer[part + 1] - 1].out;
    pool_2d(last, run_part(network, part, memory, memory), features);
    return features + 2 * (int64_t)last.channels;
}

typedef struct event_inputs {
    signal_frames frames;
    const float *shares; /* [frames][labels] */
    int labels;
    float width_hz, duration_s;
} event_inputs;

/* Returns the logits, which are in `memory`. That has room for event_network_floats. The work of
 * the views is counted in `queue`. */
PER_BLOCK_NOINLINE const float *run_event_network(const iqf_event_network *network,
                                                  event_inputs event, const struct plans *plans,
                                                  view_space *space, float *memory,
                                                  iqf_queue *queue)
{
    cooperative_fft fft = {space->points, space->spare, plans, 0};
    float *features = memory + network->buffer_floats[0] + network->buffer_floats[1];
    view_spectrogram(event.frames, &fft, space, memory);
    float *next = run_tower(network, PART_SPECTROGRAM, memory, features);
    view_traces(event.frames, &fft, space, memory);
    next = run_tower(network, PART_TRACES, memory, next);
    view_votes(event.shares, event.frames.count, event.labels, next);
    next += 2 * (int64_t)event.labels;
    ONE_THREAD () {
        next[0] = view_extent(event.width_hz, MIDDLE_WIDTH_HZ);
        next[1] = view_extent(event.duration_s, MIDDLE_DURATION_S);
        count_up(&queue->flops, (unsigned long long)fft.flops + view_flops(event.frames.count));
    }
    return run_part(network, PART_HEAD, features, memory);
}

#endif
