/* Finds the few scores of a correlation that can matter, so that only those are summed directly.
 *
 * An FFT filter gives every position's sum, but with a rounding error that comes from its whole
 * segment and moves with the blocks. So those sums only bound the scores. The positions are cut
 * into *cells* no longer than the template, and a match has at least the threshold and the *floor*
 * of its cell, which is the highest lower bound there. A position whose upper bound is under that
 * for every cell within its reach can neither be a match nor beat one, and keeps the bound for a
 * score. The matches are then exactly those that scoring every position would give. */
#ifndef IQF_SCREENING_H
#define IQF_SCREENING_H

#include <stdlib.h>

#include "kernels/common/peaks.h"
#include "kernels/device/memory.h"
#include "kernels/ops/correlate.h"
#include "kernels/ops/fir.h"

enum { LEAST_SCREENED_LENGTH = 64, SCREEN_TILE = 2048 };

/* Of the two operands' norms. It is the bound of Percival, "Rapid multiplication modulo the sum and
 * difference of highly composite numbers" (2003), for floats and twiddles of a few last places. */
#define FFT_ERROR 3e-5f
/* By how much a direct sum can be rounded, of the same norms, and an energy, of itself. */
#define SUM_ERROR 4e-5f
#define ENERGY_ERROR 6e-5f
/* Beyond these, squares lose their precision or overflow. */
#define LEAST_ENERGY 1e-30f
#define MOST_ENERGY 1e30f

typedef struct screening {
    int length;
    int cell_bits;
    int error_tiles; /* to either side, from which rounding can come */
    float threshold;

    /* Each has `stride` positions' worth for each channel. */
    int64_t stride;
    float *sums; /* complex */
    float *scores, *floors;

    /* Of a call: its positions, those among them whose windows are whole, and the tiles of samples
     * under them. */
    int count, first_whole, end_whole, tiles;
} screening;

typedef struct score_bounds {
    float lower, upper;
} score_bounds;

/* Of any sum, from the energy of the tiles round it. */
PORTABLE float screening_error(float energy)
{
    return energy < MOST_ENERGY ? FFT_ERROR * sqrtf(energy) : INFINITY;
}

/* From a window's squared sum and its energy. */
PORTABLE score_bounds screening_bounds(float power, float energy, float error)
{
    const float scale = 1 / sqrtf(energy), score = sqrtf(power) * scale;
    const float margin = error * scale + SUM_ERROR + ENERGY_ERROR * score;
    const bool is_precise = (energy >= LEAST_ENERGY) & (margin < 1);
    const score_bounds bounds = {is_precise ? score - margin : 0, is_precise    ? score + margin
                                                                  : energy == 0 ? 0
                                                                                : 1};
    return bounds;
}

PORTABLE float *screening_floors(const screening *s, int channel)
{
    return s->floors + channel * ((s->stride >> s->cell_bits) + 1);
}

/* The upper bound from which the positions `first` to `last` must be scored. */
PORTABLE float screening_bar(const screening *s, int channel, int first, int last)
{
    const float *floors = screening_floors(s, channel);
    const int end = IQF_MIN(last + s->length, s->count);
    float least = 1;
    for (int cell = IQF_MAX(first - s->length + 1, 0) >> s->cell_bits; cell << s->cell_bits < end;
         cell++)
        least = IQF_MIN(least, floors[cell]);
    return IQF_MAX(least, s->threshold);
}

static inline size_t screening_floor_bytes(const screening *s, int channels)
{
    return channels * ((s->stride >> s->cell_bits) + 1) * sizeof *s->floors;
}

/* The filter that gives the sums. */
static inline iqf_status screening_create_filter(iqf_device *device, iqf_input_spec in_spec,
                                                 const iqf_correlate *c, iqf_op **filter)
{
    float *taps = (float *)iqf_calloc(c->length, sizeof(float[2]));
    if (!taps)
        return IQF_FAILED;
    for (int i = 0; i < 2 * c->length; i++)
        taps[i] = i % 2 ? -c->pattern[i] : c->pattern[i];
    in_spec.max_items = peaks_score_count(in_spec.max_items, c->length);
    const iqf_fir fir = {taps, true, 1, c->length, 1, NULL, IQF_FIR_FFT};
    const iqf_status status = iqf_create_fir(device, &in_spec, &fir, filter);
    free(taps);
    return status;
}

/* The caller destroys `*filter` if this has set it. */
static inline iqf_status screening_plan(screening *s, iqf_device *device,
                                        const iqf_input_spec *in_spec, const iqf_correlate *c,
                                        iqf_op **filter)
{
    IQF_TRY(screening_create_filter(device, *in_spec, c, filter));
    s->length = c->length;
    s->cell_bits = ilogb(c->length);
    s->error_tiles = (int)iqf_ceil_div((*filter)->segment, SCREEN_TILE);
    s->threshold = c->threshold;
    s->stride = iqf_round_up(peaks_score_count(in_spec->max_items, c->length), SCREEN_TILE);
    const size_t positions = (size_t)s->stride * in_spec->channels;
    IQF_TRY(iqf_device_allocate(device, positions * sizeof(float[2]), &s->sums));
    IQF_TRY(iqf_device_allocate(device, positions * sizeof(float), &s->scores));
    return iqf_device_allocate(device, screening_floor_bytes(s, in_spec->channels), &s->floors);
}

/* The most tiles of samples in a call. */
static inline int64_t screening_most_tiles(const screening *s)
{
    return iqf_ceil_div(s->stride + s->length, SCREEN_TILE);
}

/* Takes on a call, and runs the filter over it. The cost leaves out the direct scores. */
static inline iqf_status screening_begin(screening *s, iqf_op *filter,
                                         const iqf_input_spec *in_spec, const iqf_work *work,
                                         iqf_cost *cost)
{
    s->count = (int)peaks_score_count(work->items, s->length);
    s->first_whole = (int)IQF_MAX(-work->start, 0);
    s->end_whole = (int)IQF_MIN(work->in_count - work->start - s->length + 1, s->count);
    s->tiles = (int)iqf_ceil_div(iqf_round_up(s->count, SCREEN_TILE) + s->length, SCREEN_TILE);
    iqf_work part = *work;
    part.in_count = IQF_MIN(work->in_count, work->start + s->count + s->length - 1);
    part.out_stride = s->stride;
    const int64_t most = filter->most_items ? filter->most_items : s->count;
    for (int64_t done = s->first_whole & -SCREEN_TILE; done < s->end_whole; done += most) {
        part.start = work->start + done;
        part.items = IQF_MIN(most, s->end_whole - done);
        part.out = s->sums + 2 * done;
        IQF_TRY(filter->process(filter, &part, cost));
    }
    const double positions = (double)s->count * in_spec->channels;
    cost->flops += 24 * positions;
    cost->bytes += 2 * cost_of_input(in_spec, s->count, s->length, 1) + 8 * positions;
    return IQF_OK;
}

#endif
