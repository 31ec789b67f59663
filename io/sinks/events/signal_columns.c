#include "io/sinks/events/signal_columns.h"

#include <math.h>
#include <string.h>

#include "io/sinks/events/spot_columns.h"

int stream_column(const iqf_stream *stream, const char *name)
{
    for (int f = 0; f < stream->field_count; f++)
        if (strcmp(stream->fields[f].name, name) == 0)
            return f;
    return -1;
}

int stream_column_for(const iqf_stream *stream, field_role role)
{
    for (int f = 0; f < stream->field_count; f++)
        if (stream_role(stream, f) == role)
            return f;
    return -1;
}

iqf_value value_or(const iqf_block *block, int64_t event, const char *name, iqf_value absent)
{
    const int column = stream_column(block->stream, name);
    return column < 0 ? absent : block->values[event * block->stream->field_count + column];
}

static bool is_blank(iqf_field_type type, iqf_value value)
{
    return type == IQF_FIELD_TEXT ? !value.text : !is_whole_number(type) && isnan(value.real);
}

iqf_value value_for(const iqf_block *block, int64_t event, field_role role, iqf_value absent)
{
    const iqf_stream *stream = block->stream;
    const iqf_value *values = block->values + event * stream->field_count;
    for (int f = 0; f < stream->field_count; f++)
        if (stream_role(stream, f) == role && !is_blank(stream->fields[f].type, values[f]))
            return values[f];
    return absent;
}

signal_view signal_view_of(const iqf_block *block, int64_t event)
{
    const iqf_stream *stream = block->stream;
    const iqf_value zero = {0}, no_text = {.text = NULL};
    const iqf_value channel_width = {.real =
                                         stream->roles->has_several_bands ? 0 : stream->rate_hz};
    const double duration_s = value_or(block, event, "duration_s", zero).real;
    signal_view view = {
        value_or(block, event, "sample", zero).integer,
        IQF_MAX(llround(duration_s * stream->input_rate_hz), 1),
        value_or(block, event, "utc", (iqf_value){.integer = IQF_UTC_UNKNOWN}).integer,
        value_or(block, event, "offset_hz", zero).real,
        value_for(block, event, ROLE_BANDWIDTH, channel_width).real,
        value_for(block, event, ROLE_SNR, (iqf_value){.real = NAN}).real,
        value_for(block, event, ROLE_LABEL, value_for(block, event, ROLE_KIND, no_text)).text,
        value_or(block, event, "stage", no_text).text};
    iqf_mode mode;
    if (spot_mode_of(block, event, &mode)) {
        const mode_facts *m = facts_of_mode(mode);
        view.offset_hz += ((m->tones - 1) / 2.0 - m->stated_tone) / m->symbol_s;
        view.bandwidth_hz = m->tones / m->symbol_s;
        view.snr_db =
            value_or(block, event, "snr2500_db", zero).real + 10 * log10(2500 / view.bandwidth_hz);
    }
    return view;
}
