#include "cli/viewers/actions/child_run.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/terminal/stop_signals.h"

enum { MOST_CHILDREN = 8, FEED_MS = 5, IDLE_MS = 50, CHUNK_BYTES = 1 << 18 };

static atomic_int children;

typedef struct child {
    pid_t pid; /* or 0 once it has been waited for */
    int input, output, messages, client;
    feeder feeder;
    bool saves, has_succeeded;
} child;

static void wait_for_end(child *c)
{
    int status = -1;
    while (c->pid > 0 && waitpid(c->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    c->has_succeeded |= status == 0;
    c->pid = 0;
}

static void destroy(void *self)
{
    child *c = self;
    if (c->pid > 0)
        kill(c->pid, c->saves ? SIGTERM : SIGKILL);
    wait_for_end(c);
    const int fds[] = {c->input, c->output, c->messages};
    for (size_t i = 0; i < sizeof fds / sizeof *fds; i++)
        if (fds[i] >= 0)
            close(fds[i]);
    if (c->feeder.release)
        c->feeder.release(c->feeder.user);
    children--;
    free(c);
}

/* Its own group keeps Ctrl-C from it, and it cannot outlive the thread that serves it. */
static _Noreturn void become_run(const child_job *job, const int *standard_fds)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, job->saves ? SIGTERM : SIGKILL);
    (void)!nice(job->niceness);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int fd = 0; fd < 3; fd++)
        if (dup2(standard_fds[fd], fd) < 0)
            _exit(IQF_FAILED);
    execv("/proc/self/exe", job->line.words);
    _exit(IQF_FAILED);
}

static bool start(child *c, const child_job *job)
{
    int in[2] = {-1, -1}, out[2] = {-1, -1};
    c->messages = memfd_create("messages", MFD_CLOEXEC);
    if (c->messages >= 0 && pipe2(in, O_CLOEXEC) == 0 && pipe2(out, O_CLOEXEC) == 0)
        c->pid = fork();
    else
        c->pid = -1;
    if (c->pid == 0)
        become_run(job, (const int[]){in[0], out[1], c->messages});
    const int cause = errno;
    c->input = in[1];
    c->output = out[0];
    if (in[0] >= 0)
        close(in[0]);
    if (out[1] >= 0)
        close(out[1]);
    errno = cause;
    return c->pid > 0 && fcntl(c->input, F_SETFL, O_NONBLOCK) == 0;
}

/* Gives the events of its output, or 0 if the page has gone or the viewer is stopping. */
static int await_output(const child *c)
{
    struct pollfd fds[] = {{c->output, POLLIN}, {c->saves ? -1 : c->client, POLLRDHUP}};
    do {
        if (c->feeder.feed)
            c->feeder.feed(c->feeder.user, c->input);
        poll(fds, 2, c->feeder.feed ? FEED_MS : IDLE_MS);
        if (fds[1].revents || stop_was_signalled())
            return 0;
    } while (!fds[0].revents);
    return fds[0].revents;
}

static ssize_t read_output(void *self, uint64_t position, char *buffer, size_t most)
{
    child *c = self;
    const ssize_t size = await_output(c) ? read(c->output, buffer, most) : -1;
    if (size == 0)
        wait_for_end(c);
    return size > 0           ? size
           : c->has_succeeded ? MHD_CONTENT_READER_END_OF_STREAM
                              : MHD_CONTENT_READER_END_WITH_ERROR;
}

/* Its warnings, and with a failure the last line, which is the cause. */
static void read_messages(const child *c, char *text, size_t room)
{
    const off_t size = lseek(c->messages, 0, SEEK_END), most = (off_t)room - 1;
    const ssize_t got = pread(c->messages, text, room - 1, size > most ? size - most : 0);
    text[got > 0 ? got : 0] = '\0';
}

static answered reply_with_command(const request *r, struct MHD_Response *response,
                                   const char *shown)
{
    json_t *command = json_string(shown);
    char *ascii = json_dumps(command, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    if (response && ascii)
        MHD_add_response_header(response, "X-Iqflow-Command", ascii);
    json_decref(command);
    free(ascii);
    return reply(r, MHD_HTTP_OK, "application/octet-stream", response);
}

static answered follow(const request *r, child *c, const char *shown)
{
    const int events = await_output(c);
    char messages[1500] = "";
    if (events && !(events & POLLIN)) {
        wait_for_end(c);
        read_messages(c, messages, sizeof messages);
    }
    const bool has_output = events & POLLIN, has_failed = !has_output && !c->has_succeeded;
    struct MHD_Response *response =
        has_output   ? MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, CHUNK_BYTES, read_output,
                                                         c, destroy)
        : has_failed ? NULL
                     : MHD_create_response_from_buffer(c->saves ? strlen(messages) : 0, messages,
                                                       MHD_RESPMEM_MUST_COPY);
    if (!has_output || !response)
        destroy(c);
    return has_failed ? reply_refusal(r, MHD_HTTP_BAD_REQUEST, "%s",
                                      *messages ? messages : "The run was cut short.")
                      : reply_with_command(r, response, shown);
}

static answered run_job(const request *r, child *c, const child_job *job)
{
    const bool has_room = ++children <= MOST_CHILDREN;
    if (has_room && start(c, job))
        return follow(r, c, job->shown);
    const int cause = errno;
    destroy(c);
    return has_room ? reply_refusal(r, MHD_HTTP_INTERNAL_SERVER_ERROR, "Cannot start a run: %s.",
                                    strerror(cause))
                    : reply_refusal(r, MHD_HTTP_TOO_MANY_REQUESTS,
                                    "The viewer is already running %d jobs; close another tab.",
                                    MOST_CHILDREN);
}

void child_job_discard(child_job *job)
{
    if (job->input.release)
        job->input.release(job->input.user);
    run_line_free(&job->line);
    free(job->shown);
}

answered child_run_reply(const request *r, child_job *job)
{
    run_line_add(&job->line, "--quiet");
    child *c = job->line.has_failed || !job->shown ? NULL : malloc(sizeof *c);
    answered result = MHD_NO;
    if (c) {
        const int client =
            MHD_get_connection_info(r->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        *c = (child){0, -1, -1, -1, client, job->input, job->saves};
        job->input = (feeder){0}; /* the child releases it */
        result = run_job(r, c, job);
    }
    child_job_discard(job);
    return result;
}
