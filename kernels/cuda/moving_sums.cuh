// Sums over a moving window, in FP32. One kernel sums each whole tile of the input. In a second, a
// thread takes a run of windows. Each is a suffix of the run of samples that leave, a core that
// they all share, and a prefix of the run that enters. The threads of a segment, which is a tile
// unless the window is shorter, exchange their sums to find their cores.
//
// A Kind has a type Moments of what is summed, and a function moments_of a sample.
#pragma once

#include "kernels/common/moving_sums.h"
#include "kernels/cuda/float_float.cuh"
#include "kernels/cuda/samples.cuh"

constexpr int long_run = 8; // windows a thread. A window shorter than this has runs of one
constexpr int long_tile = long_run * block_threads;

template <class Number, int Count>
struct alignas(sizeof(Number) * (Count % 2 ? 1 : 2)) Sums {
    Number of[Count];

    __device__ Sums operator+(Sums other) const
    {
#pragma unroll
        for (int i = 0; i < Count; i++)
            other.of[i] = of[i] + other.of[i];
        return other;
    }
};

__device__ inline float from_partner(float value, int distance)
{
    return __shfl_xor_sync(whole_warp, value, distance);
}

__device__ inline int from_partner(int value, int distance)
{
    return __shfl_xor_sync(whole_warp, value, distance);
}

__device__ inline FloatFloat from_partner(FloatFloat value, int distance)
{
    return {from_partner(value.high, distance), from_partner(value.low, distance)};
}

template <class Number, int Count>
__device__ Sums<Number, Count> from_partner(Sums<Number, Count> sums, int distance)
{
#pragma unroll
    for (Number &sum : sums.of)
        sum = from_partner(sum, distance);
    return sums;
}

template <class Value>
__device__ Value sum_of_warp(Value value)
{
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2)
        value = value + from_partner(value, distance);
    return value;
}

// Adds to `own` the `for_earlier` of every later thread in the segment, and the `for_later` of
// every earlier one. A segment has a power of two of `threads`. The whole block calls this, once.
template <class Moments>
__device__ __forceinline__ Moments exchange(Moments own, Moments for_earlier, Moments for_later,
                                            int threads)
{
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        if (distance >= threads)
            return own;
        const Moments later = from_partner(for_earlier, distance);
        const Moments earlier = from_partner(for_later, distance);
        own = own + (threadIdx.x & distance ? Moments(earlier) : Moments(later));
        for_earlier = for_earlier + later;
        for_later = for_later + earlier;
    }
    __shared__ Moments of_warp[2][block_threads / 32];
    const int warp = threadIdx.x / 32, warps = threads / 32;
    if (threadIdx.x % 32 == 0) {
        of_warp[0][warp] = for_earlier;
        of_warp[1][warp] = for_later;
    }
    __syncthreads();
    for (int distance = 1; distance < warps; distance++)
        own = own + of_warp[(warp ^ distance) < warp][warp ^ distance];
    return own;
}

constexpr int summed_tiles = block_threads / 32; // by a block

// A warp sums one of `count` tiles from sample `first`. blockIdx.y is the channel.
template <class Kind>
__global__ void sum_tiles(Input input, int first, int count, typename Kind::Moments *totals)
{
    constexpr int at_once = 16;
    const int tile = blockIdx.x * summed_tiles + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (tile >= count)
        return;
    const int start = input.start + first + tile * long_tile;
    typename Kind::Moments sum = {};
#pragma unroll 1
    for (int n = lane; n < long_tile; n += 32 * at_once) {
        float2 x[at_once];
        input.with_channel(blockIdx.y, [&](auto samples) {
            load_spaced(samples, start + n, 32, input.count,
                        start >= 0 && start + long_tile <= input.count, x);
        });
        typename Kind::Moments part = Kind::moments_of(x[0]);
#pragma unroll
        for (int i = 1; i < at_once; i++)
            part = part + Kind::moments_of(x[i]);
        sum = sum + part;
    }
    sum = sum_of_warp(sum);
    if (lane == 0)
        totals[int64_t(tile) * gridDim.y + blockIdx.y] = sum;
}

// A call's windows. Block 0 begins with that of item `first`, which is not above zero.
struct Windows {
    int first, length;
    int segment; // in samples: a power of two, up to the length

    Windows(int first, int length, int tile) : first(first), length(length), segment(tile)
    {
        while (segment > length)
            segment /= 2;
    }

    template <int Run>
    __device__ int first_of_thread() const
    {
        return first + (blockIdx.x * block_threads + threadIdx.x) * Run;
    }
};

// Calls use(i, newest sample, sums) for each window of the thread's run. blockIdx.x is the tile and
// blockIdx.y the channel. `totals` begins with the second tile. The whole block calls this, once.
template <class Kind, int Run, class Use>
__device__ __forceinline__ void sum_windows(const Input &input, const Windows &windows,
                                            const typename Kind::Moments *totals, Use use)
{
    using Moments = typename Kind::Moments;
    const int length = windows.length, threads = windows.segment / Run;
    const int rest = length & (windows.segment - 1), place = threadIdx.x & (threads - 1);
    const int start = input.start + windows.first_of_thread<Run>();
    const int begin = start - threadIdx.x * Run;
    const bool is_inside = begin >= 0 && begin + Run * block_threads + length <= input.count;

    // Between the segment that leaves and the one that enters lie whole tiles, and then the rest.
    // The first of `newest` is the last sample before the run that enters.
    float2 leaving[Run], newest[Run + 1];
    Moments middle = {};
    input.with_channel(blockIdx.y, [&](auto samples) {
        load_spaced(samples, start, 1, input.count, is_inside, leaving);
        load_spaced(samples, start + length - 1, 1, input.count, is_inside, newest);
        const int rest_start = start - place * Run + length - rest;
#pragma unroll 4
        for (int n = place; n < rest; n += threads)
            middle = middle + Kind::moments_of(load_or_zero(samples, rest_start + n, input.count));
    });
#pragma unroll 4
    for (int i = threadIdx.x; i < length / long_tile - 1; i += block_threads)
        middle = middle + totals[int64_t(blockIdx.x + i) * gridDim.y + blockIdx.y];

    Moments suffixes[Run], entered = middle;
    suffixes[Run - 1] = Kind::moments_of(leaving[Run - 1]);
#pragma unroll
    for (int i = Run - 2; i >= 0; i--)
        suffixes[i] = suffixes[i + 1] + Kind::moments_of(leaving[i]);
#pragma unroll
    for (int i = 1; i <= Run; i++)
        entered = entered + Kind::moments_of(newest[i]);
    Moments sums = exchange(middle, middle + suffixes[0], entered, threads);
#pragma unroll
    for (int i = 0; i < Run; i++) {
        if (i > 0)
            sums = sums + Kind::moments_of(newest[i]);
        use(i, newest[i], suffixes[i] + sums);
    }
}
