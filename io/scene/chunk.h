/* The unit of work of the scene generator: a short run of complex values. */
#ifndef IQF_SCENE_CHUNK_H
#define IQF_SCENE_CHUNK_H

#include <stdint.h>

enum { CHUNK_SIZE = 1024 };

/* The parts lie apart so that plain loops over them vectorise. */
typedef struct chunk {
    float re[CHUNK_SIZE], im[CHUNK_SIZE];
} chunk;

/* Values `first` to `first + count - 1` of a sequence of samples or symbols. */
typedef struct stretch {
    uint64_t key; /* chooses the sequence's random data */
    int64_t first;
    int count;      /* at most CHUNK_SIZE */
    int64_t origin; /* of a burst's samples: where in the scene its sample 0 lies */
} stretch;

/* Writes a stretch of some sequence to the start of `out`. */
typedef void chunk_filler(void *state, stretch at, chunk *out);

/* Adds `gain` times the first `count` values of `part` to `sum`, from its value `first` on. */
static inline void chunk_add(chunk *restrict sum, int first, const chunk *restrict part, int count,
                             float gain)
{
    for (int i = 0; i < count; i++) {
        sum->re[first + i] += gain * part->re[i];
        sum->im[first + i] += gain * part->im[i];
    }
}

static inline void chunk_scale(chunk *restrict values, const float *restrict gains, int count)
{
    for (int i = 0; i < count; i++) {
        values->re[i] *= gains[i];
        values->im[i] *= gains[i];
    }
}

#endif
