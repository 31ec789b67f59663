/* What is measured of a workload on one device. docs/performance.md gives the method. */
#include <math.h>
#include <stdatomic.h>

#include "base/json_values.h"
#include "base/text.h"
#include "base/utc.h"
#include "bench/bench.h"
#include "bench/trial.h"
#include "kernels/loader/open_device.h"

enum { GPU_REPEATS = 30, CPU_REPEATS = 3, MOST_METERED_REPEATS = 10000 };
enum { MIN_SAMPLES = 1 << 16, MAX_SAMPLES = 1 << 28 };

#define METERED_S 1.2

typedef struct benchmark {
    trial trial;
    char device[24];
    iqf_device_info info;
    double work; /* what is counted in one pass */

    double startup_s, resident_s, error, per_joule;
    json_t *streamed, *resident, *scratch; /* reports */
    json_t *precisions;
} benchmark;

/* Only a process's first use of a GPU loads the driver and libraries, yet every run pays for it. */
static _Atomic double gpu_opening_s;

static iqf_status choose_device(benchmark *b, const char *name, int threads)
{
    iqf_device *device;
    const double start_s = steady_seconds();
    IQF_TRY(device_open(&(device_request){name ? name : "auto", threads}, &device));
    b->info = device->info;
    if (!b->info.is_host) {
        b->startup_s = fmax(gpu_opening_s, steady_seconds() - start_s);
        gpu_opening_s = b->startup_s;
    }
    text_format(b->device, sizeof b->device, "%s", device->id);
    b->trial.device = b->device;
    b->trial.threads = device->threads;
    device_close(device);
    return IQF_OK;
}

static double run_number(const json_t *report, const char *key)
{
    const json_t *value = json_object_get(json_object_get(report, "run"), key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static int repeats_of(const benchmark *b)
{
    return b->info.is_host ? CPU_REPEATS : GPU_REPEATS;
}

/* Whatever the first run takes beyond the second's streaming is start-up. */
static iqf_status measure_streaming(benchmark *b)
{
    double first_s, second_s;
    IQF_TRY(trial_stream(&b->trial, &first_s, &b->streamed));
    IQF_TRY(trial_stream(&b->trial, &second_s, &b->streamed));
    b->startup_s += fmax(first_s, second_s) - run_number(b->streamed, "elapsed_s");
    b->error = trial_error(&b->trial);
    return IQF_OK;
}

static iqf_status measure_energy(benchmark *b)
{
    const int repeats = (int)fmin(ceil(METERED_S / b->resident_s), MOST_METERED_REPEATS);
    double seconds;
    IQF_TRY(trial_time_resident(&b->trial, repeats, &seconds, &b->scratch));
    b->per_joule = b->work * repeats / run_number(b->scratch, "energy_j");
    return IQF_OK;
}

static iqf_status measure_precision(benchmark *b, const char *name, bool is_supported)
{
    double seconds = NAN, error = NAN;
    if (is_supported) {
        char option[32];
        text_format(option, sizeof option, "precision=%s", name);
        b->trial.options = option;
        iqf_status status = trial_stream(&b->trial, &seconds, &b->scratch);
        if (status == IQF_OK)
            status = trial_time_resident(&b->trial, repeats_of(b), &seconds, &b->scratch);
        b->trial.options = NULL;
        IQF_TRY(status);
        error = trial_error(&b->trial);
    }
    json_list_add(&b->precisions,
                  json_pack("{s:s, s:b, s:o, s:o}", "precision", name, "supported", is_supported,
                            "resident_per_s", json_number_or_null(b->work / seconds), "error",
                            json_number_or_null(error)));
    return b->precisions ? IQF_OK : IQF_FAIL("out of memory for a report");
}

static iqf_status measure(benchmark *b)
{
    const workload *w = b->trial.workload;
    const int64_t samples = b->trial.data.count;
    const int64_t work = w->counted ? samples / w->interval * w->count : samples;
    b->work = (double)work;
    IQF_TRY(measure_streaming(b));
    IQF_TRY(trial_time_resident(&b->trial, repeats_of(b), &b->resident_s, &b->resident));
    if (!b->info.is_host)
        IQF_TRY(measure_energy(b));
    if (!w->uses_network)
        return IQF_OK;
    b->precisions = json_array();
    IQF_TRY(measure_precision(b, "fp32", true));
    IQF_TRY(measure_precision(b, "tf32", b->info.has_tensor_tf32));
    return measure_precision(b, "fp16", b->info.has_tensor_fp16);
}

static json_t *summarise(const benchmark *b)
{
    const trial *t = &b->trial;
    json_t *stage = json_array_get(json_object_get(b->resident, "stages"), 0);
    /* clang-format off */
    return json_pack("{s:s, s:s, s:o, s:i, s:I, s:s, s:o, s:o, s:O, s:o, s:o, s:o, s:o, s:O, s:O*, s:O, s:O}",
        "workload", t->workload->name,
        "device", t->device,
        "device_name", json_text_or_null(b->info.name),
        "threads", t->threads,
        "samples", (json_int_t)t->data.count,
        "counted", t->workload->counted ? t->workload->counted : "samples",
        "resident_per_s", json_number_or_null(b->work / b->resident_s),
        "end_to_end_per_s", json_number_or_null(b->work / run_number(b->streamed, "elapsed_s")),
        "roof_fraction", json_object_get(stage, "roof_fraction"),
        "error", json_number_or_null(b->error),
        "per_joule", json_number_or_null(b->per_joule),
        "startup_s", json_number_or_null(b->startup_s),
        "streaming_s", json_number_or_null(run_number(b->streamed, "elapsed_s")),
        "bottleneck", json_object_get(json_object_get(b->streamed, "run"), "bottleneck"),
        "precisions", b->precisions,
        "ceilings", json_object_get(json_object_get(b->resident, "device"), "ceilings"),
        "stage", stage);
    /* clang-format on */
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

iqf_status bench_describe_workloads(const char *name, char **json)
{
    const workload *only = NULL;
    if (name)
        IQF_TRY(find_workload(name, &only));
    json_t *list = json_array();
    for (const workload *w = workloads; w->name; w++)
        if (!only || w == only)
            json_list_add(&list,
                          json_pack("{s:s, s:s, s:s, s:i, s:s?, s:I, s:i, s:f}", "name", w->name,
                                    "format", w->format, "chain", w->chain, "coefficients",
                                    w->coefficient_count, "coefficient_option", w->file_option,
                                    "gpu_samples", (json_int_t)w->gpu_samples, "offsets",
                                    w->offsets, "rate_hz", workload_rate_hz(w)));
    return json_into_text(list, json);
}

iqf_status bench_run_workload(const char *name, const char *device, int threads, int64_t samples,
                              char **json)
{
    if (samples != 0 && (samples < MIN_SAMPLES || samples > MAX_SAMPLES))
        return IQF_REFUSE("samples is %lld, but must be from %d to %d", (long long)samples,
                          MIN_SAMPLES, MAX_SAMPLES);
    benchmark b = {.per_joule = NAN};
    IQF_TRY(find_workload(name, &b.trial.workload));
    IQF_TRY(choose_device(&b, device, threads));
    const workload *w = b.trial.workload;
    const int64_t on_cpu = w->cpu_samples * iqf_ceil_div(b.trial.threads, 2); /* as blocks grow */
    const int64_t usual = b.info.is_host ? IQF_MIN(on_cpu, w->gpu_samples) : w->gpu_samples;
    iqf_status status = trial_open(&b.trial, samples ? samples : usual);
    if (status == IQF_OK)
        status = measure(&b);
    if (status == IQF_OK)
        status = json_into_text(summarise(&b), json);
    json_decref(b.streamed);
    json_decref(b.resident);
    json_decref(b.scratch);
    json_decref(b.precisions);
    trial_close(&b.trial);
    return iqf_within(status, "workload %s", w->name);
}
