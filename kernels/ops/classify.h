/* classify: item i is one frame of complex samples, which gives an iqf_classification. The frame is
 * scaled to unit power and passed through the layers as [time][channel] values. */
#ifndef IQF_OPS_CLASSIFY_H
#define IQF_OPS_CLASSIFY_H

#include "kernels/device/operation.h"

typedef struct iqf_layer {
    /* A pool gives each channel's mean over time, then each sqrt(variance + IQF_POOL_EPSILON).
     * Any other layer is a convolution without padding; a dense one has one step of one tap. */
    bool is_pool;
    bool relu;
    int in_channels, out_channels;
    int in_steps, out_steps;
    int taps, stride, dilation;
    float *weights; /* [out_channels][taps][in_channels] */
    float *bias;
} iqf_layer;

#define IQF_POOL_EPSILON 1e-5f

typedef enum iqf_precision { IQF_FP16, IQF_TF32, IQF_FP32 } iqf_precision;

typedef struct iqf_classify {
    const iqf_layer *layers; /* outlive the operation; the first and last are not pools */
    int layer_count;
    int frame;
    iqf_precision precision;
} iqf_classify;

typedef struct iqf_classification {
    int64_t index;
    int32_t channel;
    int32_t label;
    float confidence;
} iqf_classification;

IQF_DECLARE_OPERATION(classify)

/* Values in one frame's input to a layer's matrix product, and in its output. */
static inline int64_t layer_unfolded_values(const iqf_layer *layer)
{
    return layer->is_pool ? 0 : (int64_t)layer->out_steps * layer->taps * layer->in_channels;
}

static inline int64_t layer_output_values(const iqf_layer *layer)
{
    return (int64_t)layer->out_steps * layer->out_channels;
}

/* The most values that one frame needs between layers, and as the input of a product. */
typedef struct network_extent {
    int64_t activations, unfolded;
} network_extent;

static inline network_extent network_extent_of(const iqf_classify *network)
{
    network_extent extent = {2 * (int64_t)network->frame, 0};
    for (int i = 0; i < network->layer_count; i++) {
        extent.activations = IQF_MAX(extent.activations, layer_output_values(&network->layers[i]));
        extent.unfolded = IQF_MAX(extent.unfolded, layer_unfolded_values(&network->layers[i]));
    }
    return extent;
}

/* One batch of frames through every layer, if the activations stay in a cache. */
static inline void cost_of_layers(iqf_cost *cost, const iqf_classify *network, int64_t frames,
                                  size_t value_bytes)
{
    for (int i = 0; i < network->layer_count; i++) {
        const iqf_layer *layer = &network->layers[i];
        const double in = (double)layer->in_steps * layer->in_channels;
        const double unfolded = (double)layer_unfolded_values(layer);
        cost->flops += (double)frames * (2 * unfolded * layer->out_channels + 2 * in);
        cost->bytes += (double)value_bytes * unfolded / layer->out_steps * layer->out_channels;
    }
}

#endif
