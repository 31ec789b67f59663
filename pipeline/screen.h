/* Looks over each block as it is read: counts samples at full scale, and zeroes those that are not
 * numbers, which would otherwise spoil every later sum that they enter. */
#ifndef IQF_SCREEN_H
#define IQF_SCREEN_H

#include <stdatomic.h>

#include "io/flaw.h"
#include "io/source.h"

/* The squares of smaller values can be summed without overflow. */
#define LARGEST_VALID 0x1p50f

enum { MAX_BLOCK_FLAWS = 64 };

/* Samples are counted over all channels. */
typedef struct findings {
    int64_t clipped, invalid;
    /* Where the invalid ones lie. If there are more stretches, the last spans the rest. */
    flaw flaws[MAX_BLOCK_FLAWS];
    int flaw_count;
} findings;

/* Where the source allows, suspects are counted as it reads, which saves a pass over memory. */
typedef struct screen {
    const input_info *info;
    int threads;
    _Atomic int64_t seen_bytes, suspects; /* of the block so far */
} screen;

void screen_start(screen *s, const source *from, const input_info *info, int threads);

/* `first` is the index of the first of the `count` samples. */
void screen_block(screen *s, void *samples, int64_t first, int64_t count, findings *found);

#endif
