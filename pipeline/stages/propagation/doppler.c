#include "pipeline/stages/propagation/meter.h"

static const option_spec options[] = {
    METER_OPTIONS("50", NULL,
                  "The time that each row of the log covers. By default it is 1 s. Under 64 S/s it "
                  "is the shortest of 10 s, 60 s, 10 min and 1 h that holds 400 samples."),
    {0},
};

static const event_column columns[] = {
    ROW_COLUMN(shift_hz),
    {"level_dbfs", offsetof(log_row, c_dbfs), .role = ROLE_CARRIER_LEVEL},
    ROW_COLUMN(snr2500_db),
    ROW_COLUMN(w50_hz),
    ROW_COLUMN(drift_hz_min),
    DETECTED_COLUMN,
    {0},
};

static iqf_status plan_doppler(void *state, const iqf_stream *in, stage_plan *plan)
{
    meter *m = state;
    m->columns = columns;
    return meter_plan(m, in, plan);
}

const stage_type doppler_stage = {
    .name = "doppler",
    .summary = "Follow a carrier's Doppler shift and spread",
    .help = "Gives one row for each carrier in each interval of UTC. A row has the carrier's "
            "frequency at the middle of the interval, its `shift_hz` from the nominal frequency, "
            "its `level_dbfs` with the noise subtracted, and the width `w50_hz` that holds the "
            "middle half of its power after any drift is removed. The output `grape:FOLDER` writes "
            "HamSCI Grape files. docs/doppler.md gives the method and its limits.",
    .example = "doppler offset=200k interval=20ms width=20k",
    .inputs = {{"in", READS_SAMPLES}},
    .outputs = {{"events", IQF_EVENTS}},
    .shares_input = true,
    .options = options,
    .state_size = sizeof(meter),
    .plan = plan_doppler,
    .open = tuner_open,
    .release = meter_release,
};
