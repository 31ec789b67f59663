#include "pipeline/stages/propagation/meter.h"

/* On a crowded band, the nearest bins are other signals. */
#define NOISE_HZ 300.0

static const option_spec options[] = {
    {"list", OPTION_FILE, offsetof(meter, watch.path),
     "A table of the beacons' calls, frequencies, keyings and widths. Beacons outside the input's "
     "band are left out."},
    METER_OPTIONS("200", "60s", "The time that each row of the log covers."),
    {"keying", OPTION_CHOICE, offsetof(meter, watch.keying),
     "The keying of beacons for which no list gives one. A keyed beacon is measured only while it "
     "sends a plain carrier.",
     .fallback = "carrier", .choices = keying_names},
    {0},
};

static const event_column columns[] = {
    ROW_COLUMN(drift_hz_min), ROW_COLUMN(c_dbfs), ROW_COLUMN(n0_dbfs_hz), ROW_COLUMN(snr2500_db),
    ROW_COLUMN(w50_hz),       DETECTED_COLUMN,    ROW_COLUMN(limit_db),   {0},
};

static iqf_status plan_beacon(void *state, const iqf_stream *in, stage_plan *plan)
{
    meter *m = state;
    m->noise_hz = NOISE_HZ;
    m->columns = columns;
    return meter_plan(m, in, plan);
}

const stage_type beacon_stage = {
    .name = "beacon",
    .summary = "Log the levels of many beacons",
    .help =
        "Gives one row for each beacon in each interval of UTC, even during gaps in the input. A "
        "row has the beacon's frequency and `drift_hz_min`, its power with the noise subtracted "
        "(`c_dbfs`), the noise density (`n0_dbfs_hz`), the SNR in 2500 Hz (`snr2500_db`), and the "
        "width `w50_hz` that holds the middle half of its power. If a beacon is not `detected`, "
        "`limit_db` is an upper limit on the SNR of a narrow carrier. The output `daily:FOLDER` "
        "appends the rows to a file for each day. docs/beacons.md gives the method and its limits.",
    .example = "beacon offset=-600k,200k interval=0.1 width=50k",
    .inputs = {{"in", READS_SAMPLES}},
    .outputs = {{"events", IQF_EVENTS}},
    .shares_input = true,
    .options = options,
    .state_size = sizeof(meter),
    .plan = plan_beacon,
    .open = tuner_open,
    .release = meter_release,
};
