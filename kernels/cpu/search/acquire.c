/* The code search. A task is one channel of one interval, for a share of the codes and of the
 * steps.
 *
 * The circular correlation of x with a code c is IFFT(X conj(C)), whose power is that of
 * FFT(conj(X) C), so the one forward transform serves throughout. A size that has
 * the factor 31 is kept in the layout of prime_factor_fft.h. */
#include <string.h>

#include "base/simd.h"
#include "kernels/common/code_search.h"
#include "kernels/cpu/fft.h"

enum { MIN_BATCH_FLOATS = 1 << 18 };

typedef struct acquire_op {
    cpu_fft_op fft;
    iqf_acquire search;
    prime_factor_fft prime; /* in place of `fft`, if it has a size */
    int64_t slots, pitch;   /* of one stretch, in points and in floats */
    float *code_spectra;    /* [codes][pitch] */

    /* A cell is one channel of one interval, and a batch of them is searched at once. */
    int64_t batch, first_cell;
    int shares;      /* into which a cell's steps are split */
    float *by_delay; /* [batch][shares][codes][slots]: the highest sum at any step */
    float *by_step;  /* [batch][codes][steps]: the highest sum at any delay */
} acquire_op;

static void arrange(const acquire_op *op, const float *pairs, float *out)
{
    if (op->prime.size)
        prime_factor_fft_arrange(&op->prime, pairs, out);
    else
        memcpy(out, pairs, op->slots * sizeof(float[2]));
}

/* Of conj(x) * y. It spoils two buffers, from `work` on. */
static void transform(const acquire_op *op, const float *x, const float *y, float *work, float *out,
                      bool adds_power)
{
    if (op->prime.size)
        op->fft.base.vectors->prime_factor_fft(&op->prime, x, y, work, out, adds_power);
    else if (adds_power)
        cpu_fft_add_power(&op->fft.plan, &(fft_input){x, .factors = y}, work, out);
    else
        cpu_fft_of(&op->fft.plan, &(fft_input){x, .factors = y}, work, out);
}

/* gain * exp(+2 pi j step n), since it is conjugated as it is applied. It spoils `work`. */
static void make_oscillator(const acquire_op *op, uint64_t step, float gain, float *work,
                            float *out)
{
    for (ptrdiff_t n = 0; n < op->search.size; n++) {
        work[2 * n] = gain;
        work[2 * n + 1] = 0;
    }
    op->fft.base.vectors->mix(0, -step, op->search.size, work);
    arrange(op, work, out);
}

/* Raises `highest` to the sums, and gives the largest of them. */
SIMD_CLONES static float keep_highest(const float *restrict sums, int64_t count,
                                      float *restrict highest)
{
    /* Powers are never negative, so their bits compare as they do, in any order. */
    int32_t most = 0;
    for (int64_t n = 0; n < count; n++) {
        int32_t bits;
        memcpy(&bits, &sums[n], sizeof bits);
        most = IQF_MAX(most, bits);
        highest[n] = IQF_MAX(highest[n], sums[n]);
    }
    float peak;
    memcpy(&peak, &most, sizeof peak);
    return peak;
}

static float *highest_by_delay(const acquire_op *op, int64_t cell, int64_t share, int64_t code)
{
    return op->by_delay + ((cell * op->shares + share) * op->search.code_count + code) * op->slots;
}

static void search_share(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const acquire_op *op = self;
    const iqf_acquire *s = &op->search;
    const int channels = op->fft.base.in_spec.channels, share = (int)(task % op->shares);
    const int64_t cell = task / op->shares, place = op->first_cell + cell;
    const int64_t start = work->start + place / channels * s->hop;
    float *spare = scratch + 2 * op->pitch, *stretches = spare + op->pitch;
    float *spectra = stretches + s->periods * op->pitch;
    memset(highest_by_delay(op, cell, share, 0), 0, s->code_count * op->slots * sizeof(float));
    for (int p = 0; p < s->periods; p++)
        arrange(op,
                cpu_load_complex(&op->fft.base, work, (int)(place % channels), start + s->starts[p],
                                 s->size, scratch),
                stretches + p * op->pitch);

    for (int step = share; step < s->step_count; step += op->shares) {
        make_oscillator(op, s->steps[step], 1, scratch, spare);
        for (int p = 0; p < s->periods; p++)
            transform(op, spare, stretches + p * op->pitch, scratch, spectra + p * op->pitch,
                      false);
        for (int code = 0; code < s->code_count; code++) {
            memset(spare, 0, op->slots * sizeof *spare);
            for (int p = 0; p < s->periods; p++)
                transform(op, spectra + p * op->pitch, op->code_spectra + code * op->pitch, scratch,
                          spare, true);
            op->by_step[(cell * s->code_count + code) * s->step_count + step] =
                keep_highest(spare, op->slots, highest_by_delay(op, cell, share, code));
        }
    }
}

static int first_highest(const float *values, int count)
{
    int best = 0;
    for (int i = 1; i < count; i++)
        best = values[i] > values[best] ? i : best;
    return best;
}

static void test_code(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const acquire_op *op = self;
    const iqf_acquire *s = &op->search;
    const int channels = op->fft.base.in_spec.channels, code = (int)(task % s->code_count);
    const int64_t cell = task / s->code_count, place = op->first_cell + cell;
    float *sums = highest_by_delay(op, cell, 0, code), second_peak = 0;
    for (int share = 1; share < op->shares; share++)
        keep_highest(highest_by_delay(op, cell, share, code), op->slots, sums);
    for (int n = 0; n < op->prime.size; n++)
        scratch[n] = sums[op->prime.slot_of[n]];
    sums = op->prime.size ? scratch : sums;
    const int delay = first_highest(sums, s->size);
    for (int n = 0; n < s->size; n++)
        if (search_is_outside_guard(s, delay, n))
            second_peak = IQF_MAX(second_peak, sums[n]);

    const float ratio = search_peak_ratio(sums[delay], second_peak);
    iqf_acquisition *found = ratio >= s->threshold ? cpu_queue_push(work, sizeof *found) : NULL;
    if (found)
        *found = (iqf_acquisition){
            work->in_index + work->start + place / channels * s->hop + delay,
            (int32_t)(place % channels), s->numbers[code],
            s->dopplers_hz[first_highest(op->by_step + task * s->step_count, s->step_count)],
            ratio};
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    acquire_op *op = (acquire_op *)self;
    const cpu_op *base = &op->fft.base;
    const int64_t cells = work->items * base->in_spec.channels, codes = op->search.code_count;
    cost_of_acquire(cost, &base->in_spec, &op->search, work->items);
    for (op->first_cell = 0; op->first_cell < cells; op->first_cell += op->batch) {
        const int64_t count = IQF_MIN(op->batch, cells - op->first_cell);
        cpu_op_run(base, work, count * op->shares, cost->flops, search_share);
        cpu_op_run(base, work, count * codes, 4.0 * (double)(count * codes * op->search.size),
                   test_code);
    }
    return IQF_OK;
}

static iqf_status create_acquire(iqf_device *device, const iqf_input_spec *in_spec,
                                 const iqf_acquire *search, iqf_op **created)
{
    acquire_op *op = cpu_op_create(sizeof *op, device, in_spec, "acquire", process, created);
    if (!op)
        return IQF_FAILED;
    IQF_TRY(search_store(device, search, &op->search));
    if (prime_factor_fft_suits(search->size))
        IQF_TRY(
            prime_factor_fft_plan(&op->prime, device, op->fft.base.vectors->lanes, search->size));
    const int64_t size = op->slots = IQF_MAX(search->size, op->prime.slots),
                  codes = search->code_count;
    op->pitch = fft_pitch(size);
    op->shares = IQF_MIN(device->threads, search->step_count);
    op->batch = IQF_MIN(IQF_MAX(device->threads / op->shares, MIN_BATCH_FLOATS / (codes * size)),
                        in_spec->max_items * in_spec->channels);
    IQF_TRY(iqf_device_allocate(device, codes * op->pitch * sizeof(float), &op->code_spectra));
    IQF_TRY(iqf_device_allocate(device, op->batch * op->shares * codes * size * sizeof(float),
                                &op->by_delay));
    IQF_TRY(iqf_device_allocate(device, op->batch * codes * search->step_count * sizeof(float),
                                &op->by_step));
    IQF_TRY(cpu_op_reserve(&op->fft.base, op->batch * op->shares,
                           (3 + 2 * search->periods) * op->pitch));
    if (!op->prime.size)
        IQF_TRY(cpu_fft_op_plan(&op->fft, search->size));

    float *work = op->fft.base.scratch[0], *gain = work + 2 * op->pitch, *chips = gain + op->pitch;
    make_oscillator(op, 0, search_code_gain(search), work, gain);
    for (int64_t code = 0; code < codes; code++) {
        arrange(op, search->codes + 2 * code * search->size, chips);
        transform(op, gain, chips, work, op->code_spectra + code * op->pitch, false);
    }
    return IQF_OK;
}

CPU_OPERATION(acquire, create_acquire)
