/* The library's way with numbers and unknown names, for front ends. */
#include "base/text.h"
#include "iqflow.h"

bool iqf_parse_number(const char *text, double *value)
{
    return text_to_number(text, value);
}

iqf_status iqf_refuse_name(const char *what, const char *given, const char *const *names)
{
    return name_refuse(what, given, names);
}
