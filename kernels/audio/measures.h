/* Where a gain control keeps its value for each border. */
#ifndef IQF_AUDIO_MEASURES_H
#define IQF_AUDIO_MEASURES_H

#include "kernels/common/complex.h"
#include "kernels/common/reductions.h"
#include "kernels/ops/gain_control.h"

/* That of channel 0, which the others follow. */
typedef struct border_ring {
    complex32 *values;
    int64_t size; /* a power of two */
} border_ring;

PER_THREAD border_ring ring_of(border_ring first, int channel)
{
    const border_ring ring = {first.values + channel * first.size, first.size};
    return ring;
}

PER_THREAD complex32 *at_border(border_ring ring, int64_t border)
{
    return ring.values + (border & (ring.size - 1));
}

#endif
