/* Resamples a slot to a whole number of samples a symbol, and notes where the input has gaps. */
#ifndef IQF_SKIM_LOAD_H
#define IQF_SKIM_LOAD_H

#include "kernels/skim/slot.h"

enum { LOADED_PARTS = 32 };

typedef struct slot_samples {
    const complex32 *samples; /* of its channel */
    int count;
    int64_t first; /* of the buffer among them, in 2^-32 samples */
} slot_samples;

PER_THREAD bool is_searched(const skim_task *t, float time)
{
    const skim_geometry *g = t->geometry;
    return time > g->zero_start - g->reach - 1 &&
           time < g->zero_start + g->reach + (float)t->protocol->symbols + 1;
}

/* A gap is exact zeros, of which quiet audio also has a few. */
PER_BLOCK void find_gaps(const skim_task *t, const slot_samples *in)
{
    const skim_geometry *g = t->geometry;
    const int64_t frame = g->step * (g->points / SPAN_FRAMES);
    BLOCK_FOR (f, SPAN_FRAMES) {
        bool is_present = false;
        for (int i = 4; i < 12; i++) {
            const int64_t n = (in->first + f * frame + i * frame / 16) >> 32;
            is_present |=
                n >= 0 && n < in->count && (in->samples[n].re != 0 || in->samples[n].im != 0);
        }
        t->slot->is_present[f] = is_present && is_searched(t, (float)f / SYMBOL_FRAMES);
    }
}

PER_BLOCK float present_share(const skim_task *t, float start)
{
    int count = 0;
    BLOCK_FOR (f, t->protocol->symbols * SYMBOL_FRAMES)
        count += is_present_at(t->slot, start + ((float)f + 0.5f) / SYMBOL_FRAMES);
    return (float)block_count(count) / (float)(t->protocol->symbols * SYMBOL_FRAMES);
}

/* It is scaled so that a subband's samples have the input's amplitude. */
PER_BLOCK void resample_part(const skim_task *t, const slot_samples *in, const float *sinc,
                             int part, complex32 *buffer)
{
    const skim_geometry *g = t->geometry;
    const int count = g->points / LOADED_PARTS;
    const float width = max_float(0x1p-32f * (float)g->step, 1), stride = SINC_POINTS / width;
    const float scale = 1 / (width * (float)g->points),
                symbols = (float)SKIM_SPAN / (float)g->points;
    const int reach = (int)(SINC_REACH * width);
    BLOCK_FOR (i, count) {
        const int m = part * count + i;
        const int64_t place = in->first + m * g->step;
        const int whole = (int)(place >> 32);
        const float fraction = 0x1p-32f * (float)(uint32_t)place;
        const int first = IQF_MAX(1 - reach, -whole);
        const int end =
            is_searched(t, (float)m * symbols) ? IQF_MIN(reach + 1, in->count - whole) : first;
        float re = 0, im = 0;
        SIMD_SUMS
        for (int k = first; k < end; k++) {
            const float distance = fabsf((float)k - fraction) * stride;
            const int near = (int)distance;
            const float weight =
                sinc[near] + (distance - (float)near) * (sinc[near + 1] - sinc[near]);
            re += weight * in->samples[whole + k].re;
            im += weight * in->samples[whole + k].im;
        }
        buffer[m] = complex_of(scale * re, scale * im);
    }
}

#endif
