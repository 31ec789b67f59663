// What the filters by overlap-save share.
#pragma once

#include "kernels/cuda/filter/fir.cuh"
#include "kernels/cuda/filter/silence.cuh"

constexpr size_t most_response_bytes = 512 << 20; // unless the user insists

// For `count` outputs from `first`, which the whole block has finished storing.
static __device__ __noinline__ void restore_silence(Input input, FirOutput out, int length,
                                                    int channel, int filter, int first, int count)
{
    for_silent_windows(input, channel, first, count, length, out.decim, [&](int m) {
        out.store(channel, filter, m, {0, 0});
    });
}

// Outputs a segment. Without decimation they fill whole cache lines.
inline int step_of(const iqf_fir &fir, int64_t size)
{
    const int step = int(size - fir.length) / fir.decim + 1;
    return fir.decim == 1 ? step - step % 16 : step;
}
