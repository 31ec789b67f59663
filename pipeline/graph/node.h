/* One step of one stage, with its ports. */
#ifndef IQF_NODE_H
#define IQF_NODE_H

#include <stdatomic.h>

#include "pipeline/graph/edge.h"
#include "pipeline/graph/event_table.h"
#include "pipeline/stages/adapters.h"

typedef struct node node;

/* One of a node's outputs. */
typedef struct port {
    node *node;
    int index;
    const iqf_stream *stream; /* these two are in the node's plan */
    const event_plan *events;
    event_table table; /* for events that come from the device */
    iqf_format format; /* for samples and frames */

    void *shared; /* by the stages that read it */

    bool is_read;          /* by another node */
    bool is_delivered;     /* to the host, or to a receiver on the device */
    bool is_computed;      /* for either of those, or because no other output is */
    int64_t least_history; /* that its edge keeps for a reader outside the graph */
    int64_t event_room;
    edge edge;
} port;

typedef struct node_input {
    port *from;
    int first_channel; /* of those that it takes */
    int64_t shift; /* by which its samples come later than the first input's of the same index */
    int64_t lag;   /* the most samples by which it can be ahead of the slowest input */
} node_input;

/* What a host stage has done since the meters last looked. */
typedef struct host_load {
    _Atomic int64_t events, bytes, busy_ns;
} host_load;

struct node {
    int number;
    const char *id;
    const stage_type *type; /* NULL for the input */
    void *state;
    stage_plan plan;
    bool is_later_step; /* of the stage that the node before it belongs to */

    node_input *inputs; /* these three have plan.input_count entries */
    iqf_stream *in;
    iqf_work *input_works;
    port outputs[MAX_PORTS];
    int output_count;

    /* For a node on the device: the nearest that reads samples, and the nearest that does not just
     * add to events. Each may be the node itself. */
    node *sample_reader, *origin;

    /* These count input samples. Result i is complete once from ready_min + i * step_samples to
     * ready_max + i * step_samples of them have come. */
    double ready_min, ready_max;
    double reach;   /* the most that can have a part in one result */
    double latency; /* the most by which a result follows the input at its time */

    /* These count its own samples, which the readers of its events need beyond its windows. */
    int64_t look_back, look_ahead;

    int64_t max_items;
    iqf_op *op;
    int64_t done;        /* items so far */
    int64_t first_cycle; /* of the segment, for a node that follows the clock */
    host_load load;

    settings options; /* of a stage's first node; they belong to the graph's spec */
    char *made_id;    /* owns `id`, if the graph's spec does not */
};

static inline port *node_main_output(node *n)
{
    return &n->outputs[n->plan.main_output];
}

/* For messages. To users, the input's adapter is the input. */
static inline const char *node_name(const node *n)
{
    return n->type == &input_adapter ? "input" : n->id;
}

/* Whether it adds to the events of another node, on the device. */
static inline bool node_adds_to_events(const node *n)
{
    return !n->plan.host && n->origin != n;
}

/* The input that the clips of a node's events are cut from. */
static inline int node_clipped_input(const node *n)
{
    return n->sample_reader->plan.input_count - 1;
}

#endif
