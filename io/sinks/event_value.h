/* One value of an event as text, the same in every format. */
#ifndef IQF_EVENT_VALUE_H
#define IQF_EVENT_VALUE_H

#include "base/utc.h"
#include "io/sinks/json_output.h"

/* Returns `buffer` or the value's own text; NULL when the value is unknown or not finite. */
enum { EVENT_VALUE_SIZE = UTC_TEXT_SIZE };
const char *event_value_text(char buffer[EVENT_VALUE_SIZE], iqf_field_type type, iqf_value value);

/* Appends `before`, then the value as JSON. */
void output_json_event_value(output_file *file, const char *before, iqf_field_type type,
                             iqf_value value);

#endif
