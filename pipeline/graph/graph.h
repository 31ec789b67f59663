/* The stages of a pipeline as a directed graph of nodes, with no cycle. */
#ifndef IQF_GRAPH_H
#define IQF_GRAPH_H

#include "pipeline/graph/node.h"

/* All zero is the empty graph. */
typedef struct graph {
    const graph_spec *spec;
    node *nodes; /* the input first, and each node after those that it reads */
    int count, room;
    node *last_nodes[MAX_STAGES]; /* that give the results of the spec's stages */
    int first_stage;    /* the first node of the spec's stage 0; an adapter may come before it */
    bool borrows_input; /* the caller then gives the first edge its memory */
    iqf_device *device;
    int64_t passes; /* so far */
} graph;

/* Parses and plans every stage. Call graph_free whether or not this succeeds. */
iqf_status graph_plan(graph *g, const graph_spec *spec, const input *in, const iqf_stream *stream);
void graph_free(graph *g);

/* For the input, this is where its samples are floats if any output takes them. */
port *graph_port(const graph *g, port_spec wanted);

static inline edge *graph_input_edge(const graph *g)
{
    return &g->nodes->outputs->edge;
}

/* The longest reach of any node on the device. */
int64_t graph_reach(const graph *g);

/* Sizes the edges for blocks of `block` input samples and returns their bytes. `in_flight` is 0 if
 * the whole input will be one block that never leaves the device. */
size_t graph_size(graph *g, int64_t block, int in_flight);

/* Allocates the edges and makes the operations. */
iqf_status graph_open(graph *g, iqf_device *device, bool map_input);

#endif
