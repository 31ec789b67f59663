/* channel: item i is the sample with index n in the whole stream, `lead` samples into its window:
 *
 *     y[n] = noise[n] + sum over paths of gain fade(n) tone(n) x(n - delay)
 *     tone(n) = exp(2 pi j (step n + drift n^2))
 *
 * The noise and the fades are functions of the seed, the channel and n. channel_model.h computes
 * them. */
#ifndef IQF_OPS_CHANNEL_H
#define IQF_OPS_CHANNEL_H

#include "kernels/device/operation.h"

enum {
    CHANNEL_MAX_PATHS = 64,
    CHANNEL_TAPS = 32, /* for a delay that is no whole number of samples */
    CHANNEL_TILE = 512,
    FADE_KNOTS = 12,         /* that reach into the stretch between two of them */
    FADE_TERMS = 10,         /* of the polynomial over such a stretch */
    FADE_LEAST_SPACING = 22, /* of the knots, in samples */
};

typedef struct iqf_path {
    uint64_t step;      /* in 2^-64 turns a sample */
    uint64_t knot_step; /* in 2^-64 knots a sample; 0 if it does not fade */
    float gain[2];
    int start;  /* of the samples that it reads, within the window */
    int length; /* 1 or CHANNEL_TAPS */
    float taps[CHANNEL_TAPS];
} iqf_path;

typedef struct iqf_channel {
    const iqf_path *paths;
    int path_count, lead;
    uint64_t drift_high, drift_low; /* in 2^-128 turns a sample squared */
    uint64_t seed;
    float noise_rms; /* of a complex sample, also where only its real part is kept */
    float pulse[FADE_KNOTS][FADE_TERMS]; /* what each knot adds to a stretch's polynomial */
} iqf_channel;

IQF_DECLARE_OPERATION(channel)

/* Tiles start at multiples of their size in the whole stream, so that a sample's arithmetic is the
 * same wherever the blocks end. This many hold a call's items. */
static inline int64_t channel_tiles(const iqf_channel *model, const iqf_work *work)
{
    const int64_t first = work->in_index + work->start + model->lead;
    return iqf_ceil_div(first % CHANNEL_TILE + work->items, CHANNEL_TILE);
}

/* For one sample. The paths must be the host's. A tone takes 28 FLOPs. */
static inline double channel_flops(const iqf_channel *model)
{
    double flops = model->noise_rms > 0 ? 36 : 0;
    for (const iqf_path *path = model->paths; path < model->paths + model->path_count; path++) {
        const bool turns = path->step || model->drift_high || model->drift_low;
        flops += 8 + (path->length > 1 ? 4 * path->length : 0) + (turns ? 34 : 0) +
                 (path->knot_step ? 4 * FADE_TERMS + 4 : 0);
    }
    return flops;
}

static inline void cost_of_channel(iqf_cost *cost, const iqf_input_spec *in_spec,
                                   const iqf_channel *model, double sample_flops, int64_t items)
{
    const double samples = (double)items * in_spec->channels;
    cost->flops += samples * sample_flops;
    cost->bytes += cost_of_input(in_spec, items, model->lead + 1, 1) +
                   samples * (in_spec->format.is_complex ? 8 : 4) +
                   (double)sizeof(iqf_path) * model->path_count;
}

#endif
