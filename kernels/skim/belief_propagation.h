/* The sum-product algorithm on the LDPC code's graph, with the symbols as nodes of it too: what is
 * learnt of two bits of a tone sharpens the third. Beliefs are the odds of a 1, so it needs no
 * logarithms. */
#ifndef IQF_SKIM_BELIEF_PROPAGATION_H
#define IQF_SKIM_BELIEF_PROPAGATION_H

#include "kernels/common/reductions.h"
#include "kernels/ops/protocol.h"

enum { MOST_VALUES = 58 * 8 }; /* of all the data symbols */

#define SUREST 0.9995f /* of what a check can say, as a hyperbolic tangent */

typedef struct code_graph {
    float to_check[LDPC_CHECKS * CHECK_BITS]; /* P(0) - P(1) */
    float to_bit[LDPC_CHECKS * CHECK_BITS];
    float from_code[MOST_CODE_BITS]; /* with the prior */
    float odds[MOST_CODE_BITS];      /* from everything */
} code_graph;

PER_BLOCK void clear_graph(const protocol *p, const float *priors, code_graph *g)
{
    BLOCK_FOR (i, LDPC_CHECKS * CHECK_BITS)
        g->to_check[i] = g->to_bit[i] = 1;
    BLOCK_FOR (bit, p->code_bits)
        g->from_code[bit] = priors[bit];
}

/* `chances` has each data symbol's, by its value. */
PER_BLOCK void update_bits(const protocol *p, const float *chances, code_graph *g)
{
    const int width = p->width, values = 1 << width;
    BLOCK_FOR (d, p->data_symbols) {
        const float *from_code = g->from_code + (ptrdiff_t)d * width;
        float weights[MOST_TONES] = {1};
        for (int place = 0; place < 3; place++)
            for (int v = 0; v < 1 << place; v++)
                weights[v + (1 << place)] = place < width ? weights[v] * from_code[place] : 0;
        float ones[3] = {0}, zeros[3] = {0};
        for (int v = 0; v < MOST_TONES; v++) {
            const float weight = v < values ? weights[v] * chances[d * values + v] : 0;
            for (int place = 0; place < 3; place++)
                *(v >> place & 1 ? &ones[place] : &zeros[place]) += weight;
        }
        for (int place = 0; place < 3; place++)
            if (place < width)
                g->odds[d * width + place] = ones[place] / zeros[place];
    }
    BLOCK_FOR (bit, p->checks ? p->code_bits : 0) {
        for (int i = 0; i < BIT_CHECKS; i++) {
            const int edge = p->edges[bit][i];
            g->to_check[edge] = (g->to_bit[edge] - g->odds[bit]) / (g->to_bit[edge] + g->odds[bit]);
        }
    }
}

PER_BLOCK void update_checks(const protocol *p, const float *priors, code_graph *g)
{
    BLOCK_FOR (check, p->checks) {
        const float *in = g->to_check + (ptrdiff_t)check * CHECK_BITS;
        float before[CHECK_BITS], product = SUREST;
        for (int i = 0; i < CHECK_BITS; i++) {
            before[i] = product;
            product *= in[i];
        }
        product = 1;
        for (int i = CHECK_BITS - 1; i >= 0; i--) {
            const float others = before[i] * product;
            g->to_bit[check * CHECK_BITS + i] = (1 - others) / (1 + others);
            product *= in[i];
        }
    }
    BLOCK_FOR (bit, p->code_bits) {
        float odds = priors[bit];
        for (int i = 0; i < BIT_CHECKS; i++)
            odds *= g->to_bit[p->edges[bit][i]];
        g->from_code[bit] = min_float(max_float(odds, 1e-8f), 1e8f);
    }
}

#endif
