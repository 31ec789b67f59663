/* Results as JSON values. Each is NULL if memory is short. */
#ifndef IQF_JSON_RECORDS_H
#define IQF_JSON_RECORDS_H

#include "base/json_values.h"
#include "base/text.h"

/* The UTC of an input sample, or null. */
json_t *json_time(const iqf_stream *stream, double sample);

json_t *json_event(const iqf_stream *stream, const iqf_value *values);

/* One channel of a row of spectra, between those input samples, with a byte for each level. */
json_t *json_spectrum(const iqf_stream *stream, int channel, const float *levels, double first,
                      double end);

#endif
