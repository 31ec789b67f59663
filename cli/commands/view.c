#include <string.h>

#include "cli/commands/commands.h"
#include "cli/terminal/stop_signals.h"
#include "cli/viewers/live/live_site.h"
#include "cli/viewers/recording/looks.h"
#include "cli/viewers/recording/saving.h"
#include "cli/viewers/server.h"

static const syntax view_syntax = {
    "Usage: iqflow view RECORDING... [FLAG]...\n"
    "       iqflow view ENDPOINT [FLAG]...\n\n"
    "Serves a page until Ctrl-C. It browses a recording, in which you can zoom, listen, measure,\n"
    "label and save. Or it follows the run that has this --telemetry endpoint.",
    (const flag[]){
        LISTENER_FLAGS,
        {"out-dir", 0, "FOLDER", "Save selections and labels here, and not beside the recording."},
        {"device", 0, "NAME", "The device for long jobs: auto, cpu, cuda or cuda:N."},
        {0},
    },
    (const char *const[]){"input", NULL},
    "skip",
};

static answered send_info(void *user, const request *r)
{
    return reply_json(r, json_deep_copy(((const recording *)user)->info));
}

static int browse(const arguments *a)
{
    static const route routes[] = {
        {"POST", "/info", send_info},          {"POST", "/spectra", look_at_spectra},
        {"POST", "/samples", look_at_samples}, {"POST", "/signals", look_for_signals},
        {"POST", "/name", look_for_name},      {"POST", "/audio", look_for_audio},
        {"POST", "/labels", send_labels},      {"POST", "/save-labels", save_labels},
        {"POST", "/save", save_selection},     {0},
    };
    recording shown;
    listener l;
    int code = recording_open(&shown, a);
    if (code == IQF_OK)
        code = listener_open(&l, a);
    if (code == IQF_OK) {
        iqf_set_log_handler(NULL, NULL); /* each opening of the input would say the same again */
        stop_signals_catch(NULL);
        code = server_run(&l, &(site){"/recording.html", routes, &shown, true});
    }
    json_decref(shown.info);
    return code;
}

static int watch(const arguments *a)
{
    for (const given_flag *g = a->flags; g < a->flags + a->flag_count; g++)
        if (strcmp(g->flag->name, "listen") != 0 && strcmp(g->flag->name, "allow-host") != 0)
            return console_refuse("--%s is for a recording, but '%s' is an endpoint", g->flag->name,
                                  a->words[0]);
    listener l;
    const int code = listener_open(&l, a);
    stop_signals_catch(NULL);
    return code == IQF_OK ? live_site_run(&l, a->words[0], NULL, 0) : code;
}

static int view(const arguments *a)
{
    const bool is_endpoint =
        a->word_count > 0 && strstr(a->words[0], "://") && strncmp(a->words[0], "zmq:", 4) != 0;
    if (a->word_count == 0 || (is_endpoint && a->word_count > 1))
        return console_refuse("view takes a recording or one endpoint: iqflow view capture.wav, or "
                              "iqflow view tcp://127.0.0.1:5556");
    return is_endpoint ? watch(a) : browse(a);
}

int command_view(int argc, char **argv)
{
    return arguments_dispatch(&view_syntax, argc, argv, view);
}
