/* Spots as WSJT-X's UDP messages. WSJT-X has one dial and one mode, so each of those is a client.
 */
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/utc.h"
#include "io/sinks/events/spot_columns.h"

#define MAGIC 0xADBCCBDA
#define USUAL_PORT "2237"
#define HEARTBEAT_S 15.0

enum { SCHEMA = 2, LONGEST_TEXT = 64, MOST_CLIENTS = 256 };
enum { HEARTBEAT, STATUS, DECODE, CLOSE = 6, WSPR_DECODE = 10 };

typedef struct client {
    iqf_mode mode;
    double dial_hz;
} client;

typedef struct wsjtx_state {
    const char *call, *locator;
    sink_request request;
    struct addrinfo *address;
    int socket;
    client clients[MOST_CLIENTS];
    int client_count;
    double heartbeat_s; /* of the last, on the steady clock */
    bool has_warned;
} wsjtx_state;

static const option_spec options[] = {
    {"call", OPTION_TEXT, offsetof(wsjtx_state, call), "The receiving station's call."},
    {"locator", OPTION_TEXT, offsetof(wsjtx_state, locator), "The receiving station's locator."},
    {0},
};

/* In the byte order of Qt's data streams. */
typedef struct datagram {
    unsigned char bytes[1024];
    size_t size;
} datagram;

static void put_integer(datagram *d, int bytes, int64_t value)
{
    while (bytes-- > 0)
        d->bytes[d->size++] = (unsigned char)((uint64_t)value >> 8 * bytes);
}

static void put_double(datagram *d, double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    put_integer(d, 8, bits);
}

static void put_text(datagram *d, const char *text)
{
    const size_t length = text ? strnlen(text, LONGEST_TEXT) : 0;
    put_integer(d, 4, (int64_t)length);
    for (size_t i = 0; i < length; i++)
        put_integer(d, 1, text[i]);
}

static datagram begin(const client *c, int type)
{
    char id[LONGEST_TEXT];
    text_format(id, sizeof id, "iqflow %s %.0f", facts_of_mode(c->mode)->name, c->dial_hz);
    datagram d = {0};
    put_integer(&d, 4, MAGIC);
    put_integer(&d, 4, SCHEMA);
    put_integer(&d, 4, type);
    put_text(&d, id);
    return d;
}

/* A network that is down must not end the run's other outputs. */
static void send_datagram(wsjtx_state *s, const datagram *d)
{
    if (sendto(s->socket, d->bytes, d->size, 0, s->address->ai_addr, s->address->ai_addrlen) >= 0 ||
        s->has_warned)
        return;
    iqf_log(IQF_LOG_WARNING, "cannot send to '%s': %s", s->request.target, strerror(errno));
    s->has_warned = true;
}

static void send_heartbeat(wsjtx_state *s, const client *c)
{
    const mode_facts *m = facts_of_mode(c->mode);
    datagram d = begin(c, HEARTBEAT);
    put_integer(&d, 4, SCHEMA);
    put_text(&d, "iqflow"); /* its version and revision */
    put_text(&d, NULL);
    send_datagram(s, &d);

    d = begin(c, STATUS);
    put_integer(&d, 8, (int64_t)c->dial_hz);
    put_text(&d, m->name);
    put_text(&d, NULL); /* the other station, and its report */
    put_text(&d, NULL);
    put_text(&d, m->name);
    put_integer(&d, 3, 0); /* it is neither able to send, sending nor decoding */
    put_integer(&d, 8, 0); /* on no audio frequencies */
    put_text(&d, s->call);
    put_text(&d, s->locator);
    put_text(&d, NULL);     /* the other station's */
    put_integer(&d, 1, 0);  /* no watchdog */
    put_text(&d, NULL);     /* no submode */
    put_integer(&d, 2, 0);  /* neither fast nor in a contest */
    put_integer(&d, 4, -1); /* no tolerance */
    put_integer(&d, 4, (int64_t)m->slot_s);
    put_text(&d, "iqflow"); /* its configuration, and the message that it sends */
    put_text(&d, NULL);
    send_datagram(s, &d);
}

static void send_spot(wsjtx_state *s, const client *c, const spot_view *spot)
{
    const bool is_wspr = spot->mode == IQF_WSPR;
    datagram d = begin(c, is_wspr ? WSPR_DECODE : DECODE);
    put_integer(&d, 1, true); /* it is new */
    put_integer(&d, 4, (spot->utc_ns - iqf_floor_div(spot->utc_ns, DAY_NS) * DAY_NS) / 1000000);
    put_integer(&d, 4, lround(spot->snr_db));
    put_double(&d, spot->dt_s);
    if (is_wspr) {
        put_integer(&d, 8, llround(spot->dial_hz + spot->audio_hz));
        put_integer(&d, 4, spot->drift_hz);
        put_text(&d, *spot->call ? spot->call : "<...>");
        put_text(&d, spot->locator);
        put_integer(&d, 4, spot->power_dbm);
    } else {
        put_integer(&d, 4, lround(spot->audio_hz));
        put_text(&d, spot->mode == IQF_FT8 ? "~" : "+");
        put_text(&d, spot->message);
        put_integer(&d, 1, spot->is_assisted); /* as "low confidence" */
    }
    put_integer(&d, 1, s->request.stream->is_recording); /* "off air" */
    send_datagram(s, &d);
}

static iqf_status wsjtx_plan(void *state, const sink_request *request, text_list *files)
{
    wsjtx_state *s = state;
    s->request = *request;
    IQF_TRY(spots_check(request));
    const char *given = request->target + strlen(WSJTX_PREFIX), *colon = strrchr(given, ':');
    const bool is_bracketed = *given == '[', has_port = colon && !text_ends_with(given, "]");
    char host[NI_MAXHOST];
    text_format(host, sizeof host, "%.*s",
                (int)strcspn(given + is_bracketed, is_bracketed ? "]" : ":"), given + is_bracketed);
    const char *port = has_port ? colon + 1 : USUAL_PORT;
    const long number = strtol(port, NULL, 10);
    if (!*host || port[strspn(port, "0123456789")] || number < 1 || number > UINT16_MAX)
        return IQF_REFUSE("'%s' must be like wsjtx:127.0.0.1:2237", request->target);
    const int error =
        getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_DGRAM}, &s->address);
    return error ? IQF_REFUSE("cannot send to '%s': %s", request->target, gai_strerror(error))
                 : IQF_OK;
}

static iqf_status wsjtx_open(void *state)
{
    wsjtx_state *s = state;
    s->socket = socket(s->address->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return s->socket >= 0 ? IQF_OK
                          : IQF_FAIL("cannot send to '%s': %s", s->request.target, strerror(errno));
}

static iqf_status wsjtx_observe(void *state, int64_t first, int64_t count)
{
    wsjtx_state *s = state;
    if (steady_seconds() < s->heartbeat_s + HEARTBEAT_S)
        return IQF_OK;
    s->heartbeat_s = steady_seconds();
    for (int i = 0; i < s->client_count; i++)
        send_heartbeat(s, &s->clients[i]);
    return IQF_OK;
}

static iqf_status wsjtx_write(void *state, const iqf_block *block)
{
    wsjtx_state *s = state;
    for (int64_t event = 0; event < block->count; event++) {
        spot_view spot;
        if (!spot_view_of(block, event, &spot))
            continue;
        const client own = {spot.mode, spot.dial_hz};
        int i = 0;
        while (i < s->client_count &&
               (s->clients[i].mode != own.mode || s->clients[i].dial_hz != own.dial_hz))
            i++;
        if (i == s->client_count)
            send_heartbeat(s, &own);
        if (i == s->client_count && i < MOST_CLIENTS)
            s->clients[s->client_count++] = own;
        send_spot(s, &own, &spot);
    }
    return IQF_OK;
}

static iqf_status wsjtx_finish(void *state)
{
    wsjtx_state *s = state;
    for (int i = 0; i < s->client_count; i++) {
        const datagram d = begin(&s->clients[i], CLOSE);
        send_datagram(s, &d);
    }
    close(s->socket);
    return IQF_OK;
}

static void wsjtx_release(void *state)
{
    const wsjtx_state *s = state;
    if (s->address)
        freeaddrinfo(s->address);
}

const sink_type events_wsjtx_sink = {
    .kind = IQF_EVENTS,
    .endings = (const char *const[]){WSJTX_PREFIX, NULL},
    .options = options,
    .state_size = sizeof(wsjtx_state),
    .plan = wsjtx_plan,
    .open = wsjtx_open,
    .write = wsjtx_write,
    .observe = wsjtx_observe,
    .finish = wsjtx_finish,
    .release = wsjtx_release,
};
