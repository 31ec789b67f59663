/* Results as JSON values. Each is NULL if memory is short. */
#ifndef IQF_JSON_RECORDS_H
#define IQF_JSON_RECORDS_H

#include "base/json_values.h"
#include "base/text.h"

/* The UTC of an input sample, or null. */
json_t *json_time(const iqf_stream *stream, double sample);

json_t *json_event(const iqf_stream *stream, const iqf_value *values);

#endif
