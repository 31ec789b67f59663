/* Averaged power spectra. kernels/common/averaging.h says how the frames are shared out. */
#include <string.h>

#include "base/simd.h"
#include "kernels/common/averaging.h"
#include "kernels/cpu/fft.h"
#include "kernels/ops/spectrum.h"

typedef struct spectrum_op {
    cpu_fft_op fft;
    iqf_spectrum spectrum;
    int64_t bins;
    int max_workers; /* for each channel */
    double *slots;   /* [channels][max_workers][SLOT_COUNT][bins], in FFT order */
    double *carry;   /* [channels][bins] */
    averaging plan;  /* of the call in progress */
} spectrum_op;

static double *slot_of(const spectrum_op *op, int channel, int worker, int slot)
{
    return op->slots +
           (((int64_t)channel * op->max_workers + worker) * SLOT_COUNT + slot) * op->bins;
}

/* 10 log10(power) without a call, so that it vectorises. With power = m 2^e and m within a factor
 * sqrt 2 of 1, ln m = 2 atanh((m - 1) / (m + 1)), and five terms of that series reach 1e-9. */
SIMD_INLINE float decibels(float power)
{
    const float floored = power > IQF_POWER_FLOOR ? power : IQF_POWER_FLOOR;
    int32_t bits;
    memcpy(&bits, &floored, sizeof bits);
    const int32_t exponent = (bits - 0x3F3504F3) >> 23;
    bits -= exponent * (1 << 23);
    float m;
    memcpy(&m, &bits, sizeof m);
    const float z = (m - 1) / (m + 1), zz = z * z;
    const float series =
        z * (1 + zz * (1.f / 3 + zz * (1.f / 5 + zz * (1.f / 7 + zz * (1.f / 9)))));
    return (float)(3.010299956639812 * exponent + 8.685889638065037 * series);
}

SIMD_INLINE void write_bins(const double *sums, int64_t count, double gain, float *out)
{
    for (int64_t k = 0; k < count; k++)
        out[k] = decibels((float)(sums[k] * gain));
}

SIMD_CLONES static void write_row(const spectrum_op *op, const iqf_work *work, int channel, int row,
                                  const double *sums, int64_t frames)
{
    float *out =
        (float *)work->out + ((int64_t)row * op->fft.base.in_spec.channels + channel) * op->bins;
    const double gain = op->spectrum.hold_max ? 1 : 1 / (double)frames;
    const int64_t size = op->spectrum.size, positive = (size + 1) / 2;
    if (op->fft.base.in_spec.format.is_complex) {
        write_bins(sums + positive, size - positive, gain, out);
        write_bins(sums, positive, gain, out + size - positive);
    } else { /* 0 Hz and half the rate have no mirror image to take power from */
        write_bins(sums, 1, gain, out);
        write_bins(sums + 1, positive - 1, 2 * gain, out + 1);
        write_bins(sums + positive, op->bins - positive, gain, out + positive);
    }
}

SIMD_INLINE double merged(bool hold_max, double sum, double power)
{
    return hold_max ? (power > sum ? power : sum) : sum + power;
}

/* The transform sums its powers in floats, so this takes a few frames at a time. Gives the next. */
SIMD_CLONES static int add_frames(const spectrum_op *op, const iqf_work *work, int channel,
                                  int frame, int end, float *scratch, double *restrict sums)
{
    enum { AT_ONCE = 32 };
    const int64_t size = op->spectrum.size;
    const bool hold_max = op->spectrum.hold_max;
    float *powers = scratch + 2 * fft_pitch(size);
    memset(powers, 0, size * sizeof *powers);
    for (end = IQF_MIN(end, frame + (hold_max ? 1 : AT_ONCE)); frame < end; frame++) {
        const float *x =
            cpu_load_complex(&op->fft.base, work, channel,
                             work->start + (int64_t)frame * op->spectrum.hop, size, scratch);
        cpu_fft_add_power(&op->fft.plan, &(fft_input){x, op->spectrum.window}, scratch, powers);
    }
    for (int64_t k = 0; k < op->bins; k++)
        sums[k] = merged(hold_max, sums[k], powers[k]);
    return end;
}

static void sum_run(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const spectrum_op *op = self;
    const averaging *plan = &op->plan;
    const int channel = (int)(task / plan->workers), worker = (int)(task % plan->workers);
    const int begin = worker * plan->run, end = IQF_MIN(begin + plan->run, plan->frames);
    for (int frame = begin; frame < end;) {
        const row_span span = averaging_row_at(plan, frame);
        double *sums = slot_of(op, channel, worker, span.begin < begin ? SLOT_HEAD : SLOT_TAIL);
        memset(sums, 0, op->bins * sizeof *sums);
        for (const int stop = IQF_MIN(span.end, end); frame < stop;)
            frame = add_frames(op, work, channel, frame, stop, scratch, sums);
        if (span.begin >= begin && span.end <= end)
            write_row(op, work, channel, span.row, sums, op->spectrum.average);
    }
}

SIMD_CLONES static void join_cut_rows(const void *self, const iqf_work *work, int64_t task,
                                      float *scratch)
{
    const spectrum_op *op = self;
    const int channel = (int)task;
    const bool hold_max = op->spectrum.hold_max;
    double *carry = op->carry + channel * op->bins;
    for (int worker = -1; worker < op->plan.workers; worker++) {
        cut_row cut;
        if (!averaging_cut_row(&op->plan, worker, &cut))
            continue;
        double *sums = worker < 0 ? carry : slot_of(op, channel, worker, SLOT_TAIL);
        for (int next = cut.first_head; next < cut.end_head; next++) {
            const double *head = slot_of(op, channel, next, SLOT_HEAD);
            for (int64_t k = 0; k < op->bins; k++)
                sums[k] = merged(hold_max, sums[k], head[k]);
        }
        if (cut.finished)
            write_row(op, work, channel, cut.row, sums, cut.frames);
        else if (sums != carry)
            memcpy(carry, sums, op->bins * sizeof *sums);
    }
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    spectrum_op *op = (spectrum_op *)self;
    const int channels = op->fft.base.in_spec.channels;
    op->plan = averaging_plan(op->spectrum.average, work->done, (int)work->items,
                              (int)iqf_ceil_div(work->items, op->max_workers), work->last);
    cost_of_spectrum(cost, &op->fft.base.in_spec, &op->spectrum, work->items,
                     averaging_rows(&op->plan));
    cpu_op_run(&op->fft.base, work, (int64_t)channels * op->plan.workers, cost->flops, sum_run);
    cpu_op_run(&op->fft.base, work, channels, (double)op->bins * channels, join_cut_rows);
    return IQF_OK;
}

static iqf_status create_spectrum(iqf_device *device, const iqf_input_spec *in_spec,
                                  const iqf_spectrum *spectrum, iqf_op **created)
{
    spectrum_op *op = cpu_op_create(sizeof *op, device, in_spec, "spectrum_fft", process, created);
    if (!op)
        return IQF_FAILED;
    op->spectrum = *spectrum;
    op->bins = in_spec->format.is_complex ? spectrum->size : spectrum->size / 2 + 1;
    op->max_workers =
        (int)IQF_MIN(iqf_ceil_div(device->threads, in_spec->channels), in_spec->max_items);
    const int64_t tasks = (int64_t)in_spec->channels * op->max_workers;
    IQF_TRY(iqf_device_store(device, spectrum->window, spectrum->size * sizeof(float),
                             &op->spectrum.window));
    IQF_TRY(
        iqf_device_allocate(device, tasks * SLOT_COUNT * op->bins * sizeof(double), &op->slots));
    IQF_TRY(iqf_device_allocate(device, in_spec->channels * op->bins * sizeof(double), &op->carry));
    IQF_TRY(cpu_op_reserve(&op->fft.base, tasks, 2 * fft_pitch(spectrum->size) + spectrum->size));
    return cpu_fft_op_plan(&op->fft, spectrum->size);
}

CPU_OPERATION(spectrum, create_spectrum)
