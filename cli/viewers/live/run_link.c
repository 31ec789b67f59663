#include "cli/viewers/live/run_link.h"

#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum { RING_BYTES = 64 << 20, MOST_BEHIND_BYTES = RING_BYTES / 2 };

#define MOST_BEHIND_S 1.0

/* The run writes it, but only while somebody listens. */
typedef struct input_ring {
    atomic_int listeners;
    atomic_bool is_described;
    iqf_input_block first; /* without its pointers */
    char format[16];
    _Atomic uint64_t written;
    char bytes[RING_BYTES];
} input_ring;

typedef struct ring_reader {
    input_ring *ring;
    uint64_t taken;
} ring_reader;

typedef struct tuning {
    double freq_hz;
    char gain[LINK_GAIN_SIZE];
} tuning;

bool run_link_create(run_link *link)
{
    int ends[2];
    input_ring *ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (ring == MAP_FAILED || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    *link = (run_link){ring, ends[0], ends[1]};
    return true;
}

static void share_input(void *user, const iqf_input_block *block)
{
    input_ring *ring = user;
    if (!ring->is_described) {
        ring->first = *block;
        snprintf(ring->format, sizeof ring->format, "%s", block->format);
        ring->is_described = true;
    }
    if (ring->listeners == 0 || block->bytes > RING_BYTES - MOST_BEHIND_BYTES)
        return;
    const size_t at = ring->written % RING_BYTES;
    const size_t head = block->bytes < RING_BYTES - at ? block->bytes : RING_BYTES - at;
    memcpy(ring->bytes + at, block->samples, head);
    memcpy(ring->bytes, (const char *)block->samples + head, block->bytes - head);
    ring->written += block->bytes;
}

static ssize_t receive(int fd, void *message, size_t size)
{
    ssize_t got;
    while ((got = recv(fd, message, size, 0)) < 0 && errno == EINTR)
        continue;
    return got;
}

static void *follow_tunings(void *user)
{
    const run_link *link = user;
    for (tuning t; receive(link->run_end, &t, sizeof t) == sizeof t;) {
        char message[LINK_MESSAGE_SIZE] = "";
        if (iqf_pipeline_tune(link->pipeline, t.freq_hz, *t.gain ? t.gain : NULL) != IQF_OK)
            snprintf(message, sizeof message, "%s", iqf_last_error());
        send(link->run_end, message, sizeof message, MSG_NOSIGNAL);
    }
    return NULL;
}

void run_link_serve(run_link *link, iqf_pipeline *pipeline)
{
    close(link->viewer_end);
    link->pipeline = pipeline;
    iqf_pipeline_on_input(pipeline, share_input, link->ring);
    link->has_tuner = pthread_create(&link->tuner, NULL, follow_tunings, link) == 0;
    if (!link->has_tuner)
        run_link_release(link);
}

void run_link_release(run_link *link)
{
    shutdown(link->run_end, SHUT_RDWR);
    if (link->has_tuner)
        pthread_join(link->tuner, NULL);
    link->has_tuner = false;
}

/* A listener that falls behind skips whole samples. */
static void feed(void *user, int fd)
{
    ring_reader *reader = user;
    const input_ring *ring = reader->ring;
    const uint64_t written = ring->written, frame = ring->first.bytes / ring->first.count;
    const uint64_t behind = written - reader->taken;
    if ((double)behind >
        fmin(MOST_BEHIND_S * ring->first.rate_hz * (double)frame, MOST_BEHIND_BYTES))
        reader->taken += behind / frame * frame;
    const size_t at = reader->taken % RING_BYTES, left = written - reader->taken;
    const ssize_t sent =
        write(fd, ring->bytes + at, left < RING_BYTES - at ? left : RING_BYTES - at);
    reader->taken += sent > 0 ? sent : 0;
}

static void stop_listening(void *user)
{
    ((ring_reader *)user)->ring->listeners--;
    free(user);
}

double run_link_tap(run_link *link, run_line *line, feeder *samples)
{
    input_ring *ring = link->ring;
    ring_reader *reader = ring->is_described ? malloc(sizeof *reader) : NULL;
    if (!reader)
        return NAN;
    *reader = (ring_reader){ring, ring->written};
    ring->listeners++;
    *samples = (feeder){feed, stop_listening, reader};
    run_line_add(line, "-");
    run_line_add_flag(line, "format", ring->format);
    run_line_add_number(line, "rate", ring->first.rate_hz);
    run_line_add_number(line, "channels", ring->first.channels);
    if (ring->first.full_scale > 0)
        run_line_add_number(line, "full-scale", ring->first.full_scale);
    if (ring->first.swap_iq)
        run_line_add_flag(line, "swap-iq", NULL);
    if (ring->first.channels > 1)
        run_line_add_stage(line, "select channels=0");
    return ring->first.rate_hz;
}

bool run_link_tune(run_link *link, double freq_hz, const char *gain, char *message)
{
    tuning t = {freq_hz};
    snprintf(t.gain, sizeof t.gain, "%s", gain);
    if (send(link->viewer_end, &t, sizeof t, MSG_NOSIGNAL) != sizeof t ||
        receive(link->viewer_end, message, LINK_MESSAGE_SIZE) != LINK_MESSAGE_SIZE)
        snprintf(message, LINK_MESSAGE_SIZE, "the run has ended");
    return !*message;
}
