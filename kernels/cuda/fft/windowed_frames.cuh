// The first step of spectra whose size has no fused kernel: frames times their window.
#pragma once

#include "kernels/cuda/samples.cuh"

// In points, from one to the next.
struct FramePitches {
    int64_t frame, channel;
};

// Enough loads in flight for each thread to fill DRAM.
template <class Point>
constexpr int points_a_thread = 32 / sizeof(Point);

template <class Point>
dim3 grid_for_frames(int64_t points, int channels)
{
    return dim3(blocks_for(points, points_a_thread<Point> * block_threads), channels);
}

inline bool takes_real_transform(const iqf_input_spec &in_spec, int size)
{
    return !in_spec.format.is_complex && size % 2 == 0;
}

// Points are float for a real transform, and otherwise float2. blockIdx.y is the channel.
template <class Point, class Weight>
__global__ void window_frames(Input input, int hop, const Weight *window, unsigned size, int frames,
                              FramePitches pitches, Point *buffer)
{
    constexpr int count = points_a_thread<Point>;
    const unsigned first = blockIdx.x * count * block_threads + threadIdx.x, points = frames * size;
    float2 x[count];
    unsigned places[count];
    input.with_channel(blockIdx.y, [&](auto samples) {
        if constexpr (is_real_sample<std::decay_t<decltype(*samples)>> ||
                      std::is_same_v<Point, float2>) {
#pragma unroll
            for (int i = 0; i < count; i++) {
                const unsigned point = min(first + i * block_threads, points - 1), n = point % size;
                x[i] = __ldg(window + n) * load(samples + input.start + point / size * hop + n);
                places[i] = point / size * unsigned(pitches.frame) + n;
            }
        }
    });
#pragma unroll
    for (int i = 0; i < count; i++)
        if (first + i * block_threads < points)
            store_sample(buffer + blockIdx.y * pitches.channel, places[i],
                         std::is_same_v<Point, float2>, x[i]);
}

// Frames of each channel in one batch. The batches of a whole block are about equal.
inline int frames_a_batch(const iqf_device *device, const iqf_input_spec &in_spec, int64_t size)
{
    const int64_t points = batch_points(device, 1 << 20);
    const int64_t most = std::max<int64_t>(points / (size * in_spec.channels), 1);
    return even_batch(in_spec.max_items, most);
}
