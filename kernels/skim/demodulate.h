/* From the filters' outputs to the chance of each tone, under one hypothesis of fading.
 *
 * A tone that was not sent holds Gaussian noise or, now and then, another signal of any strength.
 * The one that was sent also holds the channel's gain. Without coherence only its size is known. With
 * it, the gain is a first-order Gauss-Markov process, and expectation propagation (Minka, 2001) gives
 * each symbol what all the others say of it. Nothing here uses the code, which decode.h relies on. */
#ifndef IQF_SKIM_DEMODULATE_H
#define IQF_SKIM_DEMODULATE_H

#include "kernels/skim/tones.h"

#define OUTLIER_CHANCE TUNE(eps, 0.05f)
#define OUTLIER_POWER TUNE(outk, 6.0f) /* the median, in units of the noise */
#define BEST_SNR TUNE(best, 50.0f)     /* beyond which the model's own errors are the noise */

/* A complex Gaussian by its precision, and that times its mean. */
typedef struct belief {
    complex32 weighted;
    float precision;
} belief;

typedef struct fading_space {
    belief own[MOST_SYMBOLS], from[2][MOST_SYMBOLS]; /* what the earlier and the later ones say */
    float idle[MOST_CELLS];                           /* each output's density if it was not sent */
    float levels[MOST_SYMBOLS], rows[MOST_TONES];
} fading_space;

PER_THREAD float outlier_density(float power, float median)
{
    return OUTLIER_CHANCE * median / ((power + median) * (power + median));
}

PER_THREAD float falling_exp(float x)
{
    return x < 30 ? expf(-x) : 0;
}

PER_THREAD bool can_send(const protocol *p, int symbol, int tone)
{
    if (p->data_number[symbol] < 0)
        return tone == p->base[symbol];
    return p->width > 1 || (tone ^ p->base[symbol]) % 2 == 0;
}

/* The noise of each cell is from its tone and its neighbours, as far as they were not sent. A first
 * call knows only the sync pattern. Returns the signal's power. */
PER_BLOCK float estimate_noise(const protocol *p, tone_cells *cells, fading_space *space, bool is_first)
{
    const int tones = p->tones, count = p->symbols * tones;
    float *powers = space->idle;
    BLOCK_FOR (i, count) {
        powers[i] = complex_power(cells->outputs[i]);
        if (is_first)
            cells->chances[i] = can_send(p, i / tones, i % tones) ? 1 / (float)choices_of(p, i / tones) : 0;
    }
    float usual = is_first ? clipped_mean(powers, count, 1) : space->rows[0];
    for (int round = 0; round < 2; round++) {
        float sum = 0, weight = 0;
        BLOCK_FOR (i, count) {
            sum += (1 - cells->chances[i]) * min_float(powers[i], 2 * usual);
            weight += powers[i] > 0 ? 1 - cells->chances[i] : 0;
        }
        usual = block_sum(sum) / (block_sum(weight) + 1e-6f) / (1 - expf(-2));
    }
    float amplitude = 0, weight = 0;
    BLOCK_FOR (i, count) {
        const bool counts = powers[i] > 0 && (!is_first || has_pilot(p, i / tones));
        amplitude += counts ? cells->chances[i] * sqrtf(powers[i]) : 0;
        weight += counts ? cells->chances[i] : 0;
    }
    amplitude = block_sum(amplitude) / (block_sum(weight) + 1e-6f);
    const float power = max_float((amplitude * amplitude - 0.65f * usual) * (is_first && p->width == 1 ? 2 : 1), 0.3f * usual) + 1e-30f;

    const float cap = TUNE(cap, 12.0f) * usual;
    BLOCK_FOR (tone, tones) {
        float sum = TUNE(rowprior, 30.0f) * usual, weights = TUNE(rowprior, 30.0f);
        for (int i = tone; i < count; i += tones) {
            sum += (1 - cells->chances[i]) * min_float(powers[i], TUNE(rowcap, 4.0f) * usual);
            weights += powers[i] > 0 ? 1 - cells->chances[i] : 0;
        }
        space->levels[tone] = sum / weights;
    }
    BLOCK_FOR_2D (s, p->symbols, tone, tones) {
        float sum = TUNE(cellprior, 4.0f) * space->levels[tone], weights = TUNE(cellprior, 4.0f);
        for (int near = IQF_MAX(s - 1, 0); !is_first && near <= IQF_MIN(s + 1, p->symbols - 1); near++) {
            for (int other = IQF_MAX(tone - 2, 0); other <= IQF_MIN(tone + 2, tones - 1); other++) {
                const int i = near * tones + other, apart = abs(other - tone);
                const float closeness = near == s ? (apart == 0 ? 0 : apart == 1 ? TUNE(w01, 0.6f) : TUNE(w02, 0.3f))
                                                  : (apart == 0 ? TUNE(w10, 0.6f) : apart == 1 ? TUNE(w11, 0.3f) : TUNE(w12, 0.1f));
                const float share = powers[i] > 0 ? closeness * (1 - cells->chances[i]) : 0;
                sum += share * min_float(powers[i], cap);
                weights += share;
            }
        }
        const int i = s * tones + tone;
        cells->noise[i] = powers[i] > 0 ? sum / weights + power / BEST_SNR : 0;
    }
    ONE_THREAD ()
        space->rows[0] = usual;
    return power;
}

PER_BLOCK void find_idle_densities(const protocol *p, const tone_cells *cells, fading_space *space)
{
    BLOCK_FOR (i, p->symbols * p->tones) {
        const float noise = cells->noise[i], power = complex_power(cells->outputs[i]);
        space->idle[i] = noise > 0 ? (1 - OUTLIER_CHANCE) / noise * falling_exp(power / noise) +
                                         outlier_density(power, OUTLIER_POWER * noise)
                                   : 0;
    }
}

/* Turns a symbol's likelihood ratios into chances, and returns the logarithm of their mean. */
PER_THREAD float settle_symbol(const protocol *p, int symbol, float sum, float *chances)
{
    const int choices = choices_of(p, symbol);
    for (int tone = 0; tone < p->tones; tone++)
        chances[tone] = sum > 0 ? chances[tone] / sum : can_send(p, symbol, tone) ? 1 / (float)choices : 0;
    return sum > 0 ? logf(sum / (float)choices) : 0;
}

/* Both of these return the evidence for their hypothesis. */
PER_BLOCK float demodulate_without_phase(const protocol *p, tone_cells *cells, float power,
                                         fading_space *space, bool is_first)
{
    const int tones = p->tones;
    find_idle_densities(p, cells, space);
    BLOCK_FOR (s, p->symbols) {
        float level = 0;
        for (int i = s * tones; i < (s + 1) * tones; i++)
            level += cells->chances[i] * (complex_power(cells->outputs[i]) - cells->noise[i]);
        space->levels[s] = is_first || cells->noise[(ptrdiff_t)s * tones] == 0 ? power : min_float(level, 5 * power);
    }
    float evidence = 0;
    BLOCK_FOR (s, p->symbols) {
        float level = TUNE(lprior, 2.0f) * power, weights = TUNE(lprior, 2.0f), sum = 0;
        for (int near = IQF_MAX(s - 4, 0); near <= IQF_MIN(s + 4, p->symbols - 1); near++) {
            const float closeness = near == s ? 0 : 1 / (float)abs(near - s);
            level += closeness * space->levels[near];
            weights += closeness;
        }
        level = max_float(level / weights, 0.1f * power);
        for (int i = s * tones; i < (s + 1) * tones; i++) {
            const float noise = cells->noise[i], own = complex_power(cells->outputs[i]);
            cells->chances[i] = 0;
            if (noise == 0 || !can_send(p, s, i - s * tones))
                continue;
            /* Rice's density, with an approximation to its Bessel function. */
            const float spread = noise + TUNE(kappa, 0.2f) * level, steady = (1 - TUNE(kappa, 0.2f)) * level;
            const float miss = sqrtf(own) - sqrtf(steady), x = 2 * sqrtf(own) * sqrtf(steady) / spread;
            const float bessel = sqrtf((1 + 0.85f * x) / (1 + 2.85f * x + 0.85f * TAU_F * x * x));
            sum += cells->chances[i] =
                ((1 - OUTLIER_CHANCE) * falling_exp(miss * miss / spread) * bessel / spread +
                 outlier_density(own, OUTLIER_POWER * noise + level)) /
                space->idle[i];
        }
        evidence += settle_symbol(p, s, sum, cells->chances + (ptrdiff_t)s * tones);
    }
    return block_sum(evidence);
}

/* Kalman's filter, once each way, on a gain of unit power. The prior is counted in both. */
PER_BLOCK void pass_beliefs(int symbols, float memory, fading_space *space)
{
    BLOCK_FOR (way, 2 * MOST_LANES) {
        belief b = {{0, 0}, 1};
        for (int i = 0; way % MOST_LANES == 0 && i < symbols; i++) {
            const int s = way ? symbols - 1 - i : i;
            space->from[way > 0][s] = b;
            const float precision = b.precision + space->own[s].precision;
            const float scale = 1 / (memory * memory + (1 - memory * memory) * precision);
            b.weighted = complex_scale(memory * scale, complex_add_scaled(b.weighted, 1, space->own[s].weighted));
            b.precision = precision * scale;
        }
    }
}

/* Weighs a symbol's tones by what the others say of its gain, and renews what it says itself. */
PER_THREAD float weigh_symbol(const protocol *p, int s, float power, tone_cells *cells, fading_space *space)
{
    const float precision = space->from[0][s].precision + space->from[1][s].precision - 1;
    const complex32 weighted = complex_add_scaled(space->from[0][s].weighted, 1, space->from[1][s].weighted);
    const float amplitude = sqrtf(power), variance = power / precision;
    const complex32 mean = complex_scale(amplitude / precision, weighted);
    float sum = 0, squares = 0, *chances = cells->chances + (ptrdiff_t)s * p->tones;
    complex32 shift = complex_of(0, 0);
    for (int tone = 0; tone < p->tones; tone++) {
        const int i = s * p->tones + tone;
        const float noise = cells->noise[i], spread = noise + variance;
        chances[tone] = 0;
        if (noise == 0 || !can_send(p, s, tone))
            continue;
        const complex32 miss = complex_add_scaled(cells->outputs[i], -1, mean);
        const float fit = (1 - OUTLIER_CHANCE) / spread * falling_exp(complex_power(miss) / spread) / space->idle[i];
        const float outlier =
            outlier_density(complex_power(cells->outputs[i]), OUTLIER_POWER * noise + complex_power(mean) + variance) / space->idle[i];
        const float gain = variance / spread;
        sum += chances[tone] = fit + outlier;
        shift = complex_add_scaled(shift, fit * gain, miss);
        squares += fit * gain * (gain * complex_power(miss) - variance);
    }
    if (sum > 0) {
        shift = complex_scale(1 / sum, shift);
        const float left = variance + squares / sum - complex_power(shift);
        const float total = power / max_float(min_float(left, variance), 1e-3f * variance);
        const belief said = {complex_add_scaled(complex_scale(total / amplitude, complex_add_scaled(mean, 1, shift)), -1, weighted),
                             total - precision};
        const float step = TUNE(damp, 0.7f);
        belief *own = &space->own[s];
        own->weighted = complex_add_scaled(complex_scale(1 - step, own->weighted), step, said.weighted);
        own->precision += step * (said.precision - own->precision);
    }
    return settle_symbol(p, s, sum, chances);
}

PER_BLOCK float demodulate_with_phase(const protocol *p, tone_cells *cells, float power, float memory,
                                      fading_space *space)
{
    find_idle_densities(p, cells, space);
    BLOCK_FOR (s, p->symbols) {
        const belief none = {{0, 0}, 0};
        space->own[s] = none;
    }
    float evidence = 0;
    for (int round = 0; round < (int)TUNE(rounds, 4); round++) {
        pass_beliefs(p->symbols, memory, space);
        evidence = 0;
        BLOCK_FOR (s, p->symbols)
            evidence += weigh_symbol(p, s, power, cells, space);
    }
    return block_sum(evidence);
}

#endif
