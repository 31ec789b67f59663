/* A decoded message's columns, for the sinks that write WSJT-X's formats. */
#ifndef IQF_SPOT_COLUMNS_H
#define IQF_SPOT_COLUMNS_H

#include "io/core/sink.h"
#include "kernels/ops/protocol.h"

/* As in WSJT-X, text that is not known is empty, and a number 0. */
typedef struct spot_view {
    iqf_mode mode;
    int64_t utc_ns;
    const char *message, *call, *locator;
    double snr_db, dt_s, audio_hz, dial_hz;
    int drift_hz; /* over the whole transmission */
    int power_dbm;
    bool is_assisted;
} spot_view;

/* Refuses events that are not spots, or that have no time. */
iqf_status spots_check(const sink_request *request);

/* These two are false for an event that is not a spot, as some merged ones are. */
bool spot_mode_of(const iqf_block *block, int64_t event, iqf_mode *mode);
bool spot_view_of(const iqf_block *block, int64_t event, spot_view *spot);

#endif
