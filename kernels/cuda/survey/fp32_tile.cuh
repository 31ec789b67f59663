// A tile of a layer in FP32. A lane keeps 8 x 8 or 8 x 6 sums, so that 4 loads from shared memory
// serve 64 multiply-adds. The next slice of both operands is on its way to registers meanwhile.
#pragma once

#include "kernels/cuda/survey/fp32_layer.cuh"

// A lane's rows are two runs of 4, 16 apart.
template <int More, bool IsAligned>
__device__ __forceinline__ void multiply_tile(Fp32Shape<More, IsAligned>, const Fp32Layer &layer,
                                              int frames, int tile, const float *in, float *out,
                                              Fp32Slices &slices)
{
    using Rest = Packet<float, More>;
    constexpr int slice = Fp32Layer::slice;
    WindowRows<IsAligned> windows(layer, frames, tile);
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const int top = windows.top, rows = windows.rows, depth = layer.depth();
    const Four *weights = reinterpret_cast<const Four *>(layer.weights) +
                          (tile % layer.across() * layer.slices() * block_threads + threadIdx.x);

    Four next_inputs[4], next_weights;
    const auto fetch = [&](int first) {
        next_weights = weights[first / slice * block_threads];
        windows.fetch(in, first, next_inputs);
    };

    const int row = lane / 8 * 4, column = lane % 8 * 4, later_column = 32 + lane % 8 * More;
    LaneSums<More> sums(layer, tile, lane % 8);
    fetch(0);
#pragma unroll 1
    for (int first = 0; first < depth; first += slice) {
        __syncthreads();
        reinterpret_cast<Four *>(slices.weights)[threadIdx.x] = next_weights;
#pragma unroll
        for (int i = 0; i < 16; i++)
            slices.inputs[warp][lane % 4].values[i % 4][lane / 4 + i / 4 * 8] =
                next_inputs[i / 4].values[i % 4];
        __syncthreads();
        if (first + slice < depth)
            fetch(first + slice);
        if (top >= rows)
            continue;
#pragma unroll
        for (int k = 0; k < slice; k++) {
            const float *inputs = slices.inputs[warp][k / 4].values[k % 4] + row;
            const Four x[2] = {*reinterpret_cast<const Four *>(inputs),
                               *reinterpret_cast<const Four *>(inputs + 16)};
            const Four w = *reinterpret_cast<const Four *>(slices.weights[k] + column);
            const Rest later = *reinterpret_cast<const Rest *>(slices.weights[k] + later_column);
#pragma unroll
            for (int r = 0; r < 8; r++) {
#pragma unroll
                for (int c = 0; c < 4 + More; c++)
                    sums.of[r][c] =
                        fmaf(x[r / 4].values[r % 4],
                             c < 4 ? w.values[c % 4] : later.values[c % 4 % More], sums.of[r][c]);
            }
        }
    }
    sums.store(
        layer, rows, [&](int r) { return top + row + r / 4 * 16 + r % 4; }, out);
}

// One of the layer's tiles for so many frames. The whole block calls this.
__device__ __forceinline__ void run_fp32_tile(const Fp32Layer &layer, int frames, int tile,
                                              const float *in, float *out, Fp32Slices &slices)
{
    with_tile_shape(
        layer, [&](auto shape) { multiply_tile(shape, layer, frames, tile, in, out, slices); });
}
