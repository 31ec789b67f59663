/* What the CPU's operations share. */
#ifndef IQF_CPU_H
#define IQF_CPU_H

#include "kernels/cpu/vector.h"
#include "kernels/device/memory.h"

/* Registers the function that creates the CPU's version of an operation. */
#define CPU_OPERATION(name, function) IQF_REGISTER_OPERATION(cpu_operations, name, function)
extern const iqf_op_entry *cpu_operations;

/* The device's `backend`. */
typedef struct cpu_backend {
    struct thread_pool *pool;
    const vector_kernels *vectors;
} cpu_backend;

static inline const cpu_backend *cpu_backend_of(const iqf_device *device)
{
    return device->backend;
}

iqf_status cpu_measure(iqf_device *, iqf_ceilings *);
iqf_status cpu_contention(iqf_device *, double *share);

/* The head of each CPU operation. */
typedef struct cpu_op {
    iqf_op op;
    iqf_device *device;
    const vector_kernels *vectors;
    iqf_input_spec in_spec;
    float **scratch; /* one buffer a thread */
    int threads;
} cpu_op;

/* A zeroed operation of `size` bytes that starts with a cpu_op, also left in `*op`; or NULL. */
void *cpu_op_create(size_t size, iqf_device *device, const iqf_input_spec *in_spec,
                    const char *kernel,
                    iqf_status (*process)(iqf_op *, const iqf_work *, iqf_cost *), iqf_op **op);

/* Gives each thread `floats` of scratch, for an operation that never has more than `max_tasks`. */
iqf_status cpu_op_reserve(cpu_op *op, int64_t max_tasks, int64_t floats);

/* Calls task(op, work, i, scratch) for each i below `tasks`, on several threads if `flops` of work
 * repays waking them. */
typedef void (*cpu_task)(const void *op, const iqf_work *work, int64_t task, float *scratch);
void cpu_op_run(const cpu_op *op, const iqf_work *work, int64_t tasks, double flops, cpu_task task);

/* Floats in one input sample. */
static inline int cpu_sample_width(const cpu_op *op)
{
    return op->in_spec.format.is_complex ? 2 : 1;
}

/* Samples [start, start + count) of a channel as floats, with zeros outside the stream. They are
 * converted into `scratch` unless the input can be used as it lies. */
const float *cpu_load(const cpu_op *op, const iqf_work *work, int channel, int64_t start,
                      int64_t count, float *scratch);

/* The same as complex pairs, also if they are real. */
const float *cpu_load_complex(const cpu_op *op, const iqf_work *work, int channel, int64_t start,
                              int64_t count, float *scratch);

/* A frame of a channel times the window, as pairs in `frame`. It spoils `spare`. */
void cpu_load_frame(const cpu_op *op, const iqf_work *work, int channel, int64_t start,
                    int64_t size, const float *window, float *frame, float *spare);

/* The next free record of the work's event queue, or NULL if it is full. */
void *cpu_queue_push(const iqf_work *work, size_t record_bytes);

#endif
