/* The recording that `iqflow view` was given, and the start of every run on a part of it. */
#ifndef IQF_RECORDING_H
#define IQF_RECORDING_H

#include "cli/viewers/actions/child_run.h"

typedef struct recording {
    const arguments *arguments;
    json_t *info; /* as iqflow info gives it */
    double rate_hz, duration_s;
    int channels;
    bool is_complex;
} recording;

/* Gives an exit code. Release `info` whatever that is. */
int recording_open(recording *r, const arguments *a);

/* One that has this input, for iqf_pipeline_destroy; or NULL. */
iqf_pipeline *recording_pipeline(const recording *r);

/* Starts the job's line on the form's channel, time_s and duration_s, but takes no more than
 * `most_s`. It gives the number of samples. */
double recording_start_job(const recording *r, form *f, double most_s, child_job *job);

/* Cuts out the form's offset_hz and bandwidth_hz, and `margin` times that width stays flat. It
 * decimates by no more than `most_decim`, and gives the factor. */
double recording_add_band(const recording *r, form *f, double margin, double most_decim,
                          run_line *line);

/* The same band's factor alone. */
double recording_decim(const recording *r, form *f, double margin, double most_decim);

/* Answers with the job, or else with the form's fault. */
answered recording_reply(const request *r, const form *f, child_job *job);

#endif
