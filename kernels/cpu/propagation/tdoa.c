/* The time difference of arrival. Each interval starts from the last one's shift, so they are taken
 * in turn. */
#include "base/simd.h"
#include "kernels/cpu/fft.h"
#include "kernels/propagation/tdoa_steps.h"

typedef struct tdoa_op {
    cpu_fft_op fft;
    tdoa_interval interval;
    tdoa_findings findings;
} tdoa_op;

/* Gives the number of transforms that it took. Flattening compiles the shared text into each of the
 * function's builds. */
SIMD_CLONES __attribute__((flatten)) static int measure_interval(tdoa_op *op)
{
    const tdoa_interval *v = &op->interval;
    int taken = 0;
    begin_interval(v, &op->findings);
    for (int transform = 0; transform < TRANSFORMS; transform = next_transform(&v->t, transform)) {
        if (!before_transform(v, &op->findings, transform))
            continue;
        cpu_fft_run(&op->fft.plan, (float *)v->points, (float *)v->points, (float *)v->transformed);
        after_transform(v, &op->findings, transform);
        taken++;
    }
    end_interval(v, &op->findings);
    return taken;
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    tdoa_op *op = (tdoa_op *)self;
    for (int64_t item = 0; item < work->items; item++) {
        tdoa_choose_item(&op->interval, work, item);
        cost_of_tdoa(cost, &op->fft.base.in_spec, &op->interval.t, measure_interval(op));
    }
    return IQF_OK;
}

static iqf_status create_tdoa(iqf_device *device, const iqf_input_spec *in_spec, const iqf_tdoa *t,
                              iqf_op **created)
{
    tdoa_op *op = cpu_op_create(sizeof *op, device, in_spec, "tdoa", process, created);
    if (!op)
        return IQF_FAILED;
    const int64_t pitch = fft_pitch(t->size);
    IQF_TRY(tdoa_allocate(&op->interval, device, in_spec, t));
    IQF_TRY(cpu_op_reserve(&op->fft.base, 1, 2 * pitch));
    op->interval.points = (complex32 *)op->fft.base.scratch[0];
    op->interval.transformed = (complex32 *)(op->fft.base.scratch[0] + pitch);
    return cpu_fft_op_plan(&op->fft, t->size);
}

CPU_OPERATION(tdoa, create_tdoa)
