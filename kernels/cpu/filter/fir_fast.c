/* Filters by overlap-save. A task transforms one segment of one channel, and then each
 * filter multiplies that and transforms it back.
 *
 * Of the circular correlation of N samples with L taps, the first N - L + 1 values are the
 * filter's:
 *
 *     y = IFFT(X G) = conj(FFT(conj(X) R)),   with R = FFT(conj taps) / N */
#include <string.h>

#include "kernels/cpu/fft.h"
#include "kernels/cpu/filter/fir.h"
#include "kernels/cpu/products.h"

enum { SMALLEST_SIZE = 512, LARGEST_CACHED_SIZE = 1 << 16 };

typedef struct fast_op {
    cpu_fft_op base;
    iqf_fir fir;
    int64_t size, step; /* samples in a segment, and the outputs that it gives */
    float *responses;   /* [filters][size] */
    float *table;       /* for a plain filter, whose two transforms are fused; or NULL */
} fast_op;

/* Four times the taps wastes a quarter of each transform. Past the cache, a half is cheaper. */
int64_t cpu_fast_fir_size(int length)
{
    int64_t size = SMALLEST_SIZE;
    while (size < (size < LARGEST_CACHED_SIZE ? 4 : 2) * ((int64_t)length - 1))
        size *= 2;
    return size;
}

SIMD_CLONES static void pick_outputs(const float *restrict y, int64_t count, int64_t decim,
                                     bool is_complex, float *restrict out)
{
    if (is_complex && decim == 1) {
        for (int64_t i = 0; i < 2 * count; i++)
            out[i] = i % 2 ? -y[i] : y[i];
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        *out++ = y[2 * i * decim];
        if (is_complex)
            *out++ = -y[2 * i * decim + 1];
    }
}

static bool is_zero(const float *x, int64_t n)
{
    return x[2 * n] == 0 && x[2 * n + 1] == 0;
}

/* Every window holds one of the samples a filter's length apart, so none is silent unless one of
 * those is zero. */
static bool may_be_silent(const fast_op *op, const float *x)
{
    for (int64_t n = op->fir.length - 1; n < op->size; n += op->fir.length)
        if (is_zero(x, n))
            return true;
    return false;
}

/* A transform spreads its rounding over the whole segment, and an FM demodulator or a correlator
 * would blow that up where the input was exactly silent. This puts the zeros back. */
static void restore_silence(const fast_op *op, const iqf_work *work, int channel, int64_t first,
                            int64_t count, float *scratch)
{
    const iqf_fir *fir = &op->fir;
    const int64_t width = iqf_fir_gives_complex(&op->base.base.in_spec, fir) ? 2 : 1;
    const float *x = cpu_load_complex(&op->base.base, work, channel,
                                      work->start + first * fir->decim, op->size, scratch);
    for (int64_t m = 0; m < count;) {
        const int64_t oldest = m * fir->decim;
        int64_t loud = oldest + fir->length - 1;
        while (loud >= oldest && is_zero(x, loud))
            loud--;
        if (loud < oldest) {
            for (loud = oldest + fir->length; loud < op->size && is_zero(x, loud);)
                loud++;
            const int64_t end = IQF_MIN((loud - fir->length) / fir->decim + 1, count);
            for (int64_t f = 0; f < fir->filters; f++) {
                const int64_t place =
                    ((int64_t)channel * fir->filters + f) * work->out_stride + first + m;
                memset((float *)work->out + place * width, 0, (end - m) * width * sizeof(float));
            }
        }
        m = loud / fir->decim + 1;
    }
}

static void filter_segment(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const fast_op *op = self;
    const iqf_input_spec *in_spec = &op->base.base.in_spec;
    const iqf_fir *fir = &op->fir;
    const bool is_complex = iqf_fir_gives_complex(in_spec, fir);
    const int channel = (int)(task % in_spec->channels);
    const int64_t first = task / in_spec->channels * op->step;
    const int64_t count = IQF_MIN(op->step, work->items - first);
    const int64_t pitch = fft_pitch(op->size), start = work->start + first * fir->decim;
    float *in = scratch, *x = in + pitch, *y = fir->filters > 1 ? x + pitch : x;
    const float *samples = cpu_load_complex(&op->base.base, work, channel, start, op->size, in);
    const bool has_zeros = may_be_silent(op, samples);
    cpu_fft_run(&op->base.plan, samples, in, x);

    for (int f = 0; f < fir->filters; f++) {
        const int64_t place = ((int64_t)channel * fir->filters + f) * work->out_stride + first;
        float *out = (float *)work->out + place * (is_complex ? 2 : 1);
        cpu_fft_of(&op->base.plan, &(fft_input){x, .factors = op->responses + 2 * op->size * f}, in,
                   y);
        pick_outputs(y, count, fir->decim, is_complex, out);
        cpu_fir_mix(&op->base.base, fir, f, work, first, count, out);
    }
    if (has_zeros)
        restore_silence(op, work, channel, first, count, scratch);
}

static void filter_plain_segment(const void *self, const iqf_work *work, int64_t task,
                                 float *scratch)
{
    const fast_op *op = self;
    const cpu_op *base = &op->base.base;
    const int channel = (int)(task % base->in_spec.channels);
    const int64_t first = task / base->in_spec.channels * op->step,
                  count = IQF_MIN(op->step, work->items - first);
    float *out = (float *)work->out + 2 * (channel * work->out_stride + first);
    const float *x = cpu_load_complex(base, work, channel, work->start + first, op->size, scratch);
    const bool has_zeros = may_be_silent(op, x);
    const vector_fft *fft = &op->base.plan.vector;
    fft->kernels->convolve(fft, op->table, x, scratch, count == op->step ? out : scratch, op->step);
    if (count < op->step)
        memcpy(out, scratch, 2 * count * sizeof *out);
    if (has_zeros)
        restore_silence(op, work, channel, first, count, scratch);
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    const fast_op *op = (fast_op *)self;
    const cpu_op *base = &op->base.base;
    const int64_t segments = iqf_ceil_div(work->items, op->step);
    cost_of_fast_fir(cost, &base->in_spec, &op->fir, work->items, op->size, segments, 1);
    cpu_op_run(base, work, segments * base->in_spec.channels, cost->flops,
               op->table ? filter_plain_segment : filter_segment);
    return IQF_OK;
}

static void find_responses(fast_op *op, const iqf_fir *fir)
{
    float *in = op->base.base.scratch[0];
    const float *tap = fir->taps;
    for (int64_t f = 0; f < fir->filters; f++) {
        memset(in, 0, 2 * op->size * sizeof *in);
        for (int64_t k = 0; k < fir->length; k++) {
            in[2 * k] = *tap++ / (float)op->size;
            in[2 * k + 1] = fir->complex_taps ? -*tap++ / (float)op->size : 0;
        }
        cpu_fft_run(&op->base.plan, in, in, op->responses + 2 * op->size * f);
    }
}

iqf_status cpu_fast_fir(iqf_device *device, const iqf_input_spec *in_spec, const iqf_fir *fir,
                        iqf_op **created)
{
    fast_op *op = cpu_op_create(sizeof *op, device, in_spec, "fir_overlap_save", process, created);
    if (!op)
        return IQF_FAILED;
    op->fir = *fir;
    op->fir.taps = NULL;
    op->size = op->base.base.op.segment = cpu_fast_fir_size(fir->length);
    op->step = (op->size - fir->length) / fir->decim + 1;
    op->step -= fir->decim == 1 ? op->step % WIDEST_VECTOR : 0;
    if (fir->steps)
        IQF_TRY(iqf_device_store(device, fir->steps, fir->filters * sizeof *fir->steps,
                                 &op->fir.steps));
    IQF_TRY(
        iqf_device_allocate(device, 2 * op->size * fir->filters * sizeof(float), &op->responses));
    IQF_TRY(cpu_op_reserve(&op->base.base,
                           iqf_ceil_div(in_spec->max_items, op->step) * in_spec->channels,
                           3 * fft_pitch(op->size)));
    IQF_TRY(cpu_fft_op_plan(&op->base, (int)op->size));
    find_responses(op, fir);
    if (op->base.plan.vector.kernels && fir->decim == 1 && !fir->steps &&
        iqf_fir_gives_complex(in_spec, fir)) {
        IQF_TRY(iqf_device_allocate(device, 4 * op->size * sizeof(float), &op->table));
        vector_fft_arrange(&op->base.plan.vector, op->responses, op->table);
    }
    return IQF_OK;
}
