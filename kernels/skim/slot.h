/* One slot of one band, while it is being decoded.
 *
 * Times are in symbols from the start of the slot's buffer, and frequencies in tone spacings from
 * the channel's centre. What is left of the slot, once the decoded signals have been taken away, is
 * kept as its spectrum. Everything else works on narrow subbands that are cut from that. */
#ifndef IQF_SKIM_SLOT_H
#define IQF_SKIM_SLOT_H

#include "kernels/common/cooperative_fft.h"
#include "kernels/common/reductions.h"
#include "kernels/ops/skim_plan.h"
#include "kernels/propagation/tone.h"

enum {
    SYMBOL_POINTS = 32,                         /* of a subband */
    SUBBAND_POINTS = SKIM_SPAN * SYMBOL_POINTS, /* so a subband is 32 tones wide */
    SYMBOL_FRAMES = 4,                          /* the coarse steps of time */
    SPAN_FRAMES = SKIM_SPAN * SYMBOL_FRAMES,
    SUBBAND_SPACING = 16, /* in tones */
    MOST_SUBBANDS = 50,
    MOST_PEAKS = 96,                /* that a subband's search keeps */
    MOST_STATIONS = 2 * MOST_SPOTS, /* that a slot recalls */
};

#ifdef __CUDACC__
#define SIMD_SUMS
#else
#define SIMD_SUMS _Pragma("omp simd reduction(+ : re, im)")
#endif

/* The frequency is that of tone 0 at the signal's middle, and the drift its change over the whole.
 */
typedef struct placement {
    float start, frequency, drift;
} placement;

typedef struct candidate {
    placement place;
    float sync;   /* in standard deviations of noise; 0 where there is no candidate */
    float margin; /* of its decode, in bits; 0 without one */
    bool is_assisted;
    bit_string message;
} candidate;

/* A decoded signal. Within symbol s, its gain is a straight line through gains[s]. */
typedef struct spot {
    candidate found;
    bit_string codeword;
    float centre; /* of the subband in which the gains hold */
    int pass;     /* that found it */
    bool is_copy; /* of an earlier one's message, as an echo or a hum sideband is */
    complex32 gains[MOST_SYMBOLS], slopes[MOST_SYMBOLS];
    complex32 measured[MOST_SYMBOLS]; /* the gains before smoothing; 0 in a gap */
} spot;

typedef struct heard_station {
    bit_string message;
    placement place;
} heard_station;

typedef struct skim_slot {
    int64_t number;    /* by the clock, in the mode's own slots */
    float low, high;   /* of tone 0 */
    float usual_start; /* where a DT of 0 lies, unless the decodes show that the clock is off */
    float usual_share; /* of a signal at that DT, which the input has */
    bool is_tried;
    unsigned long long hurried_jobs; /* that were left out for lack of time */
    complex32 *spectrum;
    uint8_t is_present[SPAN_FRAMES];
    candidate candidates[MOST_SUBBANDS][MOST_PEAKS];
    int spot_count, station_count;
    spot spots[MOST_SPOTS];
    heard_station stations[MOST_STATIONS];
    float floor[MOST_SUBBANDS * 2 * SUBBAND_SPACING]; /* in half tones from `low` */
    uint8_t is_loud[MOST_SUBBANDS][SPAN_FRAMES];
} skim_slot;

/* What a block has to work with. The transform's buffers hold a subband. */
typedef struct skim_task {
    const protocol *protocol;
    const skim_geometry *geometry;
    skim_slot *slot;
    complex32 *spectrum;
    cooperative_fft fft;
    float *scratch; /* SCRATCH_FLOATS of them */
    int64_t flops,
        bytes; /* of the filters, besides the transforms; and of the spectrum that is read */
} skim_task;

enum { SCRATCH_FLOATS = 192 * SPAN_FRAMES };

PER_THREAD int subband_count(const skim_slot *slot)
{
    return (int)ceilf((slot->high - slot->low) / SUBBAND_SPACING);
}

PER_THREAD bool is_present_at(const skim_slot *slot, float time)
{
    const int frame = (int)floorf(time * SYMBOL_FRAMES);
    return (unsigned)frame < SPAN_FRAMES && slot->is_present[frame];
}

PER_THREAD bool is_symbol_present(const skim_slot *slot, float start)
{
    return is_present_at(slot, start + 0.25f) && is_present_at(slot, start + 0.75f);
}

/* Samples of a subband. `spare` is free until the next transform. */
typedef struct subband {
    const complex32 *samples;
    complex32 *spare;
    float centre;
} subband;

PER_THREAD complex32 *subband_bin(const skim_task *t, float centre, int k)
{
    const int offset = k < SUBBAND_POINTS / 2 ? k : k - SUBBAND_POINTS;
    return t->spectrum + (((int)rintf(centre * SKIM_SPAN) + offset) & (t->geometry->points - 1));
}

PER_THREAD float middle_tone(const protocol *p)
{
    return 0.5f * (float)(p->tones - 1);
}

/* A forward transform of the bins in reverse is their inverse. */
PER_BLOCK subband cut_subband(skim_task *t, float near)
{
    const float centre = rintf(near * SKIM_SPAN) / SKIM_SPAN;
    const int middle = (int)rintf(centre * SKIM_SPAN), mask = t->geometry->points - 1;
    BLOCK_FOR (k, SUBBAND_POINTS / 2) {
        t->fft.points[k] = t->spectrum[(middle - k) & mask];
        t->fft.points[SUBBAND_POINTS / 2 + k] =
            t->spectrum[(middle + SUBBAND_POINTS / 2 - k) & mask];
    }
    t->bytes += sizeof(complex32[SUBBAND_POINTS]);
    const complex32 *samples = transform_rows(&t->fft, SUBBAND_POINTS, 1);
    const subband cut = {samples, samples == t->fft.points ? t->fft.spare : t->fft.points, centre};
    return cut;
}

/* The turns of tone 0 in a subband, `time` after the signal's start. */
PER_THREAD float carrier_turns(int symbols, placement place, float centre, float time)
{
    const float late = time - 0.5f * (float)symbols;
    return (place.frequency - centre) * late + place.drift / (float)(2 * symbols) * late * late;
}

/* The mean of exponential values, which a few large ones hardly move. Zeros are left out. */
PER_BLOCK float clipped_mean(const float *x, int count, int spacing)
{
    float mean = INFINITY;
    for (int round = 0; round < 8; round++) {
        float sum = 0;
        int taken = 0;
        BLOCK_FOR (i, count) {
            sum += min_float(x[(ptrdiff_t)i * spacing], mean);
            taken += x[(ptrdiff_t)i * spacing] > 0;
        }
        const float clipped = block_sum(sum) / (float)IQF_MAX(block_count(taken), 1);
        mean = round < 2 ? clipped : clipped / (1 - expf(-1));
    }
    return mean;
}

#endif
