/* Some algorithms branch too much to be worth writing twice, so both devices compile the text in
 * survey/ and propagation/. It is written for a thread block, which on a CPU is one thread. All of
 * a block's threads call a PER_BLOCK function together; any one may call a PER_THREAD function.
 *
 * In a file that defines BLOCKS_IN_GROUPS, "the block" is a group of a GPU's blocks, which has no
 * shared memory in common. */
#ifndef IQF_THREAD_BLOCK_H
#define IQF_THREAD_BLOCK_H

#include <math.h>

#include "kernels/device/operation.h"

#ifdef __CUDACC__
#define PER_BLOCK static inline __device__
#define MOST_LANES 32
#else
#define PER_BLOCK static inline
#define MOST_LANES 1
#endif
#define PER_THREAD PER_BLOCK

#if defined(BLOCKS_IN_GROUPS)
#include "kernels/common/block_group.h"
#define THREAD_RANK rank_in_group()
#define BLOCK_THREADS ((int)(gridDim.y * blockDim.x))
#define BLOCK_SYNC() group_sync()
#elif defined(__CUDACC__)
#define THREAD_RANK ((int)threadIdx.x)
#define BLOCK_THREADS ((int)blockDim.x)
#define BLOCK_SYNC() __syncthreads()
#define BLOCK_SHARED __shared__
#else
#define THREAD_RANK 0
#define BLOCK_THREADS 1
#define BLOCK_SYNC() ((void)0)
#define BLOCK_SHARED
#endif

/* For a large one with several callers, whose copies would crowd a GPU thread's registers. */
#ifdef __CUDACC__
#define PER_THREAD_NOINLINE static __noinline__ __device__ __attribute__((unused))
#else
#define PER_THREAD_NOINLINE static inline
#endif
#define PER_BLOCK_NOINLINE PER_THREAD_NOINLINE

/* NOLINTBEGIN(bugprone-macro-parentheses): they declare their indices */
/* Shares the values of `i` below `count` among the block's threads. */
#define THREADS_FOR(i, count) for (int i = THREAD_RANK; i < (count); i += BLOCK_THREADS)

/* The same, and the block waits for itself before and after. */
#define BLOCK_FOR(i, count)                                                                        \
    for (int i##_once = (BLOCK_SYNC(), 1); i##_once; i##_once = 0, BLOCK_SYNC())                   \
        THREADS_FOR (i, count)

/* The same for each `i` below `rows` with each `j` below `columns`. */
#ifdef __CUDACC__
#define BLOCK_FOR_2D(i, rows, j, columns)                                                          \
    BLOCK_FOR (i##_##j, (rows) * (columns))                                                        \
        for (int i = i##_##j / (columns), j = i##_##j % (columns), j##_once = 1; j##_once;         \
             j##_once = 0)
#else
#define BLOCK_FOR_2D(i, rows, j, columns)                                                          \
    for (int i = 0; i < (rows); i++)                                                               \
        for (int j = 0; j < (columns); j++)
#endif

/* Each block of a group takes all the values, which for a few is quicker than waiting for the
 * others. It may only read, and sum_in_each_block adds up what it finds. */
#ifdef __CUDACC__
#define EACH_BLOCK_FOR(i, count) for (int i = (int)threadIdx.x; i < (count); i += (int)blockDim.x)
#else
#define EACH_BLOCK_FOR THREADS_FOR
#endif

/* Gives each warp of a block its own values of `i`. Within it, LANES_FOR shares out those of `k`,
 * and what the lanes find is gathered by the functions named `over_lanes`. */
#define WARP_FOR(i, count)                                                                         \
    BLOCK_FOR (i##_lane, (count)*MOST_LANES)                                                       \
        for (int i = i##_lane / MOST_LANES, i##_due = 1; i##_due; i##_due = 0)
#define LANES_FOR(k, first, end) for (int k = (first) + LANE_RANK; k < (end); k += MOST_LANES)
/* NOLINTEND(bugprone-macro-parentheses) */

#define LANE_RANK (THREAD_RANK % MOST_LANES)

/* Leaves a statement to one thread, in the same way. */
#define ONE_THREAD() BLOCK_FOR (leader, 1)

#define TAU_F 6.2831853071795865f

/* Returns what was there before. */
PER_THREAD unsigned long long count_up(unsigned long long *counter, unsigned long long amount)
{
#ifdef __CUDACC__
    return atomicAdd(counter, amount);
#else
    return __atomic_fetch_add(counter, amount, __ATOMIC_RELAXED);
#endif
}

/* Most cards do FP64 at 1/32 of the rate of FP32 or less. So it is left to one thread, for the few
 * figures of an event that need it, and counted. It goes in a PER_THREAD_NOINLINE function, out of
 * which the compiler cannot hoist it. A division is a chain of multiply-adds. */
enum { DIVISION_FLOPS = 15 };

PER_THREAD void count_fp64(iqf_queue *queue, int flops)
{
    count_up(&queue->flops, (unsigned long long)flops);
    count_up(&queue->fp64_flops, (unsigned long long)flops);
}

/* Over each `lanes` neighbouring threads, a power of two. All of MOST_LANES call it together. */
PER_THREAD float sum_over_lanes(float value, int lanes)
{
#ifdef __CUDACC__
    for (int distance = 1; distance < lanes; distance *= 2)
        value += __shfl_xor_sync(0xFFFFFFFF, value, distance);
#endif
    return value;
}

/* fminf and fmaxf are calls on x86. */
PER_THREAD float min_float(float a, float b)
{
    return a < b ? a : b;
}

PER_THREAD float max_float(float a, float b)
{
    return a > b ? a : b;
}

/* These three are over all of MOST_LANES. */
PER_THREAD float max_over_lanes(float value)
{
#ifdef __CUDACC__
    for (int distance = 1; distance < MOST_LANES; distance *= 2)
        value = max_float(value, __shfl_xor_sync(0xFFFFFFFF, value, distance));
#endif
    return value;
}

PER_THREAD float min_over_lanes(float value)
{
    return -max_over_lanes(-value);
}

/* `*total` plus the values of the lanes up to and with this one. All then add to `*total`. */
PER_THREAD uint32_t scan_over_lanes(uint32_t value, uint32_t *total)
{
#ifdef __CUDACC__
    for (int distance = 1; distance < MOST_LANES; distance *= 2) {
        const uint32_t lower = __shfl_up_sync(0xFFFFFFFF, value, distance);
        value += LANE_RANK >= distance ? lower : 0;
    }
    value += *total;
    *total = __shfl_sync(0xFFFFFFFF, value, MOST_LANES - 1);
    return value;
#else
    return *total += value;
#endif
}

/* To within two units of the last place. */
PER_THREAD float rough_quotient(float a, float b)
{
#ifdef __CUDACC__
    return __fdividef(a, b);
#else
    return a / b;
#endif
}

PER_THREAD int clamped(int value, int least, int most)
{
    return IQF_MAX(IQF_MIN(value, most), least);
}

PER_THREAD bool is_within_ratio(float a, float b, float ratio)
{
    return a <= ratio * b && b <= ratio * a;
}

/* The mean of x[i - reach] to x[i + reach], as far as they exist. */
PER_THREAD float mean_around(const float *x, int count, int i, int reach)
{
    const int first = IQF_MAX(i - reach, 0), end = IQF_MIN(i + reach + 1, count);
    float sum = 0;
    for (int n = first; n < end; n++)
        sum += x[n];
    return sum / (float)(end - first);
}

/* Chernoff's bound: the mean of `dof` exponential variables reaches `level` times its
 * expectation with a probability below exp(-result). */
PER_THREAD float chernoff_exponent(float level, float dof)
{
    return level > 1 ? dof * (level - 1 - logf(level)) : 0;
}

#endif
