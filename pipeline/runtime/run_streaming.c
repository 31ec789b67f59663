#include <stdlib.h>

#include "base/json_values.h"
#include "io/sinks/whole_file.h"
#include "kernels/device/memory.h"
#include "pipeline/output/refresher.h"
#include "pipeline/runtime/report.h"
#include "pipeline/runtime/run.h"
#include "pipeline/runtime/scheduler.h"

/* A run that fails sooner has failed at once. */
#define SETTLED_S 60.0

/* Those who follow the run, and the records that they are to be given next. */
typedef struct audience {
    job *job;
    iqf_progress progress;
    void *user;
    json_t *report, *run, *graph;
    json_t *stored; /* for the report's file, so that a killed run leaves one */
    double stored_s;
} audience;

static iqf_status write_in_place(const char *path, char *text, const atomic_bool *stop)
{
    output_file *file = iqf_calloc(1, sizeof *file);
    if (!file)
        return IQF_FAILED;
    output_set_context((output_context){.stop = stop});
    iqf_status status = output_open(file, path);
    if (status == IQF_OK)
        status = whole_file_fill_text(text, file);
    if (status == IQF_OK)
        status = output_close(file);
    output_abandon(file);
    output_set_context((output_context){0});
    free(file);
    return status;
}

static iqf_status write_report(const job *j, json_t *report)
{
    const char *path = j->options.report;
    char *text;
    IQF_TRY(json_into_text(report, &text));
    const iqf_status status = whole_file_can_replace(path)
                                  ? whole_file_replace(path, whole_file_fill_text, text)
                                  : write_in_place(path, text, j->outputs.stop);
    free(text);
    return status;
}

static void take_records(void *user)
{
    audience *a = user;
    a->report = a->job->telemetry.link.socket ? report_all(a->job) : NULL;
    a->run = a->progress ? report_run(a->job) : NULL;
    const meters *m = &a->job->meters;
    if (a->job->options.report && m->samples > 0 && !m->finished &&
        m->elapsed_s >= a->stored_s + REFRESH_INTERVAL_S) {
        a->stored_s = m->elapsed_s;
        a->stored = report_all(a->job);
    }
}

/* A record that memory was too short for is left out: the next one says it all again. */
static void give_records(void *user)
{
    audience *a = user;
    if (a->report)
        telemetry_publish(&a->job->telemetry, a->report, a->graph);
    json_decref(a->report);
    char *text;
    if (a->run && json_into_text(a->run, &text) == IQF_OK) {
        a->progress(a->user, text);
        free(text);
    }
    if (a->stored && whole_file_can_replace(a->job->options.report))
        (void)write_report(a->job, json_incref(a->stored)); /* the final one reports a failure */
    json_decref(a->stored);
    a->stored = NULL;
}

static void warn_of_idle_stages(const job *j)
{
    for (int i = j->graph.first_stage; i < j->graph.count; i++) {
        const node *n = &j->graph.nodes[i];
        const stage_meter *meter = &j->meters.stages[i];
        if (n->in->kind == IQF_SAMPLES && meter->time.count == 0 && meter->samples > 0)
            iqf_log(IQF_LOG_WARNING, "%s gave nothing: it got %lld samples, and needs %lld",
                    node_name(n),
                    (long long)(meter->samples / n->in->channels / n->plan.input_count),
                    (long long)(n->plan.window - n->plan.lead - n->plan.tail));
    }
}

iqf_status run_streaming(job *j, const atomic_bool *stop, iqf_progress progress, void *user)
{
    audience a = {j, progress, user, .graph = j->telemetry.link.socket ? report_graph(j) : NULL};
    if (j->has_viewer)
        telemetry_await_viewer(&j->telemetry);
    failure first = {0};
    failure_note(&first, scheduler_run(j, stop, &(watcher){take_records, give_records, &a}));
    if (first.status == IQF_OK) {
        failure_note(&first, device_check_guards(j->device));
        warn_of_idle_stages(j);
        if (!j->outputs.is_open)
            iqf_log(IQF_LOG_WARNING, "no sample came before the run ended, so nothing is written");
    }
    flaw_log_summarise(&j->meters.flaws, j->meters.samples * j->input.info.channels,
                       !j->input.options.align);

    meters_add_host_load(&j->meters, &j->graph);
    j->meters.finished = true;
    report_review_ceilings(j);
    j->meters.failure = first.status == IQF_OK ? NULL : first.message;
    if (j->telemetry.link.socket)
        telemetry_await_subscribers(&j->telemetry);
    take_records(&a);
    give_records(&a);
    json_decref(a.graph);
    if (j->options.report && j->meters.samples > 0)
        failure_note(&first, write_report(j, report_all(j)));
    outputs_leave(&j->outputs, first.status != IQF_OK && j->meters.elapsed_s < SETTLED_S);
    j->meters.failure = NULL;
    return failure_raise(&first);
}
