#include "cli/viewers/live/companion.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/terminal/stop_signals.h"
#include "cli/viewers/live/live_site.h"
#include "cli/viewers/subscriber.h"

/* Long enough for open pages to learn how the run ended. */
#define LINGER_S 0.5

static pid_t companion;
static run_link to_run;

/* So that whatever is at its other end can finish. */
static void point_nowhere(int fd)
{
    const int nowhere = open("/dev/null", O_RDWR);
    if (nowhere < 0 || nowhere == fd)
        return;
    dup2(nowhere, fd);
    close(nowhere);
}

/* Ctrl-C or a hangup reaches both processes, and this one must see the run drain. */
static int accompany(const listener *l, const char *endpoint, pid_t parent)
{
    stop_signals_catch(NULL);
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    point_nowhere(STDIN_FILENO);
    point_nowhere(STDOUT_FILENO);
    close(to_run.run_end);
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != parent)
        return IQF_FAILED;
    return live_site_run(l, endpoint, &to_run, LINGER_S);
}

int companion_start(const arguments *a, iqf_pipeline *pipeline)
{
    const pid_t parent = getpid();
    char endpoint[64];
    snprintf(endpoint, sizeof endpoint, "ipc://@iqflow-%d-%.0f", parent, 1e6 * monotonic_seconds());
    listener l;
    int code = console_status(iqf_pipeline_add_viewer(pipeline, endpoint));
    if (code != IQF_OK || (code = listener_open(&l, a)) != IQF_OK)
        return code;
    companion = run_link_create(&to_run) ? fork() : -1;
    if (companion == 0)
        _exit(accompany(&l, endpoint, parent));
    if (companion < 0) {
        console_refuse("cannot start the viewer: %s", strerror(errno));
        code = IQF_FAILED;
    } else {
        run_link_serve(&to_run, pipeline);
    }
    close(l.fd);
    return code;
}

void companion_let_go(void)
{
    if (companion > 0)
        run_link_release(&to_run);
}

void companion_finish(bool stays)
{
    if (companion <= 0)
        return;
    if (stays) {
        stop_signals_catch(NULL);
        if (fflush(stdout) == 0)
            point_nowhere(STDOUT_FILENO);
        console_note("the run has ended; its page stays until Ctrl-C");
        while (!stop_was_signalled())
            usleep(50000);
    }
    kill(companion, SIGTERM);
    while (waitpid(companion, NULL, 0) < 0 && errno == EINTR)
        continue;
    companion = 0;
}
