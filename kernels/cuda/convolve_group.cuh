// One block's work on a group of fused convolutions, which convolutions.cuh describes.
#pragma once

#include "kernels/cuda/convolutions.cuh"
#include "kernels/cuda/mma.cuh"
#include "kernels/cuda/samples.cuh"

// One thread a row. An I/Q pair is one word.
__device__ inline void unfold_input(const FusedGroup &group, const uint32_t *in, char *shared)
{
    const auto &u = group.unfolded;
    for (int row = threadIdx.x; row < group.frames * u.out_steps; row += block_threads) {
        const uint32_t *window =
            as_base(in + row / u.out_steps * u.in_steps + row % u.out_steps * u.stride);
        const auto word = [&](int tap) { // the weights past the last tap are zeros
            return window[min(tap, u.taps - 1) * u.dilation];
        };
        uint4 *to = reinterpret_cast<uint4 *>(shared + row * u.pitch);
#pragma unroll 2
        for (int tap = 0; tap < u.taps; tap += step_depth / 2) {
            *to++ = {word(tap), word(tap + 1), word(tap + 2), word(tap + 3)};
            *to++ = {word(tap + 4), word(tap + 5), word(tap + 6), word(tap + 7)};
        }
    }
}

__device__ inline void copy_input(const FusedGroup &group, const uint4 *in, char *shared)
{
#pragma unroll 8
    for (int i = threadIdx.x; i < group.in_bytes / 16; i += block_threads)
        *reinterpret_cast<uint4 *>(shared + __ldg(group.places + i)) = in[i];
}

__device__ inline uint32_t finish_pair(float a, float b, float lowest)
{
#if __CUDA_ARCH__ >= 800
    const __half2 pair = __hmax2(__floats2half2_rn(a, b), __float2half2_rn(lowest));
#else
    const __half2 pair = __floats2half2_rn(fmaxf(a, lowest), fmaxf(b, lowest));
#endif
    return *reinterpret_cast<const uint32_t *>(&pair);
}

// What one step needs from global memory.
struct Step {
    uint4 weights[2];
    int offset;
};

// A warp's tile: 4 x 4 products of 16 rows by 8 columns. Weights are fetched ahead of their step.
class Tile
{
  public:
    __device__ Tile(const FusedLayer &layer, int index, int lane)
        : row(index % layer.row_tiles * tile_rows), lane(lane),
          channel(index / layer.row_tiles * tile_columns + lane % 4 * 8),
          weights(as_base(layer.weights + index / layer.row_tiles * layer.steps * 64 + lane)),
          offsets(as_base(layer.step_offsets)), even(fetch(0)), odd(fetch(1))
    {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            rows[i] = __ldg(layer.in_rows + row + lane % 16 + 16 * i);
            bias[i] = __ldg(reinterpret_cast<const float2 *>(layer.bias + channel) + i);
        }
    }

    __device__ __forceinline__ void convolve(const FusedLayer &layer, unsigned shared, char *out)
    {
        float sums[4][4][4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            rows[i] += shared + lane / 16 * 16;
#pragma unroll
            for (int m = 0; m < 4; m++) {
                sums[m][i][0] = sums[m][i][2] = bias[i].x;
                sums[m][i][1] = sums[m][i][3] = bias[i].y;
            }
        }
        int left = layer.steps;
#pragma unroll 1
        do {
            weights += 2 * 64;
            offsets += 2;
            add_step(even, sums);
            even = fetch(0);
            add_step(odd, sums);
            odd = fetch(1);
        } while ((left -= 2) > 0);

        int places[8];
        const int *out_rows = as_base(layer.out_rows + row + lane / 4);
#pragma unroll
        for (int i = 0; i < 8; i++)
            places[i] = __ldg(out_rows + 8 * i);
        out = as_base(out + 2 * channel);
        const int least_place = channel < layer.channels ? 0 : INT_MAX;
#pragma unroll
        for (int i = 0; i < 8; i++) {
            const auto pair = [&](int n) {
                return finish_pair(sums[i / 2][n][i % 2 * 2], sums[i / 2][n][i % 2 * 2 + 1],
                                   layer.lowest);
            };
            store_if(places[i] >= least_place, out + places[i],
                     {pair(0), pair(1), pair(2), pair(3)});
        }
    }

  private:
    __device__ Step fetch(int step) const
    {
        return {{__ldg(weights + step * 64), __ldg(weights + step * 64 + 32)},
                __ldg(offsets + step)};
    }

    __device__ __forceinline__ void add_step(const Step &step, float (&sums)[4][4][4]) const
    {
        uint32_t a[4][4];
#pragma unroll
        for (int m = 0; m < 4; m++)
            load_matrix(rows[m] + step.offset, a[m]);
#pragma unroll
        for (int m = 0; m < 4; m++) {
#pragma unroll
            for (int n = 0; n < 2; n++) {
                add_product(a[m], step.weights[n].x, step.weights[n].y, sums[m][2 * n]);
                add_product(a[m], step.weights[n].z, step.weights[n].w, sums[m][2 * n + 1]);
            }
        }
    }

    // An `if` would become a branch round the conversions too.
    __device__ static void store_if(bool is_wanted, void *to, uint4 value)
    {
        asm volatile(
            "{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.v4.b32 [%1], {%2, %3, %4, %5}; }" ::"r"(
                int(is_wanted)),
            "l"(to), "r"(value.x), "r"(value.y), "r"(value.z), "r"(value.w)
            : "memory");
    }

    int row, lane, channel;
    const uint4 *weights;
    const int *offsets;
    Step even, odd;
    unsigned rows[4];
    float2 bias[4];
};

// Takes set number `set` of the group's frames. The same kernel may have written the input.
__device__ __forceinline__ void convolve_group(const FusedGroup &group, int set, const __half *in,
                                               __half *out, char *shared)
{
    in += int64_t(set) * group.in_bytes / 2;
    out += int64_t(set) * group.out_bytes / 2;
    if (group.places)
        copy_input(group, reinterpret_cast<const uint4 *>(in), shared);
    else
        unfold_input(group, reinterpret_cast<const uint32_t *>(in), shared);

    for (int i = 0; i < group.layer_count; i++) {
        const FusedLayer &layer = group.layers[i];
        char *to = i + 1 < group.layer_count ? shared : reinterpret_cast<char *>(out);
        // Neighbouring warps take the same columns, so they find each other's weights in the cache.
        // Where tiles are too few for all the warps, it is not always the same ones that rest.
        constexpr int warps = block_threads / 32;
        const int tiles = layer.row_tiles * layer.column_tiles;
        const int first = (threadIdx.x / 32 + 2 * (set + i)) % warps;
        __syncthreads();
        for (int index = first; index < tiles; index += warps)
            Tile(layer, index, threadIdx.x % 32)
                .convolve(layer, unsigned(__cvta_generic_to_shared(shared)), to);
    }
}
