#include "cli/commands/commands.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "cli/terminal/console.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"run", command_run, "pass an input through a chain of stages, or a YAML pipeline"},
    {"top", command_top, "watch a run's timings in the terminal"},
    {"view", command_view, "browse and hear a recording, or watch a run, in a browser"},
    {"info", command_info, "describe an input, and say where each value came from"},
    {"stages", command_stages, "list the stages, or explain one"},
    {"devices", command_devices, "list the GPUs and the CPU with their measured ceilings"},
    {"generate", command_generate, "write a scene of seeded test signals"},
    {"tdoa", command_tdoa, "measure the difference in arrival time between two recordings"},
    {"bench", command_bench, "time the stages on this machine"},
    {0},
};

static void print_usage(FILE *to)
{
    fputs("Usage: iqflow COMMAND [ARGUMENT]...\n\n", to);
    for (size_t i = 0; commands[i].name; i++)
        fprintf(to, "  %-10s%s\n", commands[i].name, commands[i].summary);
    fputs("\n'iqflow COMMAND --help' says more. For example:\n\n"
          "  iqflow run capture.cu8 --rate 2.4M 'spectrum average=20ms' -o waterfall.png\n",
          to);
}

static int dispatch(int argc, char **argv)
{
    const char *name = argv[0];
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_usage(stdout);
        return IQF_OK;
    }
    if (strcmp(name, "--version") == 0) {
        printf("iqflow %s\n", iqf_version());
        return IQF_OK;
    }
    const char *names[sizeof commands / sizeof *commands] = {0};
    for (size_t i = 0; commands[i].name; i++) {
        if (strcmp(name, commands[i].name) == 0)
            return commands[i].run(argc, argv);
        names[i] = commands[i].name;
    }
    return console_status(iqf_refuse_name("command", name, names));
}

int command_line(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return IQF_INVALID;
    }
    /* A closed pipe or a file size limit is then an error with a message, like a full disk. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    console_start();
    return console_finish(dispatch(argc - 1, argv + 1));
}
