/* A viewer's end of the telemetry socket, and what it knows of the run. Nothing that arrives is
 * trusted: a record that is not well formed is counted and dropped. */
#ifndef IQF_SUBSCRIBER_H
#define IQF_SUBSCRIBER_H

#include "cli/terminal/console.h"

typedef enum run_state { RUN_AWAITED, RUN_GOING, RUN_ENDED, RUN_SILENT } run_state;

extern const char *const run_state_names[];

/* All zero is a closed one. */
typedef struct subscriber {
    const char *endpoint;
    void *context, *socket;
    double heard_at_s, tried_at_s;
    int64_t dropped;

    /* The latest whole round, each NULL until then. */
    json_t *device, *graph, *stages, *run;
    json_t *coming; /* the stages of the next */
} subscriber;

/* Takes a record of one of the further topics, and leaves it with the caller. */
typedef void (*record_handler)(void *user, const char *topic, json_t *record);

/* Gives an exit code. Call subscriber_close whatever that is. `topics` are those beyond the
 * timings, and end with NULL. */
int subscriber_open(subscriber *s, const char *endpoint, const char *const *topics);
void subscriber_close(subscriber *s);

/* Waits up to `wait_ms` for a record. It changes nothing. */
void subscriber_wait(const subscriber *s, long wait_ms);

/* Takes what has come. */
void subscriber_take(subscriber *s, record_handler handler, void *user);

run_state subscriber_state(const subscriber *s);

double monotonic_seconds(void);

#endif
