// The steps before and after the classifier's layers, whatever their precision.
#pragma once

#include "kernels/common/softmax.h"
#include "kernels/cuda/samples.cuh"

iqf_status create_fp32_classify(iqf_device *, const iqf_input_spec *, const iqf_classify *,
                                iqf_op **);

// Frames are numbered through all the channels, the channel varying fastest.
struct Batch {
    Input input;
    int first, count, channels, length;

    // Calls use(samples) for a frame of the batch.
    template <class Use>
    __device__ __forceinline__ void with_frame(int index, Use use) const
    {
        const int frame = first + index;
        input.with_channel(frame % channels, [&](auto samples) {
            use(samples + (input.start + frame / channels * length));
        });
    }
};

// The gain that gives a frame unit power. The whole block calls this.
template <int Warps, class Sample>
__device__ __forceinline__ float gain_of(const Sample *samples, int length, float (&shares)[Warps])
{
    constexpr int threads = 32 * Warps, at_once = 1024 / threads;
    float energy = 0;
    for (int n = threadIdx.x; n < length; n += at_once * threads) {
        float2 x[at_once];
        load_spaced(samples, n, threads, length, length % 1024 == 0, x);
#pragma unroll
        for (const float2 value : x)
            energy += power_of(value);
    }
    for (int distance = 16; distance > 0; distance /= 2)
        energy += __shfl_xor_sync(whole_warp, energy, distance);
    if (threadIdx.x % 32 == 0)
        shares[threadIdx.x / 32] = energy;
    __syncthreads();

    energy = 0;
    for (const float share : shares)
        energy += share;
    return energy > 0 ? sqrtf(float(length)) / sqrtf(energy) : 0;
}

// One block a frame.
template <class T>
__global__ void normalise(Batch batch, T *out)
{
    __shared__ float shares[block_threads / 32];
    out += int64_t(blockIdx.x) * 2 * batch.length;
    batch.with_frame(blockIdx.x, [&](auto samples) {
        const float gain = gain_of(samples, batch.length, shares);
        for (int n = threadIdx.x; n < batch.length; n += block_threads) {
            const float2 x = gain * load(samples + n);
            out[2 * n] = T(x.x);
            out[2 * n + 1] = T(x.y);
        }
    });
}

struct ResultQueue {
    const float *bias;
    int labels;
    int64_t first_index; // of each channel's frame 0
    iqf_queue *queue;
    int64_t room;

    // For frame i of the batch, from its logits less their bias.
    __device__ void push(const Batch &batch, int i, const float *sums) const
    {
        const int frame = batch.first + i;
        if (iqf_classification *result = queue_push<iqf_classification>(queue, room)) {
            result->index = first_index + int64_t(frame / batch.channels) * batch.length;
            result->channel = frame % batch.channels;
            softmax_top_label(sums, bias, labels, result);
        }
    }
};

// One thread a frame.
static __global__ void decide(const float *sums, Batch batch, ResultQueue results)
{
    if (const int i = blockIdx.x * block_threads + threadIdx.x; i < batch.count)
        results.push(batch, i, sums + int64_t(i) * results.labels);
}
