/* Cuts a signal out of the input: centred, filtered, and resampled so that its bandwidth is 0.4 of
 * the new rate. models/train/extraction.py is the same formula for training.
 *
 * With `step` input samples to an output and D = max(floor(step / 2), 1), counting from its start,
 *
 *     u[m] = sum over n of (x[n] - dc) exp(-2 pi j centre n) B(n / D - m) / D
 *     y[i] = sum over m of u[m] c g(c (m - i step / D)),  c = min(0.6 D / step, 1)
 *
 * B is the cubic B-spline, or 1 at 0 alone if D is 1, and g is a sinc under a Hann window that ends
 * at its sixth zero. The spline reads each sample once, and leaves aliases 58 dB down. */
#ifndef IQF_EXTRACTION_H
#define IQF_EXTRACTION_H

#include "kernels/common/complex.h"
#include "kernels/ops/signal.h"

#define OCCUPIED_SHARE 0.4

enum {
    SINC_ZEROS = 6,
    MOST_TURNS = 416,    /* samples that are mixed by one table; a longer segment takes several */
    MOST_SEGMENTS = 768, /* at a time, which is three for each of a block's threads */
};

typedef struct extraction {
    sample_source source;
    complex32 dc;
    int start;
    uint64_t centre;    /* in 2^-64 turns a sample */
    uint64_t ratio;     /* step / D, times 2^56 */
    double rate_hz;     /* of the outputs */
    float step, cutoff; /* the latter is c */
    int decim;
    int count; /* outputs in the whole signal */
} extraction;

typedef struct extraction_space {
    complex32 coarse[MOST_SEGMENTS];
    complex32 parts[4][MOST_SEGMENTS];
    complex32 turns[RUN_SAMPLES + MOST_TURNS + RUN_SAMPLES]; /* with zeros on both sides */
} extraction_space;

enum { PLANNING_FLOPS = STEP_OF_HZ_FLOPS + 4 * DIVISION_FLOPS + 3 };

PER_THREAD_NOINLINE extraction plan_extraction(const iqf_work *work, iqf_format format,
                                               double rate_hz, const iqf_signal *signal)
{
    const double step = OCCUPIED_SHARE * rate_hz / signal->cut_hz;
    const int decim = IQF_MAX((int)(step / 2), 1);
    const double ratio = step / decim;
    const extraction e = {source_of(work, format, signal->channel),
                          complex_of(signal->dc[0], signal->dc[1]),
                          (int)(signal->index - work->in_index),
                          step_of_hz(signal->offset_hz, rate_hz),
                          (uint64_t)(ratio * 0x1p56),
                          rate_hz / step,
                          (float)step,
                          min_float(0.6f / (float)ratio, 1),
                          decim,
                          (int)ceil(signal->length / step)};
    return e;
}

PER_BLOCK extraction extraction_of(const iqf_work *work, iqf_format format, double rate_hz,
                                   const iqf_signal *signal)
{
    BLOCK_SHARED extraction e;
    ONE_THREAD ()
        e = plan_extraction(work, format, rate_hz, signal);
    return e;
}

/* i step / D, with 32 bits after the point. */
PER_THREAD uint64_t place_of_output(const extraction *e, int i)
{
    return (e->ratio >> 24) * (uint32_t)i + ((e->ratio & 0xFFFFFF) * (uint32_t)i >> 24);
}

PER_THREAD complex32 mixer_at(const extraction *e, int n)
{
    return phasor_at(e->centre * (uint64_t)n);
}

PER_THREAD complex32 sample_of(const extraction *e, int n)
{
    return complex_add_scaled(sample_at(&e->source, e->start + n), -1, e->dc);
}

/* Adds the sums of x t^0 to x t^3, after mixing, over up to MOST_TURNS samples from `piece` of the
 * segment that starts at `first`. t goes from 0 to 1 in the segment. Samples come in aligned runs,
 * of which those outside the piece meet turns of 0, and so leave the sums exactly as they are. */
PER_THREAD void add_moments(const extraction *e, int first, int piece, const complex32 *turns,
                            complex32 *whole)
{
    const float share = 1 / (float)e->decim;
    const int start = e->start + first + piece, count = IQF_MIN(e->decim - piece, (int)MOST_TURNS);
    complex32 moments[4] = {{0, 0}, {0, 0}, {0, 0}, {0, 0}};
    for (int r = -samples_past_run(&e->source, start); r < count; r += RUN_SAMPLES) {
        complex32 samples[RUN_SAMPLES];
        run_of_samples(&e->source, start + r, samples);
        const bool is_cut = r + RUN_SAMPLES > count && piece > 0; /* where the table goes on */
        for (int i = 0; is_cut && i < RUN_SAMPLES; i++)
            samples[i] = r + i < count ? samples[i] : e->dc;
        for (int i = 0; i < RUN_SAMPLES; i++) {
            const complex32 x =
                complex_multiply(complex_add_scaled(samples[i], -1, e->dc), turns[r + i]);
            const float t = share * ((float)(piece + r) + (float)i);
            moments[0] = complex_add_scaled(moments[0], 1, x);
            moments[1] = complex_add_scaled(moments[1], t, x);
            moments[2] = complex_add_scaled(moments[2], t * t, x);
            moments[3] = complex_add_scaled(moments[3], t * t * t, x);
        }
    }
    const complex32 turn = mixer_at(e, first + piece);
    for (int power = 0; power < 4; power++)
        whole[power] = complex_add_scaled(whole[power], 1, complex_multiply(moments[power], turn));
}

/* The D samples from `segment` D lie under four splines, and give a part of the sum of each. */
PER_THREAD void sum_segment(const extraction *e, int segment, int place, extraction_space *space)
{
    complex32 moments[4] = {{0, 0}, {0, 0}, {0, 0}, {0, 0}};
    for (int piece = 0; piece < e->decim; piece += MOST_TURNS)
        add_moments(e, segment * e->decim, piece, space->turns + RUN_SAMPLES, moments);
    const float splines[4][4] = {{1, -3, 3, -1}, {4, 0, -6, 3}, {1, 3, 3, -3}, {0, 0, 0, 1}};
    const float scale = 1 / (6 * (float)e->decim);
    for (int j = 0; j < 4; j++) {
        complex32 sum = complex_of(0, 0);
        for (int power = 0; power < 4; power++)
            sum = complex_add_scaled(sum, splines[j][power] * scale, moments[power]);
        space->parts[j][place] = sum;
    }
}

/* u[first] and the next count - 1. */
PER_BLOCK void find_coarse(const extraction *e, int first, int count, extraction_space *space)
{
    if (e->decim == 1) {
        BLOCK_FOR (m, count)
            space->coarse[m] = complex_multiply(sample_of(e, first + m), mixer_at(e, first + m));
        return;
    }
    BLOCK_FOR (i, count + 3)
        sum_segment(e, first - 2 + i, i, space);
    BLOCK_FOR (m, count) {
        complex32 sum = complex_of(0, 0);
        for (int j = 0; j < 4; j++)
            sum = complex_add_scaled(sum, 1, space->parts[j][m + 3 - j]);
        space->coarse[m] = sum;
    }
}

/* The sinc's sine and the window's cosine come from two phasors that turn a little at each tap. */
PER_THREAD complex32 interpolate(const complex32 *coarse, float place, float cutoff)
{
    const int first = (int)ceilf(place - SINC_ZEROS / cutoff);
    const int count = (int)floorf(place + SINC_ZEROS / cutoff) - first + 1;
    const float from = cutoff * ((float)first - place);
    const complex32 sine_step = complex_phasor(-cutoff / 2),
                    window_step = complex_phasor(-cutoff / (2 * SINC_ZEROS));
    complex32 sine = complex_phasor(-from / 2), window = complex_phasor(-from / (2 * SINC_ZEROS));
    complex32 sum = complex_of(0, 0);
    for (int m = 0; m < count; m++) {
        const float angle = TAU_F / 2 * (from + (float)m * cutoff);
        const float sinc =
            fabsf(angle) < 0.1f ? 1 - angle * angle / 6 : rough_quotient(sine.im, angle);
        sum = complex_add_scaled(sum, cutoff / 2 * sinc * (1 + window.re), coarse[first + m]);
        sine = complex_multiply(sine, sine_step);
        window = complex_multiply(window, window_step);
    }
    return sum;
}

/* y[first] and the next count - 1, with zeros after the signal's end. */
PER_BLOCK void extract(const extraction *e, int first, int count, complex32 *out,
                       extraction_space *space)
{
    const int reach = (int)(SINC_ZEROS / e->cutoff) + 2,
              present = clamped(e->count - first, 0, count);
    const int turns = IQF_MIN(e->decim, (int)MOST_TURNS), spare = 2 * reach + 5;
    const int most = (int)((float)(MOST_SEGMENTS - spare) * (float)e->decim / e->step);
    const int chunks = (present + most - 1) / most;
    BLOCK_FOR (i, turns + 2 * RUN_SAMPLES) {
        const int r = i - RUN_SAMPLES;
        space->turns[i] = r >= 0 && r < turns ? mixer_at(e, r) : complex_of(0, 0);
    }
    for (int chunk = 0, done = 0, outputs; chunk < chunks; chunk++, done += outputs) {
        outputs = (present - done) / (chunks - chunk);
        const int least = (int)(place_of_output(e, first + done) >> 32) - reach;
        const int needed = (int)(place_of_output(e, outputs) >> 32) + 2 * reach + 1;
        const int from = done > 0 ? needed : 0, to = done + outputs < present ? 2 * needed : needed;
        prefetch_samples(&e->source, e->start + (least + from) * e->decim, (to - from) * e->decim);
        find_coarse(e, least, needed, space);
        BLOCK_FOR (i, outputs) {
            const uint64_t place = place_of_output(e, first + done + i);
            out[done + i] = interpolate(space->coarse + ((int)(place >> 32) - least),
                                        0x1p-32f * (float)(uint32_t)place, e->cutoff);
        }
    }
    BLOCK_FOR (i, count - present)
        out[present + i] = complex_of(0, 0);
}

/* Counts what extracting so many outputs took. */
PER_THREAD void count_extracted(const extraction *e, int outputs, int sample_bytes,
                                iqf_queue *queue)
{
    const float inputs = (float)outputs * e->step, taps = 2 * SINC_ZEROS / e->cutoff;
    count_up(&queue->flops, (unsigned long long)(22 * inputs + 20 * taps * (float)outputs));
    count_up(&queue->bytes,
             (unsigned long long)(inputs * (float)sample_bytes) + outputs * sizeof(complex32));
}

/* The same, and the planning. */
PER_THREAD void count_extraction(const extraction *e, int outputs, int sample_bytes,
                                 iqf_queue *queue)
{
    count_fp64(queue, PLANNING_FLOPS);
    count_extracted(e, outputs, sample_bytes, queue);
}

PER_THREAD iqf_signal *signals_of(const iqf_queue *queue)
{
    return (iqf_signal *)(queue + 1);
}

/* The signals that an operation after detect must pass on. One thread also copies the head. */
PER_THREAD int pass_queue_on(const iqf_work *work, bool is_first)
{
    iqf_queue *queue = (iqf_queue *)work->out;
    if (is_first) {
        queue->count = work->events->count;
        queue->lost = work->events->lost;
    }
    return (int)IQF_MIN(work->events->count, (unsigned long long)work->out_stride);
}

#endif
