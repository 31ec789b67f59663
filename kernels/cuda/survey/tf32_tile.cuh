// A tile of a layer on the tensor cores, in TF32.
#pragma once

#include <cuda_pipeline.h>

#include "kernels/cuda/survey/fp32_layer.cuh"

// The product is transposed, so that the inputs are the tensor cores' operand B, which takes them
// in the registers that they are loaded to. The order of a slice's terms is free, so a lane's first
// two go to one product and its last two to another. Its rows are pairs, 8 apart. The weights come
// through shared memory, two slices at a time.
template <int More, bool IsAligned>
__device__ __forceinline__ void
multiply_tile_in_tf32(Fp32Shape<More, IsAligned>, const Fp32Layer &layer, int frames, int tile,
                      const float *in, float *out, Fp32Slices &slices)
{
#if __CUDA_ARCH__ >= 800 // elsewhere TF32 is refused in planning
    WindowRows<IsAligned> windows(layer, frames, tile);
    const int lane = threadIdx.x % 32;
    const float4 *weights = reinterpret_cast<const float4 *>(layer.weights) +
                            (tile % layer.across() * layer.slices() * block_threads + threadIdx.x);
    static_assert(sizeof slices >= sizeof(float4[4][block_threads]));
    const auto staged = reinterpret_cast<float4(*)[block_threads]>(&slices);
    const auto stage = [&](int first) {
#pragma unroll
        for (int i = 0; i < 2; i++)
            if (const int s = first + i; s < layer.slices())
                __pipeline_memcpy_async(&staged[s % 4][threadIdx.x], weights + s * block_threads,
                                        sizeof(float4));
        __pipeline_commit();
    };
    __syncthreads();
    stage(0);
    LaneSums<More> sums(layer, tile, lane / 4);
    const auto multiply = [&](int s, Four(&x)[4]) {
#pragma unroll
        for (int i = 0; i < 16; i++)
            x[i / 4].values[i % 4] = rounded_to_tf32(x[i / 4].values[i % 4]);
#pragma unroll
        for (int i = 0; i < 4 + More; i++) {
            const float4 w = staged[s % 4][32 * i + lane];
            const int c = i / 2 * 2, k = i % 2 * 2;
#pragma unroll
            for (int r = 0; r < 8; r += 2)
                add_tf32_product(w, x[r / 2].values[k], x[r / 2].values[k + 1], sums.of[r][c],
                                 sums.of[r + 1][c], sums.of[r][c + 1], sums.of[r + 1][c + 1]);
        }
    };
    Four even[4], odd[4];
    windows.fetch(in, 0, even);
#pragma unroll 1
    for (int s = 0; s < layer.slices(); s += 2) {
        windows.fetch(in, (s + 1) * Fp32Layer::slice, odd);
        __pipeline_wait_prior(0);
        __syncthreads();
        stage(s + 2);
        multiply(s, even);
        windows.fetch(in, (s + 2) * Fp32Layer::slice, even);
        if (s + 1 < layer.slices())
            multiply(s + 1, odd);
    }
    sums.store(
        layer, windows.rows, [&](int r) { return windows.top + r / 2 * 8 + lane % 4 * 2 + r % 2; },
        out);
#endif
}

// One of the layer's tiles for so many frames. The whole block calls this.
__device__ __forceinline__ void run_tf32_tile(const Fp32Layer &layer, int frames, int tile,
                                              const float *in, float *out, Fp32Slices &slices)
{
    with_tile_shape(layer, [&](auto shape) {
        multiply_tile_in_tf32(shape, layer, frames, tile, in, out, slices);
    });
}
