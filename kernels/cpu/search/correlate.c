/* Normalised correlation, then a search for the peaks among its scores. Those of a long template
 * are screened first. */
#include <math.h>

#include "kernels/cpu/products.h"
#include "kernels/cpu/search/screen.h"

enum { TILE = SCREEN_TILE };

typedef struct correlate_op {
    cpu_op base;
    int length;
    float threshold;
    float *real_taps, *imaginary_taps; /* of the conjugate pattern; the second NULL if all zero */
    float *ones;
    float *scores; /* [channels][score_stride] */
    int64_t score_stride;

    iqf_op *screen; /* NULL for a short template */
    screening screening;
} correlate_op;

/* Up to a tile of scores. */
SIMD_CLONES static void score_directly(const correlate_op *op, const iqf_work *work, int channel,
                                       int64_t first, int64_t count, float *scratch)
{
    const int width = cpu_sample_width(&op->base), length = op->length;
    const int64_t start = work->start + first, span = iqf_round_up(count, SLIDE_STEP) + length - 1;

    float *a = scratch, *b = a + (ptrdiff_t)2 * TILE, *energy = b + (ptrdiff_t)2 * TILE;
    float *power = energy + TILE;
    const float *x = cpu_load(&op->base, work, channel, start, span, power + TILE + length);
    find_powers(x, width, span, power);
    /* A running sum would be cheaper, but a loud burst would leave its rounding in the quiet. */
    op->base.vectors->slide(power, op->ones, length, 1, count, energy);
    op->base.vectors->slide(x, op->real_taps, length, width, count * width, a);
    if (op->imaginary_taps)
        op->base.vectors->slide(x, op->imaginary_taps, length, width, count * width, b);

    float *scores = op->scores + channel * op->score_stride + first;
    for (int64_t i = 0; i < count; i++) {
        float re, im;
        products_combine(a, op->imaginary_taps ? b : NULL, width, i, &re, &im);
        const bool whole = start + i >= 0 && start + i + length <= work->in_count;
        scores[i] = whole ? peaks_score(re, im, energy[i]) : PEAKS_NO_SCORE;
    }
}

static void score_tile(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const correlate_op *op = self;
    const int64_t first = task / op->base.in_spec.channels * TILE;
    score_directly(op, work, (int)(task % op->base.in_spec.channels), first,
                   IQF_MIN(TILE, peaks_score_count(work->items, op->length) - first), scratch);
}

static void search_tile(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const correlate_op *op = self;
    const int channel = (int)(task % op->base.in_spec.channels), reach = op->length - 1;
    const int64_t first = task / op->base.in_spec.channels * TILE;
    const float *scores = op->scores + channel * op->score_stride + reach;
    for (int64_t i = first; i < IQF_MIN(first + TILE, work->items); i++) {
        if (!peaks_is_match(&scores[i], reach, op->threshold))
            continue;
        iqf_match *match = cpu_queue_push(work, sizeof *match);
        if (match)
            *match = (iqf_match){work->in_index + work->start + reach + i, channel, scores[i]};
    }
}

static void score_candidates(const void *self, const iqf_work *work, int64_t task, float *scratch)
{
    const correlate_op *op = self;
    const screening *s = &op->screening;
    const int channel = (int)(task % op->base.in_spec.channels);
    const int tile = (int)(task / op->base.in_spec.channels * TILE);
    for (int first = tile; first < IQF_MIN(tile + TILE, s->count); first += SLIDE_STEP) {
        const int count = IQF_MIN(SLIDE_STEP, s->count - first);
        if (cpu_screening_must_score(s, channel, first, count))
            score_directly(op, work, channel, first, count, scratch);
    }
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    correlate_op *op = (correlate_op *)self;
    const int64_t scores = peaks_score_count(work->items, op->length);
    const int channels = op->base.in_spec.channels;
    const int products = cpu_sample_width(&op->base) * (op->imaginary_taps ? 2 : 1) + 1;
    if (op->screen)
        IQF_TRY(op->screen->process(op->screen, work, cost));
    else
        cost_of_correlate(cost, &op->base.in_spec, op->length, scores, 2 * products);
    cpu_op_run(&op->base, work, iqf_ceil_div(scores, TILE) * channels, cost->flops,
               op->screen ? score_candidates : score_tile);
    cpu_op_run(&op->base, work, iqf_ceil_div(work->items, TILE) * channels,
               (double)work->items * channels, search_tile);
    return IQF_OK;
}

static void destroy(iqf_op *self)
{
    correlate_op *op = (correlate_op *)self;
    if (op->screen)
        op->screen->destroy(op->screen);
    free(op);
}

static iqf_status plan_scores(correlate_op *op, const iqf_correlate *correlate)
{
    const iqf_input_spec *in_spec = &op->base.in_spec;
    if (op->length < LEAST_SCREENED_LENGTH) {
        op->score_stride = peaks_score_count(in_spec->max_items, op->length);
        return iqf_device_allocate(
            op->base.device, op->score_stride * in_spec->channels * sizeof(float), &op->scores);
    }
    op->base.op.kernel = "correlate_screened";
    op->base.op.destroy = destroy;
    IQF_TRY(cpu_screen_create(op->base.device, in_spec, correlate, &op->screening, &op->screen));
    op->scores = op->screening.scores;
    op->score_stride = op->screening.stride;
    return IQF_OK;
}

static iqf_status create_correlate(iqf_device *device, const iqf_input_spec *in_spec,
                                   const iqf_correlate *correlate, iqf_op **created)
{
    correlate_op *op =
        cpu_op_create(sizeof *op, device, in_spec, "correlate_direct", process, created);
    if (!op)
        return IQF_FAILED;
    const int64_t length = op->length = correlate->length;
    op->threshold = correlate->threshold;
    IQF_TRY(iqf_device_allocate(device, 3 * length * sizeof(float), &op->real_taps));
    op->ones = op->real_taps + length;
    float *imaginary = op->ones + length;
    for (int64_t k = 0; k < length; k++) {
        op->real_taps[k] = correlate->pattern[2 * k];
        op->ones[k] = 1;
        imaginary[k] = -correlate->pattern[2 * k + 1];
        if (imaginary[k] != 0)
            op->imaginary_taps = imaginary;
    }
    IQF_TRY(plan_scores(op, correlate));
    return cpu_op_reserve(&op->base, INT64_MAX, (int64_t)5 * TILE + 3 * (TILE + length));
}

CPU_OPERATION(correlate, create_correlate)
