// A transform spreads its rounding over a whole segment, and an FM demodulator or a correlator
// would blow that up where the input was exactly silent. This finds where the zeros are to
// be put back.
//
// Every window holds one of the *probes*, the samples a filter's length apart. So only the
// surroundings of a probe that is zero need be read.
#pragma once

#include "kernels/cuda/samples.cuh"

__device__ inline bool is_zero(float2 x)
{
    return x.x == 0 && x.y == 0;
}

// How many zeros lead from `from` in `direction`, up to `most`. A whole warp calls this.
template <class IsZero>
__device__ int count_zeros(int from, int direction, int most, IsZero is_zero_at)
{
    for (int done = 0; done < most; done += 32) {
        const unsigned loud = __ballot_sync(
            whole_warp, !is_zero_at(from + direction * (done + int(threadIdx.x % 32))));
        if (loud)
            return min(done + __ffs(loud) - 1, most);
    }
    return most;
}

// Calls silence(item) for each of `count` items from `first` whose window is all zeros. The whole
// block calls this.
template <class Silence>
__device__ __forceinline__ void for_silent_windows(const Input &input, int channel, int first,
                                                   int count, int length, int decim,
                                                   Silence silence)
{
    const int start = input.start + first * decim, span = (count - 1) * decim + length;
    const auto is_zero_at = [&](int n) {
        float2 x;
        input.with_channel(
            channel, [&](auto samples) { x = load_or_zero(samples, start + n, input.count); });
        return is_zero(x);
    };
    constexpr int warps = block_threads / 32;
    for (int round = 0; round < span / length; round += block_threads) {
        const auto probe_of = [&](int lane) {
            return (round + lane * warps + int(threadIdx.x / 32) + 1) * length - 1;
        };
        const int own = probe_of(threadIdx.x % 32);
        const bool is_quiet = own < span && is_zero_at(own) &&
                              (length == 1 || is_zero_at(own - 1) || is_zero_at(own + 1));
        for (unsigned lanes = __ballot_sync(whole_warp, is_quiet); lanes; lanes &= lanes - 1) {
            const int probe = probe_of(__ffs(lanes) - 1);
            const int after = count_zeros(probe + 1, 1, min(length, span - probe) - 1, is_zero_at);
            const int before = start + probe <= 0
                                   ? length - 1
                                   : count_zeros(probe - 1, -1, length - 1, is_zero_at);
            for (int m = (probe - before + decim - 1) / decim + threadIdx.x % 32;
                 m * decim + length - 1 <= probe + after; m += 32)
                silence(first + m);
        }
    }
}
