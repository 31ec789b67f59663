// Reading samples in the radio's own format, inside whichever kernel needs them first.
#pragma once

#include "kernels/cuda/backend.cuh"

// Integers become floats by a byte shuffle and one subtraction, at several times the rate of the
// conversion instruction. The float 256 has a last place of 2^-15, so with the 16 bits u in the
// low end of its mantissa it reads 256 + u / 32768. A byte in the upper half of u gives u / 128.
// Flipping the sign bit first turns a signed integer into an unsigned one, 1.0 too high.
template <unsigned ShuffleI, unsigned ShuffleQ>
__device__ float2 from_unsigned(unsigned packed, float zero)
{
    constexpr unsigned bits_of_256 = 0x43800000;
    return {__uint_as_float(__byte_perm(packed, bits_of_256, ShuffleI)) - (256 + zero),
            __uint_as_float(__byte_perm(packed, bits_of_256, ShuffleQ)) - (256 + zero)};
}

// Each stored sample has a type of its own, so that overloading picks the conversion.
struct Ci16 {
    uint32_t bits;
};
struct Ci8 {
    uint16_t bits;
};
struct Cu8 {
    uint16_t bits;
};

__device__ inline float2 load(const float2 *sample)
{
    return __ldg(sample);
}

__device__ inline float2 load(const float *sample)
{
    return {__ldg(sample), 0};
}

__device__ inline float2 load(const Ci16 *sample)
{
    return from_unsigned<0x7610, 0x7632>(__ldg(&sample->bits) ^ 0x80008000, 1);
}

__device__ inline float2 load(const Ci8 *sample)
{
    return from_unsigned<0x7604, 0x7614>(__ldg(&sample->bits) ^ 0x8080, 1);
}

__device__ inline float2 load(const Cu8 *sample)
{
    return from_unsigned<0x7604, 0x7614>(__ldg(&sample->bits), 127.5f / 128);
}

// Sample i of `count`, or zero outside them.
template <class Sample>
__device__ float2 load_or_zero(const Sample *samples, int i, int count)
{
    return unsigned(i) < unsigned(count) ? load(samples + i) : float2{0, 0};
}

// A call's input, as a kernel argument.
struct Input {
    const void *samples;
    int64_t stride;
    int count;
    int start;
    iqf_format format;

    Input(const iqf_feed &feed, const iqf_work &work)
        : samples(work.in), stride(work.in_stride), count(int(work.in_count)),
          start(int(work.start)), format(feed.format)
    {
    }

    // Calls use(pointer) with the channel's samples as their true type. All threads take the same
    // branch, so one kernel serves every format at the price of compiling `use` five times.
    template <class Use>
    __device__ __forceinline__ void with_channel(int channel, Use use) const
    {
        const int64_t offset = channel * stride;
        if (format.scalar == IQF_I16)
            use(static_cast<const Ci16 *>(samples) + offset);
        else if (format.scalar == IQF_U8)
            use(static_cast<const Cu8 *>(samples) + offset);
        else if (format.scalar == IQF_I8)
            use(static_cast<const Ci8 *>(samples) + offset);
        else if (format.is_complex)
            use(static_cast<const float2 *>(samples) + offset);
        else
            use(static_cast<const float *>(samples) + offset);
    }
};

__device__ inline float power_of(float2 x)
{
    return fmaf(x.x, x.x, x.y * x.y);
}

__device__ inline float2 conjugate(float2 x)
{
    return {x.x, -x.y};
}

// sum + a * b, in four multiply-adds.
__device__ inline float2 multiply_add(float2 a, float2 b, float2 sum)
{
    return {fmaf(a.x, b.x, fmaf(-a.y, b.y, sum.x)), fmaf(a.x, b.y, fmaf(a.y, b.x, sum.y))};
}

__device__ inline float2 multiply_add(float a, float2 b, float2 sum)
{
    return {fmaf(a, b.x, sum.x), fmaf(a, b.y, sum.y)};
}

__device__ inline float2 operator+(float2 a, float2 b)
{
    return {a.x + b.x, a.y + b.y};
}

__device__ inline float2 operator-(float2 a, float2 b)
{
    return {a.x - b.x, a.y - b.y};
}

// exp(-2 pi j turns)
__device__ inline float2 phasor(float turns)
{
    float2 w;
    sincospif(-2 * turns, &w.y, &w.x);
    return w;
}
