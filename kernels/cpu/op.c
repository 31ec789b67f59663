#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/simd.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/thread_pool.h"

/* About what one core does in the time it takes to wake another. */
#define FLOPS_WORTH_A_THREAD 2e5

static void destroy(iqf_op *op)
{
    free(op);
}

void *cpu_op_create(size_t size, iqf_device *device, const iqf_input_spec *in_spec,
                    const char *kernel,
                    iqf_status (*process)(iqf_op *, const iqf_work *, iqf_cost *), iqf_op **op)
{
    cpu_op *created = iqf_calloc(1, size);
    if (!created)
        return NULL;
    created->op = (iqf_op){process, destroy, kernel, IQF_UNIT_CPU, NAN};
    created->device = device;
    created->vectors = cpu_backend_of(device)->vectors;
    created->in_spec = *in_spec;
    *op = &created->op;
    return created;
}

iqf_status cpu_op_reserve(cpu_op *op, int64_t max_tasks, int64_t floats)
{
    op->threads = (int)IQF_MAX(1, IQF_MIN(op->device->threads, max_tasks));
    IQF_TRY(iqf_device_allocate(op->device, op->threads * sizeof *op->scratch, &op->scratch));
    for (int i = 0; i < op->threads; i++)
        IQF_TRY(iqf_device_allocate(op->device, floats * sizeof(float), &op->scratch[i]));
    return thread_pool_grow(cpu_backend_of(op->device)->pool, op->threads);
}

typedef struct call {
    const cpu_op *op;
    const iqf_work *work;
    cpu_task task;
} call;

static void run_task(const void *user, int64_t index, int thread)
{
    const call *c = user;
    c->task(c->op, c->work, index, c->op->scratch[thread]);
}

void cpu_op_run(const cpu_op *op, const iqf_work *work, int64_t tasks, double flops, cpu_task task)
{
    const int threads = tasks > 1 && flops > FLOPS_WORTH_A_THREAD ? op->threads : 1;
    thread_pool_run(cpu_backend_of(op->device)->pool,
                    &(parallel_loop){run_task, &(call){op, work, task}, tasks, threads});
}

const float *cpu_load(const cpu_op *op, const iqf_work *work, int channel, int64_t start,
                      int64_t count, float *scratch)
{
    const iqf_format format = op->in_spec.format;
    const int64_t width = cpu_sample_width(op);
    const int64_t before = IQF_MIN(IQF_MAX(-start, 0), count);
    const int64_t stored = IQF_MAX(IQF_MIN(start + count, work->in_count) - (start + before), 0);
    const int64_t first = channel * work->in_stride + (stored ? start + before : 0);
    const char *samples = (const char *)work->in + first * iqf_format_bytes(format);
    if (format.scalar == IQF_F32 && stored == count)
        return (const float *)samples;
    memset(scratch, 0, before * width * sizeof(float));
    format_to_floats(format, samples, stored * width, scratch + before * width);
    memset(scratch + (before + stored) * width, 0,
           (count - before - stored) * width * sizeof(float));
    return scratch;
}

/* `x` may be the second half of `pairs`. */
SIMD_CLONES static void add_imaginary_zeros(const float *x, int64_t count, float *pairs)
{
    enum { AT_ONCE = 64 };
    for (int64_t first = 0; first < count; first += AT_ONCE, pairs += (ptrdiff_t)2 * AT_ONCE) {
        float some[AT_ONCE];
        const int64_t left = IQF_MIN(AT_ONCE, count - first);
        memcpy(some, x + first, left * sizeof *some);
        for (int64_t i = 0; i < left; i++) {
            pairs[2 * i] = some[i];
            pairs[2 * i + 1] = 0;
        }
    }
}

const float *cpu_load_complex(const cpu_op *op, const iqf_work *work, int channel, int64_t start,
                              int64_t count, float *scratch)
{
    if (op->in_spec.format.is_complex)
        return cpu_load(op, work, channel, start, count, scratch);
    add_imaginary_zeros(cpu_load(op, work, channel, start, count, scratch + count), count, scratch);
    return scratch;
}

SIMD_CLONES void cpu_load_frame(const cpu_op *op, const iqf_work *work, int channel, int64_t start,
                                int64_t size, const float *restrict window, float *restrict frame,
                                float *spare)
{
    const float *x = cpu_load_complex(op, work, channel, start, size, spare);
    for (int64_t n = 0; n < size; n++) {
        frame[2 * n] = x[2 * n] * window[n];
        frame[2 * n + 1] = x[2 * n + 1] * window[n];
    }
}

void *cpu_queue_push(const iqf_work *work, size_t record_bytes)
{
    iqf_queue *queue = work->out;
    const int64_t place = (int64_t)__atomic_fetch_add(&queue->count, 1, __ATOMIC_RELAXED);
    return place < work->out_stride ? (char *)(queue + 1) + place * record_bytes : NULL;
}
