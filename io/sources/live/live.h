/* A receiver as a source. Its thread only reads, into a ring that the engine empties. What finds no
 * room there is dropped, and becomes a gap of known length. */
#ifndef IQF_LIVE_H
#define IQF_LIVE_H

#include "io/core/source.h"
#include "io/sources/live/receiver.h"

typedef struct live_options {
    radio_options radio;
    double stall_s; /* 0 waits for ever */
    double buffer_s, latency_s, resync_s;
    bool reconnect, must_bear_bursts, is_tunable;
} live_options;

/* The source's state. Set the first three members before opening it. */
typedef struct live_reader {
    const receiver_type *type;
    const void *preset; /* the receiver's first state; or NULL */
    const live_options *options;
    struct live *live;
} live_reader;

extern const source_type live_source;

/* For any thread, while the source is open. See iqf_pipeline_tune. */
iqf_status live_tune(live_reader *reader, double freq_hz, const char *gain);

#endif
