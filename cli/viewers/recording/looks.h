/* The requests that only read the recording. `user` is the recording. Each names a channel, a
 * time_s and a duration_s, and all but the survey a band. */
#ifndef IQF_LOOKS_H
#define IQF_LOOKS_H

#include "cli/viewers/recording/recording.h"

/* Up to `rows` lines of spectra, with up to `columns` bins in the band. */
answered look_at_spectra(void *user, const request *r);
/* The start of the band as cf32 or rf32. */
answered look_at_samples(void *user, const request *r);
/* Lines of events: those of the whole input, and those near the band. */
answered look_for_signals(void *user, const request *r);
answered look_for_name(void *user, const request *r);
answered look_for_audio(void *user, const request *r);

#endif
