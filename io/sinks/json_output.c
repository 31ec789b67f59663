#include "io/sinks/json_output.h"

#include <math.h>

#include "base/text.h"
#include "base/utc.h"

void output_json_text(output_file *file, const char *before, const char *text)
{
    output_text(file, before);
    if (!text) {
        output_text(file, "null");
        return;
    }
    output_text(file, "\"");
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '"' || *c == '\\')
            output_print(file, "\\%c", *c);
        else if (*c < ' ')
            output_print(file, "\\u%04x", *c);
        else
            output_write(file, c, 1);
    }
    output_text(file, "\"");
}

void output_json_number(output_file *file, const char *before, double number)
{
    char text[TEXT_NUMBER_SIZE];
    output_text(file, before);
    output_text(file, isfinite(number) ? text_from_double(text, number) : "null");
}

void output_json_utc(output_file *file, const char *before, int64_t utc_ns)
{
    char text[UTC_TEXT_SIZE];
    output_json_text(file, before, utc_ns == IQF_UTC_UNKNOWN ? NULL : utc_format(text, utc_ns));
}

void output_json_numbers(output_file *file, const char *before, const double *numbers, int count,
                         double origin)
{
    output_text(file, before);
    output_text(file, "[");
    for (int i = 0; i < count; i++)
        output_json_number(file, i ? ", " : "", origin + numbers[i]);
    output_text(file, "]");
}

static int append_dumped(const char *text, size_t size, void *file)
{
    output_write(file, text, size);
    return 0;
}

iqf_status output_json_value(output_file *file, const json_t *value)
{
    if (json_dump_callback(value, append_dumped, file, JSON_ENCODE_ANY) != 0)
        return IQF_FAIL("cannot write '%s': out of memory", file->path);
    return IQF_OK;
}
