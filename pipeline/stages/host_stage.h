/* A host stage turns events, with any clips, into events, which can hold free text. It runs on a
 * worker thread, off the ring of blocks, and so can take its time. */
#ifndef IQF_HOST_STAGE_H
#define IQF_HOST_STAGE_H

#include "base/status.h"

/* The first field of every event is the input sample at which it starts. */
typedef struct host_event {
    const iqf_value *values;     /* one for each field of its stream */
    const iqf_signal_clip *clip; /* NULL unless that has clips */
    int output;                  /* to which a stage gives it */
} host_event;

/* Takes a host stage's events, in order of time, and copies them. */
typedef struct host_output {
    iqf_status (*give)(const struct host_output *output, host_event event);
} host_output;

/* Its plan sets the fields of its outputs. */
typedef struct host_stage {
    /* The events of several inputs come in order of time, and then of input. */
    iqf_status (*take)(void *state, int input, host_event event, const host_output *output);
} host_stage;

/* The place of a stream's field, or -1. */
int host_find_field(const iqf_stream *stream, const char *name);

#endif
