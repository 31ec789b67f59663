/* Where a gain control keeps its values for each cell, or for the border at which that starts. */
#ifndef IQF_AUDIO_CELL_RING_H
#define IQF_AUDIO_CELL_RING_H

#include "kernels/common/complex.h"
#include "kernels/common/reductions.h"
#include "kernels/ops/gain_control.h"

/* Each kind names the parts of its summary. A squelch also keeps its score in the last. */
enum { SUMMARY_PARTS = 4, GAIN_PART = SUMMARY_PARTS, RING_PARTS = GAIN_PART + 2 };

typedef struct cell_ring {
    float *values; /* [channels][RING_PARTS][size] */
    int size;      /* a power of two */
} cell_ring;

PER_THREAD cell_ring ring_of(cell_ring first, int channel)
{
    const cell_ring ring = {first.values + (int64_t)channel * RING_PARTS * first.size, first.size};
    return ring;
}

PER_THREAD float *ring_at(cell_ring ring, int part, int64_t cell)
{
    return ring.values + (int64_t)part * ring.size + ((uint32_t)cell & (uint32_t)(ring.size - 1));
}

PER_THREAD complex32 complex_at(cell_ring ring, int part, int64_t cell)
{
    return complex_of(*ring_at(ring, part, cell), *ring_at(ring, part + 1, cell));
}

#endif
