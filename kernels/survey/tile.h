/* What detect keeps of a *tile*: 256 half-overlapping Hann frames of one channel.
 *
 * A *cell* is one bin of one frame. A *detection* is the part of one signal that lies in one tile,
 * and the detections of successive tiles are linked into tracks. docs/survey.md gives the whole
 * method. */
#ifndef IQF_TILE_H
#define IQF_TILE_H

#include "kernels/common/cooperative_fft.h"
#include "kernels/common/reductions.h"
#include "kernels/ops/detect.h"

enum {
    STRIP_FRAMES = 16,
    TILE_STRIPS = IQF_TILE_FRAMES / STRIP_FRAMES,
    SHORTEST_STRIP = 4,
    SPECTRA_A_TILE = 64, /* room for the detections' own spectra, in whole bands */
    DC_REACH = 2,        /* bins to each side in which residual DC may show */
    SUMS_AT_ONCE = 4,
    DC_BINS = 3,      /* that a constant reaches through the window */
    FLOOR_PARTS = 32, /* of the band, in which one tile's floor is compared with the last */
    ONSET_FRAMES = 4, /* in which a burst reaches its level, where an AGC takes longer */
    AREA_ROWS = IQF_TILE_FRAMES / SHORTEST_STRIP,
    CANDIDATES = 6,    /* that each box is compared with, itself included */
    BOX_FEATURES = 32, /* the part of the pair network's inputs that describes one box */
};

#define HIGHEST_LEVEL 1e15f /* over the floor, which keeps every sum far from overflow */

/* Frames [t0, t1) and bins [k0, k1). */
typedef struct box {
    int t0, t1, k0, k1;
    int at; /* where its values start, in whichever pool is in use */
} box;

/* Frequencies here are in bins, of which bin k reaches from k to k + 1. */
typedef struct detection {
    box box;
    float energy;    /* the sum of its cells' power, less the floor */
    float low, high; /* between which 99 % of that lies */
    float centroid, variance;
    float core;        /* twice the width that holds the middle half */
    float noise;       /* in one of its cells */
    float spurious;    /* the log odds that the receiver made it */
    int envelope_at;   /* where its power by frame starts, while its tile is analysed */
    int faint_reach;   /* from a carrier to the end of sidebands too weak to be boxes; or 0 */
    int before, after; /* its track's detections in the neighbouring tiles; -1 for none */
    int age;           /* tiles since its event began */
    bool may_be_gain;  /* it is a rise of the whole band's noise */
    bool is_carrier;   /* a line whose power stays near its mean */
    bool is_fresh;     /* the pair network has not seen it as it now is */
} detection;

/* The part that outlives the call, until the last event that it belongs to is given. */
typedef struct tile_result {
    int64_t number;
    int frames;  /* fewer at the stream's end */
    int samples; /* likewise */
    int count, lost;
    bool has_floor;
    complex32 dc; /* the receiver's offset, as bin 0 shows it */
    detection detections[];
} tile_result;

/* A box and a stronger one, or the same one twice, and what the pair network says of them. */
typedef struct box_pair {
    int weak, strong;
    float same, spurious; /* log odds of one transmission, and that the receiver made the first */
} box_pair;

typedef struct floor_history {
    float levels[ONSET_FRAMES], powers[ONSET_FRAMES]; /* of the last frames, the oldest first */
    float usual;                                      /* the level, but for recent dips and rises */
    float base;                                       /* under the rise in progress, or 0 */
    int settled; /* frames for which the oldest level has held */
    int age;     /* of that rise or dip, in frames */
} floor_history;

typedef struct tile_state {
    int found_count;
    int spectra_used, envelopes_used;
    complex32 near_dc[IQF_TILE_FRAMES][DC_BINS];
    bool is_valid[TILE_STRIPS];
    bool has_floor;                  /* enough strips are valid to estimate one */
    float least_power[TILE_STRIPS];  /* over a few consecutive samples */
    bool is_coarse;                  /* the samples take few values */
    float code;                      /* the least difference between two of them */
    float least_floor;               /* that their quantisation or rounding allows */
    float evenness[IQF_TILE_FRAMES]; /* of the samples' magnitudes: see probes.h */
    float clipped[IQF_TILE_FRAMES];  /* the share of them */

    bool has_dropout[IQF_TILE_FRAMES];
    bool has_noise[IQF_TILE_FRAMES]; /* unlike a gap, a constant or a noiseless signal */
    float total[IQF_TILE_FRAMES];    /* the mean of a frame's cells */
    float level[IQF_TILE_FRAMES], power[IQF_TILE_FRAMES]; /* of noise and of all, less bursts */
    float base[IQF_TILE_FRAMES]; /* the level before a rise that may be a signal, or 0 */
    float gain[IQF_TILE_FRAMES];
    float lowest;             /* of the levels */
    bool has_steps, has_gain; /* whether `level` varies, and `gain` */
    float first_level;        /* of its noise, and the history after it if that was the usual one */
    floor_history after_calm;
    complex32 offsets[TILE_STRIPS]; /* the mean at 0 Hz, if that is steady */
    float unrest[TILE_STRIPS];      /* the power at and beside 0 Hz */
    float dc_level, spike; /* the noise where DC was measured, and its power over the gain */

    float top; /* of the floor */
    float cap; /* the noise under that, if the floor's highest part is a signal; or infinite */
    float part_floors[FLOOR_PARTS];
    bool bears_signal[FLOOR_PARTS];
    float held; /* the factor for the last tile's floor, or 0 if that no longer counts */
} tile_state;

/* What a channel carries from tile to tile beside its floor. */
typedef struct floor_memory {
    floor_history history;
    float fell_from; /* the mean floor before it fell, or 0 */
    float part_floors[FLOOR_PARTS];
} floor_memory;

/* All of one detect operation's memory. `spaces` has a place for each tile of a batch, and the next
 * two are rings that also hold the tiles before it. */
typedef struct survey {
    iqf_detect options;
    iqf_format format;
    int bins, dc_bin, pitch, pool, signals;
    int channels, batch, ring;
    int64_t space_bytes;
    char *spaces;
    float *kept;
    char *results;
    float *tracked; /* [channels][bins] */
    floor_memory *memories;
} survey;

typedef struct tile {
    const iqf_detect *options;
    int bins, dc_bin, pitch, frames;
    tile_state *state;
    tile_result *result;
    bool removes_dc;

    float *cells;  /* [frames][pitch]: power, then power over the floor; negative once taken */
    float *strips; /* [TILE_STRIPS][pitch] of mean power */
    float *rows;   /* [AREA_ROWS + 1][pitch]: coarser cells, for the step in progress */

    int pool;             /* the room in each of these two */
    float *profiles;      /* of the boxes being cut, and other steps' working space */
    float *envelopes;     /* the boxes' power above the floor, by frame */
    float *found_spectra; /* and by bin, with room for SPECTRA_A_TILE */

    int signals; /* the room in each of these */
    box *boxes, *next_boxes;
    detection *found;
    int *starts, *more_starts, *parents, *next_members; /* with room for one more */
    float *box_features;
    box_pair *pairs; /* CANDIDATES for each */

    float *floor, *spectra; /* kept */

    sample_source source;
    int start; /* of the tile, in that */
} tile;

/* Returns the bytes that it takes of `space`, which may be null. */
PORTABLE int64_t lay_out_tile(const survey *s, char *space, tile *view)
{
    arena a = {space, 0};
    const size_t pitch = s->pitch, pool = s->pool, signals = s->signals;
    view->state = (tile_state *)arena_take(&a, 1, sizeof(tile_state));
    view->cells = (float *)arena_take(&a, IQF_TILE_FRAMES * pitch, sizeof(float));
    view->strips = (float *)arena_take(&a, TILE_STRIPS * pitch, sizeof(float));
    view->rows = (float *)arena_take(&a, (AREA_ROWS + 1) * pitch, sizeof(float));
    view->profiles = (float *)arena_take(&a, pool, sizeof(float));
    view->found_spectra = (float *)arena_take(&a, SPECTRA_A_TILE * pitch, sizeof(float));
    view->envelopes = (float *)arena_take(&a, pool, sizeof(float));
    view->boxes = (box *)arena_take(&a, signals, sizeof(box));
    view->next_boxes = (box *)arena_take(&a, signals, sizeof(box));
    view->found = (detection *)arena_take(&a, signals, sizeof(detection));
    view->starts = (int *)arena_take(&a, signals + 1, sizeof(int));
    view->more_starts = (int *)arena_take(&a, signals + 1, sizeof(int));
    view->parents = (int *)arena_take(&a, signals + 1, sizeof(int));
    view->next_members = (int *)arena_take(&a, signals + 1, sizeof(int));
    view->box_features = (float *)arena_take(&a, signals * BOX_FEATURES, sizeof(float));
    view->pairs = (box_pair *)arena_take(&a, signals * CANDIDATES, sizeof(box_pair));
    return (int64_t)a.used;
}

PORTABLE int64_t tile_kept_floats(const survey *s)
{
    return (int64_t)(1 + SPECTRA_A_TILE) * s->bins;
}

PORTABLE int64_t tile_result_bytes(const survey *s)
{
    return (int64_t)(sizeof(tile_result) + s->signals * sizeof(detection));
}

/* Fills in all but the memory, for batches of at most `room_bytes`. */
static inline survey survey_plan(const iqf_input_spec *in_spec, const iqf_detect *options,
                                 double room_bytes)
{
    enum { LEAST_POOL = 512 * IQF_TILE_FRAMES }; /* for so many signals that never pause */
    survey s = {*options, in_spec->format};
    tile view;
    s.bins = in_spec->format.is_complex ? options->size : options->size / 2;
    s.dc_bin = in_spec->format.is_complex ? options->size / 2 : 0;
    s.pitch = s.bins + 16; /* or a column would compete for one cache set */
    s.signals = tile_signals(options->size);
    s.pool = IQF_MAX(SPECTRA_A_TILE * s.bins, (int)LEAST_POOL);
    s.channels = in_spec->channels;
    s.space_bytes = lay_out_tile(&s, NULL, &view);
    const int64_t each = s.space_bytes + 4 * tile_kept_floats(&s) + tile_result_bytes(&s);
    s.batch =
        (int)fmax(fmin(room_bytes / (double)each / s.channels, (double)in_spec->max_items), 1);
    s.ring = s.batch + options->span + 2;
    return s;
}

PER_THREAD int64_t place_in_ring(const survey *s, int channel, int64_t number)
{
    return (int64_t)channel * s->ring + number % s->ring;
}

PER_THREAD tile_result *survey_result(const survey *s, int channel, int64_t number)
{
    return (tile_result *)(s->results + place_in_ring(s, channel, number) * tile_result_bytes(s));
}

/* The floor, and after it the detections' spectra. */
PER_THREAD float *survey_kept(const survey *s, int channel, int64_t number)
{
    return s->kept + place_in_ring(s, channel, number) * tile_kept_floats(s);
}

/* Task i of a batch is its tile i / channels. */
PER_THREAD tile_state *survey_state(const survey *s, int task)
{
    return (tile_state *)(s->spaces + task * s->space_bytes);
}

/* Some of a call's items, from `first`. */
typedef struct tile_batch {
    iqf_work work;
    int first, count;
} tile_batch;

PER_THREAD int tile_samples(const iqf_detect *options)
{
    return IQF_TILE_FRAMES * options->size / 2;
}

/* Where tile `number` starts, from the call's `in`. */
PER_THREAD int tile_start(const survey *s, const iqf_work *work, int64_t number)
{
    return (int)(work->start + s->options.lead + (number - work->done) * tile_samples(&s->options));
}

/* A frame's cells stand for the middle half of its window. A window that would overhang the stream
 * is moved inside it, since the step down to zeros would light up every bin. */
PER_THREAD int frame_start(const survey *s, const iqf_work *work, int64_t number, int frame)
{
    const int size = s->options.size;
    const int start = tile_start(s, work, number) + frame * size / 2 - size / 4;
    return clamped(start, 0, (int)work->in_count - size);
}

PER_THREAD int tile_samples_present(const survey *s, const iqf_work *work, int64_t number)
{
    const int left = (int)work->in_count - tile_start(s, work, number);
    return work->in_count < s->options.size ? 0 : IQF_MIN(left, tile_samples(&s->options));
}

PER_THREAD int tile_frames(const survey *s, const iqf_work *work, int64_t number)
{
    const int hop = s->options.size / 2;
    return (tile_samples_present(s, work, number) + hop / 2) / hop;
}

PER_THREAD tile tile_of(const survey *s, const tile_batch *batch, int task)
{
    const int channel = task % s->channels;
    const int64_t number = batch->work.done + batch->first + task / s->channels;
    tile view = {&s->options, s->bins, s->dc_bin, s->pitch, tile_frames(s, &batch->work, number)};
    if (!s->spaces) /* which spares each piece its test */
        __builtin_unreachable();
    lay_out_tile(s, s->spaces + task * s->space_bytes, &view);
    view.result = survey_result(s, channel, number);
    view.pool = s->pool;
    view.signals = s->signals;
    view.removes_dc = s->options.removes_dc[channel];
    view.floor = survey_kept(s, channel, number);
    view.spectra = view.floor + s->bins;
    view.source = source_of(&batch->work, s->format, channel);
    view.start = tile_start(s, &batch->work, number);
    return view;
}

PER_THREAD float *row_of(const tile *s, float *rows, int row)
{
    return rows + (int64_t)row * s->pitch;
}

PER_THREAD int strip_count(const tile *s)
{
    return (s->frames + STRIP_FRAMES - 1) / STRIP_FRAMES;
}

PER_THREAD int strip_frames(const tile *s, int strip)
{
    return IQF_MIN(STRIP_FRAMES, s->frames - strip * STRIP_FRAMES);
}

/* A cell that a round of cutting has taken is negative, and counts as noise. */
PER_THREAD float untaken(float level)
{
    return level < 0 ? 1 : level;
}

/* Of cells that lie `step` apart, each held to the limit. Several sums keep as many loads in
 * flight. */
PER_THREAD float mean_level(const float *cell, int count, int64_t step, float limit)
{
    float sums[SUMS_AT_ONCE] = {0};
    int n = 0;
    for (; n + 2 * SUMS_AT_ONCE <= count; n += 2 * SUMS_AT_ONCE)
        for (int i = 0; i < 2 * SUMS_AT_ONCE; i++)
            sums[i % SUMS_AT_ONCE] += min_float(untaken(cell[(n + i) * step]), limit);
    for (; n < count; n++)
        sums[0] += min_float(untaken(cell[n * step]), limit);
    return (sums[0] + sums[1] + sums[2] + sums[3]) / (float)count;
}

#endif
