#include "pipeline/api/shard_plan.h"

#include <math.h>

#include "base/json_values.h"

#define LONGEST_ALIGNMENT (INT64_C(1) << 40)

/* Logs are cut by their times, which a reader may round to the microsecond. */
#define LOG_TIME_SLACK_S 2e-6

typedef __int128 wide;

static wide common_factor(wide a, wide b)
{
    while (b != 0) {
        const wide rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The fewest input samples that are a whole number of this node's results; or 0 for too many. */
static int64_t period_of(const node *n)
{
    wide samples = 1, results = 1;
    for (; n->type; n = n->inputs->from->node) {
        samples *= (wide)n->plan.hop * IQF_MIN(n->plan.group, LONGEST_ALIGNMENT);
        results *= n->plan.up;
        const wide shared = common_factor(samples, results);
        samples /= shared;
        results /= shared;
        if (samples >= LONGEST_ALIGNMENT || results >= LONGEST_ALIGNMENT)
            return 0;
    }
    return (int64_t)samples;
}

/* A run places its first row by the clock, and steps on from there by a rounded hop. So runs that
 * start at different rows cut the same samples only if that rounding lost nothing. */
static bool keeps_to_clock(const node *n)
{
    const slot_plan *slots = &n->plan.slots;
    const double cycle = (double)(slots->slot_ns * slots->count) * n->plan.out->input_rate_hz / 1e9;
    return fabs(n->plan.out->step_samples - cycle) <= 1e-14 * cycle;
}

/* Gives the reason why shards cannot be exact, or leaves `why` empty. */
static int64_t find_alignment(const job *j, char *why, size_t size)
{
    const input *in = &j->input;
    if (in->is_replay || in->info.is_live || in->info.samples < 0 || !in->source.type->seek)
        text_format(why, size, "the input is not a file that can be read from any place");
    else if (in->may_have_gaps || in->info.break_count > 0)
        text_format(why, size, "the input has gaps, retunes or corrections of its clock");
    else if (j->options.record)
        text_format(why, size, "the input is to be recorded");
    wide alignment = 1;
    for (const node *n = j->graph.nodes + 1; n < j->graph.nodes + j->graph.count && !*why; n++) {
        const int64_t period = period_of(n);
        alignment =
            period ? alignment / common_factor(alignment, period) * period : LONGEST_ALIGNMENT;
        if (n->plan.remembers)
            text_format(why, size, "stage %s remembers all that it has seen", n->id);
        else if (n->plan.slots.count > 0 && !keeps_to_clock(n))
            text_format(why, size, "stage %s has rows that do not divide into its samples", n->id);
        else if (alignment >= LONGEST_ALIGNMENT)
            text_format(why, size, "stage %s has results that span the whole input, or nearly",
                        n->id);
    }
    return *why ? 0 : (int64_t)alignment;
}

static int64_t find_margin(const job *j, int64_t alignment)
{
    double margin = 0;
    for (const node *n = j->graph.nodes + 1; n < j->graph.nodes + j->graph.count; n++)
        margin = fmax(margin, n->reach + n->plan.memory_s * j->input.info.rate_hz +
                                  n->plan.out->step_samples * (n->plan.group > 1));
    return iqf_round_up((int64_t)ceil(margin + LOG_TIME_SLACK_S * j->input.info.rate_hz),
                        alignment);
}

/* `named` is NULL for events that go to standard output because nothing takes them. */
static json_t *describe_output(const output *out, const node_spec *named)
{
    const port *from = out->from->port;
    /* clang-format off */
    return json_pack("{s:s, s:s, s:o, s:o, s:s, s:i, s:b, s:f, s:f}",
        "id", named ? named->id : "",
        "from", from->node->id,
        "target", json_text_or_null(named ? named->target : "-"),
        "format", json_text_or_null(named ? settings_get(&named->options, "format") : NULL),
        "kind", kind_name(from->stream->kind),
        "channels", from->stream->channels,
        "has_rows", from->events->rows != NULL,
        "start_sample", from->stream->start_sample,
        "step_samples", from->stream->step_samples);
    /* clang-format on */
}

static void add_paths(json_t **list, const text_list *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        json_list_add(list, json_text_or_null(paths->items[i]));
}

static json_t *describe_reads(const job *j, const graph_spec *r)
{
    text_list files = {0};
    json_t *paths = job_list_files_read(j, r, &files) == IQF_OK ? json_array() : NULL;
    add_paths(&paths, &files);
    text_list_free(&files);
    return paths;
}

json_t *describe_plan(const job *j, const graph_spec *r)
{
    char why[IQF_MESSAGE_SIZE / 4] = "";
    const int64_t alignment = find_alignment(j, why, sizeof why);
    json_t *results = json_array(), *taps = json_array(), *writes = json_array();
    for (int i = 0; i < j->outputs.count; i++) {
        const output *out = &j->outputs.items[i];
        const node_spec *named = i < r->output_count ? &r->outputs[i] : NULL;
        if (out->from && !named && out->from->port != node_main_output(out->from->port->node))
            continue; /* a companion, in the folder of its log */
        if (out->from)
            json_list_add(&results, describe_output(out, named));
        else
            json_list_add(&taps, json_text_or_null(out->sink.path));
    }
    add_paths(&writes, &j->outputs.files);
    const timeline *t = &j->input.timeline;
    /* clang-format off */
    return json_pack("{s:s, s:o, s:I, s:o, s:o, s:o, s:o, s:o, s:{s:b, s:o, s:I, s:I}}",
        "device", j->device->id,
        "input", input_describe(&j->input),
        "first_sample", (json_int_t)t->first,
        "end_sample", t->stop < INT64_MAX ? json_integer(t->stop) : json_null(),
        "reads", describe_reads(j, r),
        "writes", writes,
        "saved_taps", taps,
        "outputs", results,
        "shards",
            "exact", alignment > 0,
            "why", json_text_or_null(*why ? why : NULL),
            "align_samples", (json_int_t)alignment,
            "margin_samples", (json_int_t)(alignment ? find_margin(j, alignment) : 0));
    /* clang-format on */
}
