/* Hands a new frequency or gain to the one thread that may speak to a radio's driver. */
#ifndef IQF_TUNING_REQUEST_H
#define IQF_TUNING_REQUEST_H

#include <stdatomic.h>

#include "base/status.h"

enum { GAIN_TEXT_SIZE = 128 };

/* All zero is no request. */
typedef struct tuning_request {
    atomic_int phase;
    double freq_hz;
    char gain[GAIN_TEXT_SIZE]; /* or empty */
    failure answer;
} tuning_request;

/* Waits a few seconds at most for the answer. NaN and NULL leave either alone. */
iqf_status tuning_request_make(tuning_request *r, double freq_hz, const char *gain);

/* Answers the request that is waiting, if there is one, with what `follow` gives. */
void tuning_request_serve(tuning_request *r,
                          iqf_status (*follow)(void *user, double freq_hz, const char *gain),
                          void *user);

#endif
