/* From symbols at any rate to samples:  y[n] = sum over k of s[k] p(n symbol_rate / rate - k).
 *
 * The pulse is read at each sample's own instant, so shaping and resampling are one step. */
#ifndef IQF_SCENE_PULSE_TRAIN_H
#define IQF_SCENE_PULSE_TRAIN_H

#include "io/scene/chunk.h"
#include "io/scene/pulse.h"

typedef struct pulse_train {
    double symbols_per_sample;
    /* Row r weighs the PULSE_SPAN symbols round an instant r / PULSE_STEPS after a symbol. */
    float weights[PULSE_STEPS + 1][PULSE_SPAN];
} pulse_train;

void pulse_train_init(pulse_train *train, const pulse *shape, double symbols_per_sample);

/* Writes a stretch of y, and asks `symbols` for the stretches of s that it needs. Those overlap,
 * and start below index 0. */
void pulse_train_render(const pulse_train *train, chunk_filler *symbols, void *state, stretch at,
                        chunk *out);

#endif
