/* Chooses and checks a run's outputs, and frees them again. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "pipeline/output/output_name.h"
#include "pipeline/output/outputs.h"

/* Finds the output port of a graph's port, or makes it. */
static iqf_status deliver(outputs *o, port *p, output_port **found)
{
    size_t place = 0;
    while (place < o->port_count && o->ports[place]->port < p)
        place++;
    if (!p->is_delivered) {
        IQF_TRY(iqf_make_room(&o->ports, o->port_count, sizeof(output_port *)));
        output_port *made = iqf_calloc(1, sizeof *made);
        if (!made)
            return IQF_FAILED;
        made->port = p;
        made->stream = *p->stream;
        memmove(o->ports + place + 1, o->ports + place,
                (o->port_count++ - place) * sizeof(output_port *));
        o->ports[place] = made;
        p->is_delivered = true;
    }
    *found = o->ports[place];
    return IQF_OK;
}

/* `name` is ID.PORT, or an id alone for its stage's main output. */
static bool port_is_called(node *n, int number, const char *name)
{
    const size_t length = strlen(n->id);
    if (strncmp(name, n->id, length) != 0)
        return false;
    return name[length] == '.' ? text_equal(name + length + 1, n->type->outputs[number].name)
                               : !name[length] && &n->outputs[number] == node_main_output(n);
}

/* For the output that was added last. */
static iqf_status find_overlay(void *user, const char *name, const iqf_stream **events)
{
    outputs *o = user;
    name_hint hint = {.given = name};
    for (node *n = o->graph->nodes; n < o->graph->nodes + o->graph->count; n++) {
        for (int i = 0; i < n->output_count && !n->plan.next.type; i++) {
            if (n->outputs[i].stream->kind != IQF_EVENTS || !port_is_called(n, i, name))
                continue;
            output_port *shown;
            IQF_TRY(deliver(o, &n->outputs[i], &shown));
            shown->is_taken_on_host = true;
            o->items[o->count - 1].overlay = shown;
            *events = &shown->stream;
            return IQF_OK;
        }
        if (!n->plan.next.type && node_main_output(n)->stream->kind == IQF_EVENTS)
            name_hint_offer(&hint, n->id);
    }
    return iqf_within(name_hint_refuse(&hint, "id"), "it can show only a stage that gives events");
}

static iqf_status plan_recording(outputs *o, const input *in, const run_options *options)
{
    if (!options->record)
        return isnan(options->rotate_s) ? IQF_OK : IQF_REFUSE("rotate needs --record FILE");
    char *path = sink_place(options, options->record);
    const iqf_status status =
        path ? recorder_plan(&o->recorder, path, options->rotate_s, &in->info, &o->files)
             : IQF_FAILED;
    free(path);
    return status;
}

static iqf_status check_placeholders(const sink_type *format, const char *target,
                                     const settings *options)
{
    if ((format->takes_folder || sink_is_address(target)) &&
        (name_has_channel(target) || name_has_time(target)))
        return IQF_REFUSE(
            "{channel}, {freq} and {utc} are for the names of files, and '%s' is a %s", target,
            format->takes_folder                     ? "log"
            : text_starts_with(target, AUDIO_PREFIX) ? "sound card"
                                                     : "socket");
    if ((settings_get(options, "slot") || settings_get(options, "pad")) && !name_has_time(target))
        return IQF_REFUSE("output '%s' has slots, so its name needs {utc}", target);
    name_warn_of_unknown(target);
    return IQF_OK;
}

static iqf_status plan_sink(outputs *o, output *out, const node *n, const iqf_stream *stream,
                            const char *target, const settings *options)
{
    const run_options *run = o->options;
    sink_spec spec = {NULL, target, options, run, &o->read, find_overlay, o};
    IQF_TRY(sink_find(stream->kind, target, &spec.format));
    IQF_TRY(check_placeholders(spec.format, target, options));
    if (spec.format->takes_folder) {
        const char *folder = target + strlen(spec.format->endings[0]);
        spec.name = *folder ? folder : ".";
    }
    const bool is_input = n->number < o->graph->first_stage;
    const sink_request request = {
        .given_name = target,
        .stream = stream,
        .stage_id = is_input ? "input" : n->id,
        .companion = out->from && n->type->outputs[out->from->port->index].is_companion
                         ? n->type->outputs[out->from->port->index].name
                         : NULL,
        .input = &o->input->info,
        .input_name = o->input->name,
        .is_input = is_input,
        .stop = o->stop,
        .samples_seen = n->plan.host ? &o->hosted.samples_seen : &o->direct.samples_seen,
        .latency_s = n->latency / stream->input_rate_hz,
        .sample_format = out->from && stream->kind == IQF_SAMPLES ? run->out_format : NULL,
        .overwrite = run->overwrite && !run->keep_earlier};
    if (stream->kind == IQF_SAMPLES && stream->channels > 1 && strcmp(target, "-") == 0)
        iqf_log(
            IQF_LOG_NOTE,
            "standard output gets %d channels, interleaved sample by sample; for a program that "
            "reads one, end the chain with select",
            stream->channels);
    out->first_file = o->files.count;
    const iqf_status status = sink_instance_plan(&out->sink, &spec, request, &o->files);
    out->end_file = o->files.count;
    return status;
}

/* A target that does not suit a stage's output may be meant for another that it has. */
static iqf_status check_target(const port *from, const node_spec *wanted)
{
    const sink_type *type;
    const node *n = from->node;
    failure refusal = {0};
    failure_note(&refusal, sink_find(from->stream->kind, wanted->target, &type));
    for (int i = 0; refusal.status != IQF_OK && i < n->output_count; i++)
        if (sink_find(n->outputs[i].stream->kind, wanted->target, &type) == IQF_OK)
            return IQF_REFUSE("%s. To write the %s of %s, give --set %s.from=%s.%s",
                              refusal.message, n->type->outputs[i].name, n->id, wanted->id, n->id,
                              n->type->outputs[i].name);
    return failure_raise(&refusal);
}

static iqf_status plan_output(outputs *o, port *from, const node_spec *wanted)
{
    output *out = &o->items[o->count++];
    IQF_TRY(deliver(o, from, &out->from));
    out->receiver = wanted->receiver;
    out->user = wanted->user;
    *(wanted->takes_on_device ? &out->from->is_taken_on_device : &out->from->is_taken_on_host) =
        true;
    if (out->receiver)
        return IQF_OK;
    IQF_TRY(check_target(from, wanted));
    return plan_sink(o, out, from->node, &out->from->stream, wanted->target, &wanted->options);
}

static bool is_daily_log_of(const graph *g, const node_spec *out, const port *from)
{
    return out->target && text_starts_with(out->target, "daily:") &&
           graph_port(g, *out->from) == from;
}

/* A companion that the user logs elsewhere is left to that. */
static iqf_status plan_companions(outputs *o, const graph_spec *spec, const node_spec *log)
{
    node *n = graph_port(o->graph, *log->from)->node;
    for (int i = 0; i < n->output_count && is_daily_log_of(o->graph, log, node_main_output(n));
         i++) {
        bool is_wanted = n->type->outputs[i].is_companion;
        for (int other = 0; other < spec->output_count; other++)
            is_wanted &= !is_daily_log_of(o->graph, &spec->outputs[other], &n->outputs[i]);
        if (is_wanted)
            IQF_TRY(plan_output(o, &n->outputs[i], log));
    }
    return IQF_OK;
}

/* Events that nothing takes go to standard output. */
static iqf_status plan_leaf(outputs *o, node *n)
{
    for (const port *p = n->outputs; p < n->outputs + n->output_count; p++)
        if (p->is_read || p->is_delivered)
            return IQF_OK;
    if (node_main_output(n)->stream->kind == IQF_EVENTS)
        return plan_output(o, node_main_output(n), &(node_spec){.target = "-"});
    iqf_log(IQF_LOG_WARNING, "no output takes the results of %s; give -o FILE to keep them", n->id);
    return IQF_OK;
}

static iqf_status plan_host_inputs(outputs *o, const node *n)
{
    for (const node_input *in = n->inputs; in < n->inputs + n->plan.input_count; in++) {
        if (in->from->node->plan.host)
            continue;
        output_port *from;
        IQF_TRY(deliver(o, in->from, &from));
        from->feeds_host_stage = true;
    }
    return IQF_OK;
}

static iqf_status plan_saved(outputs *o, const node *n)
{
    if (!text_ends_with(n->plan.saved.path, ".npy"))
        return IQF_REFUSE("stage %s: '%s' must end in .npy", n->id, n->plan.saved.path);
    output *out = &o->items[o->count++];
    out->saved_stream = *n->in;
    out->saved_stream.channels = 1;
    out->saved_stream.is_complex = n->plan.saved.is_complex;
    out->saved = (iqf_block){&out->saved_stream, 0, n->plan.saved.count, n->plan.saved.values};
    return plan_sink(o, out, n, &out->saved_stream, n->plan.saved.path, &(settings){0});
}

/* Lines of JSON say which stage they come from, so only they can share standard output. */
static iqf_status check_standard_output(outputs *o, bool has_report)
{
    int writers = has_report, of_events = has_report;
    iqf_kind other = IQF_SAMPLES;
    for (int i = 0; i < o->count; i++) {
        if (o->items[i].sink.type && strcmp(o->items[i].sink.path, "-") == 0) {
            writers++;
            of_events += o->items[i].sink.type->kind == IQF_EVENTS;
            other = o->items[i].sink.type->kind == IQF_FRAMES ? IQF_FRAMES : other;
        }
    }
    o->uses_standard_output = writers > 0;
    if (writers > 1 && of_events < writers)
        return IQF_REFUSE("%s cannot share standard output with another result; give the "
                          "others a file",
                          kind_name(other));
    return IQF_OK;
}

static iqf_status check_sample_format(const outputs *o)
{
    for (const output *out = o->items; out < o->items + o->count; out++)
        if (out->sink.type && out->from && out->from->stream.kind == IQF_SAMPLES)
            return IQF_OK;
    return IQF_REFUSE("out-format is '%.80s', but no output takes samples", o->options->out_format);
}

/* The names of slots are not known yet, but the same pattern would give the same ones. */
static iqf_status check_slots(outputs *o)
{
    for (const output *out = o->items; out < o->items + o->count; out++) {
        if (out->sink.type != &slot_files_sink)
            continue;
        o->held_files += slot_files_held(out->sink.state);
        for (const output *other = o->items; other < out; other++)
            if (other->sink.type && strcmp(other->sink.path, out->sink.path) == 0)
                return IQF_REFUSE("two outputs would both write '%s'", out->sink.path);
    }
    return o->held_files > 0 || isnan(o->options->slot_s)
               ? IQF_OK
               : IQF_REFUSE("slot needs an output with {utc} in its name, such as '{utc}.wav'");
}

/* A file takes one descriptor to be written, one for its claim, and one to wait for its sync. */
static iqf_status check_open_files(outputs *o)
{
    enum { PER_FILE = 3, FOR_OTHER_USES = 32 };
    const size_t closed_files = o->held_files > 0 ? SYNC_BACKLOG : 0;
    o->held_files += o->files.count;
    const size_t needed = PER_FILE * o->held_files + closed_files + FOR_OTHER_USES;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || needed <= limit.rlim_cur)
        return IQF_OK;
    return IQF_REFUSE("writing %zu files at once takes up to %zu open files, but the limit is %zu; "
                      "raise it with ulimit -n, or write fewer channels",
                      o->held_files, needed, (size_t)limit.rlim_cur);
}

iqf_status outputs_plan(outputs *o, const graph_spec *spec, graph *g, const input *in,
                        const run_options *options, const atomic_bool *stop)
{
    const char *report = options->report;
    o->graph = g;
    o->input = in;
    o->options = options;
    o->stop = stop;
    o->items = iqf_calloc(MAX_PORTS * spec->output_count + 2 * spec->stage_count, sizeof *o->items);
    if (!o->items)
        return IQF_FAILED;
    for (const node_spec *out = spec->outputs; out < spec->outputs + spec->output_count; out++)
        IQF_TRY(plan_output(o, graph_port(g, *out->from), out));
    for (const node_spec *out = spec->outputs; out < spec->outputs + spec->output_count; out++)
        IQF_TRY(plan_companions(o, spec, out));
    for (node *n = &g->nodes[g->first_stage]; n < g->nodes + g->count; n++) {
        IQF_TRY(plan_leaf(o, n));
        if (n->plan.host)
            IQF_TRY(plan_host_inputs(o, n));
        if (n->plan.saved.path)
            IQF_TRY(plan_saved(o, n));
    }
    IQF_TRY(plan_recording(o, in, options));
    if (options->out_format)
        IQF_TRY(check_sample_format(o));
    const bool prints_report = report && strcmp(report, "-") == 0;
    if (report && !prints_report)
        IQF_TRY(text_list_add(&o->files, report));
    IQF_TRY(check_slots(o));
    IQF_TRY(check_open_files(o));
    return check_standard_output(o, prints_report);
}

iqf_status outputs_allocate(outputs *o)
{
    for (size_t i = 0; i < o->port_count; i++)
        IQF_TRY(output_port_open(o->ports[i], o->graph, o->input));
    return IQF_OK;
}

void outputs_free(outputs *o)
{
    outputs_leave(o, false);
    for (int i = 0; i < o->count; i++)
        sink_instance_free(&o->items[i].sink);
    for (size_t i = 0; i < o->port_count; i++) {
        output_port_free(o->ports[i]);
        free(o->ports[i]);
    }
    recorder_free(&o->recorder);
    free(o->items);
    free(o->ports);
    text_list_free(&o->files);
    text_list_free(&o->read);
    *o = (outputs){0};
}
