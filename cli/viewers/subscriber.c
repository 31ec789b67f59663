#include "cli/viewers/subscriber.h"

#include <string.h>
#include <time.h>
#include <zmq.h>

enum { LONGEST_RECORD = 1 << 18, MOST_STAGES = 300, RECORDS_AT_ONCE = 256, RETRY_MS = 50 };

/* A run speaks five times a second. */
#define SILENCE_S 2.0

const char *const run_state_names[] = {"waiting", "running", "ended", "silent"};

double monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool subscribe(const subscriber *s, const char *const *topics)
{
    for (; *topics; topics++)
        if (zmq_setsockopt(s->socket, ZMQ_SUBSCRIBE, *topics, strlen(*topics)) != 0)
            return false;
    return true;
}

int subscriber_open(subscriber *s, const char *endpoint, const char *const *topics)
{
    const int64_t longest = LONGEST_RECORD;
    const int none = 0, retry_ms = RETRY_MS, yes = 1;
    *s = (subscriber){endpoint, zmq_ctx_new(), .tried_at_s = monotonic_seconds()};
    s->socket = s->context ? zmq_socket(s->context, ZMQ_SUB) : NULL;
    s->coming = json_array();
    if (!s->socket || !s->coming ||
        zmq_setsockopt(s->socket, ZMQ_MAXMSGSIZE, &longest, sizeof longest) != 0 ||
        zmq_setsockopt(s->socket, ZMQ_LINGER, &none, sizeof none) != 0 ||
        zmq_setsockopt(s->socket, ZMQ_RECONNECT_IVL, &retry_ms, sizeof retry_ms) != 0 ||
        (strchr(endpoint, '[') && zmq_setsockopt(s->socket, ZMQ_IPV6, &yes, sizeof yes) != 0) ||
        !subscribe(s, (const char *const[]){"device", "graph", "stage", "run", NULL}) ||
        !subscribe(s, topics))
        return console_out_of_memory();
    if (zmq_connect(s->socket, endpoint) != 0)
        return console_refuse(
            "cannot connect to '%s': %s; give the run's --telemetry endpoint, such "
            "as tcp://127.0.0.1:5556",
            endpoint, zmq_strerror(zmq_errno()));
    return IQF_OK;
}

void subscriber_close(subscriber *s)
{
    if (s->socket)
        zmq_close(s->socket);
    while (s->context && zmq_ctx_term(s->context) != 0 && zmq_errno() == EINTR)
        continue;
    json_t *const held[] = {s->device, s->graph, s->stages, s->run, s->coming};
    for (size_t i = 0; i < sizeof held / sizeof(json_t *); i++)
        json_decref(held[i]);
}

static void replace(json_t **held, json_t *record)
{
    json_decref(*held);
    *held = json_incref(record);
}

/* False for a topic that is none of the timings. A round starts with the device. */
static bool take_timing(subscriber *s, const char *topic, json_t *record)
{
    if (strcmp(topic, "device") == 0) {
        replace(&s->device, record);
        json_array_clear(s->coming);
    } else if (strcmp(topic, "graph") == 0) {
        replace(&s->graph, record);
    } else if (strcmp(topic, "stage") == 0) {
        if (json_array_size(s->coming) < MOST_STAGES)
            json_array_append(s->coming, record);
    } else if (strcmp(topic, "run") == 0) {
        replace(&s->run, record);
        json_decref(s->stages);
        s->stages = json_copy(s->coming);
        json_array_clear(s->coming);
        s->heard_at_s = monotonic_seconds();
    } else {
        return false;
    }
    return true;
}

/* False if nothing waits. `*record` is NULL unless it is a topic and then one object. */
static bool receive(const subscriber *s, char *topic, size_t topic_size, json_t **record)
{
    zmq_msg_t part;
    zmq_msg_init(&part);
    int parts = 0;
    *record = NULL;
    *topic = '\0';
    for (bool has_more = true; has_more && zmq_msg_recv(&part, s->socket, ZMQ_DONTWAIT) >= 0;
         parts++) {
        const size_t size = zmq_msg_size(&part);
        has_more = zmq_msg_more(&part);
        if (parts == 0 && size < topic_size)
            *(char *)mempcpy(topic, zmq_msg_data(&part), size) = '\0';
        else if (parts == 1 && !has_more)
            *record = json_loadb(zmq_msg_data(&part), size, 0, NULL);
    }
    zmq_msg_close(&part);
    return parts > 0;
}

/* ZeroMQ gives up on a peer that has broken a rule, and cannot see that one's cable was pulled. */
static void connect_again_if_silent(subscriber *s)
{
    const double now_s = monotonic_seconds();
    if (now_s - s->heard_at_s < SILENCE_S || now_s - s->tried_at_s < 2 * SILENCE_S)
        return;
    s->tried_at_s = now_s;
    zmq_disconnect(s->socket, s->endpoint);
    zmq_connect(s->socket, s->endpoint);
}

void subscriber_wait(const subscriber *s, long wait_ms)
{
    zmq_poll(&(zmq_pollitem_t){s->socket, 0, ZMQ_POLLIN}, 1, wait_ms);
}

void subscriber_take(subscriber *s, record_handler handler, void *user)
{
    char topic[16];
    json_t *record;
    for (int i = 0; i < RECORDS_AT_ONCE && receive(s, topic, sizeof topic, &record); i++) {
        if (member_number(record, "schema") != 1)
            s->dropped++;
        else if (!take_timing(s, topic, record) && handler)
            handler(user, topic, record);
        json_decref(record);
    }
    connect_again_if_silent(s);
}

run_state subscriber_state(const subscriber *s)
{
    if (!s->run)
        return RUN_AWAITED;
    if (json_is_true(json_object_get(s->run, "final")))
        return RUN_ENDED;
    return monotonic_seconds() - s->heard_at_s > SILENCE_S ? RUN_SILENT : RUN_GOING;
}
