// A layer in FP32 or TF32: one matrix product that gathers its windows as it goes, and adds
// the bias and the activation. Both sides are [frame][time][channel].
//
// The rows are the frames' output steps. A block takes a tile of 256 rows and 64 or 48 columns, and
// each warp 32 of those rows. fp32_tile.cuh and tf32_tile.cuh multiply one.
#pragma once

#include "kernels/cuda/mma.cuh"
#include "kernels/cuda/samples.cuh"
#include "kernels/cuda/survey/pool.cuh"

struct Fp32Layer {
    static constexpr int rows = block_threads, widest = 64, slice = 16;

    iqf_layer shape;
    int width;       // of a tile
    bool is_aligned; // each four terms of a window lie together, on a boundary of 16 bytes
    bool in_tf32;
    bool runs_backwards; // through its tiles, if it is launched alone in TF32
    // If each tap has whole slices, the slices take the taps in turn. Neighbouring rows then read
    // the same inputs soon after each other, while those are in the L1 cache.
    int taps_in_turn;     // or 1
    const float *weights; // [tiles across][slices], each [slice][widest] or as in_tf32_slice says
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
        taps_in_turn = channels % slice == 0 ? layer.taps : 1;
        is_aligned = channels % slice == 0 ||
                     (layer.dilation == 1 && depth() % 4 == 0 && layer.stride * channels % 4 == 0 &&
                      layer.in_steps * channels % 4 == 0);
        width = is_aligned && iqf_round_up(columns, 48) < iqf_round_up(columns, 64) ? 48 : 64;
        constexpr int in_a_slice = slice * widest;
        IQF_TRY(
            store_table(device, weights, int64_t(across()) * slices() * in_a_slice, [&](int64_t i) {
                const int s = int(i / in_a_slice % slices()), within = int(i % in_a_slice);
                const Place place =
                    in_tf32 ? in_tf32_slice(within) : Place{within / widest, within % widest};
                const int k = s % taps_in_turn * channels + s / taps_in_turn * slice + place.term;
                const int64_t column = i / in_a_slice / slices() * width + place.column;
                const float weight =
                    k < depth() && column < columns ? layer.weights[column * depth() + k] : 0;
                return in_tf32 ? rounded_to_tf32(weight) : weight;
            }));
        return store_table(device, bias, across() * width,
                           [&](int64_t i) { return i < columns ? layer.bias[i] : 0; });
    }

  private:
    struct Place {
        int term, column;
    };

    // The weights lie as the tensor cores take them: [pair of a lane's columns][half of its
    // terms][lane][term][column].
    Place in_tf32_slice(int i) const
    {
        const int lane = i / 4 % 32, c = i / 256 * 2 + i % 2;
        return {lane % 4 * 4 + i / 128 % 2 * 2 + i / 2 % 2,
                c < 4 ? lane / 4 * 4 + c : 32 + lane / 4 * (width / 8 - 4) + c - 4};
    }
};

// A lane has 4 + More columns of the tile.
template <int More, bool IsAligned>
struct Fp32Shape {
};

// Returns use(the shape of the layer's tiles).
#pragma nv_exec_check_disable
template <class Use>
__host__ __device__ __forceinline__ auto with_tile_shape(const Fp32Layer &layer, Use use)
{
    if (!layer.is_aligned)
        return use(Fp32Shape<4, false>{});
    if (layer.width == Fp32Layer::widest)
        return use(Fp32Shape<4, true>{});
    return use(Fp32Shape<2, true>{});
}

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
    const Fp32Layer &layer;
    int top, rows;
    int starts[4];
    int tap = 0, place = threadIdx.x % 4 * 4; // of the lane's next terms, in an aligned window

    __device__ WindowRows(const Fp32Layer &layer, int frames, int tile) : layer(layer)
    {
        const iqf_layer &shape = layer.shape;
        top = tile / layer.across() * Fp32Layer::rows + threadIdx.x / 32 * 32;
        rows = frames * shape.out_steps;
        const int lane = threadIdx.x % 32, row = min(top + lane, rows - 1);
        const int start =
            (row / shape.out_steps * shape.in_steps + row % shape.out_steps * shape.stride) *
            shape.in_channels;
#pragma unroll
        for (int i = 0; i < 4; i++)
            starts[i] = __shfl_sync(whole_warp, start, lane / 4 + 8 * i);
    }

    // Takes the slices in order, by the number of each one's first term.
    __device__ __forceinline__ void fetch(const float *in, int first, Four (&terms)[4])
    {
        const int channels = layer.shape.in_channels, pitch = layer.shape.dilation * channels;
        const int k = first + threadIdx.x % 4 * 4, depth = layer.depth();
        if constexpr (IsAligned) {
#pragma unroll
            for (int i = 0; i < 4; i++)
                terms[i] =
                    *reinterpret_cast<const Four *>(in + (starts[i] + (k < depth ? place : 0)));
            const bool is_last = ++tap == layer.taps_in_turn;
            place += is_last ? Fp32Layer::slice - (tap - 1) * pitch : pitch;
            tap = is_last ? 0 : tap;
        } else {
#pragma unroll
            for (int j = 0; j < 4; j++) {
                const int term = k + j < depth ? k + j : 0;
#pragma unroll
                for (int i = 0; i < 4; i++)
                    terms[i].values[j] = in[starts[i] + term / channels * pitch + term % channels];
            }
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

// A lane's sums, for 8 rows. Eight lanes share a row. That with the number `part` has a run of 4
// columns and, from column 32 on, a run of `More`.
template <int More>
struct LaneSums {
    float of[8][4 + More];
    int left, part;

    __device__ __forceinline__ LaneSums(const Fp32Layer &layer, int tile, int part)
        : left(tile % layer.across() * layer.width), part(part)
    {
        const float *bias = layer.bias + left;
#pragma unroll
        for (int c = 0; c < 4 + More; c++) {
            const float start = __ldg(bias + (c < 4 ? part * 4 + c : 32 + part * More + c - 4));
#pragma unroll
            for (int r = 0; r < 8; r++)
                of[r][c] = start;
        }
    }

    // step_of(r) is the place of row r among the `rows`.
    template <class StepOf>
    __device__ __forceinline__ void store(const Fp32Layer &layer, int rows, StepOf step_of,
                                          float *out) const
    {
#pragma unroll
        for (int r = 0; r < 8; r++) {
            if (const int step = step_of(r); step < rows) {
                float *line = out + int64_t(step) * layer.shape.out_channels;
                store_sums<4>(layer.shape, of[r], line, left + part * 4);
                store_sums<More>(layer.shape, of[r] + 4, line, left + 32 + part * More);
            }
        }
    }
};
