#include "io/sinks/events/spot_columns.h"

#include "io/sinks/events/signal_columns.h"

iqf_status spots_check(const sink_request *request)
{
    if (stream_column_for(request->stream, ROLE_MODE) < 0)
        return IQF_REFUSE("'%s' takes the spots of skim, and %s does not give them here",
                          request->target, request->stage_id);
    if (request->stream->input_utc_ns == IQF_UTC_UNKNOWN)
        return IQF_REFUSE("cannot write '%s': the input's time is unknown; give --utc",
                          request->target);
    if (stream_column(request->stream, "freq_hz") < 0)
        iqf_log(IQF_LOG_WARNING, "'%s' gets a dial frequency of 0; give the receiver's with --freq",
                request->target);
    return IQF_OK;
}

bool spot_mode_of(const iqf_block *block, int64_t event, iqf_mode *mode)
{
    const char *name = value_for(block, event, ROLE_MODE, (iqf_value){.text = ""}).text;
    for (*mode = 0; *mode < IQF_MODES; ++*mode)
        if (text_equal(name, facts_of_mode(*mode)->name))
            return true;
    return false;
}

static const char *text_in(const iqf_block *block, int64_t event, const char *name)
{
    const char *text = value_or(block, event, name, (iqf_value){.text = NULL}).text;
    return text ? text : "";
}

static double number_in(const iqf_block *block, int64_t event, const char *name)
{
    const int column = stream_column(block->stream, name);
    const iqf_value value = value_or(block, event, name, (iqf_value){.real = NAN});
    if (column >= 0 && is_whole_number(block->stream->fields[column].type))
        return (double)value.integer;
    return isnan(value.real) ? 0 : value.real;
}

bool spot_view_of(const iqf_block *block, int64_t event, spot_view *spot)
{
    iqf_mode mode;
    if (!spot_mode_of(block, event, &mode))
        return false;
    const mode_facts *m = facts_of_mode(mode);
    *spot = (spot_view){
        mode,
        value_or(block, event, "utc", (iqf_value){.integer = IQF_UTC_UNKNOWN}).integer,
        text_in(block, event, "message"),
        text_in(block, event, "call"),
        text_in(block, event, "locator"),
        number_in(block, event, "snr2500_db"),
        number_in(block, event, "dt_s"),
        number_in(block, event, "audio_hz"),
        number_in(block, event, "dial_hz"),
        (int)lround(number_in(block, event, "drift_hz_min") * m->symbols * m->symbol_s / 60),
        (int)number_in(block, event, "power_dbm"),
        number_in(block, event, "assisted") != 0};
    return spot->utc_ns != IQF_UTC_UNKNOWN;
}
