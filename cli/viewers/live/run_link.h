/* What joins a run to the viewer that it forks: memory in which the viewer finds the input's latest
 * samples, and a socket by which it asks for a retune. The run never waits for the viewer. */
#ifndef IQF_RUN_LINK_H
#define IQF_RUN_LINK_H

#include <pthread.h>

#include "cli/viewers/actions/child_run.h"

typedef struct run_link {
    struct input_ring *ring;
    int run_end, viewer_end;
    iqf_pipeline *pipeline;
    pthread_t tuner;
    bool has_tuner;
} run_link;

/* Comes before the fork. False, with errno set, if it fails. */
bool run_link_create(run_link *link);

/* In the run's process: these go round the pipeline's life. */
void run_link_serve(run_link *link, iqf_pipeline *pipeline);
void run_link_release(run_link *link);

/* In the viewer's: adds the input - and its flags to the line, and gives the feeder of that. It
 * gives the input's rate, or NaN if there are no samples to be had. */
double run_link_tap(run_link *link, run_line *line, feeder *samples);

/* Likewise iqf_pipeline_tune, for one thread at a time. False leaves the cause in `message`. */
enum { LINK_MESSAGE_SIZE = 512, LINK_GAIN_SIZE = 128 };
bool run_link_tune(run_link *link, double freq_hz, const char *gain, char *message);

#endif
