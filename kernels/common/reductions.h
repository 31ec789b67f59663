/* What a thread block works out together. Every thread gives its part, and gets the same result. */
#ifndef IQF_REDUCTIONS_H
#define IQF_REDUCTIONS_H

#include <string.h>

#include "kernels/common/thread_block.h"

/* Neighbouring values for one thread to take in an inner loop, which a CPU then vectorises. */
enum { BLOCK_VECTOR = MOST_LANES == 1 ? 16 : 1 };

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its index */
#ifdef __CUDACC__
#define LANES_OF_VECTOR(i) for (int i = 0; i < BLOCK_VECTOR; i++)
#else
#define LANES_OF_VECTOR(i) _Pragma("omp simd") for (int i = 0; i < BLOCK_VECTOR; i++)
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

/* Kahan's compensated sum, whose error does not grow with the number of its terms. */
typedef struct running_sum {
    float value, surplus;
} running_sum;

PER_THREAD void add_term(running_sum *sum, float term)
{
    const float added = term - sum->surplus, value = sum->value + added;
    sum->surplus = (value - sum->value) - added;
    sum->value = value;
}

PER_BLOCK float sum_in_each_block(float part)
{
#ifdef __CUDACC__
    __shared__ float of_warp[32];
    for (int distance = 1; distance < 32; distance *= 2)
        part += __shfl_xor_sync(0xFFFFFFFF, part, distance);
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = part;
    __syncthreads();
    part = 0;
    for (int warp = 0; warp < (int)blockDim.x / 32; warp++)
        part += of_warp[warp];
#endif
    return part;
}

#ifdef BLOCKS_IN_GROUPS
PER_BLOCK_NOINLINE float block_sum(float part)
{
    part = sum_in_each_block(part);
    return gridDim.y == 1 ? part : sum_in_each_block(group_exchange(part, 0.0f));
}
#else
#define block_sum sum_in_each_block
#endif

/* Exact up to 2^24. */
PER_BLOCK int block_count(int part)
{
    return (int)block_sum((float)part);
}

/* The highest value, and the lowest index that has it. */
typedef struct highest {
    float value;
    int index;
} highest;

PER_THREAD highest argmax_of(float value, int index)
{
    const highest h = {value, index};
    return h;
}

PER_THREAD highest higher(highest a, highest b)
{
    return b.value > a.value || (b.value == a.value && b.index < a.index) ? b : a;
}

PER_BLOCK highest argmax_in_each_block(highest part)
{
#ifdef __CUDACC__
    __shared__ highest of_warp[32];
    for (int distance = 1; distance < 32; distance *= 2)
        part = higher(part, argmax_of(__shfl_xor_sync(0xFFFFFFFF, part.value, distance),
                                      __shfl_xor_sync(0xFFFFFFFF, part.index, distance)));
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        of_warp[threadIdx.x / 32] = part;
    __syncthreads();
    part = of_warp[0];
    for (int warp = 1; warp < (int)blockDim.x / 32; warp++)
        part = higher(part, of_warp[warp]);
#endif
    return part;
}

#ifdef BLOCKS_IN_GROUPS
PER_BLOCK_NOINLINE highest block_argmax(highest part)
{
    const highest none = argmax_of(-INFINITY, INT32_MAX);
    part = argmax_in_each_block(part);
    return gridDim.y == 1 ? part : argmax_in_each_block(group_exchange(part, none));
}
#else
#define block_argmax argmax_in_each_block
#endif

PER_BLOCK float block_max(float part)
{
    return block_argmax(argmax_of(part, 0)).value;
}

PER_BLOCK float block_min(float part)
{
    return -block_max(-part);
}

/* Replaces each of `count` sizes with the sum of those before it. Returns the sum of all, which it
 * also leaves after the last. */
PER_BLOCK int prefix_sums(int *sizes, int count)
{
    BLOCK_FOR (lane, MOST_LANES) {
        uint32_t total = 0;
        for (int i = lane; i - lane <= count; i += MOST_LANES) {
            const uint32_t size = i < count ? (uint32_t)sizes[i] : 0;
            const uint32_t end = scan_over_lanes(size, &total);
            if (i <= count)
                sizes[i] = (int)(end - size);
        }
    }
    return sizes[count];
}

/* The last of `count` ascending values that is at most `value`, as the first must be. */
PER_THREAD int last_at_most(const int *ascending, int count, int value)
{
    int first = 0;
    for (int end = count; end - first > 1;) {
        const int middle = (first + end) / 2;
        first = ascending[middle] <= value ? middle : first;
        end = first == middle ? end : middle;
    }
    return first;
}

PER_BLOCK highest argmax_in(const float *x, int count)
{
    highest best = argmax_of(-INFINITY, 0);
    BLOCK_FOR (i, count)
        best = higher(best, argmax_of(x[i], i));
    return block_argmax(best);
}

PER_BLOCK float sum_of(const float *x, int count)
{
    running_sum sum = {0, 0};
    BLOCK_FOR (i, count)
        add_term(&sum, x[i]);
    return block_sum(sum.value);
}

/* Floats that are not negative sort as their bits do, so a quantile can be found bit by bit. */
PER_THREAD float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The value with that share of the others below it, to a part in 2000. None is negative. */
PER_BLOCK float quantile_of(const float *x, int count, float share)
{
    uint32_t bits = 0;
    BLOCK_SYNC();
    for (uint32_t bit = 1u << 30; bit >= 1u << 12; bit /= 2) {
        const float trial = float_of_bits(bits | bit);
        int below = 0;
        THREADS_FOR (i, count)
            below += x[i] < trial;
        bits |= (float)block_count(below) <= share * (float)(count - 1) ? bit : 0;
    }
    return float_of_bits(bits);
}

#endif
