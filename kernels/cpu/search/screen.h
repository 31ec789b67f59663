/* The bounds on a correlation's scores, as kernels/common/screening.h describes them. */
#ifndef IQF_CPU_SCREEN_H
#define IQF_CPU_SCREEN_H

#include "base/simd.h"
#include "kernels/common/screening.h"
#include "kernels/cpu/cpu.h"

/* An operation that takes correlate's calls, and leaves the upper bounds and the floors in `s`. */
iqf_status cpu_screen_create(iqf_device *device, const iqf_input_spec *in_spec,
                             const iqf_correlate *correlate, screening *s, iqf_op **op);

/* Whether any of so many positions needs its direct score. */
bool cpu_screening_must_score(const screening *s, int channel, int first, int count);

SIMD_INLINE void find_powers(const float *restrict x, int width, int64_t count,
                             float *restrict power)
{
    if (width == 2)
        for (int64_t i = 0; i < count; i++)
            power[i] = x[2 * i] * x[2 * i] + x[2 * i + 1] * x[2 * i + 1];
    else
        for (int64_t i = 0; i < count; i++)
            power[i] = x[i] * x[i];
}

#endif
