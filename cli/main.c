#include <sys/resource.h>

#include "cli/commands/commands.h"

/* The usual soft limit of 1024 is too low for a file for each of many channels. */
static void allow_open_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        (void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

int main(int argc, char **argv)
{
    allow_open_files();
    return command_line(argc, argv);
}
