/* The classifier in FP32. A task takes one frame through every layer, so that its activations stay
 * in one core's cache. Each convolution is an unfolding and one matrix product. */
#include <cblas.h>
#include <string.h>

#include "base/simd.h"
#include "kernels/costs.h"
#include "kernels/cpu/cpu.h"
#include "kernels/verdict.h"

typedef struct classify_op {
    cpu_op base;
    iqf_classify network;
    int64_t activation_floats; /* the most that any layer takes or gives */
} classify_op;

static void normalise(const float *x, int64_t frame, float *out)
{
    double energy = 0;
    for (int64_t i = 0; i < 2 * frame; i++)
        energy += (double)x[i] * x[i];
    const float gain = energy > 0 ? (float)sqrt((double)frame / energy) : 0;
    for (int64_t i = 0; i < 2 * frame; i++)
        out[i] = x[i] * gain;
}

/* Row t of `unfolded` gathers the inputs under the taps at step t. */
static void convolve(const iqf_layer *layer, const float *in, float *unfolded, float *out)
{
    const int64_t channels = layer->in_channels;
    const int depth = layer->taps * layer->in_channels;
    const int64_t adjacent = layer->dilation == 1 ? layer->taps : 1; /* taps in one copy */
    for (int64_t t = 0; t < layer->out_steps; t++)
        for (int64_t k = 0; k < layer->taps; k += adjacent)
            memcpy(unfolded + t * depth + k * channels,
                   in + (t * layer->stride + k * layer->dilation) * channels,
                   adjacent * channels * sizeof *in);
    if (layer->out_steps == 1)
        cblas_sgemv(CblasRowMajor, CblasNoTrans, layer->out_channels, depth, 1, layer->weights,
                    depth, unfolded, 1, 0, out, 1);
    else
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, layer->out_steps, layer->out_channels,
                    depth, 1, unfolded, depth, layer->weights, depth, 0, out, layer->out_channels);
}

SIMD_CLONES static void activate(const iqf_layer *layer, float *restrict values)
{
    const float lowest = layer->relu ? 0 : -INFINITY;
    const int channels = layer->out_channels;
    for (int t = 0; t < layer->out_steps; t++, values += channels) {
        for (int c = 0; c < channels; c++) {
            const float value = values[c] + layer->bias[c];
            values[c] = value > lowest ? value : lowest;
        }
    }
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

static void classify_frame(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const classify_op *op = self;
    const iqf_classify *network = &op->network;
    const iqf_layer *last = &network->layers[network->layer_count - 1];
    const int channel = (int)(task % op->base.feed.channels);
    const int64_t start = work->start + task / op->base.feed.channels * network->frame;
    float *in = scratch, *out = in + op->activation_floats, *unfolded = out + op->activation_floats;

    normalise(cpu_load(&op->base, work, channel, start, network->frame, out), network->frame, in);
    for (const iqf_layer *layer = network->layers; layer < last; layer++) {
        if (layer->is_pool) {
            pool(layer, in, out);
        } else {
            convolve(layer, in, unfolded, out);
            activate(layer, out);
        }
        float *spare = in;
        in = out;
        out = spare;
    }
    convolve(last, in, unfolded, out);

    iqf_verdict *verdict = cpu_queue_push(work, sizeof *verdict);
    if (verdict) {
        *verdict = (iqf_verdict){.index = work->in_index + start, .channel = channel};
        verdict_decide(out, last->bias, last->out_channels, verdict);
    }
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    const classify_op *op = (classify_op *)self;
    const int64_t frames = work->items * op->base.feed.channels;
    cost->bytes += cost_of_input(&op->base.feed, work->items, op->network.frame, op->network.frame);
    cost_of_layers(cost, &op->network, frames, sizeof(float));
    cpu_op_run(&op->base, work, frames, cost->flops, classify_frame);
    return IQF_OK;
}

iqf_status cpu_classify(iqf_device *device, const iqf_feed *feed, const iqf_classify *network,
                        iqf_op **created)
{
    openblas_set_num_threads(1); /* the threads here split frames, and each runs its own products */
    classify_op *op = cpu_op_create(sizeof *op, device, feed, "network_sgemm", process, created);
    if (!op)
        return IQF_FAILED;
    op->network = *network;
    const network_extent extent = network_extent_of(network);
    op->activation_floats = extent.activations;
    return cpu_op_reserve(&op->base, feed->max_items * feed->channels,
                          2 * extent.activations + extent.unfolded);
}
