/* The requests that write, which they do only beside the recording or in --out-dir. `user` is the
 * recording. One that would replace a file gets 409, until it says `overwrite`. */
#ifndef IQF_SAVING_H
#define IQF_SAVING_H

#include "cli/viewers/recording/recording.h"

answered save_selection(void *user, const request *r);
answered send_labels(void *user, const request *r);
answered save_labels(void *user, const request *r);

#endif
