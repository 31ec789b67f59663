/* From a graph's spec to its planned nodes. */
#include "pipeline/graph/graph.h"

#include <stdlib.h>
#include <string.h>

#include "pipeline/graph/timing.h"
#include "pipeline/graph/wiring.h"

static node *add_node(graph *g, const char *id, const stage_type *type, void *state)
{
    node *n = &g->nodes[g->count];
    *n = (node){g->count++, id, type, state, .sample_reader = n, .origin = n};
    for (int i = 0; i < MAX_PORTS; i++)
        n->outputs[i] = (port){n, i, &n->plan.out[i], &n->plan.events[i]};
    return n;
}

static void propose_plan(node *n)
{
    stage_plan *plan = &n->plan;
    port *from = n->inputs->from;
    plan->shared = &from->shared;
    plan->window = plan->hop = plan->up = plan->group = 1;
    for (int i = 0; i < stage_output_count(n->type); i++) {
        plan->out[i] = *n->in;
        plan->events[i] = (event_plan){.spacing = 1, .per_item = 1};
        if (n->in->kind != IQF_EVENTS)
            plan->out[i].kind = n->type->outputs[i].kind;
    }
    if (n->in->kind == IQF_EVENTS) {
        plan->slots = from->node->plan.slots;
        plan->events[0] = *from->events;
    }
}

static iqf_status find_origins(node *n)
{
    const node *from = n->inputs->from->node;
    if (n->plan.host || n->in->kind == IQF_SAMPLES)
        return IQF_OK;
    if (from->plan.host)
        return IQF_REFUSE(
            "it needs the samples of its events, which %s does not keep; put it before", from->id);
    n->sample_reader = from->sample_reader;
    n->origin = n->in->kind == IQF_EVENTS ? from->origin : n;
    return IQF_OK;
}

static void finish_output(node *n, int index, const input *in)
{
    iqf_stream *out = &n->plan.out[index];
    port *p = &n->outputs[index];
    if (n->in->kind != IQF_EVENTS) {
        out->was_real = out->is_complex && (n->in->was_real || !n->in->is_complex);
        timing_map_output(n, out);
    }
    p->format =
        (iqf_format){IQF_F32, out->kind == IQF_FRAMES ? out->has_complex_bins : out->is_complex};
    if (n->plan.host)
        n->plan.events[index] = (event_plan){0};
    else if (out->kind == IQF_EVENTS)
        event_table_lay_out(&p->table, p->events, in, out);
}

static iqf_status plan_node(node *n, port *const *from, int count, const input *in)
{
    IQF_TRY(wiring_connect(n, from, count, in));
    propose_plan(n);
    IQF_TRY(n->type->plan(n->state, n->in, &n->plan));
    if (count == 1 && n->plan.out->channels != from[0]->stream->channels)
        n->plan.reference_channel = 0;
    IQF_TRY(find_origins(n));
    n->output_count = n->plan.next.type ? 1 : stage_output_count(n->type);
    for (int i = 0; i < n->output_count; i++)
        finish_output(n, i, in);
    return IQF_OK;
}

static bool shares_input(const node_spec *a, const node_spec *b)
{
    return a != b && a->type->shares_input && b->type->shares_input && a->from && b->from &&
           a->from->stage == b->from->stage && a->from->output == b->from->output;
}

static iqf_status add_steps(graph *g, const node_spec *stage, port *const *from, const input *in)
{
    if (g->count + MAX_STAGE_STEPS > g->room)
        return IQF_REFUSE("it would run on too many branches; put it before they are merged");
    node *n = add_node(g, stage->id, stage->type, iqf_calloc(1, stage->type->state_size));
    n->options = stage->options;
    for (const node_spec *other = g->spec->stages; other < g->spec->stages + g->spec->stage_count;
         other++)
        n->plan.siblings += shares_input(stage, other);
    if (!n->state)
        return IQF_FAILED;
    memcpy(n->state, &stage->preset, stage->preset_size);
    IQF_TRY(options_parse(n->type->options, &stage->options, n->state));
    IQF_TRY(plan_node(n, from, stage->from_count, in));
    for (; n->plan.next.type; n++) {
        add_node(g, stage->id, n->plan.next.type, n->plan.next.state)->is_later_step = true;
        IQF_TRY(plan_node(n + 1, &(port *){n->outputs}, 1, in));
    }
    return IQF_OK;
}

static iqf_status add_stage(graph *g, const node_spec *stage, port *const *from, const input *in);

/* A copy of the stage for one input of a router, with an id such as clip@detect. */
/* NOLINTNEXTLINE(misc-no-recursion): it goes no deeper than the graph has stages */
static iqf_status add_branch(graph *g, const node_spec *stage, port *from, const input *in,
                             port **result)
{
    const int first = g->count;
    IQF_TRY(add_stage(g, stage, &from, in));
    for (node *n = g->nodes + first; n < g->nodes + g->count; n++) {
        if (n->made_id)
            continue;
        n->id = n->made_id = text_new("%s@%s", stage->id, from->node->origin->id);
        if (!n->id)
            return IQF_FAILED;
    }
    *result = node_main_output(&g->nodes[g->count - 1]);
    return IQF_OK;
}

/* The host has no samples. So a stage on the device that follows a router of events runs on each of
 * the router's inputs, and a copy of the router then gives its results. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static iqf_status add_stage(graph *g, const node_spec *stage, port *const *from, const input *in)
{
    const node *router = from[0]->node;
    const stage_type *type = stage->type;
    const bool needs_samples =
        type->inputs->kinds & READS_EVENTS && type->open && !type->routes_events;
    if (!needs_samples || stage->from_count > 1 || !router->plan.host ||
        !router->type->routes_events)
        return add_steps(g, stage, from, in);
    from[0]->is_read = true;
    port *branches[MAX_INPUTS];
    for (int i = 0; i < router->plan.input_count; i++)
        IQF_TRY(add_branch(g, stage, router->inputs[i].from, in, &branches[i]));
    const node_spec copy = {stage->id, .from_count = router->plan.input_count,
                            .options = router->options, .type = router->type};
    return add_steps(g, &copy, branches, in);
}

/* Kernels read most radios' formats as they are, but the inputs of one kernel have one format. */
static bool reads_raw_input(const node_spec *stage, bool is_direct)
{
    return is_direct && stage->from_count == 1 && stage->from->stage == FROM_INPUT;
}

static bool needs_input_adapter(const graph_spec *spec, bool is_direct)
{
    for (const node_spec *out = spec->outputs; out < spec->outputs + spec->output_count; out++)
        if (out->from->stage == FROM_INPUT)
            return true;
    for (const node_spec *stage = spec->stages; stage < spec->stages + spec->stage_count; stage++)
        for (int i = 0; i < stage->from_count; i++)
            if (stage->from[i].stage == FROM_INPUT && !reads_raw_input(stage, is_direct))
                return true;
    return false;
}

static port *add_input(graph *g, const input *in, const iqf_stream *stream)
{
    node *root = add_node(g, "input", NULL, NULL);
    root->output_count = 1;
    root->outputs->format = in->info.format;
    root->plan.out[0] = *stream;
    /* Only radios with 8 bits, such as an RTL-SDR or a HackRF, hand on their converter's codes. */
    root->plan.out->has_dc_offset =
        !stream->is_complex || iqf_scalar_bytes(in->info.format.scalar) == 1;
    return root->outputs;
}

iqf_status graph_plan(graph *g, const graph_spec *spec, const input *in, const iqf_stream *stream)
{
    g->spec = spec;
    g->room =
        1 + (1 + spec->stage_count) * MAX_STAGE_STEPS; /* the input, its adapter and the stages */
    g->nodes = iqf_calloc(g->room, sizeof *g->nodes);
    if (!g->nodes)
        return IQF_FAILED;
    port *raw = add_input(g, in, stream);

    /* A gap needs exact zeros, which unsigned formats lack. */
    const iqf_unpack how = {(float)input_gain(&in->info), in->options.swap_iq};
    const bool is_direct = iqf_format_is_direct(raw->format) && stream->channels == 1 &&
                           how.gain == 1 && !how.swap_iq && !in->may_have_gaps;
    if (needs_input_adapter(spec, is_direct)) {
        const node_spec adapter = {(char *)input_adapter.name, .from_count = 1,
                                   .type = &input_adapter, .preset.conversion = how,
                                   .preset_size = sizeof how};
        IQF_TRY(add_steps(g, &adapter, &raw, in));
    }
    g->first_stage = g->count;
    for (const node_spec *stage = spec->stages; stage < spec->stages + spec->stage_count; stage++) {
        port *from[MAX_INPUTS];
        for (int i = 0; i < stage->from_count; i++)
            from[i] = reads_raw_input(stage, is_direct) ? raw : graph_port(g, stage->from[i]);
        IQF_TRY(iqf_within(add_stage(g, stage, from, in), "stage %s", stage->id));
        g->last_nodes[stage - spec->stages] = &g->nodes[g->count - 1];
    }
    return timing_settle(g);
}

void graph_free(graph *g)
{
    for (int i = g->count - 1; i > 0; i--) {
        node *n = &g->nodes[i];
        if (n->op)
            n->op->destroy(n->op);
        if (n->state && !n->is_later_step) {
            if (n->type->release)
                n->type->release(n->state);
            options_release(n->type->options, n->state);
            free(n->state);
        }
        free(n->made_id);
        free(n->inputs);
        free(n->in);
        free(n->input_works);
    }
    for (int i = 0; i < g->count * MAX_PORTS; i++)
        free(g->nodes[i / MAX_PORTS].outputs[i % MAX_PORTS].shared);
    free(g->nodes);
    *g = (graph){0};
}

port *graph_port(const graph *g, port_spec wanted)
{
    node *n =
        wanted.stage == FROM_INPUT ? &g->nodes[g->first_stage - 1] : g->last_nodes[wanted.stage];
    return wanted.output == MAIN_OUTPUT ? node_main_output(n) : &n->outputs[wanted.output];
}
