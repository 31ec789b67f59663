/* A candidate's matched filters, and the fine search for its start, frequency and drift.
 *
 * Each tone makes whole cycles in a symbol, so every symbol starts at the carrier's phase whatever
 * was sent. The filter of the tone that was sent then gives the channel's gain, and the search
 * looks for the place at which that gain changes least. */
#ifndef IQF_SKIM_TONES_H
#define IQF_SKIM_TONES_H

#include "kernels/skim/search.h"

enum {
    MIXED_MARGIN = SYMBOL_POINTS / 4,
    TRIED_FREQUENCIES = 16,
    MOST_TRIED_GAINS = 9 * 103, /* starts times symbols */
};

#define LOUDEST_SYMBOL 8.0f   /* over the usual one */
#define NO_DRIFT_FAVOUR 1.03f /* over the best drift, which noise alone makes a little better */

/* The filters' outputs, for tone t of symbol s at s * tones + t. */
typedef struct tone_cells {
    complex32 outputs[MOST_CELLS];
    float noise[MOST_CELLS];    /* their variance without the signal; 0 in a gap */
    float chances[MOST_CELLS];  /* that the tone was sent */
    float scales[MOST_SYMBOLS]; /* by which the outputs have been multiplied */
    float cosines[MOST_TONES][SYMBOL_POINTS + 1], sines[MOST_TONES][SYMBOL_POINTS + 1];
} tone_cells;

typedef struct mixed_samples {
    float *re, *im; /* from the signal's start, with a margin at each end */
    float lag;      /* of that start behind sample 0 */
} mixed_samples;

PER_BLOCK void prepare_filters(tone_cells *cells)
{
    BLOCK_FOR_2D (tone, MOST_TONES, n, SYMBOL_POINTS) {
        const complex32 w = tone_of_turns((float)(-tone * n) / SYMBOL_POINTS);
        cells->cosines[tone][n] = w.re;
        cells->sines[tone][n] = w.im;
    }
}

/* Brings tone 0 to 0 Hz. */
PER_BLOCK mixed_samples mix_down(const protocol *p, const subband *cut, placement place)
{
    const int first = (int)rintf(place.start * SYMBOL_POINTS) - MIXED_MARGIN;
    const int count = p->symbols * SYMBOL_POINTS + 2 * MIXED_MARGIN;
    float *re = (float *)cut->spare, *im = re + count;
    const float lag = place.start - (float)(first + MIXED_MARGIN) / SYMBOL_POINTS;
    BLOCK_FOR (i, count) {
        const complex32 x = cut->samples[(first + i) & (SUBBAND_POINTS - 1)];
        re[i] = x.re;
        im[i] = x.im;
    }
    const int symbols = p->symbols;
    const float centre = cut->centre;
    BLOCK_FOR (i, count) {
        const float time = (float)(i - MIXED_MARGIN) / SYMBOL_POINTS - lag;
        const complex32 y = complex_multiply(
            complex_of(re[i], im[i]), tone_of_turns(-carrier_turns(symbols, place, centre, time)));
        re[i] = y.re;
        im[i] = y.im;
    }
    const mixed_samples mixed = {re + MIXED_MARGIN, im + MIXED_MARGIN, lag};
    return mixed;
}

PER_THREAD complex32 filter_tone(const tone_cells *cells, const mixed_samples *x, int first,
                                 int tone)
{
    float re = 0, im = 0;
    SIMD_SUMS
    for (int n = 0; n < SYMBOL_POINTS; n++) {
        re += x->re[first + n] * cells->cosines[tone][n] - x->im[first + n] * cells->sines[tone][n];
        im += x->re[first + n] * cells->sines[tone][n] + x->im[first + n] * cells->cosines[tone][n];
    }
    return complex_of(re / SYMBOL_POINTS, im / SYMBOL_POINTS);
}

PER_BLOCK void filter_tones(skim_task *t, const subband *cut, placement place, tone_cells *cells)
{
    const protocol *p = t->protocol;
    const mixed_samples x = mix_down(p, cut, place);
    t->flops += (8L * p->tones + 30) * SYMBOL_POINTS * p->symbols;
    BLOCK_FOR_2D (s, p->symbols, tone, p->tones) {
        const complex32 z = complex_multiply(filter_tone(cells, &x, s * SYMBOL_POINTS, tone),
                                             tone_of_turns((float)tone * x.lag));
        cells->outputs[s * p->tones + tone] = is_symbol_present(t->slot, place.start + (float)s)
                                                  ? complex_scale(cells->scales[s], z)
                                                  : complex_of(0, 0);
    }
}

/* The first filtering. It turns down the symbols whose weaker tones are loud too, as they are in
 * static, and until a receiver's AGC has answered a strong signal. */
PER_BLOCK void filter_and_level_tones(skim_task *t, const subband *cut, placement place,
                                      tone_cells *cells)
{
    const protocol *p = t->protocol;
    float *levels = cells->noise;
    BLOCK_FOR (s, p->symbols)
        cells->scales[s] = 1;
    filter_tones(t, cut, place, cells);
    BLOCK_FOR (s, p->symbols) {
        float sum = 0, most = 0;
        for (int i = s * p->tones; i < (s + 1) * p->tones; i++) {
            sum += min_float(most, complex_power(cells->outputs[i]));
            most = max_float(most, complex_power(cells->outputs[i]));
        }
        levels[s] = sum;
    }
    const float most = LOUDEST_SYMBOL * clipped_mean(levels, p->symbols, 1);
    BLOCK_FOR (s, p->symbols) {
        cells->scales[s] = levels[s] > most ? sqrtf(most / levels[s]) : 1;
        for (int i = s * p->tones; i < (s + 1) * p->tones; i++)
            cells->outputs[i] = complex_scale(cells->scales[s], cells->outputs[i]);
    }
}

/* A grid of places round the present one. */
typedef struct place_grid {
    int starts, drifts; /* both odd */
    float start_step, frequency_step, drift_step;
    float memory; /* the share of a gain that is expected to last to the next symbol */
} place_grid;

/* `gains` has a row of symbols for each start. A place scores the sum over pairs of symbols of
 * memory^distance times the product of their gains. One more drift is tried, which is none at all.
 */
PER_BLOCK void move_to_steadiest(const protocol *p, const complex32 *gains, place_grid grid,
                                 placement *place)
{
    const int drifts = grid.drifts + (grid.drifts > 1), groups = TRIED_FREQUENCIES / BLOCK_VECTOR;
    const float symbols = (float)p->symbols, present_drift = place->drift;
    highest best = argmax_of(-INFINITY, 0);
    BLOCK_FOR_2D (row, grid.starts * drifts, group, groups) {
        const complex32 *y = gains + (ptrdiff_t)(row / drifts) * p->symbols;
        const int d = row % drifts, steps = d - grid.drifts / 2;
        const float drift = d == grid.drifts ? -present_drift : (float)steps * grid.drift_step;
        const complex32 bend = tone_of_turns(drift / symbols);
        float turn_re[BLOCK_VECTOR], turn_im[BLOCK_VECTOR], scores[BLOCK_VECTOR] = {0};
        float past_re[BLOCK_VECTOR] = {0}, past_im[BLOCK_VECTOR] = {0}, energy = 0;
        LANES_OF_VECTOR (i) {
            const int k = group * BLOCK_VECTOR + i - TRIED_FREQUENCIES / 2;
            const complex32 w =
                tone_of_turns((float)k * grid.frequency_step + drift * (1 / symbols - 0.5f));
            turn_re[i] = grid.memory * w.re;
            turn_im[i] = grid.memory * w.im;
        }
        for (int s = 0; s < p->symbols; s++) {
            const complex32 gain = y[s];
            energy += complex_power(gain);
            LANES_OF_VECTOR (i) {
                scores[i] += past_re[i] * gain.re + past_im[i] * gain.im;
                const complex32 turn = complex_of(turn_re[i], turn_im[i]);
                const complex32 past =
                    complex_multiply(complex_of(past_re[i] + gain.re, past_im[i] + gain.im), turn);
                const complex32 next = complex_multiply(turn, bend);
                past_re[i] = past.re;
                past_im[i] = past.im;
                turn_re[i] = next.re;
                turn_im[i] = next.im;
            }
        }
        const float favour = d == grid.drifts ? NO_DRIFT_FAVOUR : 1;
        for (int i = 0; i < BLOCK_VECTOR; i++)
            best = higher(best, argmax_of(favour * (scores[i] + energy / 2),
                                          row * TRIED_FREQUENCIES + group * BLOCK_VECTOR + i));
    }
    best = block_argmax(best);
    const int row = best.index / TRIED_FREQUENCIES, d = row % drifts;
    const int steps[] = {row / drifts - grid.starts / 2,
                         best.index % TRIED_FREQUENCIES - TRIED_FREQUENCIES / 2,
                         d - grid.drifts / 2};
    place->start += (float)steps[0] * grid.start_step;
    place->frequency += (float)steps[1] * grid.frequency_step;
    place->drift = d == grid.drifts ? 0 : present_drift + (float)steps[2] * grid.drift_step;
}

/* The first step from the coarse place, by the sync pattern alone. Gains far above the rest are
 * another signal's, and are limited. */
PER_BLOCK void align_to_pattern(const skim_task *t, const subband *cut, const tone_cells *cells,
                                complex32 *gains, placement *place)
{
    const protocol *p = t->protocol;
    const bool is_wspr = p->mode == IQF_WSPR;
    const int stride = is_wspr ? 4 : 2;
    const place_grid grid = {2 * MIXED_MARGIN / stride + 1, p->mode == IQF_FT4 ? 1 : 3,
                             (float)stride / SYMBOL_POINTS, 0.05f,
                             is_wspr ? 0.2f : 0.25f,        0.85f};
    const mixed_samples x = mix_down(p, cut, *place);
    float energy = 0;
    int pilots = 0;
    BLOCK_FOR_2D (i, grid.starts, s, p->symbols) {
        const int first = s * SYMBOL_POINTS + i * stride - MIXED_MARGIN;
        const bool counts = has_pilot(p, s) && is_symbol_present(t->slot, place->start + (float)s);
        complex32 sum = complex_of(0, 0);
        for (int v = 0; counts && v < choices_of(p, s); v++)
            sum = complex_add_scaled(sum, 1,
                                     filter_tone(cells, &x, first, p->base[s] + p->tone_of[v]));
        gains[i * p->symbols + s] = sum;
        energy += i == grid.starts / 2 ? sqrtf(complex_power(sum)) : 0;
        pilots += i == grid.starts / 2 && counts;
    }
    const float count = (float)IQF_MAX(block_count(pilots), 1), mean = block_sum(energy) / count;
    const float limit = 2 * mean * mean + 1e-30f;
    BLOCK_FOR (i, grid.starts * p->symbols)
        gains[i] = complex_scale(1 / sqrtf(limit + complex_power(gains[i])), gains[i]);
    place->start -= x.lag;
    move_to_steadiest(p, gains, grid, place);
}

/* A finer step, for a gain that lasts about `length` symbols. Each symbol's is the mean of its
 * tones by their chances. A small change of the start turns each tone in proportion. */
PER_BLOCK void align_to_chances(const protocol *p, const tone_cells *cells, float length,
                                complex32 *gains, placement *place)
{
    const float reach = min_float(length, (float)p->symbols);
    const place_grid grid = {5,
                             7,
                             0.1f / (float)p->tones * (length > 10 ? 0.5f : 1),
                             min_float(0.125f / reach, 0.015f),
                             min_float(0.5f / reach, 0.05f),
                             1 - 1 / length};
    BLOCK_FOR_2D (i, grid.starts, s, p->symbols) {
        const int steps = i - grid.starts / 2;
        const float later = (float)steps * grid.start_step;
        const complex32 step = tone_of_turns(later);
        complex32 sum = complex_of(0, 0), turn = tone_of_turns(-middle_tone(p) * later);
        float noise = 0;
        for (int cell = s * p->tones; cell < (s + 1) * p->tones; cell++) {
            sum = complex_add_scaled(sum, cells->chances[cell],
                                     complex_multiply(cells->outputs[cell], turn));
            noise += cells->chances[cell] * cells->noise[cell];
            turn = complex_multiply(turn, step);
        }
        gains[i * p->symbols + s] =
            complex_scale(noise > 0 ? 1 / sqrtf(8 * noise + complex_power(sum)) : 0, sum);
    }
    move_to_steadiest(p, gains, grid, place);
}

#endif
