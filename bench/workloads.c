#include <math.h>

#include "bench/workload.h"

enum { SIZE = 4096, AVERAGE = 64, DECIM = 16, OFFSET_HZ = 123456, CHANNELS = 256 };
enum { UP = 24, DOWN = 25, RESAMPLER_TAPS = 1151 /* as many as it designs */ };
enum { DC_LENGTH = 8192 };

static double complex turn(double turns)
{
    return cexp(-2 * M_PI * I * turns);
}

static double power_of(double complex x)
{
    return creal(x) * creal(x) + cimag(x) * cimag(x);
}

static double complex spectrum_formula(const workload_data *data, int64_t index, int channel)
{
    const int64_t first = index / SIZE * AVERAGE, k = index % SIZE - SIZE / 2;
    const int64_t frames = IQF_MIN(AVERAGE, data->count / SIZE - first);
    double complex bins[AVERAGE] = {0};
    for (int64_t n = 0; n < SIZE; n++) {
        const double hann = 0.5 - 0.5 * cos(2 * M_PI * (double)n / SIZE);
        const double complex weight = hann / (SIZE / 2.0) * turn((double)(k * n) / SIZE);
        for (int64_t f = 0; f < frames; f++)
            bins[f] += weight * workload_sample(data, (first + f) * SIZE + n);
    }
    double mean = 0;
    for (int64_t f = 0; f < frames; f++)
        mean += power_of(bins[f]) / (double)frames;
    return mean;
}

static double complex filter_at(const workload_data *data, int64_t n, int64_t offset_hz)
{
    double complex sum = 0;
    for (int k = 0; k < data->coefficient_count; k++) {
        const double turns =
            fmod((double)(offset_hz * (n - k)), WORKLOAD_RATE_HZ) / WORKLOAD_RATE_HZ;
        sum += data->coefficients[k] * workload_sample(data, n - k) * turn(turns);
    }
    return sum;
}

static double complex ddc_formula(const workload_data *data, int64_t index, int channel)
{
    return filter_at(data, index * DECIM, OFFSET_HZ);
}

static double complex fir_formula(const workload_data *data, int64_t index, int channel)
{
    return filter_at(data, index, 0);
}

static double complex channel_formula(const workload_data *data, int64_t index, int channel)
{
    const int64_t spacing_hz = (int64_t)WORKLOAD_RATE_HZ / CHANNELS;
    return filter_at(data, index * CHANNELS, (channel - CHANNELS / 2) * spacing_hz);
}

static double complex resample_formula(const workload_data *data, int64_t index, int channel)
{
    double complex sum = 0;
    for (int64_t k = index * DOWN % UP; k < data->coefficient_count; k += UP)
        sum += data->coefficients[k] * workload_sample(data, (index * DOWN - k) / UP);
    return sum;
}

static double complex dcblock_formula(const workload_data *data, int64_t index, int channel)
{
    const int64_t count = IQF_MIN(index + 1, DC_LENGTH);
    double complex sum = 0;
    for (int64_t k = 0; k < count; k++)
        sum += workload_sample(data, index - k);
    return workload_sample(data, index) - sum / (double)count;
}

static double complex magnitude_formula(const workload_data *data, int64_t index, int channel)
{
    return cabs(workload_sample(data, index));
}

static double complex score_formula(const workload_data *data, int64_t index, int channel)
{
    double complex sum = 0;
    double energy = 0, template_energy = 0;
    for (int k = 0; k < data->coefficient_count; k++) {
        const double complex x = workload_sample(data, index + k);
        sum += x * data->coefficients[k];
        energy += power_of(x);
        template_energy += power_of(data->coefficients[k]);
    }
    return cabs(sum) / sqrt(energy * template_energy);
}

static void pool(const iqf_layer *layer, const double *in, double *out)
{
    const int64_t channels = layer->in_channels, steps = layer->in_steps;
    for (int64_t c = 0; c < channels; c++) {
        double mean = 0, variance = 0;
        for (int64_t t = 0; t < steps; t++)
            mean += in[t * channels + c] / (double)steps;
        for (int64_t t = 0; t < steps; t++)
            variance += power_of(in[t * channels + c] - mean) / (double)steps;
        out[c] = mean;
        out[channels + c] = sqrt(variance + IQF_POOL_EPSILON);
    }
}

static void convolve(const iqf_layer *layer, const double *in, double *out)
{
    for (int64_t t = 0; t < layer->out_steps; t++) {
        const float *weight = layer->weights;
        for (int o = 0; o < layer->out_channels; o++) {
            double sum = layer->bias[o];
            for (int64_t k = 0; k < layer->taps; k++)
                for (int c = 0; c < layer->in_channels; c++)
                    sum += *weight++ *
                           in[(t * layer->stride + k * layer->dilation) * layer->in_channels + c];
            *out++ = layer->relu ? fmax(sum, 0) : sum;
        }
    }
}

static double complex confidence_formula(const workload_data *data, int64_t index, int channel)
{
    const model *network = &data->network;
    double power = 0;
    for (int n = 0; n < network->frame; n++)
        power += power_of(workload_sample(data, index + n)) / network->frame;
    for (int n = 0; n < network->frame; n++)
        ((double complex *)data->activations[0])[n] =
            workload_sample(data, index + n) / sqrt(power);
    for (int i = 0; i < network->layer_count; i++)
        (network->layers[i].is_pool ? pool : convolve)(
            &network->layers[i], data->activations[i % 2], data->activations[(i + 1) % 2]);

    const double *logits = data->activations[network->layer_count % 2];
    double best = -INFINITY, sum = 0;
    for (size_t i = 0; i < network->labels.count; i++)
        best = fmax(best, logits[i]);
    for (size_t i = 0; i < network->labels.count; i++)
        sum += exp(logits[i] - best);
    return 1 / sum;
}

enum { GPU_SAMPLES = 1 << 27, CPU_SAMPLES = 1 << 24, INTERVAL = SEARCH_DELAYS * SEARCH_PERIODS };

/* clang-format off */
const workload workloads[] = {
    {"spectrum", "ci16", "spectrum size=4096 overlap=0 average=64", NULL, 0,
     GPU_SAMPLES, CPU_SAMPLES, 256, spectrum_formula},
    {"ddc", "ci16", "ddc offset=123456 decim=16", "taps", 129,
     GPU_SAMPLES, CPU_SAMPLES, 1024, ddc_formula},
    {"fir63", "cf32", "fir", "taps", 63,
     GPU_SAMPLES, CPU_SAMPLES, 1024, fir_formula},
    {"fir1025", "cf32", "fir", "taps", 1025,
     GPU_SAMPLES, CPU_SAMPLES, 1024, fir_formula},
    {"channelize", "cf32", "channelize channels=256", "taps", 8 * CHANNELS,
     GPU_SAMPLES, CPU_SAMPLES, 1024, channel_formula},
    {"bank16", "rs16", "ddc decim=5400", NULL, 0,
     GPU_SAMPLES, 2L * CPU_SAMPLES, 256, bank_formula, .offsets = 16},
    {"bank64", "rs16", "ddc decim=5400", NULL, 0,
     GPU_SAMPLES, 2L * CPU_SAMPLES, 256, bank_formula, .offsets = 64},
    {"bank512", "rs16", "ddc decim=5400", NULL, 0,
     GPU_SAMPLES, 2L * CPU_SAMPLES, 256, bank_formula, .offsets = 512},
    {"resample", "ci16", "resample up=24 down=25", "taps", RESAMPLER_TAPS,
     GPU_SAMPLES, CPU_SAMPLES, 1024, resample_formula},
    {"dcblock", "ci16", "dcblock", NULL, 0,
     GPU_SAMPLES, CPU_SAMPLES, 256, dcblock_formula},
    {"acquire", "cf32", "acquire doppler=5k threshold=1", NULL, 0,
     1 << 21, 1 << 17, 3, search_formula, .counted = "cells", .interval = INTERVAL,
     .count = (int64_t)INTERVAL * SEARCH_STEPS * SEARCH_CODES},
    {"magnitude", "ci16", "magnitude", NULL, 0,
     GPU_SAMPLES, CPU_SAMPLES, 1024, magnitude_formula},
    {"correlate", "cf32", "correlate threshold=0.26", "template", 128,
     GPU_SAMPLES, CPU_SAMPLES, 1024, score_formula},
    {"correlate1024", "cf32", "correlate threshold=0.093", "template", 1024,
     GPU_SAMPLES, CPU_SAMPLES, 1024, score_formula},
    {"correlate8192", "cf32", "correlate threshold=0.033", "template", 8192,
     GPU_SAMPLES, CPU_SAMPLES, 256, score_formula},
    {"classify", "cf32", "classify", NULL, 0,
     1 << 22, 1 << 19, 32, confidence_formula, .uses_network = true},
    {"survey", "ci16", "detect | classify", NULL, 0,
     GPU_SAMPLES, 1 << 21, 100, survey_formula, .uses_network = true, .scene = &survey_scene},
    {"ft8", "rs16", "skim mode=ft8", NULL, 0,
     32L * FT8_SLOT, 2L * FT8_SLOT, 256, ft8_formula, .counted = "slots", .interval = FT8_SLOT,
     .count = 1, .scene = &ft8_scene},
    {0},
};
/* clang-format on */
