#include <stdio.h>
#include <stdlib.h>

#include "cli/arguments.h"
#include "cli/commands.h"

static const syntax bench_syntax = {
    "Usage: iqflow bench [WORKLOAD]... [FLAG]...\n\n"
    "Times workloads on random data: resident on the device, and end to end from host memory.\n"
    "With none named, it times them all. docs/performance.md gives the method.",
    (const flag[]){
        {"device", 0, "NAME", "auto, cpu, cuda or cuda:N"},
        {"threads", 0, "COUNT", "CPU threads; by default one for each core"},
        {"samples", 0, "COUNT", "in place of each workload's own length"},
        {"json", 0, NULL, "print JSON"},
        {"quiet", 'q', NULL, "print only results, warnings and errors"},
        {0},
    },
};

/* Leaves `*count` 0 if the flag is absent. */
static int read_count(const arguments *a, const char *name, long long most, long long *count)
{
    const char *text = arguments_value(a, name);
    double value = 0;
    if (text && (!iqf_parse_number(text, &value) || value < 1 || value > (double)most ||
                 value != (double)(long long)value))
        return console_refuse("--%s is '%s', but must be a whole number from 1 to %lld", name, text,
                              most);
    *count = (long long)value;
    return IQF_OK;
}

/* Every name is checked before the first workload takes its time. */
static int list_workloads(const arguments *a, json_t *list)
{
    int code = IQF_OK;
    for (int i = 0; code == IQF_OK && (i == 0 || i < a->word_count); i++) {
        char *text;
        const char *name = a->word_count ? a->words[i] : NULL;
        json_t *found = console_parse(iqf_describe_workloads(name, &text), &text, &code);
        if (found && json_array_extend(list, found) != 0)
            code = console_out_of_memory();
        json_decref(found);
    }
    return code;
}

static void print_result(const json_t *result, bool first)
{
    const json_t *stage = json_object_get(result, "stage");
    if (first)
        printf("%s: %s, %.0f host threads\n%-11s%-19s%11s%12s%9s  %-9s%s\n",
               member_text(result, "device"), member_text(result, "device_name"),
               member_number(result, "threads"), "workload", "kernel", "resident", "end to end",
               "of roof", "bound", "error");
    printf("%-11s%-19s%11s%12s%7.0f %%  %-9s%.1e\n", member_text(result, "workload"),
           member_text(stage, "kernel"),
           quantity_of(member_number(result, "resident_per_s"), "S/s").text,
           quantity_of(member_number(result, "end_to_end_per_s"), "S/s").text,
           100 * member_number(result, "roof_fraction"), member_text(stage, "bound"),
           member_number(result, "error"));
    fflush(stdout);
}

static int run_workloads(const arguments *a, const json_t *list, json_t *results)
{
    long long threads = 0, samples = 0;
    int code = read_count(a, "threads", 1024, &threads);
    if (code == IQF_OK)
        code = read_count(a, "samples", 1 << 28, &samples);
    const char *device = arguments_value(a, "device");
    for (size_t i = 0; i < json_array_size(list) && code == IQF_OK; i++) {
        char *text;
        const char *name = member_text(json_array_get(list, i), "name");
        json_t *result =
            console_parse(iqf_benchmark(name, device, (int)threads, samples, &text), &text, &code);
        if (!result || json_array_append_new(results, result) != 0)
            return result ? console_out_of_memory() : code;
        device = member_text(result, "device"); /* so that auto chooses once */
        if (!arguments_value(a, "json"))
            print_result(result, i == 0);
    }
    return code;
}

static int bench(const arguments *a)
{
    json_t *list = json_array(), *results = json_array();
    int code = list && results ? list_workloads(a, list) : console_out_of_memory();
    if (code == IQF_OK)
        code = run_workloads(a, list, results);
    if (code == IQF_OK && arguments_value(a, "json"))
        console_print_json(results);
    json_decref(list);
    json_decref(results);
    return code;
}

int command_bench(int argc, char **argv)
{
    return arguments_dispatch(&bench_syntax, argc, argv, bench);
}
