/* One block's way through the graph: which items each node can now work out, and where they go. */
#ifndef IQF_PASS_H
#define IQF_PASS_H

#include "pipeline/graph/graph.h"

/* Some of a node's items, for one call of its operation. */
typedef struct item_range {
    int64_t first, count;
    bool is_last; /* of the segment */
} item_range;

/* What a node did in one pass. */
typedef struct step {
    span spans[MAX_PORTS];
    /* Where the segment's first result stands, counted at their rate from the input's start. */
    int64_t first_index;
    double first_fraction;
    int64_t zeros_from; /* in a pass of zeros: its first result that is sure to be zero */
    item_range items;
    bool ran;
    iqf_work work; /* of its last call, as the input that clips are cut from saw it */
    iqf_cost cost;
    iqf_device_event *event; /* on the compute stream, after its work */
} step;

/* All zero is a pass that was never created. */
typedef struct pass {
    int64_t number;
    step *steps;    /* one a node. The caller fills in steps[0], the input */
    int64_t utc_ns; /* of the input's sample 0, by the segment's clock */
    double spare_s; /* as in a work */
    bool last;      /* of a segment */
    bool zeros;     /* the input is a gap's zeros, and its memory holds nothing */
} pass;

/* Call pass_destroy whether or not this succeeds. */
iqf_status pass_create(pass *p, const graph *g);
void pass_destroy(pass *p, const graph *g);

/* Enqueues the work of every node on the device. After a last pass, the next one starts afresh. */
iqf_status pass_enqueue(pass *p, graph *g);

static inline step *pass_step(const pass *p, const node *n)
{
    return &p->steps[n->number];
}

static inline span *pass_span(const pass *p, const port *of)
{
    return &pass_step(p, of->node)->spans[of->index];
}

/* Where a port's first `rows` rows end, in input samples from the segment's start: where the next
 * would start, had it the items to do so. */
double pass_end_of_rows(const pass *p, const port *of, int64_t rows);

/* The event that the whole pass lies before. */
static inline iqf_device_event *pass_end(const pass *p, const graph *g)
{
    return p->steps[g->count - 1].event;
}

#endif
