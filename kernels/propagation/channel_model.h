/* The noise, the fades and the tones of the model in channel.h, for one tile of one channel.
 *
 * A fade is white Gaussian noise on evenly spaced knots, smoothed by a Gaussian pulse whose sigma
 * is their spacing. That gives a Gaussian Doppler spectrum, and needs no state: any stretch between
 * two knots follows from the twelve around it, as a polynomial. */
#ifndef IQF_CHANNEL_MODEL_H
#define IQF_CHANNEL_MODEL_H

#include "kernels/common/random_bits.h"
#include "kernels/ops/channel.h"
#include "kernels/propagation/tone.h"

/* A CPU's loop over samples becomes vector code only once the loop within it is unrolled. */
#ifdef __CUDACC__
#define CHANNEL_UNROLLED _Pragma("unroll")
#else
#define CHANNEL_UNROLLED _Pragma("GCC unroll 32")
#endif

enum { TILE_STRETCHES = CHANNEL_TILE / FADE_LEAST_SPACING + 2, KNOT_BITS = 48 };

/* Complex, of unit power, by Box and Muller's method: 40 bits of power and 24 of phase. The 40
 * become a float in two parts, since small GPUs convert 64-bit integers as slowly as FP64. */
PER_THREAD complex32 drawn_gaussian(uint64_t key, uint64_t index)
{
    const uint64_t bits = random_bits(key, index);
    const int32_t high = (int32_t)(bits >> 48), low = (int32_t)(bits >> 24 & 0xFFFFFF) + 1;
    const float radius = sqrtf(-logf(0x1p-16f * (float)high + 0x1p-40f * (float)low));
    const complex32 direction = tone_at(bits << 40);
    return complex_of(radius * direction.re, radius * direction.im);
}

PER_THREAD uint64_t high_product(uint64_t a, uint64_t b)
{
#ifdef __CUDACC__
    return __umul64hi(a, b);
#else
    return (uint64_t)((unsigned __int128)a * b >> 64);
#endif
}

/* Tile `tile` of a call, in one channel. */
typedef struct channel_tile {
    int item;   /* of its first sample, which can lie before the call's */
    uint64_t n; /* that sample's index in the stream */
    uint64_t key;
} channel_tile;

PER_THREAD channel_tile channel_tile_of(const iqf_channel *model, const iqf_work *work, int channel,
                                        int tile)
{
    const int64_t first = work->in_index + work->start + model->lead;
    const int item = tile * CHANNEL_TILE - (int)(first % CHANNEL_TILE);
    /* The complement keeps these numbers apart from those of a scene with the same seed. */
    const channel_tile found = {item, (uint64_t)(first + item),
                                random_bits(random_bits(~model->seed, 0), channel)};
    return found;
}

PER_THREAD complex32 noise_at(const iqf_channel *model, const channel_tile *tile, int i)
{
    return complex_scale(model->noise_rms, drawn_gaussian(random_bits(tile->key, 0), tile->n + i));
}

typedef struct fade_space {
    complex32 knots[TILE_STRETCHES + FADE_KNOTS];
    complex32 terms[TILE_STRETCHES][FADE_TERMS];
} fade_space;

/* Sample i of the tile lies (start + i * step) / 2^KNOT_BITS stretches into the first of `count`.
 */
typedef struct fade_stretches {
    uint64_t start, step;
    int count;
} fade_stretches;

/* Leaves their polynomials in the space. */
PER_BLOCK fade_stretches draw_stretches(const iqf_channel *model, const channel_tile *tile,
                                        int path, fade_space *space)
{
    const uint64_t knot_step = model->paths[path].knot_step, key = random_bits(tile->key, path + 1);
    const uint64_t start = knot_step * tile->n >> (64 - KNOT_BITS),
                   step = knot_step >> (64 - KNOT_BITS);
    const fade_stretches stretches = {start, step,
                                      (int)((start + (CHANNEL_TILE - 1) * step) >> KNOT_BITS) + 1};
    BLOCK_FOR (m, stretches.count + FADE_KNOTS - 1)
        space->knots[m] = drawn_gaussian(key, high_product(knot_step, tile->n) + m);
    BLOCK_FOR (i, stretches.count * FADE_TERMS) {
        const int stretch = i / FADE_TERMS, term = i % FADE_TERMS;
        complex32 sum = complex_of(0, 0);
        for (int m = 0; m < FADE_KNOTS; m++)
            sum = complex_add_scaled(sum, model->pulse[m][term], space->knots[stretch + m]);
        space->terms[stretch][term] = sum;
    }
    return stretches;
}

/* `u` runs from -0.5 to 0.5 over the stretch. */
PER_THREAD complex32 fade_at(const complex32 *terms, float u)
{
    complex32 fade = terms[FADE_TERMS - 1];
    CHANNEL_UNROLLED
    for (int k = FADE_TERMS - 2; k >= 0; k--)
        fade = complex_add_scaled(terms[k], u, fade);
    return fade;
}

/* The phase of a path's tone through a tile. */
typedef struct sweep {
    uint64_t phase, slope, curve;
} sweep;

PER_THREAD bool path_turns(const iqf_channel *model, const iqf_path *path)
{
    return path->step || model->drift_high || model->drift_low;
}

/* After a day n^2 has 75 bits, so the drift's phase and slope at the tile's start take 128. Within
 * the tile 64 are plenty. */
PER_THREAD sweep sweep_of(const iqf_channel *model, const iqf_path *path, uint64_t n)
{
    const uint64_t curve = model->drift_high, low = model->drift_low * n;
    const uint64_t high = curve * n + high_product(model->drift_low, n);
    const sweep found = {(path->step + high) * n + high_product(low, n), path->step + 2 * high,
                         curve};
    return found;
}

PER_THREAD complex32 sweep_at(const sweep *s, uint32_t i)
{
    return tone_at(s->phase + (s->slope + s->curve * i) * i);
}

#endif
