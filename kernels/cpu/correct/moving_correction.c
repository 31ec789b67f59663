/* Correction by moving sums, in doubles. One pass sums each whole tile of the input. In a second,
 * each tile of the output puts its windows together as kernels/common/moving_sums.h says. */
#include "kernels/ops/moving_correction.h"
#include "kernels/common/moving_sums.h"
#include "kernels/cpu/cpu.h"

/* The scratch holds two tiles of samples that leave, two that enter, and a tile of suffix sums. */
enum { TILE = 4096, ENTERING_AT = 4 * TILE, SUFFIXES_AT = 8 * TILE, SCRATCH_FLOATS = 14 * TILE };

typedef struct moments {
    double a, b, c;
} moments;

typedef struct correction_op {
    cpu_op base;
    iqf_moving_correction correction;
    moments *totals; /* [middle tiles][channels] */
} correction_op;

static inline moments moments_of(iqf_correction_kind kind, double i, double q)
{
    if (kind == IQF_REMOVE_DC)
        return (moments){i, q, 0};
    if (kind == IQF_BALANCE_IQ)
        return (moments){i * i, q * q, i * q};
    return (moments){i * i + q * q, i != 0 || q != 0, 0}; /* and what is not silence */
}

static inline moments moments_plus(moments x, moments y)
{
    return (moments){x.a + y.a, x.b + y.b, x.c + y.c};
}

/* Corrects one sample, given the sums over the `count` samples that end with it. */
static inline void correct_sample(const iqf_moving_correction *correction, moments sums, int count,
                                  float *i, float *q)
{
    if (correction->kind == IQF_REMOVE_DC) {
        /* A large offset must cancel before anything is rounded. */
        *i = (float)((double)*i * count - sums.a) / (float)count;
        *q = (float)((double)*q * count - sums.b) / (float)count;
    } else if (correction->kind == IQF_BALANCE_IQ) {
        *q = balanced_q((float)sums.a, (float)sums.b, (float)sums.c, *i, *q);
    } else if (moments_of(IQF_BLANK, *i, *q).a * sums.b > correction->threshold * sums.a) {
        *i = *q = 0;
    }
}

static int64_t tiles_under(const iqf_moving_correction *correction, int64_t items)
{
    return middle_tiles(correction->length, TILE, iqf_ceil_div(items, TILE));
}

static moments sum_of(iqf_correction_kind kind, const float *x, int64_t count)
{
    moments sum = {0};
    for (int64_t i = 0; i < count; i++)
        sum = moments_plus(sum, moments_of(kind, x[2 * i], x[2 * i + 1]));
    return sum;
}

static void sum_suffixes(iqf_correction_kind kind, const float *x, int64_t count, moments *suffixes)
{
    moments sum = {0};
    for (int64_t i = count - 1; i >= 0; i--)
        suffixes[i] = sum = moments_plus(sum, moments_of(kind, x[2 * i], x[2 * i + 1]));
}

static void sum_tile(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const correction_op *op = self;
    const int channels = op->base.in_spec.channels;
    const float *x = cpu_load_complex(&op->base, work, (int)(task % channels),
                                      work->start + (task / channels + 1) * TILE, TILE, scratch);
    op->totals[task] = sum_of(op->correction.kind, x, TILE);
}

/* A window shorter than a tile cuts it into segments, and has no middle. */
static void correct_tile(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const correction_op *op = self;
    const iqf_moving_correction correction = op->correction;
    const int channels = op->base.in_spec.channels, channel = (int)(task % channels);
    const int width = cpu_sample_width(&op->base);
    const int64_t first = task / channels * TILE, count = IQF_MIN(TILE, work->items - first);
    const int64_t segment = IQF_MIN(TILE, correction.length - 1);
    const int64_t whole = (correction.length - 1) / segment,
                  rest = (correction.length - 1) % segment;
    const float *leaving = cpu_load_complex(&op->base, work, channel, work->start + first,
                                            iqf_ceil_div(count, segment) * segment, scratch);
    const float *entering =
        cpu_load_complex(&op->base, work, channel, work->start + first + whole * segment,
                         rest + count, scratch + ENTERING_AT);
    moments middle = sum_of(correction.kind, entering, rest);
    for (int64_t i = 0; i < whole - 1; i++)
        middle = moments_plus(middle, op->totals[task + i * channels]);
    entering += 2 * rest;

    moments *suffixes = (moments *)(scratch + SUFFIXES_AT);
    float *out = (float *)work->out + (channel * work->out_stride + first) * width;
    for (int64_t begin = 0; begin < count; begin += segment) {
        sum_suffixes(correction.kind, leaving + 2 * begin, segment, suffixes);
        moments sums = middle;
        for (int64_t n = begin; n < IQF_MIN(begin + segment, count); n++) {
            float i = entering[2 * n], q = entering[2 * n + 1];
            sums = moments_plus(sums, moments_of(correction.kind, i, q));
            correct_sample(&correction, moments_plus(suffixes[n - begin], sums),
                           (int)IQF_MIN(work->done + first + n + 1, correction.length), &i, &q);
            out[n * width] = i;
            if (width == 2)
                out[2 * n + 1] = q;
        }
    }
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    const correction_op *op = (correction_op *)self;
    const int channels = op->base.in_spec.channels;
    const int64_t tiles = tiles_under(&op->correction, work->items);
    cost_of_moving_correction(cost, &op->base.in_spec, &op->correction, work->items, tiles * TILE);
    cpu_op_run(&op->base, work, tiles * channels, cost->flops, sum_tile);
    cpu_op_run(&op->base, work, iqf_ceil_div(work->items, TILE) * channels, cost->flops,
               correct_tile);
    return IQF_OK;
}

static iqf_status create_moving_correction(iqf_device *device, const iqf_input_spec *in_spec,
                                           const iqf_moving_correction *correction,
                                           iqf_op **created)
{
    correction_op *op =
        cpu_op_create(sizeof *op, device, in_spec, "moving_correction", process, created);
    if (!op)
        return IQF_FAILED;
    op->correction = *correction;
    IQF_TRY(iqf_device_allocate(device,
                                tiles_under(correction, in_spec->max_items) * in_spec->channels *
                                    sizeof *op->totals,
                                &op->totals));
    return cpu_op_reserve(&op->base, INT64_MAX, SCRATCH_FLOATS);
}

CPU_OPERATION(moving_correction, create_moving_correction)
