#include "kernels/cpu/vector.h"

extern const vector_kernels kernels_4, kernels_8, kernels_16;

const vector_kernels *vector_kernels_within(int most_lanes)
{
#ifdef __x86_64__
    if (most_lanes >= 16 && __builtin_cpu_supports("avx512f"))
        return &kernels_16;
    if (most_lanes >= 8 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &kernels_8;
#endif
    return most_lanes >= 4 ? &kernels_4 : NULL;
}
