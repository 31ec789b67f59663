// A layer in FP32, for cards without tensor cores: one matrix product that gathers its windows as
// it goes, and adds the bias and the activation. Both sides are [frame][time][channel].
//
// The rows are the frames' output steps. A block takes a tile of 256 rows and 64 or 48 columns, and
// each warp 32 of those rows. A lane keeps 8 x 8 or 8 x 6 sums, so that 4 loads from shared memory
// serve 64 multiply-adds. The next slice of both operands is on its way to registers meanwhile.
#pragma once

#include "kernels/cuda/survey/pool.cuh"

struct Fp32Layer {
    static constexpr int rows = block_threads, widest = 64, slice = 16;

    iqf_layer shape;
    int width;            // of a tile
    bool is_aligned;      // each four terms of a window lie together, on a boundary of 16 bytes
    const float *weights; // [tiles across][depth in whole slices][widest]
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

    iqf_status set_up(iqf_device *device, const iqf_layer &layer)
    {
        shape = layer;
        const int channels = layer.in_channels, columns = layer.out_channels;
        is_aligned = channels % 4 == 0 ||
                     (layer.dilation == 1 && depth() % 4 == 0 && layer.stride * channels % 4 == 0 &&
                      layer.in_steps * channels % 4 == 0);
        width = is_aligned && iqf_round_up(columns, 48) < iqf_round_up(columns, 64) ? 48 : 64;
        const int64_t padded = slices() * slice;
        IQF_TRY(store_table(device, weights, across() * padded * widest, [&](int64_t i) {
            const int64_t k = i / widest % padded,
                          column = i / widest / padded * width + i % widest;
            return k < depth() && column < columns ? layer.weights[column * depth() + k] : 0;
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

// A lane's rows are two runs of 4, 16 apart. Its columns are a run of 4 and, from column 32 on, a
// run of `More`.
template <int More, bool IsAligned>
__device__ __forceinline__ void multiply_tile(const Fp32Layer &layer, int frames, int tile,
                                              const float *in, float *out, Fp32Slices &slices)
{
    using Four = Packet<float, 4>;
    using Rest = Packet<float, More>;
    constexpr int slice = Fp32Layer::slice;
    const iqf_layer &shape = layer.shape;
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const int rows = frames * shape.out_steps, depth = layer.depth(), channels = shape.in_channels;
    const int top = tile / layer.across() * Fp32Layer::rows + 32 * warp;
    const int left = tile % layer.across() * layer.width;
    const int skipped = (shape.dilation - 1) * channels; // after each tap

    const int own_row = min(top + lane, rows - 1);
    const int own_start =
        (own_row / shape.out_steps * shape.in_steps + own_row % shape.out_steps * shape.stride) *
        channels;
    int starts[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        starts[i] = __shfl_sync(whole_warp, own_start, lane / 4 + 8 * i);
    const Four *weights = reinterpret_cast<const Four *>(layer.weights) +
                          (tile % layer.across() * layer.slices() * block_threads + threadIdx.x);

    Four next_inputs[4], next_weights;
    const auto fetch = [&](int first) {
        const auto place_of = [&](int k) {
            return k >= depth ? 0 : skipped ? k + k / channels * skipped : k;
        };
        const int k = first + lane % 4 * 4, place = place_of(k);
        next_weights = weights[first / slice * block_threads];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            if constexpr (IsAligned)
                next_inputs[i] = *reinterpret_cast<const Four *>(in + (starts[i] + place));
            else
                for (int j = 0; j < 4; j++)
                    next_inputs[i].values[j] = in[starts[i] + place_of(k + j)];
        }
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

    const int columns = shape.out_channels;
    const float lowest = shape.relu ? 0 : -INFINITY;
    const auto store = [&](auto packet, const float *values, float *line, int first) {
        constexpr int count = sizeof packet / sizeof(float);
#pragma unroll
        for (int c = 0; c < count; c++)
            packet.values[c] = fmaxf(values[c], lowest);
        if (columns % 4 == 0 && first < columns)
            *reinterpret_cast<decltype(packet) *>(line + first) = packet;
        else if (columns % 4 != 0)
#pragma unroll
            for (int c = 0; c < count; c++)
                if (first + c < columns)
                    line[first + c] = packet.values[c];
    };
#pragma unroll
    for (int r = 0; r < 8; r++) {
        if (const int step = top + row + r / 4 * 16 + r % 4; step < rows) {
            store(Four{}, sums[r], out + int64_t(step) * columns, left + column);
            store(Rest{}, sums[r] + 4, out + int64_t(step) * columns, left + later_column);
        }
    }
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
