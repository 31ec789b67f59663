#include "cli/commands/bench_tables.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static bool is_cpu(const json_t *result)
{
    return strcmp(member_text(result, "device"), "cpu") == 0;
}

/* "cuda:0", or "cpu x4" for four threads. */
static void print_device(const json_t *result)
{
    const int width = printf("%s", member_text(result, "device")) +
                      (is_cpu(result) ? printf(" x%.0f", member_number(result, "threads")) : 0);
    printf("%*s", width < 10 ? 10 - width : 1, "");
}

static void print_result(const json_t *result)
{
    const json_t *stage = json_object_get(result, "stage");
    const char *counted = member_text(result, "counted");
    const bool cells = strcmp(counted, "cells") == 0, slots = strcmp(counted, "slots") == 0;
    const char *rate = cells ? "cell/s" : slots ? "slot/s" : "S/s";
    printf("%-14s", member_text(result, "workload"));
    print_device(result);
    printf("%-19s%13s%14s%7.0f %%  %-9s%.1e%14s\n", member_text(stage, "kernel"),
           quantity_of(member_number(result, "resident_per_s"), rate).text,
           quantity_of(member_number(result, "end_to_end_per_s"), rate).text,
           100 * member_number(result, "roof_fraction"), member_text(stage, "bound"),
           member_number(result, "error"),
           quantity_of(member_number(result, "per_joule"), cells   ? "cell/J"
                                                           : slots ? "slot/J"
                                                                   : "S/J")
               .text);

    const json_t *list = json_object_get(result, "precisions"), *p;
    for (size_t i = 0; (p = json_array_get(list, i)); i++) {
        printf("%26sin %-14s", "", member_text(p, "precision"));
        if (json_is_true(json_object_get(p, "supported")))
            printf("%13s%34s%.1e\n", quantity_of(member_number(p, "resident_per_s"), rate).text, "",
                   member_number(p, "error"));
        else
            printf("%13s\n", "not supported");
    }
}

static void print_crossover(const json_t *gpu)
{
    if (!json_object_get(gpu, "crossover_samples"))
        return;
    const double samples = member_number(gpu, "crossover_samples");
    if (isnan(samples))
        printf("%14sThe GPU does not pay at any size: end to end, the CPU is as fast.\n", "");
    else
        printf("%14sThe GPU pays from %s, with its start-up of %.2f s.\n", "",
               quantity_of(samples, "S").text, member_number(gpu, "startup_s"));
}

void print_workload(const json_t *results, size_t first)
{
    const json_t *result;
    for (size_t i = 0; first == 0 && (result = json_array_get(results, i)); i++) {
        print_device(result);
        printf("%s\n", member_text(result, "device_name"));
    }
    if (first == 0)
        printf("\n%-14s%-10s%-19s%13s%14s%9s  %-9s%-7s%14s\n", "workload", "device", "kernel",
               "resident", "end to end", "of roof", "bound", "error", "energy");
    for (size_t i = first; (result = json_array_get(results, i)); i++)
        print_result(result);
    print_crossover(json_array_get(results, first));
    fflush(stdout);
}

void print_bound(const json_t *bound)
{
    printf("Measured on %s; upper bounds on %s.\nRates count the pipeline's input samples.\n\n",
           member_text(bound, "measured_on"), member_text(bound, "device_name"));
    printf("%-16s%12s%12s  %-13s%s\n", "stage", "measured", "at most", "unit", "bound");
    const json_t *stages = json_object_get(bound, "stages"), *s;
    for (size_t i = 0; (s = json_array_get(stages, i)); i++)
        printf("%-16s%12s%12s  %-13s%s\n", member_text(s, "id"),
               quantity_of(member_number(s, "measured_per_s"), "S/s").text,
               quantity_of(member_number(s, "most_per_s"), "S/s").text, member_text(s, "unit"),
               member_text(s, "bound"));
    printf("\nAll the stages: at most %s.\n",
           quantity_of(member_number(bound, "most_resident_per_s"), "S/s").text);
    printf("With transfers: at most %s, %.4g times real time, held by %s.\n",
           quantity_of(member_number(bound, "most_per_s"), "S/s").text,
           member_number(bound, "most_realtime_factor"), member_text(bound, "bottleneck"));
}

void print_workload_list(const json_t *workloads)
{
    for (size_t i = 0; i < json_array_size(workloads); i++) {
        const json_t *w = json_array_get(workloads, i);
        printf("%-12s %-5s %s\n", member_text(w, "name"), member_text(w, "format"),
               member_text(w, "chain"));
    }
}
