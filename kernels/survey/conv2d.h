/* A convolution or a dense layer, in FP32, by one thread block. */
#ifndef IQF_SURVEY_CONV2D_H
#define IQF_SURVEY_CONV2D_H

#include <string.h>

#include "kernels/common/thread_block.h"
#include "kernels/ops/conv2d.h"

/* A thread keeps the sums of TILE_POINTS output points by TILE_CHANNELS channels in registers. The
 * channels are two vectors on a CPU, and one 16-byte load on a GPU. */
#ifdef __CUDACC__
typedef float channel_vector;
enum { TILE_VECTORS = 4 };
#define PER_BLOCK_VECTORISED PER_BLOCK_NOINLINE
#define PER_THREAD_INLINE static __forceinline__ __device__
#else
#include "base/simd.h"
typedef simd_floats channel_vector;
enum { TILE_VECTORS = 2 };
#define PER_BLOCK_VECTORISED SIMD_CLONES __attribute__((unused)) static
#define PER_THREAD_INLINE SIMD_INLINE
#endif

typedef struct __attribute__((aligned(16), may_alias)) channel_tile {
    channel_vector of[TILE_VECTORS];
} channel_tile;

typedef struct __attribute__((aligned(16), may_alias)) input_quad {
    float of[4];
} input_quad;

enum { TILE_POINTS = 4, TILE_CHANNELS = sizeof(channel_tile) / sizeof(float), MOST_SPLIT = 8 };
enum { SPLITTING_THREADS = MOST_LANES > 1 ? 256 : 1 }; /* fixed, so that sums keep their order */

/* Adds the products of inputs `first`, `first + step` and so on, under one row of the kernel, where
 * they are neighbours. `run` of them, which is 1 or 4, are loaded at once. */
PER_THREAD_INLINE void add_kernel_row(const float *in, const int *starts, const float *weights,
                                      int pitch, int first, int step, int end, int run,
                                      channel_tile *sums)
{
    for (int k = first * run; k < end; k += step * run) {
        input_quad x[TILE_POINTS];
        for (int p = 0; p < TILE_POINTS; p++) {
            if (run == 4)
                x[p] = *(const input_quad *)(in + (starts[p] + k));
            else
                x[p].of[0] = in[starts[p] + k];
        }
#ifdef __CUDACC__
        channel_tile
            loaded[4]; /* all before the first product; a CPU would copy them through memory */
        for (int i = 0; i < run; i++) {
            const float4 four = __ldg((const float4 *)(weights + (k + i) * pitch));
            loaded[i] = {{four.x, four.y, four.z, four.w}};
        }
#endif
        for (int i = 0; i < run; i++) {
#ifdef __CUDACC__
            const channel_tile *w = &loaded[i];
#else
            const channel_tile *w = (const channel_tile *)(weights + (int64_t)(k + i) * pitch);
#endif
            for (int p = 0; p < TILE_POINTS; p++)
                for (int v = 0; v < TILE_VECTORS; v++)
                    sums[p].of[v] += x[p].of[i] * w->of[v];
        }
    }
}

/* Neighbouring threads take neighbouring channels, and so read the weights together. Where a layer
 * has too few tiles to occupy the block, several lanes split each one's inputs. */
PER_BLOCK_VECTORISED void convolve_2d(const iqf_conv2d *shape, const float *parameters,
                                      const float *in, float *out)
{
    const iqf_conv2d layer = *shape;
    const int points = layer.out.rows * layer.out.columns, pitch = layer.out.pitch;
    const int across = pitch / TILE_CHANNELS, span = layer.kernel_columns * layer.in.pitch;
    const int tiles = (points + TILE_POINTS - 1) / TILE_POINTS * across;
    int lanes = 1;
    while (lanes < MOST_SPLIT && 2 * lanes * tiles <= SPLITTING_THREADS)
        lanes *= 2;
    BLOCK_FOR (task, (tiles * lanes + MOST_LANES - 1) / MOST_LANES * MOST_LANES) {
        const int own = task / lanes, lane = task % lanes;
        const int first = own / across * TILE_POINTS, channel = own % across * TILE_CHANNELS;
        const float *bias = parameters + layer.offset + channel;
        int starts[TILE_POINTS];
        channel_tile sums[TILE_POINTS];
        for (int p = 0; p < TILE_POINTS; p++) {
            const int point = IQF_MIN(first + p, points - 1);
            const int row = point / layer.out.columns * layer.row_stride;
            const int column = point % layer.out.columns * layer.column_stride;
            const channel_vector zero = {0};
            starts[p] = (row * layer.in.columns + column) * layer.in.pitch;
            for (int v = 0; v < TILE_VECTORS; v++)
                sums[p].of[v] = zero;
        }
        for (int64_t row = 0; row < layer.kernel_rows; row++) {
            const float *inputs = in + row * layer.in.columns * layer.in.pitch;
            const float *weights = bias + (1 + row * span) * pitch;
            if (MOST_LANES > 1 && layer.in.pitch % 4 == 0)
                add_kernel_row(inputs, starts, weights, pitch, lane, lanes, span, 4, sums);
            else
                add_kernel_row(inputs, starts, weights, pitch, lane, lanes, span, 1, sums);
        }
        for (int p = 0; p < TILE_POINTS; p++) {
            float values[TILE_CHANNELS];
            memcpy(values, &sums[p], sizeof values);
            for (int c = 0; c < TILE_CHANNELS; c++)
                values[c] = max_float(sum_over_lanes(values[c], lanes) + bias[c],
                                      layer.relu ? 0 : -INFINITY);
            memcpy(&sums[p], values, sizeof values);
            if (lane == 0 && first + p < points)
                *(channel_tile *)(out + (int64_t)(first + p) * pitch + channel) = sums[p];
        }
    }
}

#endif
