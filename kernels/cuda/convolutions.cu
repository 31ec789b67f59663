#include "kernels/cuda/convolutions.cuh"
#include "kernels/cuda/mma.cuh"

namespace
{

// One thread a row. An I/Q pair is one word.
__device__ void unfold_input(const FusedGroup &group, const uint32_t *in, char *shared)
{
    const auto &u = group.unfolded;
    for (int row = threadIdx.x; row < group.frames * u.out_steps; row += block_threads) {
        const uint32_t *window = in + row / u.out_steps * u.in_steps + row % u.out_steps * u.stride;
        const auto word = [&](int tap) {
            return tap < u.taps ? __ldg(window + tap * u.dilation) : 0;
        };
        uint4 *to = reinterpret_cast<uint4 *>(shared + row * u.pitch);
#pragma unroll 2
        for (int tap = 0; tap < u.taps; tap += step_depth / 2) {
            *to++ = {word(tap), word(tap + 1), word(tap + 2), word(tap + 3)};
            *to++ = {word(tap + 4), word(tap + 5), word(tap + 6), word(tap + 7)};
        }
    }
}

__device__ void copy_input(const FusedGroup &group, const uint4 *in, char *shared)
{
#pragma unroll 8
    for (int i = threadIdx.x; i < group.in_bytes / 16; i += block_threads)
        *reinterpret_cast<uint4 *>(shared + __ldg(group.places + i)) = __ldg(in + i);
}

__device__ uint32_t finish_pair(float a, float b, float lowest)
{
    const __half2 pair = __floats2half2_rn(fmaxf(a, lowest), fmaxf(b, lowest));
    return *reinterpret_cast<const uint32_t *>(&pair);
}

// What one step needs from global memory.
struct Step {
    uint4 weights[2];
    int offset;
};

// A warp's tile is 4 x 4 products of 16 rows by 8 columns. Weights are fetched a step ahead.
__device__ __forceinline__ void convolve_tile(const FusedLayer &layer, int row_tile,
                                              int column_tile, unsigned shared, char *out)
{
    const int lane = threadIdx.x % 32, channel = column_tile * tile_columns + lane % 4 * 8;
    const uint4 *weights = layer.weights + column_tile * layer.steps * 64 + lane;
    const auto fetch = [&](int step) {
        return Step{{__ldg(weights + step * 64), __ldg(weights + step * 64 + 32)},
                    __ldg(layer.step_offsets + step)};
    };
    Step next = fetch(0);
    unsigned rows[4];
    float sums[4][4][4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
        rows[i] = shared + __ldg(layer.in_rows + row_tile * tile_rows + 16 * i + lane % 16) +
                  lane / 16 * 16;
        const float2 bias = __ldg(reinterpret_cast<const float2 *>(layer.bias + channel) + i);
#pragma unroll
        for (int m = 0; m < 4; m++) {
            sums[m][i][0] = sums[m][i][2] = bias.x;
            sums[m][i][1] = sums[m][i][3] = bias.y;
        }
    }

#pragma unroll 2
    for (int step = 0; step < layer.steps; step++) {
        const Step now = next;
        next = fetch(step + 1);
        uint32_t a[4][4];
#pragma unroll
        for (int m = 0; m < 4; m++)
            load_matrix(rows[m] + now.offset, a[m]);
#pragma unroll
        for (int m = 0; m < 4; m++) {
#pragma unroll
            for (int n = 0; n < 2; n++) {
                add_product(a[m], now.weights[n].x, now.weights[n].y, sums[m][2 * n]);
                add_product(a[m], now.weights[n].z, now.weights[n].w, sums[m][2 * n + 1]);
            }
        }
    }

    int places[8];
#pragma unroll
    for (int i = 0; i < 8; i++)
        places[i] = __ldg(layer.out_rows + row_tile * tile_rows + 8 * i + lane / 4);
#pragma unroll
    for (int i = 0; i < 8; i++) {
        const auto pair = [&](int n) {
            return finish_pair(sums[i / 2][n][i % 2 * 2], sums[i / 2][n][i % 2 * 2 + 1],
                               layer.lowest);
        };
        if (places[i] >= 0 && channel < layer.channels)
            *reinterpret_cast<uint4 *>(out + places[i] + 2 * channel) = {pair(0), pair(1), pair(2),
                                                                         pair(3)};
    }
}

} // namespace

__global__ void __launch_bounds__(block_threads, 2)
    convolve_fused(const __grid_constant__ FusedGroup group, const __half *in, __half *out)
{
    extern __shared__ uint4 activations[];
    char *shared = reinterpret_cast<char *>(activations);
    in += int64_t(blockIdx.x) * group.in_bytes / 2;
    out += int64_t(blockIdx.x) * group.out_bytes / 2;
    if (group.places)
        copy_input(group, reinterpret_cast<const uint4 *>(in), shared);
    else
        unfold_input(group, reinterpret_cast<const uint32_t *>(in), shared);

    for (int i = 0; i < group.layer_count; i++) {
        const FusedLayer &layer = group.layers[i];
        char *to = i + 1 < group.layer_count ? shared : reinterpret_cast<char *>(out);
        __syncthreads();
        // Neighbouring warps take the same columns, so they find each other's weights in the cache.
        for (int tile = threadIdx.x / 32; tile < layer.row_tiles * layer.column_tiles;
             tile += block_threads / 32)
            convolve_tile(layer, tile % layer.row_tiles, tile / layer.row_tiles,
                          unsigned(__cvta_generic_to_shared(shared)), to);
    }
}
