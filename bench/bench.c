/* Times a workload through the public API, so through the same stages that any run uses. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/json_values.h"
#include "base/text.h"
#include "bench/workload.h"
#include "iqflow.h"
#include "kernels/device.h"

enum { GPU_REPEATS = 30, CPU_REPEATS = 3, MAX_CHECKS = 1024, CHECKS_A_BLOCK = 32 };
enum { MIN_SAMPLES = 1 << 16, MAX_SAMPLES = 1 << 28 };

typedef struct trial {
    const workload *workload;
    workload_data data;
    int coefficient_file;
    char device[24], name[128];
    int threads;
    bool on_cpu;

    /* Some of the results of the end-to-end run. */
    int check_count;
    int64_t indices[MAX_CHECKS];
    double complex values[MAX_CHECKS];
} trial;

static void keep_result(trial *t, const iqf_block *block, int64_t i)
{
    const iqf_stream *stream = block->stream;
    int64_t *index = &t->indices[t->check_count];
    double complex *value = &t->values[t->check_count++];
    if (stream->kind == IQF_EVENTS) {
        const iqf_value *event = block->values + i * stream->field_count;
        *index = event[0].integer;
        *value = event[stream->field_count - 1].real;
    } else if (stream->kind == IQF_FRAMES) {
        *index = block->first * stream->bins + i;
        *value = pow(10, block->data[i] / 10.0);
    } else {
        *index = block->first + i;
        *value = stream->is_complex ? ((const float complex *)block->data)[i] : block->data[i];
    }
}

static iqf_status keep_some(void *user, const iqf_block *block)
{
    trial *t = user;
    const int64_t count =
        block->count * (block->stream->kind == IQF_FRAMES ? block->stream->bins : 1);
    const int64_t spacing = iqf_ceil_div(count, CHECKS_A_BLOCK) | 1;
    for (int64_t i = 0; i < count && t->check_count < t->workload->checks; i += spacing)
        keep_result(t, block, i);
    return IQF_OK;
}

/* rms(result - formula) / rms(formula) */
static double relative_error(const trial *t)
{
    double difference = 0, size = 0;
    for (int i = 0; i < t->check_count; i++) {
        const double complex expected = t->workload->formula(&t->data, t->indices[i]);
        difference = hypot(difference, cabs(t->values[i] - expected));
        size = hypot(size, cabs(expected));
    }
    return difference / size;
}

static iqf_status describe_pipeline(const trial *t, iqf_pipeline *p)
{
    const workload *w = t->workload;
    char text[128];
    IQF_TRY(iqf_pipeline_set_input_memory(p, t->data.samples,
                                          t->data.count * iqf_format_bytes(t->data.format)));
    IQF_TRY(iqf_pipeline_set(p, "input", "format", w->format));
    IQF_TRY(iqf_pipeline_set(p, "input", "rate", text_from_double(text, WORKLOAD_RATE_HZ)));
    IQF_TRY(iqf_pipeline_set(p, "run", "device", t->device));
    IQF_TRY(iqf_pipeline_set(p, "run", "threads", text_from_double(text, t->threads)));
    if (!w->file_option)
        return iqf_pipeline_add_chain(p, w->chain);
    text_format(text, sizeof text, "%s %s=/proc/self/fd/%d", w->chain, w->file_option,
                t->coefficient_file);
    return iqf_pipeline_add_chain(p, text);
}

static iqf_status run_and_report(trial *t, iqf_pipeline *p, double *resident_s, json_t **report)
{
    IQF_TRY(describe_pipeline(t, p));
    if (resident_s) {
        IQF_TRY(iqf_pipeline_time_resident(p, t->on_cpu ? CPU_REPEATS : GPU_REPEATS, resident_s));
    } else {
        IQF_TRY(iqf_pipeline_add_receiver(p, NULL, keep_some, t));
        IQF_TRY(iqf_pipeline_run(p));
    }
    char *text;
    IQF_TRY(iqf_pipeline_report(p, &text));
    *report = json_loads(text, 0, NULL);
    free(text);
    return *report ? IQF_OK : IQF_FAIL("out of memory for a report");
}

/* End to end, unless `resident_s` is given. */
static iqf_status measure(trial *t, double *resident_s, json_t **report)
{
    iqf_pipeline *p = iqf_pipeline_create();
    const iqf_status status = p ? run_and_report(t, p, resident_s, report) : IQF_FAILED;
    iqf_pipeline_destroy(p);
    return status;
}

static json_t *summarise(const trial *t, double resident_s, json_t *resident, json_t *streamed)
{
    json_t *stage = json_array_get(json_object_get(resident, "stages"), 0);
    json_t *run = json_object_get(streamed, "run");
    /* clang-format off */
    return json_pack("{s:s, s:s, s:o, s:i, s:I, s:f, s:O, s:O, s:o, s:O, s:O}",
        "workload", t->workload->name,
        "device", t->device,
        "device_name", json_text_or_null(t->name),
        "threads", t->threads,
        "samples", (json_int_t)t->data.count,
        "resident_per_s", (double)t->data.count / resident_s,
        "end_to_end_per_s", json_object_get(run, "samples_per_s"),
        "roof_fraction", json_object_get(stage, "roof_fraction"),
        "error", json_number_or_null(relative_error(t)),
        "bottleneck", json_object_get(run, "bottleneck"),
        "stage", stage);
    /* clang-format on */
}

/* Stages read coefficients from files. This one is in memory, and leaves nothing behind. */
static iqf_status write_coefficients(trial *t)
{
    t->coefficient_file = memfd_create("coefficients", MFD_CLOEXEC);
    bool written = t->coefficient_file >= 0;
    for (int k = 0; written && k < t->data.coefficient_count; k++) {
        char number[TEXT_NUMBER_SIZE];
        text_from_double(number, t->data.coefficients[k]);
        written = dprintf(t->coefficient_file, "%s\n", number) > 0;
    }
    return written ? IQF_OK : IQF_FAIL("cannot store the coefficients: %s", strerror(errno));
}

static iqf_status run_trial(trial *t, int64_t samples, char **json)
{
    const workload *w = t->workload;
    if (samples == 0)
        samples = t->on_cpu ? w->cpu_samples : w->gpu_samples;
    IQF_TRY(workload_data_create(&t->data, w, samples));
    IQF_TRY(write_coefficients(t));
    json_t *resident = NULL, *streamed = NULL;
    double resident_s;
    iqf_status status = measure(t, &resident_s, &resident);
    if (status == IQF_OK)
        status = measure(t, NULL, &streamed);
    if (status == IQF_OK)
        status = json_into_text(summarise(t, resident_s, resident, streamed), json);
    json_decref(resident);
    json_decref(streamed);
    return status;
}

static iqf_status choose_device(trial *t, const char *name, int threads)
{
    iqf_device *device;
    IQF_TRY(device_open(&(device_request){name ? name : "auto", threads}, &device));
    text_format(t->device, sizeof t->device, "%s", device->id);
    text_format(t->name, sizeof t->name, "%s", device->info.name);
    t->threads = device->threads;
    t->on_cpu = device->info.is_host;
    device_close(device);
    return IQF_OK;
}

static iqf_status find_workload(const char *name, const workload **found)
{
    name_hint hint = {.given = name ? name : ""};
    for (*found = workloads; (*found)->name; ++*found) {
        if (text_equal((*found)->name, hint.given))
            return IQF_OK;
        name_hint_offer(&hint, (*found)->name);
    }
    return name_hint_refuse(&hint, "workload");
}

iqf_status iqf_describe_workloads(const char *name, char **json)
{
    const workload *only = NULL;
    if (name)
        IQF_TRY(find_workload(name, &only));
    json_t *list = json_array();
    for (const workload *w = workloads; w->name; w++)
        if (!only || w == only)
            json_list_add(&list,
                          json_pack("{s:s, s:s, s:s, s:i}", "name", w->name, "format", w->format,
                                    "chain", w->chain, "coefficients", w->coefficient_count));
    return json_into_text(list, json);
}

iqf_status iqf_benchmark(const char *name, const char *device, int threads, int64_t samples,
                         char **json)
{
    if (samples != 0 && (samples < MIN_SAMPLES || samples > MAX_SAMPLES))
        return IQF_REFUSE("samples is %lld, but must be from %d to %d", (long long)samples,
                          MIN_SAMPLES, MAX_SAMPLES);
    trial t = {.coefficient_file = -1};
    IQF_TRY(find_workload(name, &t.workload));
    IQF_TRY(choose_device(&t, device, threads));
    const iqf_status status = run_trial(&t, samples, json);
    if (t.coefficient_file >= 0)
        close(t.coefficient_file);
    workload_data_free(&t.data);
    return iqf_within(status, "workload %s", t.workload->name);
}
