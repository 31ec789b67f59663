#include "io/sinks/event_value.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"

_Static_assert((int)EVENT_VALUE_SIZE >= (int)TEXT_NUMBER_SIZE, "a number must fit");

const char *event_value_text(char buffer[EVENT_VALUE_SIZE], iqf_field_type type, iqf_value value)
{
    switch (type) {
    case IQF_FIELD_INTEGER:
    case IQF_FIELD_BOOLEAN:
        text_format(buffer, EVENT_VALUE_SIZE, "%" PRId64, value.integer);
        return buffer;
    case IQF_FIELD_DOUBLE:
        return isfinite(value.real) ? text_from_double(buffer, value.real) : NULL;
    case IQF_FIELD_FLOAT:
        return isfinite((float)value.real) ? text_from_float(buffer, (float)value.real) : NULL;
    case IQF_FIELD_UTC:
        return value.integer != IQF_UTC_UNKNOWN ? utc_format(buffer, value.integer) : NULL;
    case IQF_FIELD_TEXT:
        break;
    }
    return value.text;
}

void output_json_event_value(output_file *file, const char *before, iqf_field_type type,
                             iqf_value value)
{
    char buffer[EVENT_VALUE_SIZE];
    const char *text = event_value_text(buffer, type, value);
    if (!text || type == IQF_FIELD_TEXT || type == IQF_FIELD_UTC) {
        output_json_text(file, before, text);
        return;
    }
    output_text(file, before);
    output_text(file, type != IQF_FIELD_BOOLEAN ? text : value.integer ? "true" : "false");
}
