/* bank: many channels cut out by fast convolution, after Borgerding, "Turning overlap-save into a
 * multiband mixing, downsampling filter bank" (2006).
 *
 * Output channel c is input channel sources[c], times exp(-2 pi j steps[c] n / 2^64), through a
 * low-pass that is centred in the window. A segment of the input is transformed once. A channel
 * then weights the few bins under its response, folds them onto size / decim points, and transforms
 * those back. The response is exactly 1 up to `pass` and 0 from `stop`, and what its impulse
 * response has outside the window is at the level of a float's rounding. */
#ifndef IQF_OPS_BANK_H
#define IQF_OPS_BANK_H

#include "kernels/common/phase.h"

/* Banks on one input that share their forward transforms. All zero has no member. */
typedef struct iqf_bank_group {
    int members;
    int64_t unit;  /* a multiple of every member's decimation */
    int window;    /* the longest */
    void *spectra; /* the device's, which the first member to be created makes */
} iqf_bank_group;

typedef struct iqf_bank {
    const int32_t *sources;
    const uint64_t *steps;
    int count, decim;
    int window;        /* odd, and at least iqf_bank_window */
    double pass, stop; /* in cycles a sample, with `stop` below 1 / decim */
    iqf_bank_group *group;
} iqf_bank;

IQF_DECLARE_OPERATION(bank)

IQF_C_LINKAGE int64_t iqf_bank_window(double pass, double stop);

/* Fails to if the group's transform would grow too long. An empty group takes any bank. */
IQF_C_LINKAGE bool iqf_bank_join(iqf_bank *bank, iqf_bank_group *group);

/* A group's segments. Each serves the windows that start in its first `hop` samples. Real samples
 * are transformed in pairs, as `points` = size / 2 complex ones. */
typedef struct bank_segments {
    int size, points, hop;
    int most; /* of each channel, at one time */

    /* Those that are held. */
    int64_t pass, origin;
    int count;
} bank_segments;

/* A call is cut into `parts` segments or more, where that costs little. They hold no more than
 * `most_points` in all, or else one for each channel. */
IQF_C_LINKAGE bank_segments bank_plan_segments(const iqf_input_spec *in_spec, const iqf_bank *bank,
                                               int parts, int64_t most_points);

/* Makes sure that the segments serve `item`. If that moves them, they are to be transformed. */
IQF_C_LINKAGE bool bank_move_segments(bank_segments *s, const iqf_bank *bank, const iqf_work *work,
                                      int64_t item);

/* A call's items, as a group's segments see them. */
typedef struct bank_items {
    int64_t start;  /* of item 0's window, from the first segment's */
    uint64_t index; /* of that segment's first sample, in the stream */
    int32_t fraction;
    int count, decim, half_window, hop;
} bank_items;

static inline bank_items bank_items_of(const bank_segments *s, const iqf_bank *bank,
                                       const iqf_work *work)
{
    const bank_items items = {work->start - s->origin,
                              (uint64_t)(work->in_index + s->origin),
                              work->in_fraction,
                              (int)work->items,
                              bank->decim,
                              bank->window / 2,
                              s->hop};
    return items;
}

/* The first item that this segment or a later one serves; or the count of them. */
PORTABLE int bank_first_item(const bank_items *items, int segment)
{
    const int ahead = (int)((int64_t)segment * items->hop - items->start);
    const int item = ahead > 0 ? (ahead + items->decim - 1) / items->decim : 0;
    return item < items->count ? item : items->count;
}

/* Where the middle of an item's window lies in a segment. */
PORTABLE int bank_centre(const bank_items *items, int segment, int item)
{
    return (int)(items->start + (int64_t)item * items->decim - (int64_t)segment * items->hop) +
           items->half_window;
}

typedef struct bank_channel {
    uint64_t step;
    uint64_t bin_step; /* the frequency of its first bin, in the same unit */
    int32_t source;
    int32_t first_bin; /* modulo the points */
} bank_channel;

/* Of the mixer that follows the inverse transform, which has left the first bin at 0 Hz. */
PORTABLE uint64_t bank_phase(const bank_items *items, const bank_channel *channel, int segment,
                             int centre)
{
    const uint64_t index = items->index + (uint64_t)((int64_t)segment * items->hop + centre);
    return phase_at(channel->step, index, items->fraction) - channel->bin_step * (uint64_t)centre;
}

/* A channel's bin j is own * Z[k] + mirrored * conj(Z[-k]), with k = first_bin + j. The second term
 * takes a real input's spectrum out of that of its pairs, and is 0 for a complex input. */
typedef struct bank_weight {
    float own[2], mirrored[2];
} bank_weight;

/* On the device. */
typedef struct bank_tables {
    int bins,
        folded; /* of each channel, before and after folding. The first is below twice the second */
    const bank_channel *channels;
    const bank_weight *weights; /* [channels][bins] */
} bank_tables;

IQF_C_LINKAGE iqf_status bank_store_tables(iqf_device *device, const iqf_bank *bank,
                                           const bank_segments *s, bank_tables *tables);

static inline void cost_of_bank_forward(iqf_cost *cost, const iqf_input_spec *in_spec,
                                        const bank_segments *s)
{
    const double points = (double)s->count * in_spec->channels * s->points;
    cost->flops += 5 * points * log2(s->points);
    cost->bytes += cost_of_input(in_spec, s->count, s->size, s->size) + 8 * points;
}

/* For so many segments of one channel each, and so many outputs. */
static inline void cost_of_bank_inverse(iqf_cost *cost, const bank_tables *t, int64_t segments,
                                        int64_t outputs)
{
    cost->flops +=
        (double)segments * (20.0 * t->bins + 5 * t->folded * log2(t->folded)) + 6 * (double)outputs;
    cost->bytes += 8 * ((double)segments * t->bins + (double)outputs);
}

#endif
