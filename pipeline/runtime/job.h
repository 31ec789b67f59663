/* A pipeline made ready to run: checked, opened and allocated, with no output touched yet. */
#ifndef IQF_JOB_H
#define IQF_JOB_H

#include "pipeline/output/outputs.h"
#include "pipeline/telemetry/display.h"
#include "pipeline/telemetry/meters.h"

/* All zero is a job that was never prepared. */
typedef struct job {
    run_options options;
    input input;
    graph graph;
    outputs outputs;
    iqf_device *device;
    telemetry telemetry;
    display display;
    meters meters;
    iqf_input_handler on_input; /* or NULL */
    void *input_user;
    iqf_ceilings ceilings;
    bool has_ceilings, has_viewer;
} job;

/* The graph spec must outlive the job. A `resident` job holds the whole input as one block and has
 * no outputs. Call job_free whether or not this succeeds. */
iqf_status job_prepare(job *j, const graph_spec *r, bool resident, const atomic_bool *stop);
void job_free(job *j);

/* The input, the config and whatever the stages read. */
iqf_status job_list_files_read(const job *j, const graph_spec *r, text_list *files);

iqf_status job_find_ceilings(job *j);

#endif
