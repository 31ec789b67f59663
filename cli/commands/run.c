#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/commands/runner.h"
#include "cli/terminal/stop_signals.h"
#include "cli/viewers/listener.h"
#include "cli/viewers/live/companion.h"

#define MOST_SURVEYED_HZ 6e6

static const syntax run_syntax = {
    "Usage: iqflow run INPUT... ['STAGE KEY=VALUE | STAGE ...'] [-o OUTPUT]... [FLAG]...\n"
    "       iqflow run [INPUT] -c PIPELINE.yaml [--set ID.KEY=VALUE]... [FLAG]...\n\n"
    "INPUT is a recording, - for standard input, scene:FILE, soapy:ARGS, zmq:ENDPOINT or\n"
    "rtltcp:HOST:PORT. Several recordings are joined. With no stages the input is converted.\n"
    "Numbers take k, M and G; durations take us, ms, s, m and h.",
    (const flag[]){
        {"output", 'o', "FILE",
         "Write the last stage's results to this file, in the format that its extension names."},
        {"config", 'c', "FILE", "Read the pipeline from this YAML file."},
        {"set", 0, "ID.KEY=VALUE",
         "Change an option of a stage, of an output, of the input or of the run."},
        {"quiet", 'q', NULL, "Print only warnings and errors."},
        {"plan", 0, NULL,
         "Check everything and print what would be written as JSON, without running."},
        {"view", 0, NULL,
         "Serve a live page of the run, in which you can listen. With no stages or outputs, it "
         "shows the input's signals."},
        LISTENER_FLAGS,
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

static bool is_recording(const char *word)
{
    char meta[PATH_MAX];
    snprintf(meta, sizeof meta, "%s.sigmf-meta", word);
    struct stat about;
    return (stat(word, &about) == 0 && !S_ISDIR(about.st_mode)) || stat(meta, &about) == 0;
}

/* A chain starts with a plain word. A file may too, so one that exists wins over a misspelt stage.
 */
static bool is_chain(const char *word)
{
    char name[64] = "", *json;
    sscanf(word, " %63[^ \t\r\n|]", name);
    if (iqf_describe_stages(name, &json) != IQF_OK)
        return !strpbrk(name, "./:") && strcmp(word, "-") != 0 && !is_recording(word);
    free(json);
    return strchr(word, '=') || !strchr(word, '.');
}

static int add_words(const arguments *a, iqf_pipeline *pipeline)
{
    iqf_status status = a->word_count ? iqf_pipeline_set_input(pipeline, a->words[0]) : IQF_OK;
    for (int i = 1; i < a->word_count && status == IQF_OK; i++) {
        if (!is_chain(a->words[i]))
            status = iqf_pipeline_add_input(pipeline, a->words[i]);
        else if (i == a->word_count - 1)
            status = iqf_pipeline_add_chain(pipeline, a->words[i]);
        else
            return console_refuse(
                "'%s' is followed by '%s'; put the whole chain in quotes after the "
                "inputs, as in 'spectrum size=4096'",
                a->words[i], a->words[i + 1]);
    }
    return console_status(status);
}

static iqf_status discard(void *user, const iqf_block *block)
{
    return IQF_OK;
}

static bool only_looks(const arguments *a)
{
    return a->word_count > 0 && (a->word_count == 1 || !is_chain(a->words[a->word_count - 1])) &&
           arguments_value(a, "view") && !arguments_value(a, "config") &&
           !arguments_value(a, "output") && !arguments_value(a, "record");
}

/* Nothing is kept, so a radio may be retuned. A recording plays at its own pace. The survey is left
 * out at rates that a CPU might not keep up with. */
static iqf_status describe_looking(const arguments *a, iqf_pipeline *pipeline)
{
    const char *input = a->words[0], *rate = arguments_value(a, "rate");
    const bool is_radio = strncmp(input, "soapy:", 6) == 0 || strncmp(input, "rtltcp:", 7) == 0;
    const bool is_stored = strncmp(input, "scene:", 6) == 0 || is_recording(input);
    double rate_hz;
    const bool is_fast = rate && iqf_parse_number(rate, &rate_hz) && rate_hz > MOST_SURVEYED_HZ;
    iqf_status status = iqf_pipeline_add_chain(pipeline, is_fast ? "spectrum overlap=0 average=all"
                                                                 : "detect | classify");
    if (status == IQF_OK && is_radio && !arguments_value(a, "sweep"))
        status = iqf_pipeline_set(pipeline, "input", "tunable", "true");
    if (status == IQF_OK && is_stored)
        status = iqf_pipeline_set(pipeline, "input", "realtime", "true");
    return status == IQF_OK ? iqf_pipeline_add_receiver(pipeline, NULL, discard, NULL) : status;
}

/* The command line wins over the YAML, and --set over both. */
static int describe(const arguments *a, iqf_pipeline *pipeline)
{
    iqf_status status = IQF_OK;
    for (const given_flag *g = a->flags; g < a->flags + a->flag_count && status == IQF_OK; g++)
        if (g->flag->letter == 'c')
            status = iqf_pipeline_add_config(pipeline, g->value);
    int code = status == IQF_OK ? add_words(a, pipeline) : console_status(status);
    if (code != IQF_OK)
        return code;
    status = only_looks(a) ? describe_looking(a, pipeline) : runner_add_outputs(a, pipeline);
    if (status == IQF_OK)
        status = arguments_apply(a, pipeline);
    code = console_status(status);
    for (const given_flag *g = a->flags; g < a->flags + a->flag_count && code == IQF_OK; g++)
        if (strcmp(g->flag->name, "set") == 0)
            code = apply_setting(pipeline, g->value);
    return code == IQF_OK && arguments_value(a, "view") ? companion_start(a, pipeline) : code;
}

static int run(const arguments *a)
{
    if (!arguments_value(a, "view") &&
        (arguments_value(a, "listen") || arguments_value(a, "allow-host")))
        return console_refuse("--listen and --allow-host need --view");
    const int code = runner_run(a, describe);
    companion_finish(code == IQF_OK && !stop_was_signalled() && isatty(STDIN_FILENO) &&
                     isatty(STDERR_FILENO));
    return code;
}

int command_run(int argc, char **argv)
{
    return arguments_dispatch(&run_syntax, argc, argv, run);
}
