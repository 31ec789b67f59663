/* The CPU's ceilings on the threads in use. Each is the best of a few tries. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/utc.h"
#include "kernels/cpu/cpu.h"

enum {
    TRIES = 3,
    COPY_BYTES = 128 << 20, /* each way: well past a last-level cache */
    ROUNDS = 2000000,
};

typedef void (*probe)(const iqf_device *device, float *memory, size_t floats);

static void copy_half(const iqf_device *device, float *memory, size_t floats)
{
    memcpy(memory + floats / 2, memory, floats / 2 * sizeof *memory);
}

static void multiply_add(const iqf_device *device, float *memory, size_t floats)
{
    cpu_backend_of(device)->vectors->multiply_add(memory, ROUNDS);
}

static void scatter_values(const iqf_device *device, float *memory, size_t floats)
{
    for (size_t i = 0; i < floats; i++)
        memory[i] = (float)((uint32_t)i * 2654435761u >> 8) * 0x1p-25f + 0.25f;
}

/* The least time in which every thread runs `task` on its own `floats` of memory. */
static double best_seconds(const iqf_device *device, int tries, probe task, float *memory,
                           size_t floats)
{
    const int threads = device->threads;
    double best = INFINITY;
    for (int i = 0; i < tries; i++) {
        const double start = steady_seconds();
#pragma omp parallel for schedule(static) num_threads(threads)
        for (int t = 0; t < threads; t++)
            task(device, memory + t * floats, floats);
        best = fmin(best, steady_seconds() - start);
    }
    return best;
}

iqf_status cpu_measure(iqf_device *device, iqf_ceilings *ceilings)
{
    const int threads = device->threads;
    const size_t floats =
        iqf_round_up((int64_t)2 * COPY_BYTES / (int64_t)sizeof(float) / threads, WIDEST_VECTOR);
    float *memory = iqf_calloc(floats * threads, sizeof *memory);
    if (!memory)
        return IQF_FAILED;
    best_seconds(device, 1, scatter_values, memory, floats);
    const double copy_s = best_seconds(device, TRIES, copy_half, memory, floats);
    const double chains_s = best_seconds(device, TRIES, multiply_add, memory, floats);
    free(memory);

    const double thread_flops =
        2.0 * ROUNDS * PEAK_CHAINS * cpu_backend_of(device)->vectors->lanes / chains_s;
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
