/* What a tile's samples show and its spectrogram does not, from short runs all through it. */
#ifndef IQF_PROBES_H
#define IQF_PROBES_H

#include "kernels/survey/tile.h"

#define COARSE_REPEATS 0.25f /* of the samples, as in noise with a deviation of one code */

enum { PROBE_SAMPLES = 32, PROBES_A_FRAME = 4, PROBES_A_STRIP = PROBES_A_FRAME * STRIP_FRAMES };

typedef struct probe {
    float power, magnitude; /* without the mean, which may be the receiver's DC */
    float step;    /* the least change from one sample to the next; infinite if there is none */
    float repeats; /* the share of samples whose real part is that of the last */
    float ties;    /* and of those that equal the largest so far */
} probe;

PER_THREAD probe take_probe(const tile *s, int start)
{
    probe p = {0, 0, INFINITY, 0, 0};
    complex32 x[PROBE_SAMPLES], mean = complex_of(0, 0);
    float last = NAN, largest = -1;
    for (int n = 0; n < PROBE_SAMPLES; n += SAMPLES_AT_ONCE)
        samples_at(&s->source, start + n, 1, x + n);
    for (int n = 0; n < PROBE_SAMPLES; n++) {
        const float change = fabsf(x[n].re - last);
        mean = complex_add_scaled(mean, 1.f / PROBE_SAMPLES, x[n]);
        p.step = change > 0 ? min_float(p.step, change) : p.step;
        p.repeats += change == 0 ? 1.f / PROBE_SAMPLES : 0;
        p.ties += fabsf(x[n].re) == largest ? 1.f / PROBE_SAMPLES : 0;
        largest = max_float(largest, fabsf(x[n].re));
        last = x[n].re;
    }
    for (int n = 0; n < PROBE_SAMPLES; n++) {
        const float power = complex_power(complex_add_scaled(x[n], -1, mean));
        p.power += power / PROBE_SAMPLES;
        p.magnitude += sqrtf(power) / PROBE_SAMPLES;
    }
    return p;
}

/* The lowest power and step, and the mean share of repeats, of those that are not constant. */
PER_THREAD probe pool_probes(const probe *probes, int count)
{
    probe all = {INFINITY, 0, INFINITY, 0, 0};
    float varying = 0;
    for (const probe *p = probes; p < probes + count; p++) {
        if (isinf(p->step))
            continue;
        all.power = min_float(all.power, p->power);
        all.step = min_float(all.step, p->step);
        all.repeats += p->repeats;
        varying++;
    }
    all.repeats /= max_float(varying, 1);
    return all;
}

/* A frame's evenness is its squared mean magnitude over its power. That is pi / 4 for Gaussian
 * noise, 1 for a constant envelope, and less for pulses. */
PER_THREAD void describe_frame(const tile *s, const probe *probes, int t)
{
    float power = 0, magnitude = 0, ties = 0;
    for (int i = t * PROBES_A_FRAME; i < (t + 1) * PROBES_A_FRAME; i++) {
        power += probes[i].power / PROBES_A_FRAME;
        magnitude += probes[i].magnitude / PROBES_A_FRAME;
        ties += probes[i].ties / PROBES_A_FRAME;
    }
    s->state->evenness[t] = power > 0 ? magnitude * magnitude / power : 1;
    s->state->clipped[t] = ties;
}

/* However seldom a code changes, the floor is at least the quantiser's step^2 / 12 for each
 * component. Noise that spans more codes is never constant, so a constant run there is a dropout.
 */
PER_BLOCK void probe_samples(const tile *s)
{
    tile_state *state = s->state;
    const int count = strip_count(s) * PROBES_A_STRIP;
    probe *probes = (probe *)s->profiles, *strips = probes + count;
    BLOCK_FOR (i, count)
        probes[i] = take_probe(s, s->start + i * (s->options->size / 2 / PROBES_A_FRAME));
    BLOCK_FOR (strip, strip_count(s)) {
        strips[strip] = pool_probes(probes + (int64_t)strip * PROBES_A_STRIP, PROBES_A_STRIP);
        state->least_power[strip] = strips[strip].power;
    }
    ONE_THREAD () {
        const probe all = pool_probes(strips, strip_count(s));
        const float least = all.step * all.step / (s->dc_bin > 0 ? 6.f : 12.f);
        int coarse = 0;
        for (int strip = 0; strip < strip_count(s); strip++)
            coarse += strips[strip].repeats > COARSE_REPEATS;
        state->is_coarse = coarse > 1; /* the edge of a dropout can make one look so */
        state->code = all.step;
        state->least_floor = max_float(state->is_coarse ? least : 0, IQF_POWER_FLOOR);
    }
    BLOCK_FOR (t, s->frames) { /* whose window reaches half a hop to each side */
        const int end = IQF_MIN((t + 1) * PROBES_A_FRAME + 1, s->frames * PROBES_A_FRAME - 1);
        describe_frame(s, probes, t);
        state->has_dropout[t] = false;
        for (int i = IQF_MAX(t * PROBES_A_FRAME - 1, 0); !state->is_coarse && i < end; i++)
            state->has_dropout[t] |= isinf(probes[i].step);
    }
}

#endif
