/* The viewer of `run --view`: a process of its own, which cannot outlive the run's. */
#ifndef IQF_COMPANION_H
#define IQF_COMPANION_H

#include "cli/terminal/arguments.h"

/* Gives an exit code. It must come before the pipeline is prepared, while there is one thread. */
int companion_start(const arguments *a, iqf_pipeline *pipeline);

/* Comes before the pipeline is destroyed. */
void companion_let_go(void);

/* With `stays`, the page is served until Ctrl-C. It does nothing if none was started. */
void companion_finish(bool stays);

#endif
