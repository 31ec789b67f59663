/* The public life cycle of a pipeline: described, then prepared, then run once. */
#include <stdlib.h>

#include "base/json_values.h"
#include "pipeline/api/labels.h"
#include "pipeline/api/shard_plan.h"
#include "pipeline/output/surveys.h"
#include "pipeline/runtime/report.h"
#include "pipeline/runtime/run.h"

enum { MAX_REPEATS = 100000 };

typedef enum phase { DESCRIBING, PREPARED, FINISHED } phase;

struct iqf_pipeline {
    _Atomic phase phase;
    graph_spec spec;
    job job;
    atomic_bool stop;
    iqf_progress progress;
    void *progress_user;
    iqf_flaw_handler on_flaw;
    void *flaw_user;
    iqf_input_handler on_input;
    void *input_user;
};

const char *iqf_version(void)
{
    return IQFLOW_VERSION;
}

iqf_pipeline *iqf_pipeline_create(void)
{
    return iqf_calloc(1, sizeof(iqf_pipeline));
}

void iqf_pipeline_destroy(iqf_pipeline *p)
{
    if (!p)
        return;
    job_free(&p->job);
    graph_spec_free(&p->spec);
    free(p);
}

static iqf_status check_describing(const iqf_pipeline *p, bool has_arguments)
{
    if (!p || !has_arguments)
        return IQF_REFUSE("a required argument is NULL");
    if (p->phase != DESCRIBING)
        return IQF_REFUSE("this pipeline has been prepared and is now fixed; create another");
    return IQF_OK;
}

iqf_status iqf_pipeline_set_input(iqf_pipeline *p, const char *name)
{
    IQF_TRY(check_describing(p, name));
    return graph_spec_set_input(&p->spec, name);
}

iqf_status iqf_pipeline_add_input(iqf_pipeline *p, const char *name)
{
    IQF_TRY(check_describing(p, name));
    if (p->spec.memory)
        return IQF_REFUSE("a file cannot follow an input in memory");
    return text_list_add(&p->spec.inputs, name);
}

iqf_status iqf_pipeline_set_input_memory(iqf_pipeline *p, const void *samples, size_t bytes)
{
    IQF_TRY(check_describing(p, samples));
    IQF_TRY(graph_spec_set_input(&p->spec, "memory"));
    p->spec.memory = samples;
    p->spec.memory_bytes = bytes;
    return IQF_OK;
}

iqf_status iqf_pipeline_set_input_device(iqf_pipeline *p, const void *samples, size_t bytes,
                                         int gpu)
{
    if (gpu < -1)
        return IQF_REFUSE("gpu is %d, but must be a GPU's number, or -1 for the CPU", gpu);
    IQF_TRY(iqf_pipeline_set_input_memory(p, samples, bytes));
    p->spec.is_in_place = true;
    p->spec.gpu = gpu;
    return IQF_OK;
}

iqf_status iqf_pipeline_add_stage(iqf_pipeline *p, const char *id, const char *from,
                                  const char *type)
{
    node_spec *added;
    IQF_TRY(check_describing(p, type));
    return graph_spec_add_stage(&p->spec, id, from, type, &added);
}

iqf_status iqf_pipeline_add_function(iqf_pipeline *p, const char *id, const char *from,
                                     int64_t window, int64_t decim, iqf_stage_function function,
                                     void *user)
{
    IQF_TRY(check_describing(p, function));
    const sample_callback own = {window, decim, function, user};
    IQF_TRY(sample_callback_check(&own));
    node_spec stage = {
        .type = &sample_callback_adapter, .preset.samples = own, .preset_size = sizeof own};
    return graph_spec_add_adapter(&p->spec, id, from, stage);
}

iqf_status iqf_pipeline_add_event_function(iqf_pipeline *p, const char *id, const char *from,
                                           iqf_event_function function, void *user)
{
    IQF_TRY(check_describing(p, function));
    const event_callback own = {function, user};
    node_spec stage = {
        .type = &event_callback_adapter, .preset.events = own, .preset_size = sizeof own};
    return graph_spec_add_adapter(&p->spec, id, from, stage);
}

iqf_status iqf_pipeline_add_chain(iqf_pipeline *p, const char *chain)
{
    IQF_TRY(check_describing(p, chain));
    return graph_spec_add_chain(&p->spec, chain);
}

iqf_status iqf_pipeline_add_config(iqf_pipeline *p, const char *path)
{
    IQF_TRY(check_describing(p, path));
    return graph_spec_add_config(&p->spec, path);
}

iqf_status iqf_pipeline_add_output(iqf_pipeline *p, const char *id, const char *from,
                                   const char *target)
{
    node_spec *added;
    IQF_TRY(check_describing(p, target));
    return graph_spec_add_output(&p->spec, id, from, target, &added);
}

iqf_status iqf_pipeline_add_receiver(iqf_pipeline *p, const char *from, iqf_receiver receiver,
                                     void *user)
{
    node_spec *added;
    IQF_TRY(check_describing(p, receiver));
    IQF_TRY(graph_spec_add_output(&p->spec, NULL, from, NULL, &added));
    added->receiver = receiver;
    added->user = user;
    return IQF_OK;
}

iqf_status iqf_pipeline_add_device_receiver(iqf_pipeline *p, const char *from,
                                            iqf_receiver receiver, void *user)
{
    IQF_TRY(iqf_pipeline_add_receiver(p, from, receiver, user));
    p->spec.outputs[p->spec.output_count - 1].takes_on_device = true;
    return IQF_OK;
}

iqf_status iqf_pipeline_add_viewer(iqf_pipeline *p, const char *endpoint)
{
    IQF_TRY(check_describing(p, endpoint));
    return text_list_add(&p->spec.endpoints, endpoint);
}

iqf_status iqf_pipeline_set(iqf_pipeline *p, const char *id, const char *key, const char *value)
{
    IQF_TRY(check_describing(p, id && key && value));
    return graph_spec_set(&p->spec, id, key, value);
}

/* After a refusal the description can be corrected and tried again. */
static iqf_status prepare(iqf_pipeline *p, bool resident)
{
    IQF_TRY(check_describing(p, true));
    const iqf_status status = job_prepare(&p->job, &p->spec, resident, &p->stop);
    if (status == IQF_OK)
        p->phase = PREPARED;
    else
        job_free(&p->job);
    return status;
}

iqf_status iqf_pipeline_prepare(iqf_pipeline *p)
{
    if (p && p->phase == FINISHED)
        return IQF_REFUSE("this pipeline has already run; create another");
    return p && p->phase == PREPARED ? IQF_OK : prepare(p, false);
}

iqf_status iqf_pipeline_receiver_stream(iqf_pipeline *p, int index, const iqf_stream **stream)
{
    if (!p || p->phase == DESCRIBING)
        IQF_TRY(iqf_pipeline_prepare(p));
    const outputs *o = &p->job.outputs;
    int seen = 0;
    for (int i = 0; i < o->count; i++) {
        if (o->items[i].receiver && seen++ == index) {
            *stream = &o->items[i].from->stream;
            return IQF_OK;
        }
    }
    return IQF_REFUSE("there is no receiver %d; this pipeline has %d", index, seen);
}

iqf_status iqf_pipeline_run(iqf_pipeline *p)
{
    IQF_TRY(iqf_pipeline_prepare(p));
    p->phase = FINISHED;
    p->job.outputs.on_flaw = p->on_flaw;
    p->job.outputs.flaw_user = p->flaw_user;
    p->job.on_input = p->on_input;
    p->job.input_user = p->input_user;
    return run_streaming(&p->job, &p->stop, p->progress, p->progress_user);
}

void iqf_pipeline_stop(iqf_pipeline *p)
{
    if (p)
        p->stop = true;
}

void iqf_pipeline_on_progress(iqf_pipeline *p, iqf_progress progress, void *user)
{
    if (!p)
        return;
    p->progress = progress;
    p->progress_user = user;
}

void iqf_pipeline_on_flaw(iqf_pipeline *p, iqf_flaw_handler handler, void *user)
{
    if (!p)
        return;
    p->on_flaw = handler;
    p->flaw_user = user;
}

void iqf_pipeline_on_input(iqf_pipeline *p, iqf_input_handler handler, void *user)
{
    if (!p)
        return;
    p->on_input = handler;
    p->input_user = user;
}

iqf_status iqf_pipeline_tune(iqf_pipeline *p, double freq_hz, const char *gain)
{
    if (!p || p->phase == DESCRIBING)
        return IQF_REFUSE("the radio cannot be tuned before the run has started");
    if (!p->job.input.options.live.is_tunable)
        return IQF_REFUSE("this run cannot be retuned; start one on a radio with --tunable");
    return live_tune(p->job.input.source.state, freq_hz, gain);
}

iqf_status iqf_pipeline_time_resident(iqf_pipeline *p, int repeats, double *seconds)
{
    if (repeats < 1 || repeats > MAX_REPEATS)
        return IQF_REFUSE("repeats is %d, but must be from 1 to %d", repeats, MAX_REPEATS);
    IQF_TRY(check_describing(p, seconds));
    IQF_TRY(prepare(p, true));
    p->phase = FINISHED;
    return run_resident(&p->job, repeats, seconds);
}

iqf_status iqf_pipeline_report(iqf_pipeline *p, char **json)
{
    if (!p || p->phase == DESCRIBING)
        return IQF_REFUSE("there is no report before a pipeline is prepared");
    IQF_TRY(job_find_ceilings(&p->job));
    report_review_ceilings(&p->job);
    return json_into_text(report_all(&p->job), json);
}

iqf_status iqf_pipeline_describe_transmitters(iqf_pipeline *p, char **json)
{
    if (!p || p->phase != FINISHED)
        return IQF_REFUSE("there are no transmitters before a pipeline has run");
    return json_into_text(describe_surveys(&p->job.outputs), json);
}

iqf_status iqf_pipeline_describe_plan(iqf_pipeline *p, char **json)
{
    if (!p || p->phase == DESCRIBING)
        IQF_TRY(iqf_pipeline_prepare(p));
    return json_into_text(describe_plan(&p->job, &p->spec), json);
}

iqf_status iqf_pipeline_describe_input(iqf_pipeline *p, char **json)
{
    if (p && p->phase != DESCRIBING)
        return json_into_text(input_describe(&p->job.input), json);
    IQF_TRY(check_describing(p, json));
    input in = {0};
    iqf_status status = input_open(&in, &p->spec, 1);
    if (status == IQF_OK)
        status = source_count(&in.source, &in.info);
    if (status == IQF_OK)
        status = json_into_text(input_describe(&in), json);
    input_close(&in);
    return status;
}

iqf_status iqf_pipeline_describe_labels(iqf_pipeline *p, const char *folder, char **json)
{
    IQF_TRY(check_describing(p, json));
    label_file file = {0};
    iqf_status status = label_file_open(&file, &p->spec, folder);
    if (status == IQF_OK)
        status = json_into_text(labels_describe(&file), json);
    label_file_close(&file);
    return status;
}

iqf_status iqf_pipeline_save_labels(iqf_pipeline *p, const char *folder, const char *version,
                                    const char *changes)
{
    IQF_TRY(check_describing(p, version && changes));
    label_file file = {0};
    iqf_status status = label_file_open(&file, &p->spec, folder);
    if (status == IQF_OK)
        status = labels_save(&file, version, changes);
    label_file_close(&file);
    return status;
}
