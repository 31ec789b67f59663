#include "base/json_values.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"

json_t *json_number_or_null(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *json_text_or_null(const char *text)
{
    json_t *value = text ? json_string(text) : json_null();
    char *plain = value ? NULL : text_new("%s", text);
    if (!plain)
        return value;
    for (char *c = plain; *c; c++)
        if (*c & 0x80)
            *c = '?';
    value = json_string(plain);
    free(plain);
    return value;
}

void json_list_add(json_t **list, json_t *item)
{
    if (json_array_append_new(*list, item) != 0) {
        json_decref(*list);
        *list = NULL;
    }
}

iqf_status json_into_text(json_t *value, char **text)
{
    *text = value ? json_dumps(value, JSON_REAL_PRECISION(15)) : NULL;
    json_decref(value);
    return *text ? IQF_OK : IQF_FAIL("out of memory for a JSON record");
}
