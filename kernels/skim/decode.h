/* Decodes one candidate, and decides whether to believe the result.
 *
 * A codeword's *support* is the sum over its symbols of log2(chance of its tone / chance of a
 * guess). The chances were found without the code, so if the candidate is noise or any other
 * signal, a given codeword reaches a support of x with a probability below 2^-x. That holds however
 * wrong the models are. The *margin* is the support less the message's cost, and the probability
 * that any message has a margin of x is therefore below 2^-x too. Prior knowledge only lowers the
 * cost of some messages. */
#ifndef IQF_SKIM_DECODE_H
#define IQF_SKIM_DECODE_H

#include "kernels/skim/belief_propagation.h"
#include "kernels/skim/demodulate.h"
#include "kernels/skim/message_cost.h"
#include "kernels/skim/ordered_statistics.h"

enum { FADINGS = 5 }; /* the first has no coherence */

#define LEAST_CHANCE 1e-3f

/* A candidate is decoded only if it expects this support for each bit of a message. */
#define NEEDED_SUPPORT 0.65f
#define NEEDED_LATE_SUPPORT 0.9f
#define SUPPORT_OF_CQ 15.0f
#define LATE_STEP 0.19f /* of the data, by which a start is tried later */

/* Set by the false decodes that `python3 -m bench.skim` counts. WSPR has far fewer candidates. */
PER_THREAD float least_margin(const protocol *p)
{
    return p->mode == IQF_WSPR ? 14 : 18;
}

typedef struct decode_space {
    tone_cells cells;
    float chances[FADINGS][MOST_VALUES]; /* by data symbol and value */
    union {
        struct {
            fading_space fading;
            complex32 gains[MOST_TRIED_GAINS];
        } front;
        struct {
            code_graph graph;
            ordered_basis basis;
            float priors[MOST_CODE_BITS], llrs[MOST_CODE_BITS], supports[MOST_VALUES];
        } back;
    } u;
} decode_space;

struct list_judge {
    const protocol *protocol;
    const float *supports;
    const guess *guessed;
    float least_support;
};

PER_THREAD bit_string message_of_codeword(const protocol *p, const bit_string *codeword)
{
    bit_string message = p->scrambling;
    if (p->checks) { /* the code is systematic */
        message.words[0] ^= codeword->words[0];
        message.words[1] ^= codeword->words[1] & ((UINT64_C(1) << (p->message_bits - 64)) - 1);
        return message;
    }
    for (int i = 0; i < p->message_bits; i++) {
        uint64_t picked = 0;
        for (int w = 0; w < 3; w++)
            picked ^= codeword->words[w] & p->readers[i].words[w];
        message.words[0] ^= (uint64_t)(count_bits(picked) & 1) << i;
    }
    return message;
}

#define COST_OF_A_GUESS 5.0f
#define COST_OF_A_LATE_START 6.0f

/* Part of a message can be right while the rest is wrong, as when CQ is heard and the call is not.
 * There are fewer real signals than candidates in noise, by about this many bits. */
#define MOST_FIELD_GAIN 5.0f

PER_THREAD field_costs costs_with_guess(const protocol *p, const bit_string *message,
                                        const guess *g)
{
    field_costs c = costs_of_message(p, message);
    const bit_string wrong = bits_xor(*message, g->bits);
    if (!g->is_assisted || (wrong.words[0] & g->known.words[0]) ||
        (wrong.words[1] & g->known.words[1]))
        return c;
    c.of[0] = bit_at(&g->known, 0) ? 0 : c.of[0];
    c.of[1] = COST_OF_A_GUESS;
    c.of[2] = p->mode == IQF_WSPR || bit_at(&g->known, 59) ? 0 : c.of[2];
    return c;
}

/* An operator who starts late, or changes the message, sends only its end. */
PER_THREAD_NOINLINE float judge_codeword(const list_judge *judge, bit_string codeword)
{
    const protocol *p = judge->protocol;
    float whole = 0, end = 0, fields[3] = {0};
    for (int d = p->data_symbols - 1; d >= 0; d--) {
        const float support = judge->supports[(d << p->width) + value_of_symbol(p, &codeword, d)];
        whole += support;
        end = max_float(end, whole - COST_OF_A_LATE_START);
    }
    const float support = max_float(whole, end);
    if (support < judge->least_support)
        return -INFINITY;
    const bit_string message = message_of_codeword(p, &codeword);
    const field_costs costs = costs_with_guess(p, &message, judge->guessed);
    if (support - costs.of[0] - costs.of[1] - costs.of[2] < least_margin(p))
        return -INFINITY;
    for (int d = 0; p->checks && d * p->width < p->message_bits; d++)
        fields[(d * p->width >= costs.ends[0]) + (d * p->width >= costs.ends[1])] +=
            judge->supports[(d << p->width) + value_of_symbol(p, &codeword, d)];
    float margin = support, gain = 0;
    for (int i = 0; i < 3; i++) {
        margin -= costs.of[i];
        gain += max_float(fields[i] - costs.of[i], 0);
    }
    return margin - max_float(gain - MOST_FIELD_GAIN, 0);
}

PER_BLOCK void keep_chances(const protocol *p, const tone_cells *cells, float *kept)
{
    const int values = 1 << p->width;
    BLOCK_FOR_2D (d, p->data_symbols, v, values) {
        const int s = p->data_symbol[d];
        kept[d * values + v] = (1 - LEAST_CHANCE * (float)values) *
                                   cells->chances[s * p->tones + p->base[s] + p->tone_of[v]] +
                               LEAST_CHANCE;
    }
}

/* The usual message is of the standard type, with neither call marked as a rover's. */
PER_BLOCK void set_priors(const protocol *p, const guess *g, float *priors)
{
    BLOCK_FOR (bit, p->code_bits) {
        float odds = 1;
        if (p->checks && bit < p->message_bits) {
            if (bit_at(&g->known, bit))
                odds = bit_at(&g->bits, bit) ? 1e7f : 1e-7f;
            else if (bit == 28 || bit == 57 || bit >= 74)
                odds = bit == 76 ? 20 : 0.05f;
            odds = bit_at(&p->scrambling, bit) ? 1 / odds : odds;
        }
        priors[bit] = odds;
    }
}

PER_BLOCK void take_best(const protocol *p, const ordered_basis *b, int depth,
                         const list_judge *judge, candidate *c)
{
    const highest best = best_of_list(b, depth, judge);
    if (best.value <= c->margin)
        return;
    const bit_string codeword = codeword_of_pattern(b, best.index);
    c->margin = best.value;
    c->message = message_of_codeword(p, &codeword);
    c->is_assisted = judge->guessed->is_assisted;
}

/* Belief propagation seldom settles on a weak signal, but the mean of its beliefs over a few rounds
 * orders the bits far better than the channel alone. */
PER_BLOCK void decode_with_guess(const protocol *p, const float *chances, const guess *g,
                                 const skim_effort *effort, decode_space *space, candidate *c)
{
    const list_judge judge = {p, space->u.back.supports, g,
                              least_margin(p) + (g->is_assisted ? 0 : LEAST_COST)};
    code_graph *graph = &space->u.back.graph;
    float *llrs = space->u.back.llrs, *priors = space->u.back.priors;
    set_priors(p, g, priors);
    clear_graph(p, priors, graph);
    const int lists = p->checks ? effort->lists : 1;
    for (int list = 0, round = 0; list < lists && c->margin < least_margin(p); list++) {
        const int first = round, end = p->checks ? IQF_MAX(4, 12 * list) : 1;
        for (; round < end; round++) {
            if (round > 0)
                update_checks(p, priors, graph);
            update_bits(p, chances, graph);
            BLOCK_FOR (bit, p->code_bits)
                llrs[bit] = (round == first ? 0 : llrs[bit]) +
                            logf(graph->odds[bit]) / (float)(end - first);
        }
        find_basis(p, llrs, effort->most_conflicts, &space->u.back.basis);
        take_best(p, &space->u.back.basis, effort->depth, &judge, c);
    }
}

typedef struct fading_result {
    placement place;
    float evidence;
} fading_result;

/* Each hypothesis narrows the search for the next, whose gain lasts longer. They stop once that has
 * clearly ceased to fit. Returns their number. */
PER_BLOCK int try_fadings(skim_task *t, const subband *cut, placement place,
                          const skim_effort *effort, decode_space *space, fading_result *results)
{
    const float lengths[FADINGS] = {0, 5, 20, 60, 1e4f};
    const float memories[FADINGS] = {0, 0.72f, 0.97f, 0.995f, 1};
    const protocol *p = t->protocol;
    tone_cells *cells = &space->cells;
    fading_space *fading = &space->u.front.fading;
    filter_and_level_tones(t, cut, place, cells);
    for (int round = 0; round < 2; round++) {
        estimate_powers(p, cells, fading, round == 0);
        demodulate_without_phase(p, cells, fading);
    }
    float best = -INFINITY;
    for (int i = 1; i < FADINGS; i++) {
        align_to_chances(p, cells, lengths[i], space->u.front.gains, &place);
        filter_tones(t, cut, place, cells);
        estimate_powers(p, cells, fading, false);
        if (i == 1) {
            results[0].place = place;
            results[0].evidence = demodulate_without_phase(p, cells, fading);
            keep_chances(p, cells, space->chances[0]);
        }
        const float evidence = results[i].evidence =
            demodulate_with_phase(p, cells, memories[i], fading);
        results[i].place = place;
        keep_chances(p, cells, space->chances[i]);
        best = max_float(best, evidence);
        if (evidence < best - 3 || best < effort->least_evidence * (float)i / 4)
            return i + 1;
    }
    return FADINGS;
}

/* Forgets so many data symbols. Returns the support that the true codeword can expect of the rest.
 */
PER_BLOCK float erase_start(const protocol *p, int count, float *chances)
{
    const int values = 1 << p->width;
    float expected = 0;
    BLOCK_FOR (i, p->data_symbols * values) {
        chances[i] = i < count * values ? 1 / (float)values : chances[i];
        expected += chances[i] * log2f((float)values * chances[i]);
    }
    return block_sum(expected);
}

/* Tries the guesses of each station that was heard here. */
PER_BLOCK void decode_with_recall(const skim_task *t, const float *chances,
                                  const skim_effort *effort, decode_space *space, candidate *c)
{
    const protocol *p = t->protocol;
    for (const heard_station *h = t->slot->stations; h < t->slot->stations + t->slot->station_count;
         h++) {
        for (int i = 0;
             is_near_station(t, h, c->place) && i < (has_two_calls(p, &h->message) ? 3 : 1); i++) {
            const guess g = guess_from(p, &h->message, i);
            if (i > 0) {
                decode_with_guess(p, chances, &g, effort, space, c);
                continue;
            }
            const list_judge judge = {p, space->u.back.supports, &g, least_margin(p)};
            const float margin = judge_codeword(&judge, encode_message(p, &g.bits));
            if (margin > c->margin) {
                c->margin = margin;
                c->message = g.bits;
                c->is_assisted = true;
            }
        }
    }
}

/* Tries the whole signal, and then ever later starts. */
PER_BLOCK void decode_unaided(const protocol *p, float *chances, int starts,
                              const skim_effort *effort, decode_space *space, candidate *c)
{
    const guess nothing = {{{0}}}, cq = guess_of_cq();
    for (int late = 0; late < starts; late++) {
        const float expected =
            erase_start(p, (int)((float)(late * p->data_symbols) * LATE_STEP), chances);
        const float needed = (late ? NEEDED_LATE_SUPPORT : NEEDED_SUPPORT) * (float)p->message_bits;
        if (expected > needed && c->margin < least_margin(p))
            decode_with_guess(p, chances, &nothing, effort, space, c);
        if (p->checks && effort->guesses && expected > needed - SUPPORT_OF_CQ)
            decode_with_guess(p, chances, &cq, effort, space, c);
    }
}

PER_BLOCK void decode_candidate(skim_task *t, const skim_effort *effort, decode_space *space,
                                candidate *c)
{
    const protocol *p = t->protocol;
    const subband cut = cut_subband(t, c->place.frequency + middle_tone(p));
    placement place = c->place;
    align_to_pattern(t, &cut, &space->cells, space->u.front.gains, &place);
    fading_result results[FADINGS];
    const int count = try_fadings(t, &cut, place, effort, space, results);
    for (int tries = 0; tries < IQF_MIN(effort->fadings, count) && c->margin < least_margin(p);
         tries++) {
        int best = 0;
        for (int i = 1; i < count; i++)
            best = results[i].evidence > results[best].evidence ? i : best;
        const fading_result r = results[best];
        results[best].evidence = -INFINITY;
        if (r.evidence < effort->least_evidence)
            break;
        c->place = r.place;
        BLOCK_FOR (i, p->data_symbols << p->width)
            space->u.back.supports[i] = log2f(space->chances[best][i]) + (float)p->width;
        if (effort->recalls)
            decode_with_recall(t, space->chances[best], effort, space, c);
        else
            decode_unaided(p, space->chances[best], tries < effort->late_fadings ? 3 : 1, effort,
                           space, c);
    }
}

#endif
