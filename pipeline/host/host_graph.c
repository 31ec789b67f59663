#include "pipeline/host/host_graph.h"

#include <math.h>
#include <stdlib.h>

#include "base/utc.h"

typedef struct host_node {
    host_output output; /* first, so that its stage's calls lead back here */
    host_graph *graph;
    node *node;
    message_queue *waiting; /* one for each input */
    double giving_s;        /* of the call in progress, which is not the stage's own time */
} host_node;

static iqf_status share_out(host_graph *h, const port *from, host_event event)
{
    for (host_node *to = h->nodes; to < h->nodes + h->count; to++) {
        for (int i = 0; i < to->node->plan.input_count; i++) {
            if (to->node->inputs[i].from != from)
                continue;
            message *copy = message_of_event(from, event);
            if (!copy)
                return IQF_FAILED;
            queue_push(&to->waiting[i], copy);
        }
    }
    return IQF_OK;
}

static iqf_status give_event(const host_output *output, host_event event)
{
    host_node *n = (host_node *)output;
    host_graph *h = n->graph;
    const port *from = &n->node->outputs[event.output];
    IQF_TRY(share_out(h, from, event));
    if (!from->is_delivered)
        return IQF_OK;
    message *copy = message_of_event(from, event);
    if (!copy)
        return IQF_FAILED;
    const double start_s = steady_seconds();
    h->give(h->user, copy);
    n->giving_s += steady_seconds() - start_s;
    return IQF_OK;
}

iqf_status host_graph_open(host_graph *h)
{
    h->nodes = iqf_calloc(h->graph->count, sizeof *h->nodes);
    if (!h->nodes)
        return IQF_FAILED;
    for (node *n = h->graph->nodes; n < h->graph->nodes + h->graph->count; n++) {
        if (!n->plan.host)
            continue;
        message_queue *waiting = iqf_calloc(n->plan.input_count, sizeof *waiting);
        if (!waiting)
            return IQF_FAILED;
        h->nodes[h->count++] = (host_node){{give_event}, h, n, waiting};
    }
    return IQF_OK;
}

void host_graph_close(host_graph *h)
{
    for (host_node *n = h->nodes; n < h->nodes + h->count; n++) {
        for (int i = 0; i < n->node->plan.input_count; i++)
            queue_clear(&n->waiting[i]);
        free(n->waiting);
    }
    free(h->nodes);
}

/* The input whose next event is the earliest, if that starts before `limit`; or -1. */
static int earliest_input(const host_node *n, double limit)
{
    int earliest = -1;
    for (int i = 0; i < n->node->plan.input_count; i++) {
        const message *m = n->waiting[i].first;
        if (m && (double)m->event.values->integer < limit) {
            earliest = i;
            limit = (double)m->event.values->integer;
        }
    }
    return earliest;
}

static iqf_status call_stage(host_node *n, int number, const message *m)
{
    node *own = n->node;
    const double start_s = steady_seconds();
    n->giving_s = 0;
    const iqf_status status = own->plan.host->take(own->state, number, m->event, &n->output);
    own->load.busy_ns += llround(1e9 * (steady_seconds() - start_s - n->giving_s));
    own->load.bytes += (int64_t)m->bytes;
    own->load.events++;
    return iqf_within(status, "stage %s", own->id);
}

/* The input has come as far as `end`. A join's order must not depend on where the blocks end, so it
 * takes an event only once no input can give an earlier one. */
static iqf_status run_stages(host_graph *h, double end)
{
    for (host_node *n = h->nodes; n < h->nodes + h->count; n++) {
        const bool waits = n->node->plan.input_count > 1 && end < INFINITY;
        const double limit = waits ? end - n->node->latency : INFINITY;
        for (int number; (number = earliest_input(n, limit)) >= 0;) {
            message *m = queue_pop(&n->waiting[number]);
            const iqf_status status = call_stage(n, number, m);
            free(m);
            IQF_TRY(status);
        }
    }
    return IQF_OK;
}

iqf_status host_graph_flush(host_graph *h)
{
    return run_stages(h, INFINITY);
}

static iqf_status act_on(host_graph *h, const notice *n)
{
    if (n->kind == NOTICE_WRITTEN)
        return run_stages(h, (double)n->written.end);
    if (n->kind != NOTICE_SEGMENT || n->segment.number == h->segment)
        return IQF_OK;
    h->segment = n->segment.number;
    return host_graph_flush(h);
}

iqf_status host_graph_take(host_graph *h, message *m)
{
    if (!m->from) {
        const iqf_status status = act_on(h, &m->notice);
        h->give(h->user, m);
        return status;
    }
    const iqf_status status = share_out(h, m->from, m->event);
    free(m);
    return status == IQF_OK ? run_stages(h, -INFINITY) : status;
}
