/* A recording standing in for a radio: at its true pace, over and over, or both. */
#ifndef IQF_REPLAY_H
#define IQF_REPLAY_H

#include "pipeline/input/input.h"

/* The receiver's state. Set the first group of members. */
typedef struct replay {
    const graph_spec *spec;
    int threads;
    bool is_paced, loops, is_live;

    input recording;
    bool has_lapped;
    segment segment; /* as it was last passed on */
    double start_s;
    int64_t played; /* samples and gaps */
} replay;

extern const receiver_type replay_receiver;

/* The same for a pipe that sets its own pace, and takes its time from this computer's clock. */
extern const receiver_type live_pipe_receiver;

#endif
