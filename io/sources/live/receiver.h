/* Receivers: radios and network streams, which cannot be made to wait. Each is one constant
 * descriptor. live.c gives them a thread, a buffer, a clock, a stall deadline and reconnection. */
#ifndef IQF_RECEIVER_H
#define IQF_RECEIVER_H

#include "base/options.h"
#include "io/core/input_info.h"
#include "io/sources/live/sweep.h"

/* NULL, NaN and empty leave a setting as the radio has it. */
typedef struct radio_options {
    const char *gain, *antenna, *settings, *stream_args;
    const char *clock_source, *time_source;
    double bandwidth_hz, ppm;
    double shift_hz; /* the radio is tuned this much above the centre, as behind an upconverter */
    number_list rx;
    sweep_options sweep;
} radio_options;

/* What one call brought. It arrives zeroed, with an unknown time. */
typedef struct reception {
    input_break before; /* what happened ahead of these samples; its `at` is not used */
    int64_t count;
    bool ended;
} reception;

typedef struct receiver_type {
    const char *prefix; /* of the inputs that it takes */
    size_t state_size;
    const char *stall_advice; /* what to check when nothing comes; NULL if that is no fault */
    bool keeps_time;          /* its times are not to be taken from this computer's clock */
    int64_t least_buffer;     /* in samples, for senders that come in bursts */

    /* `address` follows the prefix. `info` holds what was asked for, and gets what was granted. Set
     * `*can_wait` if the sender can be held back without loss. The state arrives zeroed. */
    iqf_status (*connect)(void *state, const char *address, const radio_options *options,
                          input_info *info, bool *can_wait);

    /* Starts the flow of samples. May be NULL. */
    iqf_status (*start)(void *state);

    /* Gives up to `max` samples, interleaved, within about a tenth of a second. */
    iqf_status (*receive)(void *state, void *samples, int64_t max, reception *got);

    /* `*freq_hz` becomes what the radio took. `*stale`, which arrives zeroed, becomes how many of
     * the next samples may be from before. Others may be dropped here, uncounted. NULL if it cannot
     * be tuned. */
    iqf_status (*tune)(void *state, double *freq_hz, int64_t *stale);

    /* `gain` is as the option takes it. NULL just where `tune` is. */
    iqf_status (*set_gain)(void *state, const char *gain);

    /* Also called after a failed connect. */
    void (*disconnect)(void *state);
} receiver_type;

enum { RECEIVE_TIMEOUT_MS = 100 };

/* The receiver for INPUT, or NULL if it is not live. */
const receiver_type *receiver_find(const char *input);

#endif
