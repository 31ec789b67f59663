/* Answers a request with what a run writes to its standard output. The run is a process of its own,
 * which ends when the page stops reading, and can harm neither the viewer nor a run that logs. */
#ifndef IQF_CHILD_RUN_H
#define IQF_CHILD_RUN_H

#include "cli/viewers/actions/run_line.h"
#include "cli/viewers/reply.h"

/* Gives a run its standard input. */
typedef struct feeder {
    void (*feed)(void *user, int fd); /* what it has, without waiting; or NULL for no input */
    void (*release)(void *user);
    void *user;
} feeder;

typedef struct child_job {
    run_line line;
    char *shown; /* the command for the user, which the answer has as X-Iqflow-Command */
    int niceness;
    feeder input;
    /* It writes files. The answer then waits for its end, holds its messages, and does not depend
     * on the page staying. */
    bool saves;
} child_job;

/* Releases all that a job holds, if it is not to be run. */
void child_job_discard(child_job *job);

/* Takes all that the job holds. A run that fails before any output gives a refusal in its words. */
answered child_run_reply(const request *r, child_job *job);

#endif
