/* A network's convolution as a matrix product whose rows are read where they lie, with no
 * unfolding. A tile of output steps by one panel of output channels stays in registers. */
#include <string.h>

#include "kernels/cpu/vector/lanes.h"

enum { PANEL = 2 * LANES, MOST_STEPS = REGISTERS * 3 / 8 };

INLINE void store_step(const iqf_layer *layer, floats sum[2], int channels, float *out)
{
    for (int v = 0; v < 2 && layer->relu; v++)
        sum[v] = (floats)((__typeof__(sum[v] > 0))sum[v] & (sum[v] > 0));
    if (channels >= PANEL) {
        store(out, sum[0]);
        store(out + LANES, sum[1]);
    } else {
        const floats both[2] = {sum[0], sum[1]};
        memcpy(out, both, channels * sizeof *out);
    }
}

INLINE void multiply_tile(const iqf_layer *layer, const float *panel, const float *in, int steps,
                          int channels, float *out)
{
    const ptrdiff_t hop = (ptrdiff_t)layer->stride * layer->in_channels;
    floats sum[MOST_STEPS][2];
    UNROLLED_FOR (int t = 0; t < steps; t++) {
        sum[t][0] = load(panel);
        sum[t][1] = load(panel + LANES);
    }
    const int adjacent = layer->dilation == 1 ? layer->taps : 1; /* taps whose inputs touch */
    for (ptrdiff_t k = 0; k < layer->taps; k += adjacent) {
        const float *x = in + k * layer->dilation * layer->in_channels;
        for (const float *end = x + (ptrdiff_t)adjacent * layer->in_channels; x < end; x++) {
            panel += PANEL;
            UNROLLED_FOR (int t = 0; t < steps; t++) {
                sum[t][0] += x[t * hop] * load(panel);
                sum[t][1] += x[t * hop] * load(panel + LANES);
            }
        }
    }
    UNROLLED_FOR (ptrdiff_t t = 0; t < steps; t++)
        store_step(layer, sum[t], channels, out + t * layer->out_channels);
}

void OF_WIDTH(layer)(const iqf_layer *layer, const float *panels, const float *in, float *out)
{
    enum { FEW_STEPS = MOST_STEPS / 3 };
    const ptrdiff_t hop = (ptrdiff_t)layer->stride * layer->in_channels;
    const ptrdiff_t width = layer->out_channels, steps = layer->out_steps;
    for (int first = 0; first < width; first += PANEL) {
        const float *panel = panels + first * (1 + (ptrdiff_t)layer->taps * layer->in_channels);
        const int left = (int)width - first;
        ptrdiff_t t = 0;
        for (; t + MOST_STEPS <= steps; t += MOST_STEPS)
            multiply_tile(layer, panel, in + t * hop, MOST_STEPS, left, out + t * width + first);
        for (; t + FEW_STEPS <= steps; t += FEW_STEPS)
            multiply_tile(layer, panel, in + t * hop, FEW_STEPS, left, out + t * width + first);
        for (; t < steps; t++)
            multiply_tile(layer, panel, in + t * hop, 1, left, out + t * width + first);
    }
}
