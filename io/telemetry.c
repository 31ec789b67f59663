#include "io/telemetry.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zmq.h>

#include "base/json_values.h"
#include "base/utc.h"

/* A subscriber tries to connect every 100 to 200 ms. */
#define JOINING_TIME_S 0.3

enum { LINGER_MS = 100, QUEUED_RECORDS = 2000 };

iqf_status telemetry_open(telemetry *t, const char *endpoint)
{
    const int linger_ms = LINGER_MS, queued = QUEUED_RECORDS;
    t->context = zmq_ctx_new();
    t->socket = t->context ? zmq_socket(t->context, ZMQ_PUB) : NULL;
    if (!t->socket || zmq_setsockopt(t->socket, ZMQ_LINGER, &linger_ms, sizeof linger_ms) != 0 ||
        zmq_setsockopt(t->socket, ZMQ_SNDHWM, &queued, sizeof queued) != 0)
        return IQF_FAIL("cannot make the telemetry socket: %s", zmq_strerror(zmq_errno()));
    if (zmq_bind(t->socket, endpoint) != 0)
        return IQF_REFUSE("cannot publish telemetry at '%s': %s; give a free endpoint such as "
                          "tcp://127.0.0.1:5556 or ipc://PATH",
                          endpoint, zmq_strerror(zmq_errno()));
    t->bound_at_s = steady_seconds();
    return IQF_OK;
}

void telemetry_close(telemetry *t)
{
    if (t->socket)
        zmq_close(t->socket);
    while (t->context && zmq_ctx_term(t->context) != 0 && zmq_errno() == EINTR)
        continue;
    *t = (telemetry){0};
}

static void send_frame(telemetry *t, const char *text, int flags)
{
    while (zmq_send(t->socket, text, strlen(text), flags | ZMQ_DONTWAIT) < 0 &&
           zmq_errno() == EINTR)
        continue;
}

static void send_record(telemetry *t, const char *topic, json_t *record)
{
    char *text;
    if (json_into_text(json_incref(record), &text) != IQF_OK)
        return;
    send_frame(t, topic, ZMQ_SNDMORE);
    send_frame(t, text, 0);
    free(text);
}

void telemetry_publish(telemetry *t, const json_t *report)
{
    const json_t *stages = json_object_get(report, "stages");
    send_record(t, "device", json_object_get(report, "device"));
    for (size_t i = 0; i < json_array_size(stages); i++)
        send_record(t, "stage", json_array_get(stages, i));
    send_record(t, "run", json_object_get(report, "run"));
}

void telemetry_await_subscribers(const telemetry *t)
{
    const double left_s = t->bound_at_s + JOINING_TIME_S - steady_seconds();
    if (left_s > 0)
        usleep((useconds_t)(1e6 * left_s));
}
