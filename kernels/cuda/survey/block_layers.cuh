// Any layer of a network, for a few frames, by one block. It is for kernels that decide on the
// device how much there is to do, and so cannot call cuBLAS.
//
// Both sides are [frame][time][channel], with bias and activation applied.
#pragma once

#include "kernels/cuda/survey/fp32_tile.cuh"
#include "kernels/cuda/survey/tf32_tile.cuh"

template <class T>
struct BlockLayer {
    iqf_layer shape;
    const T *weights;
    const float *bias;
    Fp32Layer fp32; // in place of those, if it has weights
};

// 64 rows of each operand, 32 deep. The padding puts a fragment's rows in different banks.
struct alignas(16) OperandTiles {
    static constexpr int side = 64, depth = 32;
    float inputs[side][depth + 4], weights[side][depth + 4];
};

// A warp takes 16 rows by 32 columns. A lane has two rows, 8 apart, and two of every 8 columns.
__device__ __forceinline__ void add_tile(const OperandTiles &tiles, int row, int column,
                                         float (&sums)[4][4])
{
    const int group = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
    const float *upper = tiles.inputs[row + group], *lower = tiles.inputs[row + group + 8];
#pragma unroll 2
    for (int k = 0; k < OperandTiles::depth; k += 4) {
        const auto four = [k](const float *values) {
            return *reinterpret_cast<const float4 *>(values + k);
        };
#pragma unroll
        for (int i = 0; i < 16; i++) {
            const float4 a = four(i % 4 < 2 ? upper : lower);
            const float4 b = four(tiles.weights[column + 8 * (i / 4) + 2 * member + i % 2]);
            float &sum = sums[i / 4][i % 4];
            sum = fmaf(a.x, b.x, fmaf(a.y, b.y, fmaf(a.z, b.z, fmaf(a.w, b.w, sum))));
        }
    }
}

// The rows of the product are the frames' output steps. Windows are gathered as tiles are filled.
template <class T, class Out>
__device__ void block_convolve(const BlockLayer<T> &layer, int frames, const T *in, Out *out,
                               OperandTiles &tiles)
{
    constexpr int side = OperandTiles::side, warps = block_threads / 32;
    const iqf_layer shape = layer.shape;
    const int rows = frames * shape.out_steps, columns = shape.out_channels;
    const int depth = shape.taps * shape.in_channels, warp = threadIdx.x / 32,
              lane = threadIdx.x % 32;
    const int row_tiles = (rows + side - 1) / side, column_tiles = (columns + side - 1) / side;
    for (int tile = 0; tile < row_tiles * column_tiles; tile++) {
        const int top = tile / column_tiles * side, left = tile % column_tiles * side;
        const int own_row = warp % 4 * 16, own_column = warp / 4 * 32;
        int starts[side / warps];
#pragma unroll
        for (int i = 0; i < side / warps; i++) {
            const int row = min(top + warp + warps * i, rows - 1);
            starts[i] =
                (row / shape.out_steps * shape.in_steps + row % shape.out_steps * shape.stride) *
                shape.in_channels;
        }
        float sums[4][4] = {};
        for (int k = lane; k - lane < depth; k += OperandTiles::depth) {
            const int within =
                k / shape.in_channels * shape.dilation * shape.in_channels + k % shape.in_channels;
            T inputs[side / warps] = {}, weights[side / warps] = {};
#pragma unroll
            for (int i = 0; i < side / warps; i++) {
                const int64_t column = min(left + warp + warps * i, columns - 1);
                if (k < depth) {
                    inputs[i] = in[starts[i] + within];
                    weights[i] = layer.weights[column * depth + k];
                }
            }
            __syncthreads();
#pragma unroll
            for (int i = 0; i < side / warps; i++) {
                tiles.inputs[warp + warps * i][lane] = float(inputs[i]);
                tiles.weights[warp + warps * i][lane] = float(weights[i]);
            }
            __syncthreads();
            if (top + own_row < rows)
                add_tile(tiles, own_row, own_column, sums);
        }
#pragma unroll
        for (int i = 0; i < 16; i++) {
            const int row = top + own_row + lane / 4 + i % 4 / 2 * 8;
            const int column = left + own_column + 8 * (i / 4) + lane % 4 * 2 + i % 2;
            if (row < rows && column < columns)
                out[row * columns + column] =
                    Out(fmaxf(sums[i / 4][i % 4] + layer.bias[column], shape.relu ? 0 : -INFINITY));
        }
    }
}

// A dense layer has too few rows to fill those tiles. Here a thread takes one output of eight
// frames, whose inputs it finds side by side in shared memory.
struct alignas(16) DenseInputs {
    static constexpr int frames = 8, most = 512, run = 8;
    float values[most][frames];

    static __device__ bool suits(const iqf_layer &shape)
    {
        return shape.in_steps == 1 && shape.in_channels <= most && shape.in_channels % run == 0;
    }
};

template <class T, class Out>
__device__ void block_dense(const BlockLayer<T> &layer, int frames, const T *in, Out *out,
                            DenseInputs &inputs)
{
    constexpr int group = DenseInputs::frames, run = 16 / sizeof(T);
    const int depth = layer.shape.in_channels, columns = layer.shape.out_channels;
    for (int first = 0; first < frames; first += group) {
        __syncthreads();
        for (int i = threadIdx.x; i < group * depth; i += block_threads)
            inputs.values[i / group][i % group] =
                float(in[min(first + i % group, frames - 1) * depth + i / group]);
        __syncthreads();
        for (int column = threadIdx.x; column < columns; column += block_threads) {
            const auto *weights =
                reinterpret_cast<const Packet<T, run> *>(layer.weights + column * depth);
            float sums[group] = {};
#pragma unroll 4
            for (int k = 0; k < depth / run; k++) {
                const Packet<T, run> packet = weights[k];
#pragma unroll
                for (int i = 0; i < run * group; i++)
                    sums[i % group] += float(packet.values[i / group]) *
                                       inputs.values[k * run + i / group][i % group];
            }
#pragma unroll
            for (int f = 0; f < group; f++)
                if (first + f < frames)
                    out[(first + f) * columns + column] =
                        Out(fmaxf(sums[f] + layer.bias[column], layer.shape.relu ? 0 : -INFINITY));
        }
    }
}

// Not inlined, since it takes every register.
static __device__ __noinline__ void block_fp32_layer(const Fp32Layer &layer, int frames,
                                                     const float *in, float *out)
{
    extern __shared__ Fp32Slices slices[];
#pragma unroll 1
    for (int tile = 0; tile < layer.tiles(frames); tile++)
        if (layer.in_tf32)
            run_tf32_tile(layer, frames, tile, in, out, *slices);
        else
            run_fp32_tile(layer, frames, tile, in, out, *slices);
}

// `shared` is the start of the block's dynamic shared memory.
template <class T, class Out>
__device__ void block_layer(const BlockLayer<T> &layer, int frames, const T *in, Out *out,
                            void *shared)
{
    static_assert(sizeof(DenseInputs) <= sizeof(OperandTiles));
    if constexpr (std::is_same_v<T, float>)
        if (layer.fp32.weights)
            return block_fp32_layer(layer.fp32, frames, in, out);
    if (DenseInputs::suits(layer.shape))
        block_dense(layer, frames, in, out, *static_cast<DenseInputs *>(shared));
    else
        block_convolve(layer, frames, in, out, *static_cast<OperandTiles *>(shared));
}

template <class T>
__device__ void block_pool(const iqf_layer &shape, int frames, const T *in, T *out)
{
    const int channels = shape.in_channels, steps = shape.in_steps;
    for (int i = threadIdx.x; i < frames * channels; i += block_threads) {
        const int frame = i / channels, channel = i % channels;
        const T *column = in + frame * steps * channels + channel;
        pool_channels<1>(
            steps, channels, [&](int step) { return Packet<T, 1>{column[step * channels]}; },
            out + 2 * frame * channels + channel);
    }
}
