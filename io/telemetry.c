#include "io/telemetry.h"

#include <stdlib.h>
#include <string.h>
#include <zmq.h>

#include "base/json_values.h"
#include "base/utc.h"

/* A subscriber tries to connect every 100 to 200 ms. */
#define JOINING_TIME_S 0.3

enum { LINGER_MS = 100, QUEUED_RECORDS = 2000 };

iqf_status telemetry_open(telemetry *t, const char *endpoint)
{
    IQF_TRY(zmq_link_create(&t->link, ZMQ_PUB, LINGER_MS));
    zmq_link_set(&t->link, ZMQ_SNDHWM, QUEUED_RECORDS);
    t->bound_at_s = steady_seconds();
    return iqf_within(zmq_link_attach(&t->link, endpoint, true), "telemetry");
}

void telemetry_close(telemetry *t)
{
    zmq_link_close(&t->link);
}

static void send_frame(telemetry *t, const char *text, int flags)
{
    while (zmq_send(t->link.socket, text, strlen(text), flags | ZMQ_DONTWAIT) < 0 &&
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
    steady_sleep(t->bound_at_s + JOINING_TIME_S - steady_seconds());
}
