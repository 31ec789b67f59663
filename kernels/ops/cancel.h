/* cancel: item n is sample n of both inputs, `lead` samples into its window. The reference r passes
 * unchanged, and the echo s becomes
 *
 *     e[n] = s[n] - sum over k of w[n][k] r[n - first - k]
 *
 * w is fitted at *knots*, the multiples of `spacing` in the whole stream, and is linear between
 * them. A knot's weights are the least-squares fit of g[n] r[n - pivot] to g[n] s[n], where g is a
 * parabola that falls to zero at the knots on either side, or where the stream ends if that is
 * nearer. Tapering both signals makes the normal equations exactly Toeplitz, and keeps moving
 * targets out of the weights. kernels/radar/cancel.h computes it. */
#ifndef IQF_OPS_CANCEL_H
#define IQF_OPS_CANCEL_H

#include <math.h>

#include "kernels/device/operation.h"

typedef struct iqf_cancel {
    int reference; /* the input that is r */
    int first, taps, pivot;
    int spacing, lead;
    int size, step; /* of a transform, and the samples that it serves */
    int strips;     /* into which a knot's correlations are split, to be summed side by side */
} iqf_cancel;

IQF_DECLARE_OPERATION(cancel)

/* A call is worked through in rounds. Each fits the knots that it lacks, and then subtracts between
 * them. Positions count from the call's first sample. */
typedef struct cancel_round {
    int from, to;       /* its samples */
    int knot_at;        /* the last knot at or before `from` */
    int slot;           /* of that knot, in the ring of responses */
    int known, knots;   /* of its knots, those that were fitted before, and all */
    int first_segment;  /* of those that follow that knot */
    int segments, each; /* its own, and those from one knot to the next */
} cancel_round;

/* The responses of the latest knots are kept, so that each is fitted once whatever the blocks. */
typedef struct cancel_ring {
    int slots;
    int64_t next_knot;
} cancel_ring;

static inline cancel_ring cancel_ring_for(const iqf_cancel *c, const iqf_input_spec *in_spec)
{
    const int most = IQF_MIN((1 << 26) / c->spacing, (1 << 17) / c->size);
    const cancel_ring ring = {2 + (int)IQF_MIN(most, in_spec->max_items / c->spacing), 0};
    return ring;
}

/* The round that starts at sample `from` of the call. */
static inline cancel_round cancel_next_round(const iqf_cancel *c, cancel_ring *ring,
                                             const iqf_work *work, int from)
{
    const int64_t origin = work->in_index + work->start + c->lead;
    const int64_t knot = (origin + from) / c->spacing;
    if (work->done + from == 0)
        ring->next_knot = 0;
    cancel_round r;
    r.from = from;
    r.knot_at = (int)(knot * c->spacing - origin);
    r.to = (int)IQF_MIN(work->items, r.knot_at + (int64_t)(ring->slots - 1) * c->spacing);
    r.slot = (int)(knot % ring->slots);
    r.known = (int)IQF_MAX(ring->next_knot - knot, 0);
    const int last = r.to - 1 - r.knot_at;
    r.knots = last / c->spacing + 2;
    r.each = (int)iqf_ceil_div(c->spacing, c->step);
    r.first_segment = (from - r.knot_at) / c->step;
    r.segments = last / c->spacing * r.each + last % c->spacing / c->step + 1 - r.first_segment;
    ring->next_knot = knot + r.knots;
    return r;
}

static inline void cost_of_cancel(iqf_cost *cost, const iqf_input_spec *in_spec,
                                  const iqf_cancel *c, const cancel_round *round)
{
    const double fits = round->knots - round->known, transform = 5 * c->size * log2(c->size);
    const double segments =
        round->segments + fits * (double)iqf_ceil_div(2 * (int64_t)c->spacing, c->step);
    const double fp64 = fits * (2 * transform + 24.0 * c->taps * c->taps);
    const double sample_bytes = (double)iqf_format_bytes(in_spec->format);
    cost->flops += segments * (3 * transform + 24.0 * c->size) + fp64;
    cost->fp64_flops += fp64;
    cost->bytes += 4 * sample_bytes * (round->to - round->from + fits * c->spacing) +
                   fits * c->strips * 32.0 * c->size;
}

#endif
