/* The skimmer. The threads share out each step's jobs. */
#include "base/simd.h"
#include "kernels/cpu/block_op.h"
#include "kernels/skim/skimmer.h"

enum { OWN_DEPTH = 2 };

typedef struct skim_op {
    block_op base;
    skimmer skimmer;
    const skim_batch *batch;
    skim_step step;
} skim_op;

typedef struct thread_memory {
    skim_scratch scratch;
    union {
        search_space search;
        decode_space decode;
        fit_space fit;
    } space;
} thread_memory;

/* Flattening compiles the shared text into each of the function's builds. */
SIMD_CLONES __attribute__((flatten)) static void run_one(const void *self, const iqf_work *work,
                                                         int64_t job, float *scratch)
{
    const skim_op *op = self;
    thread_memory *memory = (thread_memory *)scratch;
    run_job(op->batch, op->step, (int)job, &memory->scratch, &op->base.plans, &memory->space);
}

static iqf_status run_step(void *self, const skim_batch *batch, skim_step step)
{
    skim_op *op = self;
    op->batch = batch;
    op->step = step;
    cpu_op_run(&op->base.base, &batch->work, (int64_t)batch->tasks * jobs_of_step(batch, step),
               INFINITY, run_one);
    return IQF_OK;
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    skim_op *op = (skim_op *)self;
    return skimmer_run(&op->skimmer, work);
}

static iqf_status create_skim(iqf_device *device, const iqf_input_spec *in_spec,
                              const iqf_skim *skim, iqf_op **created)
{
    skim_op *op = cpu_op_create(sizeof *op, device, in_spec, "skim", process, created);
    if (!op)
        return IQF_FAILED;
    op->skimmer = (skimmer){run_step, op};
    IQF_TRY(skimmer_plan(&op->skimmer, device, in_spec, skim, OWN_DEPTH, 4 * device->threads));
    const int longest = op->skimmer.batches[IQF_FT8].geometry.points;
    IQF_TRY(cpu_op_reserve(
        &op->base.base, INT64_MAX,
        IQF_MAX((int64_t)(sizeof(thread_memory) / sizeof(float)), 2 * fft_pitch(longest))));
    return block_op_plan(&op->base, longest);
}

CPU_OPERATION(skim, create_skim)
