/* An emitter is one entry of a scene's `signals`: a waveform at a level, an offset and its times.
 */
#ifndef IQF_SCENE_EMITTER_H
#define IQF_SCENE_EMITTER_H

#include "io/scene/drift.h"
#include "io/scene/waveform.h"

/* No scene is longer, and every count of samples up to here is exact in a double. */
#define SCENE_MAX_SAMPLES 0x1p52

/* Samples `start` to `start + length - 1` of the scene. */
typedef struct burst {
    int64_t start, length;
} burst;

enum { MAX_EMITTER_OPTIONS = 24 };

/* What an emitter needs to know of its scene. */
typedef struct surroundings {
    double rate_hz, duration_s;
    double freq_hz;    /* NaN when unknown */
    int64_t utc_ns;    /* or IQF_UTC_UNKNOWN */
    double noise_dbfs; /* in the whole band; NaN for none */
} surroundings;

typedef struct emitter {
    const waveform_type *type;
    option_spec options[MAX_EMITTER_OPTIONS]; /* every emitter's, then the waveform's */
    settings given;

    const char *type_name;
    double offset_hz, level_dbfs, snr_db; /* either of these two gives the other */
    double start_s, duration_s, period_s, ramp_s;
    drift drift;

    uint64_t key; /* of its random data */
    waveform_facts facts;
    double rate_hz;
    float gain;
    int64_t oldest_burst; /* the first that may still be sounding */
    max_align_t state[];  /* the waveform's */
} emitter;

/* NULL with the message set. Parse `options` into the new emitter itself, then prepare it. */
emitter *emitter_create(const waveform_type *type);
void emitter_destroy(emitter *self);

iqf_status emitter_prepare(emitter *self, const surroundings *around);

/* What the signal occupies between two times, from the scene's centre. */
frequency_range emitter_band(const emitter *self, double from_s, double to_s);

/* Bursts count from 0. One that never comes starts at SCENE_MAX_SAMPLES. */
burst emitter_burst(const emitter *self, int64_t number);

/* Makes the chunk at sample `first` the next, in a time that does not grow with `first`. */
void emitter_seek(emitter *self, int64_t first);

/* Adds the signal to `sum`, which holds the scene from sample `first` on. Call it in order. */
void emitter_add(emitter *self, int64_t first, chunk *sum);

#endif
