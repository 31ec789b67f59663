#include "cli/viewers/stop_signals.h"

#include <signal.h>
#include <stddef.h>

static volatile sig_atomic_t was_signalled;

static void note(int signal_number)
{
    was_signalled = 1;
}

void stop_signals_catch(void)
{
    const struct sigaction action = {.sa_handler = note};
    was_signalled = 0;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool stop_was_signalled(void)
{
    return was_signalled;
}
