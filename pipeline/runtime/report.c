#include "pipeline/runtime/report.h"

#include <math.h>

#include "base/json_values.h"
#include "pipeline/telemetry/ceilings.h"
#include "pipeline/telemetry/roofline.h"

enum { FLAWS_REPORTED = 32 };

json_t *report_device(const iqf_device *device, const iqf_ceilings *ceilings)
{
    const iqf_device_info *info = &device->info;
    /* clang-format off */
    return json_pack("{s:i, s:s, s:o, s:o, s:i, s:I, s:o}",
        "schema", TELEMETRY_SCHEMA,
        "id", device->id,
        "name", json_text_or_null(info->name),
        "capability", info->is_host ? json_null() : json_integer(info->capability),
        "processors", info->processors,
        "memory_bytes", (json_int_t)info->memory_bytes,
        "ceilings", ceilings_record(ceilings));
    /* clang-format on */
}

/* A whole number, for as long as JSON readers hold one exactly. */
static json_t *json_total(double total)
{
    return total < 0x1p53 ? json_integer(llround(total)) : json_real(total);
}

static iqf_cost whole_cost(const stage_meter *m)
{
    return (iqf_cost){round(m->cost.flops), round(m->cost.bytes), m->cost.launches,
                      round(m->cost.fp64_flops)};
}

static const iqf_op *op_of(const node *n)
{
    static const iqf_op on_host = {.kernel = "host", .unit = IQF_UNIT_CPU, .occupancy = NAN};
    for (const node *at = n; at->plan.next.type; at++)
        n = at[1].plan.is_chief_step ? at + 1 : n;
    return n->plan.host ? &on_host : n->op;
}

static json_t *report_inputs(const node *n)
{
    json_t *ids = json_array();
    for (const node_input *in = n->inputs; in < n->inputs + n->plan.input_count; in++)
        if (in->first_channel == 0)
            json_list_add(&ids, json_string(in->from->node->id));
    return ids;
}

/* The highest of any stage; NaN for a unit that none has used. */
static iqf_ceilings rates_reached(const job *j)
{
    iqf_ceilings most = {NAN, NAN, NAN, NAN, NAN, NAN};
    for (int i = 1; i < j->graph.count; i++) {
        const stage_meter *m = &j->meters.stages[i];
        const iqf_cost cost = whole_cost(m);
        const iqf_unit unit = op_of(&j->graph.nodes[i])->unit;
        const placement p = roofline_place(&j->ceilings, unit, &cost, m->time.total_s);
        double *gflops = unit == IQF_UNIT_TENSOR_FP16   ? &most.fp16_gflops
                         : unit == IQF_UNIT_TENSOR_TF32 ? &most.tf32_gflops
                                                        : &most.fp32_gflops;
        *gflops = fmax(*gflops, p.gflops);
        most.memory_gbs = fmax(most.memory_gbs, p.gflops / p.intensity);
    }
    return most;
}

void report_review_ceilings(job *j)
{
    if (!j->has_ceilings || !j->meters.finished)
        return;
    const iqf_ceilings reached = rates_reached(j);
    ceilings_review(j->device, &reached, &j->ceilings);
}

static json_t *report_stage(const node *n, const stage_meter *m, const iqf_ceilings *ceilings)
{
    const iqf_cost cost = whole_cost(m);
    const placement p = roofline_place(ceilings, op_of(n)->unit, &cost, m->time.total_s);
    /* clang-format off */
    return json_pack(
        "{s:i, s:s, s:s, s:s, s:s, s:s, s:I, s:I, s:{s:f, s:f, s:f}, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:s, s:o}",
        "schema", TELEMETRY_SCHEMA,
        "id", n->id,
        "type", n->type->name,
        "from", n->inputs->from->node->id,
        "kernel", op_of(n)->kernel,
        "unit", unit_names[op_of(n)->unit],
        "calls", (json_int_t)m->time.count,
        "samples", (json_int_t)m->samples,
        "time_ms",
            "total", 1e3 * m->time.total_s,
            "p50", 1e3 * histogram_quantile(&m->time, 0.5),
            "p99", 1e3 * histogram_quantile(&m->time, 0.99),
        "flops", json_total(cost.flops),
        "fp64_flops", json_total(cost.fp64_flops),
        "bytes", json_total(cost.bytes),
        "intensity", json_number_or_null(p.intensity),
        "gflops", json_number_or_null(p.gflops),
        "roof_gflops", json_number_or_null(p.roof_gflops),
        "roof_fraction", json_number_or_null(p.roof_fraction),
        "bound", p.bound,
        "occupancy", json_number_or_null(op_of(n)->occupancy));
    /* clang-format on */
}

/* The I/O tasks run beside each other and beside the stages, but the stages run in turn. So the
 * stages count as one, and the slowest of them takes the blame. */
static const char *find_bottleneck(const graph *g, const meters *m, double *busy_s)
{
    static const char *const io_tasks[] = {
        [READING] = "reading", [UPLOAD] = "upload", [DOWNLOAD] = "download", [WRITING] = "writing"};
    int slowest = 1;
    double longest_s = 0;
    for (int i = 1; i < g->count; i++) {
        longest_s += m->stages[i].busy_s;
        if (m->stages[i].busy_s > m->stages[slowest].busy_s)
            slowest = i;
    }
    const char *name = longest_s > 0 ? g->nodes[slowest].id : io_tasks[READING];
    for (int c = 0; c < IO_TASK_COUNT; c++) {
        if (m->busy_s[c] > longest_s) {
            longest_s = m->busy_s[c];
            name = io_tasks[c];
        }
    }
    *busy_s = longest_s;
    return name;
}

static double tensor_flop_share(const graph *g, const meters *m)
{
    double all = 0, tensor = 0;
    for (int i = 1; i < g->count; i++) {
        const iqf_unit unit = op_of(&g->nodes[i])->unit;
        all += m->stages[i].cost.flops;
        if (unit == IQF_UNIT_TENSOR_FP16 || unit == IQF_UNIT_TENSOR_TF32)
            tensor += m->stages[i].cost.flops;
    }
    return all > 0 ? tensor / all : 0;
}

static json_t *report_flaws(const flaw_log *log)
{
    json_t *list = json_array();
    for (int64_t i = IQF_MAX(log->count - FLAWS_REPORTED, 0); i < log->count; i++) {
        const flaw *f = flaw_log_at(log, i);
        json_list_add(&list, json_pack("{s:s, s:I, s:o}", "kind", flaw_name(f->kind), "sample",
                                       (json_int_t)f->sample, "samples",
                                       f->count ? json_integer(f->count) : json_null()));
    }
    return list;
}

json_t *report_run(const job *j)
{
    const meters *m = &j->meters;
    const double samples_per_s = m->elapsed_s > 0 ? (double)m->samples / m->elapsed_s : 0;
    double busy_s;
    const char *bottleneck = find_bottleneck(&j->graph, m, &busy_s);
    const bool length_known = j->input.length < INT64_MAX;
    /* clang-format off */
    return json_pack(
        "{s:i, s:b, s:I, s:o, s:f, s:f, s:f, s:f, s:I, s:I, s:I, s:I, s:o, s:f, s:I, s:I, s:f, s:s, s:o, s:o, s:I, s:I, s:I, s:I, s:o}",
        "schema", TELEMETRY_SCHEMA,
        "final", m->finished,
        "samples", (json_int_t)m->samples,
        "expected_samples", length_known ? json_integer(j->input.length) : json_null(),
        "elapsed_s", m->elapsed_s,
        "samples_per_s", samples_per_s,
        "realtime_factor", samples_per_s / j->input.info.rate_hz,
        "latency_ms", 1e3 * histogram_quantile(&m->latency, 0.99),
        "gaps", (json_int_t)m->flaws.gaps,
        "lost_samples", (json_int_t)m->flaws.lost,
        "invalid_samples", (json_int_t)m->flaws.invalid,
        "clipped_samples", (json_int_t)m->flaws.clipped,
        "flaws", report_flaws(&m->flaws),
        "queue_fill", m->queue_fill,
        "upload_bytes", (json_int_t)m->upload_bytes,
        "download_bytes", (json_int_t)m->download_bytes,
        "tensor_flop_share", tensor_flop_share(&j->graph, m),
        "bottleneck", bottleneck,
        "headroom", json_number_or_null(m->recent_samples / j->input.info.rate_hz / busy_s),
        "error", json_text_or_null(m->failure),
        "block", (json_int_t)graph_input_edge(&j->graph)->max_count,
        "device_bytes", (json_int_t)j->device->used_bytes,
        "input_bytes", m->samples * (json_int_t)graph_input_edge(&j->graph)->element_bytes,
        "output_bytes", (json_int_t)m->output_bytes,
        "energy_j", m->energy_j > 0 ? json_real(m->energy_j) : json_null());
    /* clang-format on */
}

static json_t *report_link(const node *n)
{
    const node *last = n;
    while (last->plan.next.type)
        last++;
    return json_pack("{s:s, s:s, s:s, s:o, s:s}", "id", n->id, "type", n->type->name, "from",
                     n->inputs->from->node->id, "inputs", report_inputs(n), "gives",
                     kind_name(last->plan.out[last->plan.main_output].kind));
}

json_t *report_graph(const job *j)
{
    const input_info *info = &j->input.info;
    json_t *stages = json_array();
    for (const node *n = j->graph.nodes + 1; n < j->graph.nodes + j->graph.count; n++)
        if (!n->is_later_step)
            json_list_add(&stages, report_link(n));
    /* clang-format off */
    return json_pack("{s:i, s:I, s:{s:o, s:f, s:o, s:i, s:b, s:b, s:o}, s:o}",
        "schema", TELEMETRY_SCHEMA,
        "run", (json_int_t)j->display.run,
        "input",
            "name", json_text_or_null(j->input.name),
            "rate_hz", info->rate_hz,
            "freq_hz", json_number_or_null(info->freq_hz),
            "channels", info->channels,
            "live", info->is_live,
            "tunable", j->input.options.live.is_tunable,
            "gain", json_text_or_null(j->input.options.live.radio.gain),
        "stages", stages);
    /* clang-format on */
}

json_t *report_all(const job *j)
{
    const iqf_ceilings reached = rates_reached(j);
    const iqf_ceilings ceilings = ceilings_at_least(&j->ceilings, &reached);
    json_t *stages = json_array();
    for (int i = 1; i < j->graph.count; i++)
        if (!j->graph.nodes[i].is_later_step)
            json_list_add(&stages,
                          report_stage(&j->graph.nodes[i], &j->meters.stages[i], &ceilings));
    return json_pack("{s:o, s:o, s:o}", "device", report_device(j->device, &ceilings), "run",
                     report_run(j), "stages", stages);
}
