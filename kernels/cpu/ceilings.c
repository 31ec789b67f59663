/* The CPU's ceilings on the threads in use. Each is the best of a few tries. */
#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/simd.h"
#include "base/utc.h"
#include "kernels/cpu/cpu.h"

enum {
    TRIES = 3,
    COPY_BYTES = 128 << 20, /* each way: well past a last-level cache */
    CHAINS = 12,            /* independent sums, to cover the multiply-add's latency */
    ROUNDS = 2000000,
    SIDE = 512, /* of the matrix product, which may use wider vectors than this program does */
};

typedef void (*probe)(float *memory, size_t floats);

static void copy_half(float *memory, size_t floats)
{
    memcpy(memory + floats / 2, memory, floats / 2 * sizeof *memory);
}

SIMD_CLONES static void multiply_add(float *memory, size_t floats)
{
    simd_floats *vectors = (simd_floats *)memory, sum[CHAINS];
    const simd_floats gain = vectors[CHAINS], step = vectors[CHAINS + 1];
    for (int c = 0; c < CHAINS; c++)
        sum[c] = vectors[c];
    for (int round = 0; round < ROUNDS; round++)
        for (int c = 0; c < CHAINS; c++)
            sum[c] = sum[c] * gain + step;
    for (int c = 0; c < CHAINS; c++)
        vectors[c] = sum[c];
}

static void multiply_matrices(float *memory, size_t floats)
{
    const size_t matrix = (size_t)SIDE * SIDE;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, SIDE, SIDE, SIDE, 1, memory, SIDE,
                memory + matrix, SIDE, 0, memory + 2 * matrix, SIDE);
}

static void scatter_values(float *memory, size_t floats)
{
    for (size_t i = 0; i < floats; i++)
        memory[i] = (float)((uint32_t)i * 2654435761u >> 8) * 0x1p-25f + 0.25f;
}

/* The least time in which every thread runs `task` on its own `floats` of memory. */
static double best_seconds(int threads, int tries, probe task, float *memory, size_t floats)
{
    double best = INFINITY;
    for (int i = 0; i < tries; i++) {
        const double start = steady_seconds();
#pragma omp parallel for schedule(static) num_threads(threads)
        for (int t = 0; t < threads; t++)
            task(memory + t * floats, floats);
        best = fmin(best, steady_seconds() - start);
    }
    return best;
}

iqf_status cpu_measure(iqf_device *device, iqf_ceilings *ceilings)
{
    openblas_set_num_threads(1); /* each thread here runs its own product */
    const int threads = device->threads;
    const size_t floats =
        IQF_MAX((size_t)2 * COPY_BYTES / sizeof(float) / threads, (size_t)3 * SIDE * SIDE);
    float *memory = iqf_calloc(floats * threads, sizeof *memory);
    if (!memory)
        return IQF_FAILED;
    best_seconds(threads, 1, scatter_values, memory, floats);
    const double copy_s = best_seconds(threads, TRIES, copy_half, memory, floats);
    const double chains_s = best_seconds(threads, TRIES, multiply_add, memory, floats);
    const double matrices_s = best_seconds(threads, TRIES, multiply_matrices, memory, floats);
    free(memory);

    const double thread_flops =
        fmax(2.0 * ROUNDS * CHAINS * SIMD_LANES / chains_s, 2.0 * SIDE * SIDE * SIDE / matrices_s);
    *ceilings =
        (iqf_ceilings){.memory_gbs = 1e-9 * (double)(floats * sizeof(float)) * threads / copy_s,
                       .upload_gbs = NAN,
                       .fp32_gflops = 1e-9 * thread_flops * threads,
                       .tf32_gflops = NAN,
                       .fp16_gflops = NAN,
                       .fp64_gflops = NAN};
    return IQF_OK;
}

static double thread_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

/* A probe waits for its slowest thread, so that is the one that counts. */
iqf_status cpu_contention(iqf_device *device, double *share)
{
    const double end_s = steady_seconds() + IQF_CONTENTION_S;
    double least_s = IQF_CONTENTION_S;
#pragma omp parallel num_threads(device->threads) reduction(min : least_s)
    {
        const double before_s = thread_seconds();
        while (steady_seconds() < end_s)
            continue;
        least_s = thread_seconds() - before_s;
    }
    *share = 1 - least_s / IQF_CONTENTION_S;
    return IQF_OK;
}
