/* "rtltcp:HOST:PORT": an rtl_tcp server. It sends a header of 12 bytes and then cu8 samples, and
 * takes commands of one byte with a big-endian word. It confirms nothing and reports no loss, so
 * every setting is checked here, and what was sampled before a command is reckoned from the time.
 */
#include <errno.h>
#include <math.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/utc.h"
#include "io/sources/live/driver_args.h"
#include "io/sources/live/rtl2832.h"

enum { SET_FREQ = 1, SET_RATE, SET_GAIN_MODE, SET_GAIN, SET_PPM };
enum { SET_TEST_MODE = 7, SET_AGC, SET_DIRECT_SAMPLING, SET_OFFSET_TUNING, SET_BIAS_TEE = 14 };
enum { CONNECT_TIMEOUT_MS = 5000, DEFAULT_RATE_HZ = 2048000 };
enum { MOST_STALE = 1 << 24 };
enum { RTL_TCP_BUFFER = 1 << 17 }; /* samples, which are sent once it is full */

/* What the server may need to set the rate, and then all the rest. */
#define RATE_SETTING_S 0.05
#define SETTING_S 0.25

/* A dongle at its lowest rate fills a buffer sooner than this. */
#define LONGEST_PAUSE_S 1.0

/* By how much the radio's clock may be slow, even after --ppm. */
#define MOST_CLOCK_ERROR 1e-3

/* The settings have SoapyRTLSDR's names. */
enum { DIRECT_SAMP, OFFSET_TUNE, BIASTEE, DIGITAL_AGC, TESTMODE, SETTING_COUNT };
enum { AS_IT_IS = -1 };

static const int setting_commands[SETTING_COUNT] = {SET_DIRECT_SAMPLING, SET_OFFSET_TUNING,
                                                    SET_BIAS_TEE, SET_AGC, SET_TEST_MODE};
static SoapySDRArgInfo setting_args[SETTING_COUNT] = {
    {"direct_samp", .type = SOAPY_SDR_ARG_INFO_INT, .range = {0, 2}},
    {"offset_tune", .type = SOAPY_SDR_ARG_INFO_BOOL},
    {"biastee", .type = SOAPY_SDR_ARG_INFO_BOOL},
    {"digital_agc", .type = SOAPY_SDR_ARG_INFO_BOOL},
    {"testmode", .type = SOAPY_SDR_ARG_INFO_BOOL},
};

typedef struct rtltcp_state {
    bool is_open, is_set_up;
    bool is_rtl; /* other radios are served by the same protocol, at other rates */
    int fd;
    char host[NI_MAXHOST];
    const char *port;
    const radio_options *options;
    const rtl_tuner *tuner; /* once the server has named it */
    tuning tuning;
    iqf_scalar scalar;
    double nominal_rate_hz, rate_hz, freq_hz, gain_db;
    int settings[SETTING_COUNT];

    bool has_half;
    char half;   /* the I of a sample whose Q is still to come */
    char *first; /* the first samples, if they are not stale */
    int64_t first_count, first_given;
    int64_t received;
    double connected_at_s;
    double origin_s, received_at_s; /* sample 0 was taken by then, on the steady clock */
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

static bool send_command(const rtltcp_state *s, int code, double value)
{
    const uint32_t word = (uint32_t)llround(value);
    const uint8_t bytes[] = {code, word >> 24, word >> 16, word >> 8, word};
    return send(s->fd, bytes, sizeof bytes, MSG_NOSIGNAL) == sizeof bytes;
}

static iqf_status command(const rtltcp_state *s, int code, double value)
{
    return send_command(s, code, value) ? IQF_OK
                                        : IQF_FAIL("cannot send a command: %s", strerror(errno));
}

static double round_trip_s(const rtltcp_state *s)
{
    struct tcp_info link = {0};
    getsockopt(s->fd, IPPROTO_TCP, TCP_INFO, &link, &(socklen_t){sizeof link});
    return 1e-6 * link.tcpi_rtt;
}

static iqf_status rtltcp_tune(void *state, double *freq_hz, int64_t *stale)
{
    rtltcp_state *s = state;
    double tuned_hz;
    IQF_TRY(tuning_to_radio(&s->tuning, *freq_hz, &tuned_hz));
    s->freq_hz = *freq_hz;
    *freq_hz = tuning_from_radio(&s->tuning, round(tuned_hz));
    if (!s->is_open)
        return IQF_OK;
    IQF_TRY(command(s, SET_FREQ, tuned_hz));
    const double taken = (steady_seconds() + round_trip_s(s) - s->origin_s) * s->rate_hz;
    *stale = llround(fmax(taken - (double)s->received, 0));
    return IQF_OK;
}

static iqf_status take_setting(void *state, const char *key, const char *value)
{
    rtltcp_state *s = state;
    const driver_args known = {setting_args, SETTING_COUNT};
    const SoapySDRArgInfo *arg = driver_args_find(known, key);
    name_hint hint = {.given = key};
    driver_args_offer(known, &hint);
    if (!arg)
        return name_hint_refuse(&hint, "setting");
    char buffer[TEXT_NUMBER_SIZE];
    IQF_TRY(driver_arg_spell(arg, buffer, &value));
    s->settings[arg - setting_args] =
        arg->type == SOAPY_SDR_ARG_INFO_BOOL ? text_equal(value, "true") : value[0] - '0';
    return IQF_OK;
}

static iqf_status parse_gain(rtltcp_state *s, const char *gain)
{
    s->gain_db = NAN;
    if (gain && !text_equal(gain, "auto") &&
        (!text_to_number(gain, &s->gain_db) || fabs(s->gain_db) > 100))
        return IQF_REFUSE("gain is '%.80s', but must be auto or a number of dB", gain);
    return IQF_OK;
}

static iqf_status take_options(rtltcp_state *s, const radio_options *o, const input_info *info)
{
    const bool is_other_format =
        info->format_from && info->format.scalar != IQF_U8 && info->format.scalar != IQF_I16;
    if (o->antenna || o->stream_args || o->rx.count || o->clock_source || o->time_source ||
        !isnan(o->bandwidth_hz) || (info->channels_from && info->channels != 1) || is_other_format)
        return IQF_REFUSE("rtl_tcp gives one channel of cu8 or cs16, and takes only rate, freq, "
                          "gain, ppm, shift, settings and sweep");
    s->options = o;
    s->freq_hz = NAN;
    IQF_TRY(parse_gain(s, o->gain));
    for (int i = 0; i < SETTING_COUNT; i++)
        s->settings[i] = AS_IT_IS;
    return driver_args_each(o->settings, take_setting, s);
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
    IQF_TRY(take_options(s, options, info));
    input_learn_format(info, (iqf_format){IQF_U8, true}, "rtl_tcp");
    rtl_choose_format(info);
    s->scalar = info->format.scalar;
    info->format = (iqf_format){s->scalar, true};
    input_learn_channels(info, 1, "rtl_tcp");
    input_learn_rate(info, DEFAULT_RATE_HZ, "default");
    s->nominal_rate_hz = round(info->rate_hz);
    IQF_TRY(hz_ranges_check(&(hz_ranges){1, {{1, UINT32_MAX}}}, "rate", s->nominal_rate_hz));
    s->tuning = tuning_of(options);
    if (!isnan(options->ppm)) /* the server corrects the whole ppm, and keeps them */
        s->tuning.clock_ratio /= 1 + 1e-6 * round(options->ppm);
    hz_ranges_add(&s->tuning.ranges, 0, UINT32_MAX * (1 - MOST_CLOCK_ERROR)); /* fits a word */
    s->rate_hz = info->rate_hz = s->nominal_rate_hz * s->tuning.clock_ratio;
    s->origin_s = INFINITY;
    return info->freq_from ? rtltcp_tune(s, &info->freq_hz, &(int64_t){0}) : IQF_OK;
}

static iqf_status read_header(rtltcp_state *s, const rtl_tuner **tuner)
{
    struct {
        char magic[4];
        uint32_t tuner, gain_count;
    } header;
    if (recv(s->fd, &header, sizeof header, MSG_WAITALL) != sizeof header)
        return IQF_FAIL("the server sent no header; it may be serving another client");
    if (memcmp(header.magic, "RTL0", sizeof header.magic) != 0)
        return IQF_REFUSE("the server does not speak rtl_tcp: its header does not start with RTL0");
    *tuner = rtl_tuner_numbered(ntohl(header.tuner));
    s->is_rtl = header.tuner || header.gain_count; /* a dongle without a tuner lists one gain */
    return IQF_OK;
}

/* To one of the tuner's steps. */
static iqf_status round_gain(rtltcp_state *s, const char *gain)
{
    if (isnan(s->gain_db))
        return IQF_OK;
    const double least_db = rtl_gain_step_db(s->tuner, -INFINITY),
                 most_db = rtl_gain_step_db(s->tuner, INFINITY);
    if (s->gain_db < floor(least_db) || s->gain_db > ceil(most_db))
        return IQF_REFUSE("gain is '%s', but this radio takes %g to %g dB", gain, least_db,
                          most_db);
    const double step_db = rtl_gain_step_db(s->tuner, s->gain_db);
    rtl_note_gain(s->gain_db, step_db);
    s->gain_db = step_db;
    return IQF_OK;
}

static iqf_status send_gain(rtltcp_state *s)
{
    IQF_TRY(command(s, SET_GAIN_MODE, !isnan(s->gain_db)));
    return isnan(s->gain_db) ? IQF_OK : command(s, SET_GAIN, 10 * s->gain_db);
}

static iqf_status rtltcp_set_gain(void *state, const char *gain)
{
    IQF_TRY(parse_gain(state, gain));
    IQF_TRY(round_gain(state, gain));
    return send_gain(state);
}

static iqf_status check_radio(rtltcp_state *s, const rtl_tuner *tuner)
{
    double tuned_hz;
    if (s->is_rtl)
        IQF_TRY(hz_ranges_check(&rtl_rates, "rate", s->nominal_rate_hz));
    if (tuner->ranges.count || s->settings[DIRECT_SAMP] > 0)
        rtl_limit_tuning(&s->tuning, tuner, s->settings[DIRECT_SAMP] > 0, s->freq_hz);
    IQF_TRY(tuning_check_sweep(&s->tuning, s->rate_hz));
    if (!isnan(s->freq_hz))
        IQF_TRY(tuning_to_radio(&s->tuning, s->freq_hz, &tuned_hz));
    if (s->settings[OFFSET_TUNE] > 0)
        IQF_TRY(rtl_check_offset_tuning(tuner));
    s->tuner = tuner;
    return round_gain(s, s->options->gain);
}

/* The server keeps what an earlier client set, such as direct sampling. Turning that off resets
 * the tuner, so it is done unasked only where the gain and the centre are set anew. */
static iqf_status send_settings(rtltcp_state *s)
{
    if (s->settings[DIRECT_SAMP] == AS_IT_IS && s->options->gain && !isnan(s->freq_hz))
        s->settings[DIRECT_SAMP] = 0;
    s->is_set_up = true;
    IQF_TRY(command(s, SET_RATE, s->nominal_rate_hz));
    for (int i = 0; i < SETTING_COUNT; i++)
        if (s->settings[i] != AS_IT_IS)
            IQF_TRY(command(s, setting_commands[i], s->settings[i]));
    if (s->settings[DIRECT_SAMP] == 0) /* the tuner's filter follows the rate */
        IQF_TRY(command(s, SET_RATE, s->nominal_rate_hz));
    if (!isnan(s->options->ppm))
        IQF_TRY(command(s, SET_PPM, s->options->ppm));
    if (!isnan(s->freq_hz))
        IQF_TRY(rtltcp_tune(s, &(double){s->freq_hz}, &(int64_t){0}));
    return s->options->gain ? send_gain(s) : IQF_OK;
}

static int64_t in_whole_buffers(const rtltcp_state *s, int64_t samples)
{
    return s->is_rtl ? iqf_round_up(samples, RTL_TCP_BUFFER) : samples;
}

/* Any part of a buffer shows that all of it has been sampled. Delays only make that seem later, so
 * the earliest origin is kept, and it may grow only as fast as a slow clock would make it. */
static void note_arrival(rtltcp_state *s, int64_t count)
{
    const double now_s = steady_seconds();
    s->received += count;
    s->origin_s = fmin(s->origin_s + MOST_CLOCK_ERROR * (now_s - s->received_at_s),
                       now_s - (double)in_whole_buffers(s, s->received) / s->rate_hz);
    s->received_at_s = now_s;
}

static iqf_status receive_bytes(rtltcp_state *s, char *bytes, int64_t max, int64_t *count)
{
    *count = 0;
    bytes[0] = s->half;
    const ssize_t size = recv(s->fd, bytes + s->has_half, (size_t)(2 * max - s->has_half), 0);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return IQF_OK;
    if (size <= 0)
        return IQF_FAIL("the connection was lost: %s",
                        size ? strerror(errno) : "the server closed it");
    const int64_t held = size + s->has_half;
    *count = held / 2;
    s->has_half = held % 2;
    s->half = bytes[held - 1];
    note_arrival(s, *count);
    return IQF_OK;
}

/* Until it takes the new rate, the server may be sampling at its highest. One that sends faster
 * than that, or stops, is playing stored samples, of which none is stale. */
static iqf_status take_first_samples(rtltcp_state *s)
{
    const double highest_hz = s->is_rtl ? hz_ranges_nearest(&rtl_rates, MAX_RATE_HZ) : s->rate_hz;
    const double before = (round_trip_s(s) + RATE_SETTING_S) * highest_hz + SETTING_S * s->rate_hz;
    const int64_t stale = in_whole_buffers(s, llround(fmin(before, MOST_STALE)));
    s->first = iqf_calloc(stale, 2);
    if (!s->first)
        return IQF_FAILED;
    s->received_at_s = steady_seconds();
    while (s->received < stale) {
        const double patience_s = s->received > 0 ? LONGEST_PAUSE_S : 1e-3 * CONNECT_TIMEOUT_MS;
        if (steady_seconds() - s->received_at_s > patience_s)
            break;
        int64_t count;
        if (receive_bytes(s, s->first + 2 * s->received, stale - s->received, &count) != IQF_OK)
            break; /* the next read fails in the same way */
    }
    if (s->received == 0)
        return IQF_FAIL("the server sends no samples; check its radio");
    const bool is_stored = s->received < stale ||
                           2 * (s->received_at_s - s->connected_at_s) * highest_hz < (double)stale;
    s->first_count = is_stored ? s->received : 0;
    return IQF_OK;
}

/* The server streams from the moment that it accepts, so that is left until now. */
static iqf_status rtltcp_start(void *state)
{
    rtltcp_state *s = state;
    const rtl_tuner *tuner;
    s->connected_at_s = steady_seconds();
    IQF_TRY(open_socket(s));
    setsockopt(s->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    IQF_TRY(read_header(s, &tuner));
    IQF_TRY(check_radio(s, tuner));
    set_timeouts(s->fd, RECEIVE_TIMEOUT_MS);
    IQF_TRY(send_settings(s));
    return take_first_samples(s);
}

static iqf_status rtltcp_receive(void *state, void *samples, int64_t max, reception *got)
{
    rtltcp_state *s = state;
    got->count = IQF_MIN(max, s->first_count - s->first_given);
    memcpy(samples, s->first + 2 * s->first_given, 2 * got->count);
    s->first_given += got->count;
    if (got->count == 0)
        IQF_TRY(receive_bytes(s, samples, max, &got->count));
    rtl_convert(samples, got->count, IQF_U8, s->scalar);
    return IQF_OK;
}

/* The next client would hear nothing of what it tunes to, were these left on. */
static void rtltcp_disconnect(void *state)
{
    const rtltcp_state *s = state;
    for (int i = 0; s->is_set_up && i < SETTING_COUNT; i++)
        if ((i == DIRECT_SAMP || i == TESTMODE) && s->settings[i] > 0)
            send_command(s, setting_commands[i], 0);
    if (s->is_open)
        close(s->fd);
    free(s->first);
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
    .set_gain = rtltcp_set_gain,
    .disconnect = rtltcp_disconnect,
};
