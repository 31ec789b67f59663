// Sums with about 48 bits of precision from FP32 alone, since small cards run FP64 at 1/32 of its
// rate or less.
#pragma once

#include "kernels/cuda/backend.cuh"

// The number high + low, where `low` gathers what rounding took from `high`.
struct FloatFloat {
    float high, low;
};

// Adding minus zero changes no float, so the compiler leaves that addition out.
__device__ inline FloatFloat widened(float x)
{
    return {x, -0.0f};
}

// Knuth's exact sum.
__device__ inline FloatFloat two_sum(float a, float b)
{
    const float sum = a + b, b_part = sum - a;
    return {sum, (a - (sum - b_part)) + (b - b_part)};
}

__device__ inline FloatFloat operator+(FloatFloat a, FloatFloat b)
{
    const FloatFloat sum = two_sum(a.high, b.high);
    return {sum.high, sum.low + (a.low + b.low)};
}

// Moves into `high` all of `low` that it can hold. A sum of very many terms needs this now and
// then, or `low` grows until its own rounding counts.
__device__ inline FloatFloat normalized(FloatFloat x)
{
    return isfinite(x.high) ? two_sum(x.high, x.low) : widened(x.high);
}
