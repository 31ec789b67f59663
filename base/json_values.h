/* Jansson values that can be unknown, and JSON as text. */
#ifndef IQF_JSON_VALUES_H
#define IQF_JSON_VALUES_H

#include <jansson.h>

#include "base/status.h"

/* null for a number that is not finite, and for a NULL text. Bytes that are not UTF-8 become '?'.
 */
json_t *json_number_or_null(double number);
json_t *json_text_or_null(const char *text);

/* Appends `item` to `*list`. If either is NULL, or memory is short, both are released and `*list`
 * becomes NULL, so one check after the last item covers them all. */
void json_list_add(json_t **list, json_t *item);

/* Releases `value`, which is NULL if it could not be built, and gives its text for free(). */
iqf_status json_into_text(json_t *value, char **text);

#endif
