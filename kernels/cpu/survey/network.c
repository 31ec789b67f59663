#include "kernels/cpu/survey/network.h"

#include <math.h>
#include <string.h>

#include "base/simd.h"

static iqf_status store_panels(iqf_device *device, const iqf_layer *layer, int64_t width,
                               float **panels)
{
    const int64_t depth = (int64_t)layer->taps * layer->in_channels;
    const size_t bytes = iqf_round_up(layer->out_channels, width) * (1 + depth) * sizeof(float);
    IQF_TRY(iqf_device_allocate(device, bytes, panels));
    memset(*panels, 0, bytes);
    for (int64_t c = 0; c < layer->out_channels; c++) {
        float *column = *panels + (c - c % width) * (1 + depth) + c % width;
        column[0] = layer->bias[c];
        for (int64_t k = 0; k < depth; k++)
            column[(1 + k) * width] = layer->weights[c * depth + k];
    }
    return IQF_OK;
}

iqf_status cpu_network_plan(cpu_network *network, const cpu_op *op, const iqf_classify *layers)
{
    const int64_t floats = iqf_round_up(network_extent_of(layers).activations, WIDEST_VECTOR);
    *network = (cpu_network){*layers, op->vectors, NULL, floats, 2 * floats};
    IQF_TRY(
        iqf_device_allocate(op->device, layers->layer_count * sizeof(float *), &network->panels));
    for (int i = 0; i < layers->layer_count; i++)
        if (!layers->layers[i].is_pool)
            IQF_TRY(store_panels(op->device, &layers->layers[i], (int64_t)2 * op->vectors->lanes,
                                 &network->panels[i]));
    return IQF_OK;
}

SIMD_CLONES static void pool(const iqf_layer *layer, const float *restrict in, float *restrict out)
{
    const int64_t channels = layer->in_channels;
    const float share = 1 / (float)layer->in_steps;
    float *mean = out, *spread = out + channels;
    memset(out, 0, 2 * channels * sizeof *out);
    for (int64_t t = 0; t < layer->in_steps; t++)
        for (int64_t c = 0; c < channels; c++)
            mean[c] += share * in[t * channels + c];
    for (int64_t t = 0; t < layer->in_steps; t++) {
        for (int64_t c = 0; c < channels; c++) {
            const float deviation = in[t * channels + c] - mean[c];
            spread[c] += deviation * deviation;
        }
    }
    for (int64_t c = 0; c < channels; c++)
        spread[c] = sqrtf(share * spread[c] + IQF_POOL_EPSILON);
}

const float *cpu_network_run(const cpu_network *network, float *scratch)
{
    float *in = scratch, *out = in + network->activation_floats;
    for (int i = 0; i < network->layers.layer_count; i++) {
        const iqf_layer *layer = &network->layers.layers[i];
        if (layer->is_pool)
            pool(layer, in, out);
        else
            network->vectors->layer(layer, network->panels[i], in, out);
        float *spare = in;
        in = out;
        out = spare;
    }
    return in;
}
