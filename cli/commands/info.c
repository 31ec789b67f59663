#include <stdio.h>

#include "cli/commands/commands.h"
#include "cli/terminal/arguments.h"

static const syntax info_syntax = {
    "Usage: iqflow info INPUT... [FLAG]...\n\n"
    "Says what is known of an input, and where each value came from.",
    (const flag[]){{"json", 0, NULL, "Print JSON, with null for what is unknown."}, {0}},
    (const char *const[]){"input", NULL},
};

static void print_row(const json_t *info, const char *key, const char *flag_name)
{
    const json_t *value = json_object_get(info, key);
    char text[64] = "unknown";
    if (json_is_string(value))
        snprintf(text, sizeof text, "%s", json_string_value(value));
    else if (json_is_number(value))
        snprintf(text, sizeof text, "%.15g", json_number_value(value));
    const char *from = member_text(json_object_get(info, "from"), key);
    if (*from)
        printf("%-14s%-32s%s\n", key, text, from);
    else if (json_is_null(value) && flag_name)
        printf("%-14s%-32sgive %s\n", key, text, flag_name);
    else
        printf("%-14s%s\n", key, text);
}

static void print_info(const json_t *info)
{
    print_row(info, "format", NULL);
    print_row(info, "channels", NULL);
    print_row(info, "samples", NULL);
    print_row(info, "duration_s", NULL);
    print_row(info, "rate_hz", "--rate");
    print_row(info, "freq_hz", "--freq");
    print_row(info, "utc", "--utc");
    static const char *const rare[] = {"gps_week_s", "full_scale", "gaps", "lost_samples"};
    for (size_t i = 0; i < sizeof rare / sizeof *rare; i++)
        if (member_number(info, rare[i]) > 0)
            print_row(info, rare[i], NULL);
    if (member_number(info, "segments") > 1)
        print_row(info, "segments", NULL);
}

static int show_info(const arguments *a)
{
    if (a->word_count == 0)
        return console_refuse("info needs an input: iqflow info INPUT [--json]");
    iqf_pipeline *pipeline = iqf_pipeline_create();
    iqf_status status = pipeline ? arguments_apply_inputs(a, pipeline) : IQF_FAILED;
    char *text = NULL;
    if (status == IQF_OK)
        status = iqf_pipeline_describe_input(pipeline, &text);
    iqf_pipeline_destroy(pipeline);
    return console_show(status, &text,
                        arguments_value(a, "json") ? console_print_json : print_info);
}

int command_info(int argc, char **argv)
{
    return arguments_dispatch(&info_syntax, argc, argv, show_info);
}
