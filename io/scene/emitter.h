/* An emitter is one entry of a scene's `signals`: a waveform at a level, an offset and its times.
 */
#ifndef IQF_SCENE_EMITTER_H
#define IQF_SCENE_EMITTER_H

#include "io/scene/waveform.h"

/* No scene is longer, and every count of samples up to here is exact in a double. */
#define SCENE_MAX_SAMPLES 0x1p52

/* Samples `start` to `start + length - 1` of the scene. */
typedef struct burst {
    int64_t start, length;
} burst;

enum { MAX_EMITTER_OPTIONS = 16 };

typedef struct emitter {
    const waveform_type *type;
    option_spec options[MAX_EMITTER_OPTIONS]; /* every emitter's, then the waveform's */
    settings given;

    const char *type_name;
    double offset_hz, level_dbfs, snr_db; /* either of these two gives the other */
    double start_s, duration_s, period_s, ramp_s;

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

/* `noise_dbfs` is the power of the noise in the whole band, or NaN where there is none. */
iqf_status emitter_prepare(emitter *self, double rate_hz, double noise_dbfs);

/* Bursts count from 0. One that never comes starts at SCENE_MAX_SAMPLES. */
burst emitter_burst(const emitter *self, int64_t number);

/* Adds the signal to `sum`, which holds the scene from sample `first` on. Call it in order. */
void emitter_add(emitter *self, int64_t first, chunk *sum);

#endif
