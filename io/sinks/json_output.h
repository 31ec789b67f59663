/* JSON values, appended one at a time so that no document has to be held in memory. */
#ifndef IQF_JSON_OUTPUT_H
#define IQF_JSON_OUTPUT_H

#include <jansson.h>

#include "io/sinks/output_file.h"

/* Each appends `before` as it stands, which holds the punctuation and the key, and then the value.
 * NULL, a number that is not finite and an unknown time all become null. */
void output_json_text(output_file *file, const char *before, const char *text);
void output_json_number(output_file *file, const char *before, double number);
void output_json_utc(output_file *file, const char *before, int64_t utc_ns);

/* The list of `origin + numbers[i]`. */
void output_json_numbers(output_file *file, const char *before, const double *numbers, int count,
                         double origin);

/* A value that Jansson holds, on one line. */
iqf_status output_json_value(output_file *file, const json_t *value);

#endif
