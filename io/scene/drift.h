/* Slow changes of frequency. At t seconds into the scene a signal is moved by
 *
 *     hz_per_minute t / 60 + wander_hz sin(2 pi t / wander_period_s).
 *
 * They belong to the oscillator or the path, so they go on between bursts. */
#ifndef IQF_SCENE_DRIFT_H
#define IQF_SCENE_DRIFT_H

#include <stdbool.h>

#include "io/scene/chunk.h"

typedef struct drift {
    double hz_per_minute, wander_hz, wander_period_s;
} drift;

typedef struct frequency_range {
    double low_hz, high_hz;
} frequency_range;

static inline bool drift_moves(const drift *self)
{
    return self->hz_per_minute != 0 || self->wander_hz != 0;
}

/* Bounds on the move between two times. The wander counts in full, however short they are apart. */
frequency_range drift_range(const drift *self, double from_s, double to_s);

/* Moves a stretch of the scene's samples. */
void drift_mix(const drift *self, double rate_hz, stretch at, chunk *signal);

#endif
