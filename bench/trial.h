/* Runs a workload through the public API, so through the same stages that any run uses. */
#ifndef IQF_TRIAL_H
#define IQF_TRIAL_H

#include <jansson.h>

#include "bench/workload.h"

enum { MAX_CHECKS = 1024 };

typedef struct trial {
    const workload *workload;
    const char *device;
    int threads;
    const char *options; /* added to the workload's chain; or NULL */

    workload_data data;
    int coefficient_file;

    /* Some of the results of the last streamed run. */
    int check_count;
    struct check {
        int64_t index;
        int channel;
        double complex value;
    } checks[MAX_CHECKS];
} trial;

/* Makes the data, given the first three members. Close the trial whether or not this succeeds. */
iqf_status trial_open(trial *t, int64_t samples);
void trial_close(trial *t);

/* Each replaces `*report`, which starts as NULL, with that of its run. Streaming gives the seconds
 * from creating the pipeline to the end of its run; the other gives those of the median pass. */
iqf_status trial_stream(trial *t, double *seconds, json_t **report);
iqf_status trial_time_resident(trial *t, int repeats, double *seconds, json_t **report);

/* rms(result - formula) / rms(formula), for the last streamed run. */
double trial_error(const trial *t);

#endif
