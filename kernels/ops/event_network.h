/* The network that names a whole signal, as a part of identify. Two towers of 2-D convolutions each
 * read a view of the signal and end in a pool, and a dense head reads those, the votes and the
 * signal's extent. */
#ifndef IQF_OPS_EVENT_NETWORK_H
#define IQF_OPS_EVENT_NETWORK_H

#include "kernels/ops/conv2d.h"

enum {
    VIEW_FRAME = 1024, /* samples in each of */
    VIEW_PLACES = 8,   /* this many frames */
    SPECTROGRAM_SIZE = 256,
    SPECTRA_A_FRAME = 2 * VIEW_FRAME / SPECTROGRAM_SIZE - 1,
    SPECTROGRAM_ROWS = VIEW_PLACES * SPECTRA_A_FRAME,
    SPECTROGRAM_COLUMNS = SPECTROGRAM_SIZE / 2,
    TRACE_COUNT = 5,
    EXTENT_FEATURES = 2,
};

enum { PART_SPECTROGRAM, PART_TRACES, PART_HEAD, EVENT_PARTS };

typedef struct iqf_event_network {
    const iqf_conv2d *layers; /* of each part in turn; NULL if the model has no such network */
    int first_layer[EVENT_PARTS + 1];
    const float *parameters;
    int parameter_count;
    int buffer_floats[2]; /* layers write to them in turn, and a tower's view is in the first */
    int feature_floats;   /* the head's input, which is gathered while the towers use those */
} iqf_event_network;

/* The working memory for one signal. Each of its pieces is a multiple of CHANNEL_PADDING. */
PORTABLE int event_network_floats(const iqf_event_network *network)
{
    return network->buffer_floats[0] + network->buffer_floats[1] + network->feature_floats;
}

/* For one signal, without its views. */
static inline iqf_cost cost_of_event_layers(const iqf_event_network *network)
{
    iqf_cost cost = {0};
    for (int i = 0; i < network->first_layer[EVENT_PARTS]; i++) {
        const iqf_conv2d *layer = &network->layers[i];
        const double weights = (double)layer->kernel_rows * layer->kernel_columns *
                               layer->in.channels * layer->out.channels;
        cost.flops += 2 * weights * layer->out.rows * layer->out.columns;
        cost.bytes += sizeof(float) * (weights + (double)feature_map_floats(layer->in) +
                                       (double)feature_map_floats(layer->out));
    }
    return cost;
}

#endif
