#include "cli/commands/runner.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands/transmitter_table.h"
#include "cli/terminal/stop_signals.h"
#include "cli/viewers/live/companion.h"

static void show_progress(void *user, const char *json)
{
    json_t *run = json_loads(json, 0, NULL);
    const double samples = member_number(run, "samples");
    const double share =
        (samples + member_number(run, "lost_samples")) / member_number(run, "expected_samples");
    char line[160], done[16] = "", gaps[48] = "";
    if (member_number(run, "gaps") > 0)
        snprintf(gaps, sizeof gaps, "  gaps %.0f (%s)", member_number(run, "gaps"),
                 quantity_of(member_number(run, "lost_samples"), "S").text);
    if (!isnan(share))
        snprintf(done, sizeof done, "%3.0f %%  ", floor(100 * share));
    snprintf(line, sizeof line, "%s%s  %s  %.1f x real time  limited by %s%s", done,
             quantity_of(samples, "S").text,
             quantity_of(member_number(run, "samples_per_s"), "S/s").text,
             member_number(run, "realtime_factor"), member_text(run, "bottleneck"), gaps);
    console_progress(run ? line : "");
    json_decref(run);
}

static void print_stage(const json_t *stage, int id_width)
{
    const double seconds = 1e-3 * member_number(json_object_get(stage, "time_ms"), "total");
    fprintf(stderr, "%-*s  %-18s %-11s %8s", id_width, member_text(stage, "id"),
            member_text(stage, "kernel"), member_text(stage, "unit"),
            quantity_of(seconds, "s").text);
    if (member_number(stage, "calls") > 0 && !isnan(member_number(stage, "roof_fraction")))
        fprintf(stderr, " %7.1f %9.1f %6.0f %%  %s", member_number(stage, "intensity"),
                member_number(stage, "gflops"), 100 * member_number(stage, "roof_fraction"),
                member_text(stage, "bound"));
    fputc('\n', stderr);
}

static void print_table(const json_t *stages)
{
    int id_width = (int)strlen("stage");
    for (size_t i = 0; i < json_array_size(stages); i++)
        id_width =
            (int)fmax(id_width, (double)strlen(member_text(json_array_get(stages, i), "id")));
    fprintf(stderr, "%-*s  %-18s %-11s %8s %7s %9s %8s  %s\n", id_width, "stage", "kernel", "unit",
            "time", "FLOP/B", "GFLOP/s", "of roof", "bound");
    for (size_t i = 0; i < json_array_size(stages); i++)
        print_stage(json_array_get(stages, i), id_width);
}

static int print_summary(iqf_pipeline *pipeline)
{
    char *text;
    int code;
    json_t *report = console_parse(iqf_pipeline_report(pipeline, &text), &text, &code);
    if (!report)
        return code;
    const json_t *run = json_object_get(report, "run");
    if (json_array_size(json_object_get(report, "stages")) > 0)
        print_table(json_object_get(report, "stages"));
    fprintf(stderr, "%.0f samples in %s: %s, %.1f x real time, limited by %s\n",
            member_number(run, "samples"), quantity_of(member_number(run, "elapsed_s"), "s").text,
            quantity_of(member_number(run, "samples_per_s"), "S/s").text,
            member_number(run, "realtime_factor"), member_text(run, "bottleneck"));
    json_decref(report);
    return console_show(iqf_pipeline_describe_transmitters(pipeline, &text), &text,
                        print_transmitters);
}

static int run_described(iqf_pipeline *pipeline, bool quiet)
{
    if (!quiet && isatty(STDERR_FILENO))
        iqf_pipeline_on_progress(pipeline, show_progress, NULL);
    iqf_status status = iqf_pipeline_prepare(pipeline);
    if (status == IQF_OK) {
        stop_signals_catch(pipeline);
        status = iqf_pipeline_run(pipeline);
        stop_signals_release();
    }
    console_progress("");
    return status != IQF_OK || quiet || !console_has_room() ? console_status(status)
                                                            : print_summary(pipeline);
}

static int print_plan(iqf_pipeline *pipeline)
{
    char *text;
    return console_show(iqf_pipeline_describe_plan(pipeline, &text), &text, console_print_json);
}

int runner_run(const arguments *a, int (*describe)(const arguments *, iqf_pipeline *))
{
    iqf_pipeline *pipeline = iqf_pipeline_create();
    int code = pipeline ? describe(a, pipeline) : console_out_of_memory();
    if (code == IQF_OK)
        code = arguments_value(a, "plan") ? print_plan(pipeline)
                                          : run_described(pipeline, arguments_value(a, "quiet"));
    companion_let_go();
    iqf_pipeline_destroy(pipeline);
    return code;
}

iqf_status runner_add_outputs(const arguments *a, iqf_pipeline *pipeline)
{
    iqf_status status = IQF_OK;
    for (const given_flag *g = a->flags; g < a->flags + a->flag_count && status == IQF_OK; g++)
        if (g->flag->letter == 'o')
            status = iqf_pipeline_add_output(pipeline, NULL, NULL, g->value);
    return status;
}
