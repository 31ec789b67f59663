/* The passes of a gain control, for any of its kinds. All the lanes of a warp take a cell together.
 * `kind` and `format` are those of the passes. Where they are constants, the branches go. */
#ifndef IQF_AUDIO_GAIN_CONTROL_H
#define IQF_AUDIO_GAIN_CONTROL_H

#include "kernels/audio/agc.h"
#include "kernels/audio/squelch.h"
#include "kernels/audio/stereo.h"

typedef struct gain_passes {
    iqf_gain_control how;
    iqf_format format;
    cell_ring ring;
    const float *weights; /* of an AGC */
    gain_call call;
} gain_passes;

/* `number` counts from the call's first, here and below. */
PER_THREAD void summarise_cell(const gain_passes *p, const iqf_work *work, iqf_gain_kind kind,
                               iqf_format format, int channel, int number)
{
    const int64_t cell = p->call.first_cell + number, start = cell * p->how.cell;
    const int place = (int)(start - work->in_index);
    sample_source source = source_of(work, format, channel);
    source.count = clamped(place + p->how.cell, 0, source.count); /* zeros change no summary */
    float parts[SUMMARY_PARTS] = {0};
    for (int first = LANE_RANK; first < p->how.cell; first += SAMPLES_AT_ONCE * MOST_LANES) {
        complex32 x[SAMPLES_AT_ONCE];
        samples_at(&source, place + first, MOST_LANES, x);
        for (int i = 0, n = first; i < SAMPLES_AT_ONCE; i++, n += MOST_LANES) {
            if (kind == IQF_AGC)
                parts[PEAK] = max_float(complex_power(x[i]), parts[PEAK]);
            else if (kind == IQF_STEREO_DECODER)
                add_to_pilot(&p->how, x[i].re, n, start + n, parts);
            else
                add_to_squelch(kind, format.is_complex, x[i], parts);
        }
    }
    const int count = kind == IQF_STEREO_DECODER ? 4 : kind == IQF_SIGNAL_SQUELCH ? 2 : 1;
    for (int i = 0; i < count; i++) {
        const float whole = kind == IQF_AGC ? sqrtf(max_over_lanes(parts[i]))
                                            : sum_over_lanes(parts[i], MOST_LANES);
        if (LANE_RANK == 0)
            *ring_at(ring_of(p->ring, channel), i, cell) = whole;
    }
}

/* Only a signal squelch has this pass. */
PER_BLOCK void score_border(const gain_passes *p, const iqf_work *work, int channel, int number)
{
    const sample_source source = source_of(work, p->format, channel);
    const cell_ring ring = ring_of(p->ring, channel);
    const int64_t border = p->call.first_score + number;
    const float score =
        signal_score(&p->how, ring, border, &source, (int)(border * p->how.cell - work->in_index));
    if (THREAD_RANK == 0)
        *ring_at(ring, SCORE, border) = score;
}

PER_THREAD void find_gain(const gain_passes *p, int channel, int number)
{
    const iqf_gain_control *how = &p->how;
    const int64_t border = p->call.first_gain + number;
    const cell_ring own = ring_of(p->ring, channel);
    const complex32 gain = how->kind == IQF_STEREO_DECODER ? subcarrier_at(how, own, border)
                           : how->kind == IQF_AGC
                               ? complex_of(agc_gain(how, p->weights, p->ring, channel, border), 0)
                               : complex_of(squelch_gain(how, own, border), 0);
    *ring_at(own, GAIN_PART, border) = gain.re;
    *ring_at(own, GAIN_PART + 1, border) = gain.im;
}

/* Scales the call's samples in the cell that starts at that gain's border. */
PER_THREAD void scale_cell(const gain_passes *p, const iqf_work *work, bool is_stereo,
                           iqf_format format, int channel, int number)
{
    const sample_source source = source_of(work, format, channel);
    const int64_t border = p->call.first_gain + number, start = border * p->how.cell;
    const complex32 from = complex_at(ring_of(p->ring, channel), GAIN_PART, border);
    const complex32 to = complex_at(ring_of(p->ring, channel), GAIN_PART, border + 1);
    const int place = (int)(start - work->in_index), item = (int)(start - p->call.first_sample);
    const int end = IQF_MIN(p->how.cell, (int)work->items - item);
    const int64_t out = (is_stereo ? 2 : 1) * work->out_stride * channel + item;
    const float step = 1 / (float)p->how.cell;
    for (int first = IQF_MAX(-item, 0) + LANE_RANK; first < end;
         first += SAMPLES_AT_ONCE * MOST_LANES) {
        complex32 x[SAMPLES_AT_ONCE];
        samples_at(&source, place + first, MOST_LANES, x);
        for (int i = 0, n = first; i < SAMPLES_AT_ONCE && n < end; i++, n += MOST_LANES) {
            const float along = (float)n * step;
            const complex32 gain = complex_add_scaled(complex_scale(1 - along, from), along, to);
            if (is_stereo) {
                const float difference = x[i].re * stereo_switch(&p->how, gain, start + n);
                ((float *)work->out)[out + n] = x[i].re + difference;
                ((float *)work->out)[out + n + work->out_stride] = x[i].re - difference;
            } else if (format.is_complex) {
                ((complex32 *)work->out)[out + n] = complex_scale(gain.re, x[i]);
            } else {
                ((float *)work->out)[out + n] = gain.re * x[i].re;
            }
        }
    }
}

#endif
