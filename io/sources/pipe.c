/* Bare samples from standard input, a FIFO or a device, at whatever pace they arrive. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/utc.h"
#include "io/formats/bare_samples.h"
#include "io/source.h"

#define PATIENCE_S 0.1

/* The most that Linux grants by default. The usual 64 KiB is 13 ms of an RTL-SDR. */
enum { PIPE_BYTES = 1 << 20 };

typedef struct pipe_state {
    const char *name;
    int fd;
    bool owns_fd;
    int64_t frame_bytes;
    int64_t total_bytes;
    char *split; /* the total_bytes % frame_bytes that have come of the next sample */
} pipe_state;

static bool pipe_claims(const char *input)
{
    struct stat about;
    return strcmp(input, "-") == 0 ||
           (stat(input, &about) == 0 &&
            (S_ISFIFO(about.st_mode) || S_ISCHR(about.st_mode) || S_ISSOCK(about.st_mode)));
}

static iqf_status pipe_open(void *state, const char *input, int threads, input_info *info)
{
    pipe_state *s = state;
    const bool is_stdin = strcmp(input, "-") == 0;
    /* Standard input may be redirected from a file, which no output may replace either. */
    IQF_TRY(text_list_add(&info->files, is_stdin ? "/dev/stdin" : input));
    s->name = is_stdin ? "standard input" : info->files.items[info->files.count - 1];
    IQF_TRY(bare_samples_describe(s->name, info));
    info->samples = -1;

    /* Without O_NONBLOCK, opening a FIFO waits for its writer. */
    s->fd = is_stdin ? STDIN_FILENO : open(input, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (s->fd < 0)
        return IQF_REFUSE("cannot read '%s': %s", input, strerror(errno));
    s->owns_fd = !is_stdin;
    if (is_stdin && isatty(s->fd))
        return IQF_REFUSE("standard input is a terminal; pipe samples in, or name a file");
    (void)fcntl(s->fd, F_SETPIPE_SZ, PIPE_BYTES); /* fails harmlessly on anything but a pipe */

    s->frame_bytes = bare_samples_frame_bytes(info);
    s->split = iqf_calloc((size_t)s->frame_bytes, 1);
    return s->split ? IQF_OK : IQF_FAILED;
}

/* Reads until `*filled` reaches `size`, the input ends, patience runs out or a signal comes. */
static iqf_status fill(pipe_state *s, char *out, int64_t size, int64_t *filled, bool *ended)
{
    const double deadline = steady_seconds() + PATIENCE_S;
    while (*filled < size && !*ended) {
        const int wait_ms = (int)ceil(1e3 * (deadline - steady_seconds()));
        struct pollfd input = {.fd = s->fd, .events = POLLIN};
        const int ready = wait_ms > 0 ? poll(&input, 1, wait_ms) : 0;
        if (ready == 0)
            break;
        const ssize_t got = ready < 0 ? -1 : read(s->fd, out + *filled, (size_t)(size - *filled));
        if (got < 0 && (errno == EINTR || errno == EAGAIN))
            break;
        if (got < 0)
            return IQF_FAIL("cannot read '%s': %s", s->name, strerror(errno));
        *filled += got;
        s->total_bytes += got;
        *ended = got == 0;
    }
    return IQF_OK;
}

static iqf_status pipe_read(void *state, void *samples, int64_t max, int64_t *count, bool *ended)
{
    pipe_state *s = state;
    *count = 0;
    *ended = false;
    if (max == 0)
        return IQF_OK;
    int64_t filled = s->total_bytes % s->frame_bytes;
    memcpy(samples, s->split, (size_t)filled);
    IQF_TRY(fill(s, samples, max * s->frame_bytes, &filled, ended));
    *count = filled / s->frame_bytes;
    memcpy(s->split, (char *)samples + *count * s->frame_bytes, (size_t)(filled % s->frame_bytes));
    return *ended ? bare_samples_check_length(s->name, s->total_bytes, s->frame_bytes) : IQF_OK;
}

static void pipe_close(void *state)
{
    pipe_state *s = state;
    if (s->owns_fd)
        close(s->fd);
    free(s->split);
}

const source_type pipe_source = {
    .name = "pipe",
    .state_size = sizeof(pipe_state),
    .claims = pipe_claims,
    .open = pipe_open,
    .read = pipe_read,
    .close = pipe_close,
};
