/* "rtltcp:HOST:PORT": an rtl_tcp server. It sends a header of 12 bytes and then cu8 samples, and
 * takes commands of one byte with a big-endian word. It confirms nothing and reports no loss. */
#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "io/live/receiver.h"

enum { SET_FREQ = 1, SET_RATE, SET_GAIN_MODE, SET_GAIN, SET_PPM };
enum { HEADER_BYTES = 12, CONNECT_TIMEOUT_MS = 5000, DEFAULT_RATE_HZ = 2048000 };

typedef struct rtltcp_state {
    bool is_open;
    int fd;
    char host[NI_MAXHOST];
    const char *port;
    const radio_options *options;
    double rate_hz, freq_hz, gain_db;
    bool has_half;
    char half; /* the I of a sample whose Q is still to come */
} rtltcp_state;

static void set_timeouts(int fd, int ms)
{
    const struct timeval timeout = {ms / 1000, ms % 1000 * 1000L};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
}

static iqf_status open_socket(rtltcp_state *s)
{
    struct addrinfo *found;
    const int result =
        getaddrinfo(s->host, s->port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (result != 0)
        return IQF_FAIL("cannot find the server: %s", gai_strerror(result));
    int error = 0;
    for (const struct addrinfo *a = found; a && !s->is_open; a = a->ai_next) {
        s->fd = socket(a->ai_family, a->ai_socktype | SOCK_CLOEXEC, a->ai_protocol);
        if (s->fd >= 0)
            set_timeouts(s->fd, CONNECT_TIMEOUT_MS);
        s->is_open = s->fd >= 0 && connect(s->fd, a->ai_addr, a->ai_addrlen) == 0;
        error = errno == EINPROGRESS ? ETIMEDOUT : errno;
        if (!s->is_open && s->fd >= 0)
            close(s->fd);
    }
    freeaddrinfo(found);
    return s->is_open ? IQF_OK : IQF_FAIL("cannot connect: %s", strerror(error));
}

static iqf_status command(const rtltcp_state *s, int code, double value)
{
    const uint32_t word = (uint32_t)llround(value);
    const uint8_t bytes[] = {code, word >> 24, word >> 16, word >> 8, word};
    if (send(s->fd, bytes, sizeof bytes, MSG_NOSIGNAL) != sizeof bytes)
        return IQF_FAIL("cannot send a command: %s", strerror(errno));
    return IQF_OK;
}

static iqf_status check_word(const char *what, double hz)
{
    if (hz < 0 || hz > UINT32_MAX)
        return IQF_REFUSE("%s is %.10g Hz, but rtl_tcp takes 0 to %u", what, hz, UINT32_MAX);
    return IQF_OK;
}

static iqf_status rtltcp_tune(void *state, double *freq_hz, int64_t *stale)
{
    rtltcp_state *s = state;
    const double tuned_hz = round(*freq_hz + s->options->shift_hz);
    IQF_TRY(check_word("the frequency", tuned_hz));
    s->freq_hz = *freq_hz = tuned_hz - s->options->shift_hz;
    return s->is_open ? command(s, SET_FREQ, tuned_hz) : IQF_OK;
}

static iqf_status rtltcp_connect(void *state, const char *address, const radio_options *options,
                                 input_info *info, bool *can_wait)
{
    rtltcp_state *s = state;
    const char *colon = strrchr(address, ':');
    if (!colon || colon == address || !colon[1])
        return IQF_REFUSE("expected rtltcp:HOST:PORT, such as rtltcp:127.0.0.1:1234");
    const bool is_bracketed = address[0] == '[' && colon[-1] == ']';
    text_format(s->host, sizeof s->host, "%.*s", (int)(colon - address) - 2 * is_bracketed,
                address + is_bracketed);
    s->port = colon + 1;
    s->options = options;
    s->gain_db = s->freq_hz = NAN;
    if (options->antenna || options->settings || options->stream_args || options->rx.count ||
        !isnan(options->bandwidth_hz) || (info->channels_from && info->channels != 1) ||
        (info->format_from && info->format.scalar != IQF_U8))
        return IQF_REFUSE(
            "rtl_tcp gives one channel of cu8, and takes only rate, freq, gain, ppm and shift");
    if (options->gain && !text_equal(options->gain, "auto") &&
        (!text_to_number(options->gain, &s->gain_db) || fabs(s->gain_db) > 100))
        return IQF_REFUSE("gain is '%.80s', but must be auto or a number of dB", options->gain);
    input_learn_format(info, (iqf_format){IQF_U8, true}, "rtl_tcp");
    input_learn_channels(info, 1, "rtl_tcp");
    input_learn_rate(info, DEFAULT_RATE_HZ, "default");
    s->rate_hz = info->rate_hz = fmax(round(info->rate_hz), 1);
    IQF_TRY(check_word("the rate", s->rate_hz));
    return info->freq_from ? rtltcp_tune(s, &info->freq_hz, NULL) : IQF_OK;
}

/* The server streams from the moment that it accepts, so that is left until now. */
static iqf_status rtltcp_start(void *state)
{
    rtltcp_state *s = state;
    char header[HEADER_BYTES];
    IQF_TRY(open_socket(s));
    if (recv(s->fd, header, sizeof header, MSG_WAITALL) != sizeof header)
        return IQF_FAIL("the server sent no header; it may be serving another client");
    if (memcmp(header, "RTL0", 4) != 0)
        return IQF_REFUSE("the server does not speak rtl_tcp: its header does not start with RTL0");
    set_timeouts(s->fd, RECEIVE_TIMEOUT_MS);
    IQF_TRY(command(s, SET_RATE, s->rate_hz));
    if (!isnan(s->options->ppm))
        IQF_TRY(command(s, SET_PPM, s->options->ppm));
    if (!isnan(s->freq_hz))
        IQF_TRY(rtltcp_tune(s, &s->freq_hz, NULL));
    if (s->options->gain)
        IQF_TRY(command(s, SET_GAIN_MODE, !isnan(s->gain_db)));
    return isnan(s->gain_db) ? IQF_OK : command(s, SET_GAIN, 10 * s->gain_db);
}

static iqf_status rtltcp_receive(void *state, void *samples, int64_t max, reception *got)
{
    rtltcp_state *s = state;
    char *bytes = samples;
    bytes[0] = s->half;
    const ssize_t size = recv(s->fd, bytes + s->has_half, (size_t)(2 * max - s->has_half), 0);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return IQF_OK;
    if (size <= 0)
        return IQF_FAIL("the connection was lost: %s",
                        size ? strerror(errno) : "the server closed it");
    const int64_t held = size + s->has_half;
    got->count = held / 2;
    s->has_half = held % 2;
    s->half = bytes[held - 1];
    return IQF_OK;
}

static void rtltcp_disconnect(void *state)
{
    const rtltcp_state *s = state;
    if (s->is_open)
        close(s->fd);
}

const receiver_type rtltcp_receiver = {
    .prefix = "rtltcp:",
    .state_size = sizeof(rtltcp_state),
    .stall_advice = "check the server and its radio",
    .least_buffer = 1 << 22,
    .connect = rtltcp_connect,
    .start = rtltcp_start,
    .receive = rtltcp_receive,
    .tune = rtltcp_tune,
    .disconnect = rtltcp_disconnect,
};
