/* The ZeroMQ socket that telemetry is published on. It never holds a run back: records that a
 * subscriber has no room for are dropped. */
#ifndef IQF_TELEMETRY_H
#define IQF_TELEMETRY_H

#include <jansson.h>

#include "io/zmq_link.h"

/* All zero is a closed socket. */
typedef struct telemetry {
    zmq_link link;
    double bound_at_s;
} telemetry;

/* Call telemetry_close afterwards, whether or not this succeeds. */
iqf_status telemetry_open(telemetry *t, const char *endpoint);
void telemetry_close(telemetry *t);

/* Sends the records of a report: the device, each stage, and then the run. */
void telemetry_publish(telemetry *t, const json_t *report);

/* Returns once a subscriber that was waiting for the socket has had time to connect, which only
 * the shortest runs have to wait for. */
void telemetry_await_subscribers(const telemetry *t);

#endif
