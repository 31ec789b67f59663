/* The oscillator of both devices. Its phase is exact modulo 2^64, however long the stream. */
#ifndef IQF_PHASE_H
#define IQF_PHASE_H

#include "kernels/portable.h"

/* In units of 2^-64 turns, at sample `index` + `fraction` / 2^31. */
PORTABLE uint64_t phase_at(uint64_t step, uint64_t index, int32_t fraction)
{
    return step * index + (uint64_t)(((int64_t)step >> 31) * fraction);
}

#endif
