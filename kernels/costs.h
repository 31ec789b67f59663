/* The arithmetic, traffic and working memory of the algorithms that both devices run alike. */
#ifndef IQF_COSTS_H
#define IQF_COSTS_H

#include <math.h>

#include "kernels/operations.h"

/* The bytes under `items` windows, each counted once. */
static inline double cost_of_input(const iqf_feed *feed, int64_t items, int64_t window, int64_t hop)
{
    const int64_t samples = items ? (items - 1) * IQF_MIN(hop, window) + window : 0;
    return (double)samples * feed->channels * (double)iqf_format_bytes(feed->format);
}

static inline void cost_of_unpack(iqf_cost *cost, const iqf_feed *feed, int64_t items)
{
    const double values = (double)items * feed->channels * (feed->format.is_complex ? 2 : 1);
    cost->flops += values;
    cost->bytes += cost_of_input(feed, items, 1, 1) + 4 * values;
}

static inline void cost_of_magnitude(iqf_cost *cost, const iqf_feed *feed, int64_t items)
{
    const double samples = (double)items * feed->channels;
    cost->flops += (feed->format.is_complex ? 4 : 1) * samples;
    cost->bytes += cost_of_input(feed, items, 1, 1) + 4 * samples;
}

/* For one item of one channel, over all the filters. */
static inline double direct_fir_flops(const iqf_feed *feed, const iqf_fir *fir)
{
    return (double)fir->filters * fir->length * (fir->complex_taps ? 2 : 1) *
           (feed->format.is_complex ? 4 : 2);
}

/* For one segment of one channel: `forwards` transforms, then a product and a transform a filter.
 */
static inline double fast_fir_flops(const iqf_fir *fir, int64_t size, int forwards)
{
    const double n = (double)size;
    return 5 * n * log2(n) * (forwards + fir->filters) + 6 * n * fir->filters;
}

/* A call computes whole segments, so short calls favour the direct form. */
static inline bool fir_prefers_fast(const iqf_feed *feed, const iqf_fir *fir, int64_t size,
                                    int forwards, double direct_advantage)
{
    const int64_t items = IQF_MIN((size - fir->length) / fir->decim + 1, feed->max_items);
    return fir->method == IQF_FIR_AUTO ? direct_advantage * fast_fir_flops(fir, size, forwards) <
                                             direct_fir_flops(feed, fir) * (double)items
                                       : fir->method == IQF_FIR_FFT;
}

static inline void cost_of_fir_traffic(iqf_cost *cost, const iqf_feed *feed, const iqf_fir *fir,
                                       int64_t items, int64_t values_a_filter)
{
    const double outputs = (double)items * feed->channels * fir->filters;
    cost->flops += fir->steps ? 6 * outputs : 0;
    cost->bytes += cost_of_input(feed, items, fir->length, fir->decim) +
                   outputs * (iqf_fir_gives_complex(feed, fir) ? 8 : 4) +
                   4.0 * (double)values_a_filter * fir->filters;
}

static inline void cost_of_fir(iqf_cost *cost, const iqf_feed *feed, const iqf_fir *fir,
                               int64_t items)
{
    cost->flops += (double)items * feed->channels * direct_fir_flops(feed, fir);
    cost_of_fir_traffic(cost, feed, fir, items, (int64_t)fir->length * (fir->complex_taps ? 2 : 1));
}

static inline void cost_of_fast_fir(iqf_cost *cost, const iqf_feed *feed, const iqf_fir *fir,
                                    int64_t items, int64_t size, int64_t segments, int forwards)
{
    cost->flops += (double)segments * feed->channels * fast_fir_flops(fir, size, forwards);
    cost_of_fir_traffic(cost, feed, fir, items, 2 * size);
}

/* Window (2 N), transform, and power with its sum (4 N). */
static inline void cost_of_spectrum(iqf_cost *cost, const iqf_feed *feed,
                                    const iqf_spectrum *spectrum, int64_t items, int64_t rows)
{
    const double n = spectrum->size, bins = feed->format.is_complex ? n : floor(n / 2) + 1;
    cost->flops += (double)items * feed->channels * n * (5 * log2(n) + 6);
    cost->bytes += cost_of_input(feed, items, spectrum->size, spectrum->hop) + 4 * n +
                   4 * bins * feed->channels * (double)rows;
}

/* `tap_flops` covers the product and the energy. Scores are written once and read once. */
static inline void cost_of_correlate(iqf_cost *cost, const iqf_feed *feed, int length,
                                     int64_t scores, int tap_flops)
{
    const double count = (double)scores * feed->channels;
    cost->flops += count * ((double)tap_flops * length + 8);
    cost->bytes += cost_of_input(feed, scores, length, 1) + 8 * count + 8.0 * length;
}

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

/* One batch of frames through every layer, as unfolding and matrix products. */
static inline void cost_of_layers(iqf_cost *cost, const iqf_classify *network, int64_t frames,
                                  size_t value_bytes)
{
    for (int i = 0; i < network->layer_count; i++) {
        const iqf_layer *layer = &network->layers[i];
        const double in = (double)layer->in_steps * layer->in_channels;
        const double unfolded = (double)layer_unfolded_values(layer);
        const double weights = unfolded / layer->out_steps * layer->out_channels;
        cost->flops += (double)frames * (2 * unfolded * layer->out_channels + 2 * in);
        cost->bytes +=
            (double)value_bytes *
            ((double)frames * (in + 2 * unfolded + (double)layer_output_values(layer)) + weights);
    }
}

#endif
