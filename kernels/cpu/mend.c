/* Mending by moving sums. One pass sums each whole tile of the input. In a second, each tile of the
 * output builds its first window from those, and then slides it. */
#include "kernels/costs.h"
#include "kernels/cpu/cpu.h"
#include "kernels/mending.h"

enum { TILE = 4096 };

typedef struct mend_op {
    cpu_op base;
    iqf_mend mend;
    moments *totals; /* [tiles][channels] */
} mend_op;

/* The last sample of a window is the one that enters as it slides. */
static int64_t tiles_under(const iqf_mend *mend, int64_t items)
{
    return iqf_ceil_div(items, TILE) - 1 + (mend->length - 1) / TILE;
}

static moments sum_of(iqf_mending kind, const float *x, int64_t count)
{
    moments sum = {0};
    for (int64_t i = 0; i < count; i++)
        sum = moments_plus(sum, moments_of(kind, x[2 * i], x[2 * i + 1]));
    return sum;
}

static void sum_tile(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const mend_op *op = self;
    const int channels = op->base.feed.channels;
    const float *x = cpu_load_pairs(&op->base, work, (int)(task % channels),
                                    work->start + task / channels * TILE, TILE, scratch);
    op->totals[task] = sum_of(op->mend.kind, x, TILE);
}

static void mend_tile(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const mend_op *op = self;
    const iqf_mend mend = op->mend;
    const int channels = op->base.feed.channels, channel = (int)(task % channels);
    const int width = cpu_sample_width(&op->base);
    const int64_t first = task / channels * TILE, count = IQF_MIN(TILE, work->items - first);
    const int64_t whole = (mend.length - 1) / TILE, rest = (mend.length - 1) % TILE;
    const float *leaving =
        cpu_load_pairs(&op->base, work, channel, work->start + first, count, scratch);
    const float *entering =
        cpu_load_pairs(&op->base, work, channel, work->start + first + whole * TILE, rest + count,
                       scratch + (ptrdiff_t)2 * TILE);
    moments sums = sum_of(mend.kind, entering, rest);
    for (int64_t i = 0; i < whole; i++)
        sums = moments_plus(sums, op->totals[task + i * channels]);
    entering += 2 * rest;

    float *out = (float *)work->out + (channel * work->out_stride + first) * width;
    for (int64_t n = 0; n < count; n++) {
        float i = entering[2 * n], q = entering[2 * n + 1];
        sums = moments_plus(sums, moments_of(mend.kind, i, q));
        mend_sample(mend.kind, mend.threshold, sums,
                    (int)IQF_MIN(work->done + first + n + 1, mend.length), &i, &q);
        sums = moments_minus(sums, moments_of(mend.kind, leaving[2 * n], leaving[2 * n + 1]));
        out[n * width] = i;
        if (width == 2)
            out[2 * n + 1] = q;
    }
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    const mend_op *op = (mend_op *)self;
    const int channels = op->base.feed.channels;
    cost_of_mend(cost, &op->base.feed, &op->mend, work->items);
    cpu_op_run(&op->base, work, tiles_under(&op->mend, work->items) * channels, cost->flops,
               sum_tile);
    cpu_op_run(&op->base, work, iqf_ceil_div(work->items, TILE) * channels, cost->flops, mend_tile);
    return IQF_OK;
}

iqf_status cpu_mend(iqf_device *device, const iqf_feed *feed, const iqf_mend *mend,
                    iqf_op **created)
{
    mend_op *op = cpu_op_create(sizeof *op, device, feed, "mend", process, created);
    if (!op)
        return IQF_FAILED;
    op->mend = *mend;
    IQF_TRY(iqf_device_allocate(
        device, tiles_under(mend, feed->max_items) * feed->channels * sizeof *op->totals,
        &op->totals));
    return cpu_op_reserve(&op->base, INT64_MAX, (int64_t)6 * TILE);
}
