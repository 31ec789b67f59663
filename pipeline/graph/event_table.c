#include "pipeline/graph/event_table.h"

#include <math.h>

static const iqf_field common_fields[COMMON_FIELD_COUNT] = {
    [FIELD_SAMPLE] = {"sample", IQF_FIELD_INTEGER},
    [FIELD_TIME] = {"time_s", IQF_FIELD_DOUBLE},
    [FIELD_UTC] = {"utc", IQF_FIELD_UTC},
    [FIELD_DURATION] = {"duration_s", IQF_FIELD_DOUBLE},
    [FIELD_STAGE] = {"stage", IQF_FIELD_TEXT},
    [FIELD_CHANNEL] = {"channel", IQF_FIELD_INTEGER},
    [FIELD_OFFSET] = {"offset_hz", IQF_FIELD_DOUBLE},
    [FIELD_FREQ] = {"freq_hz", IQF_FIELD_DOUBLE},
    [FIELD_SEGMENT] = {"segment", IQF_FIELD_INTEGER},
    [FIELD_FLAW] = {"flaw", IQF_FIELD_TEXT},
};

static bool applies(int field, const iqf_stream *stream, const input *in)
{
    switch (field) {
    case FIELD_UTC:
        return stream->input_utc_ns != IQF_UTC_UNKNOWN;
    case FIELD_CHANNEL:
        return stream->channels > 1;
    case FIELD_FREQ:
        return !isnan(stream->input_freq_hz) || in->info.may_learn_freq;
    case FIELD_SEGMENT:
        return in->may_have_segments;
    case FIELD_FLAW:
        return in->may_have_gaps || iqf_scalar_is_float(in->info.format.scalar);
    default:
        return true;
    }
}

/* Some names mean the same in any stage, which then need not give their roles. */
static field_role role_of(const event_column *column)
{
    static const struct {
        const char *name;
        field_role role;
    } usual[] = {{"level_dbfs", ROLE_LEVEL},
                 {"confidence", ROLE_CONFIDENCE},
                 {"symbol_rate_hz", ROLE_SYMBOL_RATE}};
    for (size_t i = 0; i < IQF_COUNT(usual) && column->role == ROLE_NONE; i++)
        if (text_equal(column->name, usual[i].name))
            return usual[i].role;
    return column->is_valid_share ? ROLE_VALID_SHARE : column->role;
}

void event_table_lay_out(event_table *table, const event_plan *events, const input *in,
                         iqf_stream *stream)
{
    iqf_field *field = table->fields;
    for (int f = 0; f < COMMON_FIELD_COUNT; f++) {
        const bool has_own_flags = f == FIELD_FLAW && events->rows;
        table->has_common[f] = applies(f, stream, in) && !has_own_flags;
        if (table->has_common[f])
            *field++ = common_fields[f];
    }
    for (int c = 0; c < event_column_count(events); c++) {
        const event_column *column = &events->columns[c];
        const iqf_field_type type = column->names        ? IQF_FIELD_TEXT
                                    : column->is_integer ? IQF_FIELD_INTEGER
                                    : column->is_double  ? IQF_FIELD_DOUBLE
                                                         : IQF_FIELD_FLOAT;
        table->field_roles[field - table->fields] =
            events->rows && c == 0 ? ROLE_CHANNEL_NAME : role_of(column);
        *field++ = (iqf_field){column->name, type};
    }
    stream->fields = table->fields;
    stream->field_count = (int)(field - table->fields);
    table->roles = (event_roles){table->field_roles, stream->field_count,
                                 events->rows ? events->columns[0].names : NULL,
                                 .meteor_kinds = events->meteor_kinds};
    stream->roles = &table->roles;
}
