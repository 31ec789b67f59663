#include "io/sinks/csv_cell.h"

#include <string.h>

static void write_quoted(output_file *file, const char *text, bool is_guarded)
{
    output_text(file, is_guarded ? "\"'" : "\"");
    for (const char *c = text; *c; c++) {
        if (*c == '"')
            output_text(file, "\"");
        output_write(file, c, 1);
    }
    output_text(file, "\"");
}

void output_cell(output_file *file, const char *text, bool is_text, bool is_last)
{
    const bool is_guarded = is_text && text && *text && strchr("=+-@\t\r", *text);
    if (is_guarded || (text && strpbrk(text, "\",;\r\n")))
        write_quoted(file, text, is_guarded);
    else if (text)
        output_text(file, text);
    output_text(file, is_last ? "\n" : ",");
    if (is_last)
        output_end_record(file);
}
