/* The three passes of a gain control, for any of its kinds. */
#ifndef IQF_AUDIO_GAIN_CONTROL_H
#define IQF_AUDIO_GAIN_CONTROL_H

#include "kernels/audio/agc.h"
#include "kernels/audio/squelch.h"
#include "kernels/audio/stereo.h"

typedef struct gain_passes {
    iqf_gain_control how;
    iqf_format format;
    border_ring measures, gains;
    gain_call call;
} gain_passes;

/* `number` counts from the call's first, here and below. */
PER_BLOCK void take_measure(const gain_passes *p, const iqf_work *work, int channel, int number)
{
    const iqf_gain_control *how = &p->how;
    const sample_source source = source_of(work, p->format, channel);
    const int64_t border = p->call.first_measure + number, index = border * how->cell;
    const int place = (int)(index - work->in_index);
    const complex32 measure =
        how->kind == IQF_STEREO_DECODER ? pilot_round(how, &source, place, index)
        : how->kind == IQF_AGC          ? complex_of(peak_round(how, &source, place), 0)
                                        : complex_of(squelch_score(how, &source, place), 0);
    if (THREAD_RANK == 0)
        *at_border(ring_of(p->measures, channel), border) = measure;
}

PER_THREAD void find_gain(const gain_passes *p, int channel, int number)
{
    const iqf_gain_control *how = &p->how;
    const int64_t border = p->call.first_gain + number;
    const border_ring own = ring_of(p->measures, channel);
    *at_border(ring_of(p->gains, channel), border) =
        how->kind == IQF_STEREO_DECODER ? subcarrier_at(how, own, border)
        : how->kind == IQF_AGC          ? complex_of(agc_gain(how, p->measures, channel, border), 0)
                                        : complex_of(squelch_gain(how, own, border), 0);
}

/* Scales the call's samples in the cell that starts at that gain's border. */
PER_BLOCK void scale_cell(const gain_passes *p, const iqf_work *work, int channel, int number)
{
    const sample_source source = source_of(work, p->format, channel);
    const int64_t border = p->call.first_gain + number, start = border * p->how.cell;
    const complex32 from = *at_border(ring_of(p->gains, channel), border);
    const complex32 to = *at_border(ring_of(p->gains, channel), border + 1);
    const int64_t first = IQF_MAX(start, p->call.first_sample);
    const int64_t end = IQF_MIN(start + p->how.cell, p->call.first_sample + work->items);
    THREADS_FOR (i, (int)(end - first)) {
        const int64_t index = first + i, item = index - p->call.first_sample;
        const float along = (float)(int)(index - start) / (float)p->how.cell;
        const complex32 gain = complex_add_scaled(complex_scale(1 - along, from), along, to);
        const complex32 x = sample_at(&source, (int)(index - work->in_index));
        if (p->how.kind == IQF_STEREO_DECODER) {
            float *left = (float *)work->out + 2 * work->out_stride * channel + item;
            const float difference = x.re * stereo_switch(&p->how, gain, index);
            left[0] = x.re + difference;
            left[work->out_stride] = x.re - difference;
        } else if (p->format.is_complex) {
            ((complex32 *)work->out)[channel * work->out_stride + item] = complex_scale(gain.re, x);
        } else {
            ((float *)work->out)[channel * work->out_stride + item] = gain.re * x.re;
        }
    }
}

#endif
