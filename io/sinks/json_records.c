#include "io/sinks/json_records.h"

#include "base/utc.h"
#include "io/sinks/event_value.h"

json_t *json_time(const iqf_stream *stream, double sample)
{
    const int64_t utc_ns = utc_after(stream->input_utc_ns, sample, stream->input_rate_hz);
    char text[UTC_TEXT_SIZE];
    return utc_ns == IQF_UTC_UNKNOWN ? json_null() : json_string(utc_format(text, utc_ns));
}

static json_t *json_event_value(iqf_field_type type, iqf_value value)
{
    char buffer[EVENT_VALUE_SIZE];
    const char *text = event_value_text(buffer, type, value), *end;
    if (!text || type == IQF_FIELD_TEXT || type == IQF_FIELD_UTC)
        return json_text_or_null(text);
    if (type == IQF_FIELD_BOOLEAN)
        return json_boolean(value.integer);
    return type == IQF_FIELD_INTEGER ? json_integer(value.integer)
                                     : json_real(text_to_double(text, &end));
}

json_t *json_event(const iqf_stream *stream, const iqf_value *values)
{
    json_t *event = json_object();
    for (int f = 0; f < stream->field_count; f++) {
        const iqf_field *field = &stream->fields[f];
        if (json_object_set_new(event, field->name, json_event_value(field->type, values[f])) !=
            0) {
            json_decref(event);
            return NULL;
        }
    }
    return event;
}
