// A layer in FP32 or TF32: one matrix product that gathers its windows as
// it goes, and adds the bias and the activation. Both sides are [frame][time][channel].
//
// The rows are the frames' output steps. A block takes a tile of 256 rows and 64 or 48 columns, and
// each warp 32 of those rows. In FP32 a lane keeps 8 x 8 or 8 x 6 sums, so that 4 loads from shared
// memory serve 64 multiply-adds. The next slice of both operands is on its way to registers
// meanwhile. In TF32 what a lane loads is already its part of the tensor cores' operands.
#pragma once

#include <cuda_pipeline.h>

#include "kernels/cuda/mma.cuh"
#include "kernels/cuda/samples.cuh"
#include "kernels/cuda/survey/pool.cuh"

struct Fp32Layer {
    static constexpr int rows = block_threads, widest = 64, slice = 16;

    iqf_layer shape;
    int width;       // of a tile
    bool is_aligned; // each four terms of a window lie together, on a boundary of 16 bytes
    bool in_tf32;
    const float *weights; // [tiles across][slices], each [slice][widest]; in TF32, the transpose
    const float *bias;    // for whole tiles

    __host__ __device__ int depth() const
    {
        return shape.taps * shape.in_channels;
    }

    __host__ __device__ int slices() const
    {
        return (depth() + slice - 1) / slice;
    }

    __host__ __device__ int across() const
    {
        return (shape.out_channels + width - 1) / width;
    }

    __host__ __device__ int tiles(int frames) const
    {
        return (frames * shape.out_steps + rows - 1) / rows * across();
    }

    iqf_status set_up(iqf_device *device, const iqf_layer &layer, iqf_precision precision)
    {
        shape = layer;
        in_tf32 = precision == IQF_TF32;
        const int channels = layer.in_channels, columns = layer.out_channels;
        is_aligned = channels % 4 == 0 ||
                     (layer.dilation == 1 && depth() % 4 == 0 && layer.stride * channels % 4 == 0 &&
                      layer.in_steps * channels % 4 == 0);
        width = is_aligned && iqf_round_up(columns, 48) < iqf_round_up(columns, 64) ? 48 : 64;
        const int64_t padded = slices() * slice;
        IQF_TRY(store_table(device, weights, across() * padded * widest, [&](int64_t i) {
            const int64_t within = i % (slice * widest), first = (i - within) / widest;
            const int64_t k = first % padded + (in_tf32 ? within % slice : within / widest);
            const int64_t column = first / padded * width + (in_tf32 ? within / slice : i % widest);
            const float weight =
                k < depth() && column < columns ? layer.weights[column * depth() + k] : 0;
            return in_tf32 ? rounded_to_tf32(weight) : weight;
        }));
        return store_table(device, bias, across() * width,
                           [&](int64_t i) { return i < columns ? layer.bias[i] : 0; });
    }
};

struct alignas(16) Fp32Slices {
    // A warp's inputs, transposed. The padding puts the four lanes of a row in different banks.
    struct alignas(16) FourTerms {
        float values[4][32], padding[8];
    } inputs[block_threads / 32][Fp32Layer::slice / 4];
    float weights[Fp32Layer::slice][Fp32Layer::widest];
};

using Four = Packet<float, 4>;

// A warp's 32 rows of a tile. Of each slice, lane l takes four terms from 4 (l mod 4), in row l / 4
// and every eighth after it. Past the depth it takes any, since the weights are zero there.
template <bool IsAligned>
struct WindowRows {
    int top, rows, depth, channels;
    int skipped; // after each tap
    int starts[4];

    __device__ WindowRows(const Fp32Layer &layer, int frames, int tile)
    {
        const iqf_layer &shape = layer.shape;
        top = tile / layer.across() * Fp32Layer::rows + threadIdx.x / 32 * 32;
        rows = frames * shape.out_steps;
        depth = layer.depth();
        channels = shape.in_channels;
        skipped = (shape.dilation - 1) * channels;
        const int lane = threadIdx.x % 32, row = min(top + lane, rows - 1);
        const int start =
            (row / shape.out_steps * shape.in_steps + row % shape.out_steps * shape.stride) *
            channels;
#pragma unroll
        for (int i = 0; i < 4; i++)
            starts[i] = __shfl_sync(whole_warp, start, lane / 4 + 8 * i);
    }

    // For the samples that each row adds to the one before.
    __device__ void ask_early(const float *in, const iqf_layer &shape) const
    {
        constexpr int line = 128 / sizeof(float);
        for (int k = threadIdx.x % 4 * line; k < min(shape.stride * channels, depth); k += 4 * line)
#pragma unroll
            for (int i = 0; i < 4; i++)
                prefetch(in + (starts[i] + k));
    }

    __device__ __forceinline__ void fetch(const float *in, int first, Four (&terms)[4]) const
    {
        const auto place_of = [&](int k) {
            return k >= depth ? 0 : skipped ? k + k / channels * skipped : k;
        };
        const int k = first + threadIdx.x % 4 * 4, place = place_of(k);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            if constexpr (IsAligned)
                terms[i] = *reinterpret_cast<const Four *>(in + (starts[i] + place));
            else
                for (int j = 0; j < 4; j++)
                    terms[i].values[j] = in[starts[i] + place_of(k + j)];
        }
    }
};

// Activates neighbouring sums of a row, and stores those that the layer has.
template <int Count>
__device__ __forceinline__ void store_sums(const iqf_layer &shape, const float *sums, float *line,
                                           int first)
{
    const int columns = shape.out_channels;
    Packet<float, Count> packet;
#pragma unroll
    for (int c = 0; c < Count; c++)
        packet.values[c] = fmaxf(sums[c], shape.relu ? 0 : -INFINITY);
    if (columns % 4 == 0 && first < columns)
        *reinterpret_cast<decltype(packet) *>(line + first) = packet;
    else if (columns % 4 != 0)
#pragma unroll
        for (int c = 0; c < Count; c++)
            if (first + c < columns)
                line[first + c] = packet.values[c];
}

// A lane's rows are two runs of 4, 16 apart. Its columns are a run of 4 and, from column 32 on, a
// run of `More`.
template <int More, bool IsAligned>
__device__ __forceinline__ void multiply_tile(const Fp32Layer &layer, int frames, int tile,
                                              const float *in, float *out, Fp32Slices &slices)
{
    using Rest = Packet<float, More>;
    constexpr int slice = Fp32Layer::slice;
    const WindowRows<IsAligned> windows(layer, frames, tile);
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const int top = windows.top, rows = windows.rows, depth = windows.depth;
    const int left = tile % layer.across() * layer.width;
    const Four *weights = reinterpret_cast<const Four *>(layer.weights) +
                          (tile % layer.across() * layer.slices() * block_threads + threadIdx.x);

    Four next_inputs[4], next_weights;
    const auto fetch = [&](int first) {
        next_weights = weights[first / slice * block_threads];
        windows.fetch(in, first, next_inputs);
    };

    const int row = lane / 8 * 4, column = lane % 8 * 4, later_column = 32 + lane % 8 * More;
    float sums[8][4 + More];
#pragma unroll
    for (int i = 0; i < 8 * (4 + More); i++) {
        const int c = i / 8;
        sums[i % 8][c] = __ldg(layer.bias + left + (c < 4 ? column + c : later_column + c - 4));
    }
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
                    sums[r][c] =
                        fmaf(x[r / 4].values[r % 4],
                             c < 4 ? w.values[c % 4] : later.values[c % 4 % More], sums[r][c]);
            }
        }
    }

#pragma unroll
    for (int r = 0; r < 8; r++) {
        if (const int step = top + row + r / 4 * 16 + r % 4; step < rows) {
            float *line = out + int64_t(step) * layer.shape.out_channels;
            store_sums<4>(layer.shape, sums[r], line, left + column);
            store_sums<More>(layer.shape, sums[r] + 4, line, left + later_column);
        }
    }
}

// The order of a slice's terms is free, so a lane's first two go to one product and its last two to
// another. The weights come through shared memory, two slices at a time.
template <int Width, bool IsAligned>
__device__ __forceinline__ void multiply_tile_in_tf32(const Fp32Layer &layer, int frames, int tile,
                                                      const float *in, float *out,
                                                      Fp32Slices &slices)
{
#if __CUDA_ARCH__ >= 800 // elsewhere TF32 is refused in planning
    const WindowRows<IsAligned> windows(layer, frames, tile);
    const int lane = threadIdx.x % 32, column = tile % layer.across() * Width + lane % 4 * 2;
    const float4 *weights = reinterpret_cast<const float4 *>(layer.weights) +
                            (tile % layer.across() * layer.slices() * block_threads + threadIdx.x);
    static_assert(sizeof slices >= sizeof(float4[4][block_threads]));
    const auto staged = reinterpret_cast<float4(*)[block_threads]>(&slices);
    const auto stage = [&](int first) {
        for (int s = first; s < min(first + 2, layer.slices()); s++)
            __pipeline_memcpy_async(&staged[s % 4][threadIdx.x], weights + s * block_threads,
                                    sizeof(float4));
        __pipeline_commit();
    };
    __syncthreads();
    stage(0);
    windows.ask_early(in, layer.shape);
    float sums[Width / 8][2][4];
#pragma unroll
    for (int i = 0; i < Width; i++)
        sums[i / 8][i / 4 % 2][i % 4] = __ldg(layer.bias + column + i / 8 * 8 + i % 2);
    Four next[4];
    windows.fetch(in, 0, next);
#pragma unroll 1
    for (int s = 0; s < layer.slices(); s++) {
        if (s % 2 == 0) {
            __pipeline_wait_prior(0);
            __syncthreads();
            stage(s + 2);
        }
        float x[4][4];
#pragma unroll
        for (int i = 0; i < 16; i++)
            x[i / 4][i % 4] = rounded_to_tf32(next[i / 4].values[i % 4]);
        windows.fetch(in, (s + 1) * Fp32Layer::slice, next);
#pragma unroll
        for (int n = 0; n < Width / 8; n++) {
            const float4 w = staged[s % 4][32 * n + lane];
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const float *upper = x[i % 2 * 2] + i / 2 * 2,
                            *lower = x[i % 2 * 2 + 1] + i / 2 * 2;
                add_tf32_product({upper[0], lower[0], upper[1], lower[1]}, i < 2 ? w.x : w.z,
                                 i < 2 ? w.y : w.w, sums[n][i % 2]);
            }
        }
    }
#pragma unroll
    for (int r = 0; r < 4; r++) {
        if (const int step = windows.top + lane / 4 + 8 * r; step < windows.rows)
#pragma unroll
            for (int n = 0; n < Width / 8; n++)
                store_sums<2>(layer.shape, sums[n][r / 2] + r % 2 * 2,
                              out + int64_t(step) * layer.shape.out_channels, column + 8 * n);
    }
#endif
}

__device__ __forceinline__ void run_tf32_tile(const Fp32Layer &layer, int frames, int tile,
                                              const float *in, float *out, Fp32Slices &slices)
{
    if (!layer.is_aligned)
        multiply_tile_in_tf32<64, false>(layer, frames, tile, in, out, slices);
    else if (layer.width == Fp32Layer::widest)
        multiply_tile_in_tf32<64, true>(layer, frames, tile, in, out, slices);
    else
        multiply_tile_in_tf32<48, true>(layer, frames, tile, in, out, slices);
}

// One of the layer's tiles for so many frames. The whole block calls this.
__device__ __forceinline__ void run_fp32_tile(const Fp32Layer &layer, int frames, int tile,
                                              const float *in, float *out, Fp32Slices &slices)
{
    if (!layer.is_aligned)
        multiply_tile<4, false>(layer, frames, tile, in, out, slices);
    else if (layer.width == Fp32Layer::widest)
        multiply_tile<4, true>(layer, frames, tile, in, out, slices);
    else
        multiply_tile<2, true>(layer, frames, tile, in, out, slices);
}
