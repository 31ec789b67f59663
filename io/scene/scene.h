/* A scene: white noise and a list of emitters, as a YAML file describes them. */
#ifndef IQF_SCENE_H
#define IQF_SCENE_H

#include "io/scene/emitter.h"

enum { MAX_EMITTERS = 1000, MAX_SCENE_CHIPS = 1 << 22 };

typedef struct scene {
    double rate_hz;
    double freq_hz; /* NaN when unknown */
    int64_t utc_ns; /* or IQF_UTC_UNKNOWN */
    int64_t samples;
    double noise_dbfs;       /* in the whole band; NaN for none */
    uint64_t key, noise_key; /* from the seeds */
    emitter *emitters[MAX_EMITTERS];
    size_t emitter_count;
} scene;

/* Fills a zeroed scene. A rate, centre or time that is known replaces the file's. Call
 * scene_release afterwards, whether or not this succeeds. */
iqf_status scene_load(scene *self, const char *path, double rate_hz, double freq_hz,
                      int64_t utc_ns);
void scene_release(scene *self);

#endif
