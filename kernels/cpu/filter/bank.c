/* A task either transforms one segment of the input, or takes a few channels out of one. */
#include "kernels/ops/bank.h"

#include <stdlib.h>
#include <string.h>

#include "base/simd.h"
#include "kernels/cpu/fft.h"

enum { MOST_HELD_POINTS = 1 << 25, BINS_A_TASK = 1 << 14, SCANNED = 64 };

typedef struct spectra {
    bank_segments segments;
    cpu_fft fft;
    float *points; /* [segments][channels][pitch] */
} spectra;

typedef struct bank_op {
    cpu_op base;
    iqf_bank bank;
    bank_tables tables;
    cpu_fft inverse;
    spectra own, *shared;
    int share;        /* channels in a task */
    bank_items items; /* of the call in progress */
} bank_op;

static void transform_segment(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const bank_op *op = self;
    const bank_segments *s = &op->shared->segments;
    const int channels = op->base.in_spec.channels;
    const float *x = cpu_load(&op->base, work, (int)(task % channels),
                              s->origin + task / channels * s->hop, s->size, scratch);
    cpu_fft_run(&op->shared->fft, x, scratch, op->shared->points + task * fft_pitch(s->points));
}

/* For bins that go up from `own` and down from `mirrored`. */
SIMD_CLONES static void weigh_run(const float *restrict own, const float *restrict mirrored,
                                  const bank_weight *restrict w, int64_t count, float *restrict out)
{
    for (int64_t j = 0; j < count; j++) {
        const float *a = own + 2 * j, *b = mirrored - 2 * j;
        out[2 * j] = w[j].own[0] * a[0] - w[j].own[1] * a[1] + w[j].mirrored[0] * b[0] +
                     w[j].mirrored[1] * b[1];
        out[2 * j + 1] = w[j].own[0] * a[1] + w[j].own[1] * a[0] + w[j].mirrored[1] * b[0] -
                         w[j].mirrored[0] * b[1];
    }
}

static void weigh_bins(const bank_op *op, int segment, int64_t number, float *out)
{
    const bank_channel *channel = &op->tables.channels[number];
    const int64_t points = op->shared->segments.points, bins = op->tables.bins;
    const float *z =
        op->shared->points +
        ((int64_t)segment * op->base.in_spec.channels + channel->source) * fft_pitch(points);
    for (int64_t j = 0, run; j < bins; j += run) {
        const int64_t k = (channel->first_bin + j) % points;
        run = k == 0 ? 1 : IQF_MIN(bins - j, points - k);
        weigh_run(z + 2 * k, z + 2 * ((points - k) % points),
                  op->tables.weights + number * bins + j, run, out + 2 * j);
    }
}

static void cut_channels(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const bank_op *op = self;
    const int64_t shares = iqf_ceil_div(op->bank.count, op->share);
    const int64_t bins = op->tables.bins, folded = op->tables.folded;
    const int segment = (int)(task / shares), first = bank_first_item(&op->items, segment);
    const int64_t count = bank_first_item(&op->items, segment + 1) - first;
    const int centre = bank_centre(&op->items, segment, first);
    const uint64_t advance = UINT64_MAX / (uint64_t)op->shared->segments.size * (uint64_t)centre;
    float *y = scratch, *z = y + fft_pitch(folded);
    const int64_t end = IQF_MIN((task % shares + 1) * op->share, op->bank.count);
    for (int64_t c = task % shares * op->share; c < end && count > 0; c++) {
        const bank_channel *channel = &op->tables.channels[c];
        weigh_bins(op, segment, c, z);
        op->base.vectors->mix(0, -advance, bins, z);
        for (int64_t i = 2 * bins; i < 2 * folded; i++)
            z[i] = 0;
        for (int64_t i = 2 * folded; i < 2 * bins; i++)
            z[i - 2 * folded] += z[i];
        cpu_fft_run(&op->inverse, z, z, y); /* whose bins, backwards, are the inverse's */
        float *out = (float *)work->out + 2 * (c * work->out_stride + first);
        for (int64_t m = 0; m < count; m++)
            memcpy(out + 2 * m, y + 2 * (m ? folded - m : 0), sizeof(float[2]));
        op->base.vectors->mix(bank_phase(&op->items, channel, segment, centre),
                              (channel->step - channel->bin_step) * (uint64_t)op->bank.decim, count,
                              out);
    }
}

/* The last sample of [begin, end) that is not zero, or one below `begin`. */
static int64_t last_sound(const cpu_op *op, const iqf_work *work, int channel, int64_t begin,
                          int64_t end)
{
    float scratch[2 * SCANNED];
    const int64_t width = cpu_sample_width(op);
    for (int64_t count; end > begin; end -= count) {
        count = IQF_MIN(SCANNED, end - begin);
        const float *x = cpu_load(op, work, channel, end - count, count, scratch);
        for (int64_t i = count * width - 1; i >= 0; i--)
            if (x[i] != 0)
                return end - count + i / width;
    }
    return begin - 1;
}

/* A transform spreads its rounding over the whole segment, and an FM demodulator or a correlator
 * would blow that up where the input was exactly silent. This puts the zeros back. */
static void restore_silence(const bank_op *op, const iqf_work *work, int source)
{
    for (int64_t m = 0, seen = work->start; m < work->items;) {
        const int64_t oldest = work->start + m * op->bank.decim, unseen = IQF_MAX(seen, oldest);
        seen = oldest + op->bank.window;
        const int64_t sound = last_sound(&op->base, work, source, unseen, seen);
        if (sound >= unseen) {
            m = (sound - work->start) / op->bank.decim + 1;
            continue;
        }
        for (int64_t c = 0; c < op->bank.count; c++)
            if (op->tables.channels[c].source == source)
                memset((float *)work->out + 2 * (c * work->out_stride + m), 0, sizeof(float[2]));
        m++;
    }
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    bank_op *op = (bank_op *)self;
    const iqf_input_spec *in_spec = &op->base.in_spec;
    bank_segments *s = &op->shared->segments;
    for (int64_t item = 0; item < work->items;) {
        if (bank_move_segments(s, &op->bank, work, item)) {
            cost_of_bank_forward(cost, in_spec, s);
            cpu_op_run(&op->base, work, (int64_t)s->count * in_spec->channels, cost->flops,
                       transform_segment);
        }
        op->items = bank_items_of(s, &op->bank, work);
        const int64_t end = bank_first_item(&op->items, s->count);
        cost_of_bank_inverse(cost, &op->tables, (int64_t)s->count * op->bank.count,
                             (end - item) * op->bank.count);
        cpu_op_run(&op->base, work, s->count * iqf_ceil_div(op->bank.count, op->share), cost->flops,
                   cut_channels);
        item = end;
    }
    for (int source = 0; source < in_spec->channels; source++)
        restore_silence(op, work, source);
    return IQF_OK;
}

static void destroy(iqf_op *self)
{
    bank_op *op = (bank_op *)self;
    cpu_fft_release(&op->inverse);
    cpu_fft_release(&op->own.fft);
    free(op);
}

static iqf_status create_bank(iqf_device *device, const iqf_input_spec *in_spec,
                              const iqf_bank *bank, iqf_op **created)
{
    bank_op *op = cpu_op_create(sizeof *op, device, in_spec, "bank", process, created);
    if (!op)
        return IQF_FAILED;
    op->base.op.destroy = destroy;
    op->bank = *bank;
    if (!bank->group->spectra) {
        op->own.segments = bank_plan_segments(in_spec, bank, device->threads, MOST_HELD_POINTS);
        bank->group->spectra = &op->own;
    }
    op->shared = bank->group->spectra;
    const bank_segments *s = &op->shared->segments;
    IQF_TRY(bank_store_tables(device, bank, s, &op->tables));
    op->share = (int)iqf_ceil_div(BINS_A_TASK, op->tables.bins);
    const int64_t pitch = fft_pitch(s->points);
    IQF_TRY(
        cpu_op_reserve(&op->base, INT64_MAX, IQF_MAX(2 * pitch, 3 * fft_pitch(op->tables.folded))));
    IQF_TRY(cpu_fft_plan(&op->inverse, &op->base, op->tables.folded));
    if (op->shared != &op->own)
        return IQF_OK;
    IQF_TRY(iqf_device_allocate(device, pitch * s->most * in_spec->channels * sizeof(float),
                                &op->own.points));
    return cpu_fft_plan(&op->own.fft, &op->base, s->points);
}

CPU_OPERATION(bank, create_bank)
