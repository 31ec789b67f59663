/* From the filters' outputs to the chance of each tone, under one hypothesis of fading.
 *
 * A tone that was not sent holds Gaussian noise or, now and then, another signal of any strength.
 * The one that was sent also holds the channel's gain. Without coherence only its size is known.
 * With it, the gain is a first-order Gauss-Markov process, and expectation propagation (Minka,
 * 2001) gives each symbol what all the others say of it. Nothing here uses the code, which decode.h
 * relies on. */
#ifndef IQF_SKIM_DEMODULATE_H
#define IQF_SKIM_DEMODULATE_H

#include "kernels/skim/tones.h"

#define OUTLIER_CHANCE 0.02f
#define OUTLIER_POWER 6.0f /* the median, in units of the noise */
#define BEST_SNR 50.0f     /* beyond which the model's own errors are the noise */
#define FADING_SHARE 0.1f  /* of the power, without coherence */

/* For how many measurements an estimate's default counts. */
#define FLOOR_PRIOR 2.0f
#define LEVEL_PRIOR 2.0f
#define ROW_PRIOR 30.0f
#define CELL_PRIOR 8.0f

enum { FLOOR_CELLS = 56, LEVEL_SYMBOLS = 8, FIRST_LEVEL_SYMBOLS = 30 }; /* to each side */
enum { PROPAGATION_ROUNDS = 4 };

/* A complex Gaussian by its precision, and that times its mean. */
typedef struct belief {
    complex32 weighted;
    float precision;
} belief;

typedef struct fading_space {
    belief own[MOST_SYMBOLS], from[2][MOST_SYMBOLS];  /* what the earlier and the later ones say */
    float idle[MOST_CELLS];                           /* each output's density if it was not sent */
    float floors[MOST_SYMBOLS], levels[MOST_SYMBOLS]; /* the power of noise and signal round each */
    float sums[MOST_SYMBOLS], weights[MOST_SYMBOLS], rows[MOST_TONES];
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

/* means[s] is that of the sums round symbol s, under a triangle, drawn towards `usual`. */
PER_BLOCK void take_local_means(int symbols, const fading_space *space, int reach, float own_weight,
                                float usual, float usual_weight, float *means)
{
    BLOCK_FOR (s, symbols) {
        float sum = usual_weight * usual, weights = usual_weight;
        for (int near = IQF_MAX(s - reach + 1, 0); near < IQF_MIN(s + reach, symbols); near++) {
            const float closeness =
                near == s ? own_weight : 1 - (float)abs(near - s) / (float)reach;
            sum += closeness * space->sums[near];
            weights += closeness * space->weights[near];
        }
        means[s] = sum / weights;
    }
}

PER_BLOCK float overall_mean(int symbols, const fading_space *space)
{
    float sum = 0, weights = 0;
    BLOCK_FOR (s, symbols) {
        sum += space->sums[s];
        weights += space->weights[s];
    }
    return block_sum(sum) / (block_sum(weights) + 1e-6f);
}

/* The noise through time, from the tones that were not sent. A receiver's AGC moves it, and so does
 * a neighbour that starts late. */
PER_BLOCK void estimate_floors(const protocol *p, const tone_cells *cells, const float *powers,
                               fading_space *space)
{
    const float clip = 2;
    for (int round = 0; round < 2; round++) {
        BLOCK_FOR (s, p->symbols) {
            float sum = 0, weights = 0;
            for (int i = s * p->tones; i < (s + 1) * p->tones; i++) {
                sum += (1 - cells->chances[i]) * min_float(powers[i], clip * space->floors[s]);
                weights += powers[i] > 0 ? 1 - cells->chances[i] : 0;
            }
            space->sums[s] = sum / (1 - expf(-clip));
            space->weights[s] = weights;
        }
        take_local_means(p->symbols, space, FLOOR_CELLS / p->tones, 1,
                         overall_mean(p->symbols, space), FLOOR_PRIOR, space->floors);
    }
}

/* The signal through time. At first only the sync pattern tells of it. */
PER_BLOCK void estimate_levels(const protocol *p, const tone_cells *cells, const float *powers,
                               bool is_first, fading_space *space)
{
    BLOCK_FOR (s, p->symbols) {
        const bool counts = powers[(ptrdiff_t)s * p->tones] > 0 && (!is_first || has_pilot(p, s));
        float sum = 0;
        for (int i = s * p->tones; i < (s + 1) * p->tones; i++)
            sum += (is_first ? (float)(cells->chances[i] > 0) : cells->chances[i]) *
                   (powers[i] - space->floors[s]);
        space->sums[s] =
            counts ? min_float(sum, is_first ? INFINITY : 5 * (space->levels[s] + space->floors[s]))
                   : 0;
        space->weights[s] = counts;
    }
    const float usual = overall_mean(p->symbols, space);
    take_local_means(p->symbols, space, is_first ? FIRST_LEVEL_SYMBOLS : LEVEL_SYMBOLS, 0, usual,
                     LEVEL_PRIOR, space->levels);
    BLOCK_FOR (s, p->symbols)
        space->levels[s] = max_float(space->levels[s], 0.3f * space->floors[s]) + 1e-30f;
}

/* Each cell's noise is the floor, times its tone's excess over that, drawn towards its neighbours.
 */
PER_BLOCK void estimate_powers(const protocol *p, tone_cells *cells, fading_space *space,
                               bool is_first)
{
    const int tones = p->tones, count = p->symbols * tones;
    float *powers = space->idle;
    BLOCK_FOR (i, count) {
        powers[i] = complex_power(cells->outputs[i]);
        if (is_first)
            cells->chances[i] =
                can_send(p, i / tones, i % tones) ? 1 / (float)choices_of(p, i / tones) : 0;
    }
    if (is_first) {
        const float usual = clipped_mean(powers, count, 1);
        BLOCK_FOR (s, p->symbols)
            space->floors[s] = usual;
    }
    estimate_floors(p, cells, powers, space);
    estimate_levels(p, cells, powers, is_first, space);
    BLOCK_FOR (tone, tones) {
        float sum = ROW_PRIOR, weights = sum;
        for (int s = 0, i = tone; s < p->symbols; s++, i += tones) {
            sum += (1 - cells->chances[i]) * min_float(powers[i] / (space->floors[s] + 1e-30f), 4);
            weights += powers[i] > 0 ? 1 - cells->chances[i] : 0;
        }
        space->rows[tone] = sum / weights;
    }
    BLOCK_FOR_2D (s, p->symbols, tone, tones) {
        const float cap = 12 * space->floors[s];
        float weights = CELL_PRIOR, sum = weights * space->rows[tone] * space->floors[s];
        for (int near = IQF_MAX(s - 1, 0); !is_first && near <= IQF_MIN(s + 1, p->symbols - 1);
             near++) {
            for (int other = IQF_MAX(tone - 2, 0); other <= IQF_MIN(tone + 2, tones - 1); other++) {
                const int i = near * tones + other, apart = abs(other - tone) + abs(near - s);
                const float closeness = apart == 0 ? 0 : apart == 1 ? 1 : apart == 2 ? 0.5f : 0.15f;
                const float share = powers[i] > 0 ? closeness * (1 - cells->chances[i]) : 0;
                sum += share * min_float(powers[i], cap);
                weights += share;
            }
        }
        const int i = s * tones + tone;
        cells->noise[i] = powers[i] > 0 ? sum / weights + space->levels[s] / BEST_SNR : 0;
    }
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
        chances[tone] = sum > 0                     ? chances[tone] / sum
                        : can_send(p, symbol, tone) ? 1 / (float)choices
                                                    : 0;
    return sum > 0 ? logf(sum / (float)choices) : 0;
}

/* Both of these return the evidence for their hypothesis. */
PER_BLOCK float demodulate_without_phase(const protocol *p, tone_cells *cells, fading_space *space)
{
    const int tones = p->tones;
    find_idle_densities(p, cells, space);
    float evidence = 0;
    BLOCK_FOR (s, p->symbols) {
        const float level = space->levels[s];
        float sum = 0;
        for (int i = s * tones; i < (s + 1) * tones; i++) {
            const float noise = cells->noise[i], own = complex_power(cells->outputs[i]);
            cells->chances[i] = 0;
            if (noise == 0 || !can_send(p, s, i - s * tones))
                continue;
            /* Rice's density, with an approximation to its Bessel function. */
            const float spread = noise + FADING_SHARE * level, steady = (1 - FADING_SHARE) * level;
            const float miss = sqrtf(own) - sqrtf(steady),
                        x = 2 * sqrtf(own) * sqrtf(steady) / spread;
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
            b.weighted = complex_scale(memory * scale,
                                       complex_add_scaled(b.weighted, 1, space->own[s].weighted));
            b.precision = precision * scale;
        }
    }
}

/* Weighs a symbol's tones by what the others say of its gain, and renews what it says itself. */
PER_THREAD float weigh_symbol(const protocol *p, int s, tone_cells *cells, fading_space *space)
{
    const float power = space->levels[s];
    const float precision = space->from[0][s].precision + space->from[1][s].precision - 1;
    const complex32 weighted =
        complex_add_scaled(space->from[0][s].weighted, 1, space->from[1][s].weighted);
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
        const float fit = (1 - OUTLIER_CHANCE) / spread *
                          falling_exp(complex_power(miss) / spread) / space->idle[i];
        const float outlier =
            outlier_density(complex_power(cells->outputs[i]),
                            OUTLIER_POWER * noise + complex_power(mean) + variance) /
            space->idle[i];
        const float gain = variance / spread;
        sum += chances[tone] = fit + outlier;
        shift = complex_add_scaled(shift, fit * gain, miss);
        squares += fit * gain * (gain * complex_power(miss) - variance);
    }
    if (sum > 0) {
        shift = complex_scale(1 / sum, shift);
        const float left = variance + squares / sum - complex_power(shift);
        const float total = power / max_float(min_float(left, variance), 1e-3f * variance);
        const belief said = {
            complex_add_scaled(complex_scale(total / amplitude, complex_add_scaled(mean, 1, shift)),
                               -1, weighted),
            total - precision};
        const float step = 0.7f; /* a whole one would ring */
        belief *own = &space->own[s];
        own->weighted =
            complex_add_scaled(complex_scale(1 - step, own->weighted), step, said.weighted);
        own->precision += step * (said.precision - own->precision);
    }
    return settle_symbol(p, s, sum, chances);
}

PER_BLOCK float demodulate_with_phase(const protocol *p, tone_cells *cells, float memory,
                                      fading_space *space)
{
    find_idle_densities(p, cells, space);
    BLOCK_FOR (s, p->symbols) {
        const belief none = {{0, 0}, 0};
        space->own[s] = none;
    }
    float evidence = 0;
    for (int round = 0; round < PROPAGATION_ROUNDS; round++) {
        pass_beliefs(p->symbols, memory, space);
        evidence = 0;
        BLOCK_FOR (s, p->symbols)
            evidence += weigh_symbol(p, s, cells, space);
    }
    return block_sum(evidence);
}

#endif
