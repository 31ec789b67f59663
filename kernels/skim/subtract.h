/* Takes decoded signals out of the slot. Each is made again from its codeword, and given the gain
 * with which it arrived, symbol by symbol. That gain is smoothed as far as cross-validation allows,
 * so that a weaker signal underneath loses as little as it can. */
#ifndef IQF_SKIM_SUBTRACT_H
#define IQF_SKIM_SUBTRACT_H

#include "kernels/skim/tones.h"

enum { LAG_POINTS = 128 }; /* of the pulse's table, in a symbol */

/* Of the narrowest smoothing, in symbols. */
#define GAIN_SIGMA 0.7f
#define TILT_SIGMA 2.0f

typedef struct fit_space {
    float tones[MOST_SYMBOLS + 2]; /* from symbol -1 */
    float lags[LAG_POINTS + 2];
    float weights[MOST_SYMBOLS], kernel[MOST_SYMBOLS];
    complex32 raw[MOST_SYMBOLS], raw_slopes[MOST_SYMBOLS], tilts[MOST_SYMBOLS], rest[MOST_SYMBOLS],
        tried[MOST_TRIED_GAINS];
} fit_space;

PER_BLOCK void prepare_waveform(const protocol *p, const spot *s, fit_space *space)
{
    BLOCK_FOR (i, p->symbols + 2)
        space->tones[i] = (float)tone_of_symbol(p, &s->codeword, clamped(i - 1, 0, p->symbols - 1));
    BLOCK_FOR (i, LAG_POINTS + 2)
        space->lags[i] = pulse_lag(p->smoothing, (float)i / LAG_POINTS);
}

/* A symbol's samples in a subband. */
typedef struct symbol_samples {
    int first;
    float late; /* of the first, behind the symbol's start */
} symbol_samples;

PER_THREAD symbol_samples samples_of_symbol(placement place, int symbol)
{
    const float first = ceilf(place.start * SYMBOL_POINTS);
    const symbol_samples found = {(int)first + symbol * SYMBOL_POINTS,
                                  first / SYMBOL_POINTS - place.start};
    return found;
}

/* From the middle of its symbol's samples. */
PER_THREAD float place_in_symbol(int n)
{
    return ((float)n + 0.5f) / SYMBOL_POINTS - 0.5f;
}

/* The unit waveform, `within` a symbol. */
PER_THREAD complex32 waveform_at(const protocol *p, placement place, float centre,
                                 const fit_space *space, int symbol, float within)
{
    const float *tone = space->tones + symbol + 1;
    const int near = (int)(within * LAG_POINTS + 0.5f);
    const float turns = tone[0] * within + (tone[0] - tone[-1]) * space->lags[near] +
                        (tone[1] - tone[0]) * space->lags[LAG_POINTS - near];
    return tone_of_turns(turns + carrier_turns(p->symbols, place, centre, (float)symbol + within));
}

/* The mean power of the symbols' gains, and that of the same measure two tones away. */
typedef struct fit_powers {
    float signal, beside;
} fit_powers;

PER_BLOCK fit_powers measure_gains(const skim_task *t, const subband *cut, placement place,
                                   fit_space *space)
{
    const protocol *p = t->protocol;
    complex32 *products = cut->spare;
    BLOCK_FOR_2D (s, p->symbols, n, SYMBOL_POINTS) {
        const symbol_samples at = samples_of_symbol(place, s);
        products[s * SYMBOL_POINTS + n] =
            complex_multiply(cut->samples[(at.first + n) & (SUBBAND_POINTS - 1)],
                             complex_conjugate(waveform_at(p, place, cut->centre, space, s,
                                                           at.late + (float)n / SYMBOL_POINTS)));
    }
    float signal = 0, beside = 0;
    BLOCK_FOR (s, p->symbols) {
        const float weight = space->weights[s] = is_symbol_present(t->slot, place.start + (float)s);
        complex32 mean = complex_of(0, 0), slope = mean, aside = mean;
        for (int n = 0; n < SYMBOL_POINTS; n++) {
            const complex32 x =
                complex_scale(weight / SYMBOL_POINTS, products[s * SYMBOL_POINTS + n]);
            mean = complex_add_scaled(mean, 1, x);
            slope = complex_add_scaled(slope, 12 * place_in_symbol(n), x);
            aside = complex_add_scaled(
                aside, (n + SYMBOL_POINTS / 8) / (SYMBOL_POINTS / 4) % 2 ? -1 : 1, x);
        }
        space->raw[s] = mean;
        space->raw_slopes[s] = slope;
        signal += complex_power(mean);
        beside += complex_power(aside);
    }
    const fit_powers powers = {block_sum(signal) / (float)p->symbols,
                               block_sum(beside) / (float)p->symbols};
    return powers;
}

/* A strong signal decodes from well off its place, and not every transmitter keeps its phase. So
 * this climbs towards more power, by steps that noise would not give. */
PER_BLOCK void align_to_power(const skim_task *t, const subband *cut, fit_space *space,
                              placement *place)
{
    float best = measure_gains(t, cut, *place, space).signal;
    for (int parts = 4; parts <= 16; parts *= 2) {
        const float step = 1 / (float)parts;
        for (int way = 0; way < 6; way++) {
            const float move = way % 2 ? -step : step;
            const placement tried = {place->start + (way / 2 == 0 ? move : 0),
                                     place->frequency + (way / 2 == 1 ? move : 0),
                                     place->drift + (way / 2 == 2 ? 4 * move : 0)};
            const float power = measure_gains(t, cut, tried, space).signal;
            if (power > 1.04f * best) {
                best = power;
                *place = tried;
                way--;
            }
        }
    }
}

/* As align_to_chances, but every tone is known. `scale` sets the steps. */
PER_BLOCK void align_to_codeword(const protocol *p, fit_space *space, float scale, placement *place)
{
    const place_grid grid = {5,    5, scale * 0.16f / (float)p->tones, scale * 0.01f, scale * 0.04f,
                             0.85f};
    BLOCK_FOR_2D (i, grid.starts, s, p->symbols) {
        const int steps = i - grid.starts / 2;
        space->tried[i * p->symbols + s] =
            complex_multiply(space->raw[s], tone_of_turns((float)steps * grid.start_step *
                                                          (space->tones[s + 1] - middle_tone(p))));
    }
    move_to_steadiest(p, space->tried, grid, place);
}

/* The least-squares factor of `shape` in `values` round one symbol, by the kernel. Without a shape
 * it is their mean. */
PER_THREAD complex32 smoothed_at(const protocol *p, const fit_space *space, const complex32 *values,
                                 bool is_tilt, int reach, int symbol, float own_weight)
{
    float re = 0, im = 0, weights = is_tilt ? 0.5f : 1e-20f;
    for (int s = IQF_MAX(symbol - reach, 0); s <= IQF_MIN(symbol + reach, p->symbols - 1); s++) {
        const float shape = is_tilt ? space->tones[s + 1] - middle_tone(p) : 1;
        const float weight =
            space->weights[s] * shape * (s == symbol ? own_weight : space->kernel[abs(s - symbol)]);
        re += weight * values[s].re;
        im += weight * values[s].im;
        weights += weight * shape;
    }
    return complex_of(re / weights, im / weights);
}

PER_BLOCK int make_kernel(const protocol *p, float sigma, fit_space *space)
{
    const int reach = IQF_MIN((int)ceilf(2.5f * sigma), p->symbols - 1);
    BLOCK_FOR (i, reach + 1)
        space->kernel[i] = expf(-0.5f * (float)(i * i) / (sigma * sigma));
    return reach;
}

/* Tries Gaussian kernels from `sigma` up, each symbol being left out of its own estimate. */
PER_BLOCK void smooth(const protocol *p, const complex32 *values, bool is_tilt, float sigma,
                      fit_space *space, complex32 *smoothed)
{
    float energy = 0, least = INFINITY, best = sigma;
    BLOCK_FOR (s, p->symbols)
        energy += complex_power(values[s]);
    energy = block_sum(energy) + 1e-30f;
    while (sigma < 30) {
        const int reach = make_kernel(p, sigma, space);
        float error = 0;
        BLOCK_FOR (s, p->symbols) {
            const float shape = is_tilt ? space->tones[s + 1] - middle_tone(p) : 1;
            const complex32 estimate = smoothed_at(p, space, values, is_tilt, reach, s, 0);
            error +=
                space->weights[s] * complex_power(complex_add_scaled(values[s], -shape, estimate));
        }
        error = block_sum(error) / energy;
        if (error > 1.5f * least)
            break;
        best = error < least ? sigma : best;
        least = min_float(least, error);
        sigma *= 1.6f;
    }
    const int reach = make_kernel(p, best, space);
    BLOCK_FOR (s, p->symbols)
        smoothed[s] = smoothed_at(p, space, values, is_tilt, reach, s, 1);
}

/* Adds to `model` as much of what it missed as is clearly not noise. */
PER_BLOCK void add_misses(const protocol *p, const fit_space *space, const complex32 *measured,
                          float noise, complex32 *model)
{
    float missed = 0;
    BLOCK_FOR (s, p->symbols)
        missed += space->weights[s] * complex_power(complex_add_scaled(measured[s], -1, model[s]));
    const float share =
        max_float(1 - 3 * noise * (float)p->symbols / (block_sum(missed) + 1e-30f), 0);
    BLOCK_FOR (s, p->symbols)
        model[s] = complex_add_scaled(complex_scale(1 - share, model[s]), share, measured[s]);
}

/* The tilt is what a second path, or a transmitter's filter, does across the tones. */
PER_BLOCK void fit_gains(const protocol *p, float noise, spot *s, fit_space *space)
{
    smooth(p, space->raw, false, GAIN_SIGMA, space, s->gains);
    BLOCK_FOR (i, p->symbols)
        space->rest[i] = complex_add_scaled(space->raw[i], -1, s->gains[i]);
    smooth(p, space->rest, true, TILT_SIGMA, space, space->tilts);
    BLOCK_FOR (i, p->symbols)
        space->rest[i] = complex_add_scaled(space->raw[i], middle_tone(p) - space->tones[i + 1],
                                            space->tilts[i]);
    smooth(p, space->rest, false, GAIN_SIGMA, space, s->gains);
    BLOCK_FOR (i, p->symbols)
        s->slopes[i] =
            complex_scale(0.5f, complex_add_scaled(s->gains[IQF_MIN(i + 1, p->symbols - 1)], -1,
                                                   s->gains[IQF_MAX(i - 1, 0)]));
    BLOCK_FOR (i, p->symbols) {
        s->gains[i] =
            complex_add_scaled(s->gains[i], space->tones[i + 1] - middle_tone(p), space->tilts[i]);
        s->measured[i] = space->raw[i];
    }
    add_misses(p, space, space->raw, noise, s->gains);
    add_misses(p, space, space->raw_slopes, 12 * noise, s->slopes);
}

/* Adds `weight` times the spot's signal to the slot. */
PER_BLOCK void add_signal(skim_task *t, const spot *s, float weight, const fit_space *space)
{
    const protocol *p = t->protocol;
    const placement place = s->found.place;
    const float centre = s->centre;
    BLOCK_FOR (i, SUBBAND_POINTS)
        t->fft.points[i] = complex_of(0, 0);
    BLOCK_FOR_2D (symbol, p->symbols, n, SYMBOL_POINTS) {
        const symbol_samples at = samples_of_symbol(place, symbol);
        const float within = at.late + (float)n / SYMBOL_POINTS;
        const complex32 gain =
            complex_add_scaled(s->gains[symbol], place_in_symbol(n), s->slopes[symbol]);
        if (is_present_at(t->slot, place.start + (float)symbol + within))
            t->fft.points[(at.first + n) & (SUBBAND_POINTS - 1)] =
                complex_multiply(gain, waveform_at(p, place, centre, space, symbol, within));
    }
    const complex32 *bins = transform_rows(&t->fft, SUBBAND_POINTS, 1);
    BLOCK_FOR (k, SUBBAND_POINTS) {
        complex32 *bin = subband_bin(t, centre, k);
        *bin = complex_add_scaled(*bin, weight / SUBBAND_POINTS, bins[k]);
    }
}

/* One that is already out is put back first, and now has its neighbours out of the way. */
PER_BLOCK void subtract_spot(skim_task *t, spot *s, bool is_out, fit_space *space)
{
    const protocol *p = t->protocol;
    prepare_waveform(p, s, space);
    if (is_out)
        add_signal(t, s, 1, space);
    placement place = s->found.place;
    const subband cut = cut_subband(t, place.frequency + middle_tone(p));
    if (!is_out)
        align_to_power(t, &cut, space, &place);
    fit_powers powers = measure_gains(t, &cut, place, space);
    for (int round = 0; round < 2; round++) {
        placement steadier = place;
        align_to_codeword(p, space, round ? 0.2f : 1, &steadier);
        if (measure_gains(t, &cut, steadier, space).signal > 0.98f * powers.signal)
            place = steadier;
        powers = measure_gains(t, &cut, place, space);
    }
    fit_gains(p, powers.beside, s, space);
    ONE_THREAD () {
        s->found.place = place;
        s->centre = cut.centre;
    }
    add_signal(t, s, -1, space);
}

PER_THREAD bool overlap(const protocol *p, placement a, placement b)
{
    return fabsf(a.frequency - b.frequency) <
           (float)p->tones + 2 + (fabsf(a.drift) + fabsf(b.drift)) / 2;
}

/* Whether a signal that `pass` or a later one found lies across this place. */
PER_THREAD bool has_changed(const skim_task *t, placement place, int pass, const spot *but)
{
    for (const spot *s = t->slot->spots; s < t->slot->spots + t->slot->spot_count; s++)
        if (s != but && s->pass >= pass && overlap(t->protocol, s->found.place, place))
            return true;
    return false;
}

/* Takes the pass's decodes as spots, the clearest first. Many candidates can give the same one. */
PER_BLOCK void take_decodes(skim_task *t, int pass, fit_space *space)
{
    const protocol *p = t->protocol;
    skim_slot *slot = t->slot;
    candidate *all = slot->candidates[0];
    const int count = subband_count(slot) * MOST_PEAKS;
    for (;;) {
        highest best = argmax_of(0, 0);
        BLOCK_FOR (i, count)
            best = higher(best, argmax_of(all[i].margin, i));
        best = block_argmax(best);
        if (best.value == 0 || slot->spot_count == MOST_SPOTS)
            break;
        const candidate found = all[best.index];
        bool is_copy = false, is_same = false;
        for (const spot *s = slot->spots; s < slot->spots + slot->spot_count; s++) {
            const bool agrees = bits_equal(&s->found.message, &found.message);
            is_copy |= agrees;
            is_same |= agrees && fabsf(s->found.place.frequency - found.place.frequency) < 0.5f &&
                       fabsf(s->found.place.start - found.place.start) < 0.5f;
        }
        spot *s = &slot->spots[slot->spot_count];
        ONE_THREAD () {
            all[best.index].margin = 0;
            if (!is_same) {
                s->found = found;
                s->codeword = encode_message(p, &found.message);
                s->pass = pass;
                s->is_copy = is_copy;
                slot->spot_count++;
            }
        }
        if (!is_same)
            subtract_spot(t, s, false, space);
    }
    for (spot *s = slot->spots; s < slot->spots + slot->spot_count; s++)
        if (has_changed(t, s->found.place, pass, s))
            subtract_spot(t, s, true, space);
}

#endif
