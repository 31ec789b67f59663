#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/runner.h"

static const syntax run_syntax = {
    "Usage: iqflow run INPUT ['STAGE KEY=VALUE | STAGE ...'] [-o OUTPUT]... [FLAG]...\n"
    "       iqflow run [INPUT] -c PIPELINE.yaml [--set ID.KEY=VALUE]... [FLAG]...\n\n"
    "INPUT is a recording, - for standard input, or scene:FILE. With no stages it is converted.\n"
    "Numbers take k, M and G; durations take us, ms, s, m and h.",
    (const flag[]){
        {"output", 'o', "FILE", "write the last stage's results, in the format of the extension"},
        {"config", 'c', "FILE", "a YAML pipeline"},
        {"set", 0, "ID.KEY=VALUE", "change an option of a stage, an output, input or run"},
        {"quiet", 'q', NULL, "print only warnings and errors"},
        {0},
    },
    (const char *const[]){"input", "run", NULL},
};

static int apply_setting(iqf_pipeline *pipeline, const char *setting)
{
    char id[128], key[128];
    int value_at = 0;
    if (sscanf(setting, "%127[^.=].%127[^=]=%n", id, key, &value_at) != 2 || value_at == 0)
        return console_refuse("--set is '%s', but must be ID.KEY=VALUE, such as spectrum.size=4096",
                              setting);
    return console_status(iqf_pipeline_set(pipeline, id, key, setting + value_at));
}

/* The command line wins over the YAML, and --set over both. */
static int describe(const arguments *a, iqf_pipeline *pipeline)
{
    if (a->word_count > 2)
        return console_refuse("'%s' is one argument too many; put the whole chain in quotes, as in "
                              "'spectrum size=4096'",
                              a->words[2]);
    iqf_status status = IQF_OK;
    for (const given_flag *g = a->flags; g < a->flags + a->flag_count && status == IQF_OK; g++)
        if (g->flag->letter == 'c')
            status = iqf_pipeline_add_config(pipeline, g->value);
    if (status == IQF_OK && a->word_count > 0)
        status = iqf_pipeline_set_input(pipeline, a->words[0]);
    if (status == IQF_OK && a->word_count > 1)
        status = iqf_pipeline_add_chain(pipeline, a->words[1]);
    if (status == IQF_OK)
        status = runner_add_outputs(a, pipeline);
    if (status == IQF_OK)
        status = arguments_apply(a, pipeline);
    int code = console_status(status);
    for (const given_flag *g = a->flags; g < a->flags + a->flag_count && code == IQF_OK; g++)
        if (strcmp(g->flag->name, "set") == 0)
            code = apply_setting(pipeline, g->value);
    return code;
}

static int run(const arguments *a)
{
    return runner_run(a, describe);
}

int command_run(int argc, char **argv)
{
    return arguments_dispatch(&run_syntax, argc, argv, run);
}
