/* Events as a table with a header row, quoted as RFC 4180 says. */
#include <string.h>

#include "io/sinks/event_value.h"
#include "io/sinks/file_sink.h"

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

/* NULL leaves the cell empty. An apostrophe keeps a spreadsheet from taking text for a formula. */
static void write_cell(output_file *file, const char *text, bool is_text, bool is_last)
{
    const bool is_guarded = is_text && text && *text && strchr("=+-@\t\r", *text);
    if (is_guarded || (text && strpbrk(text, "\",;\r\n")))
        write_quoted(file, text, is_guarded);
    else if (text)
        output_text(file, text);
    output_text(file, is_last ? "\n" : ",");
}

static iqf_status csv_open(void *state)
{
    file_sink *s = state;
    const iqf_stream *stream = s->request.stream;
    IQF_TRY(file_sink_open(state));
    for (int f = 0; f < stream->field_count; f++)
        write_cell(&s->file, stream->fields[f].name, true, f == stream->field_count - 1);
    return output_commit(&s->file);
}

static iqf_status csv_write(void *state, const iqf_block *block)
{
    file_sink *s = state;
    const iqf_stream *stream = block->stream;
    const iqf_value *value = block->values;
    char buffer[EVENT_VALUE_SIZE];
    for (int64_t event = 0; event < block->count; event++)
        for (int f = 0; f < stream->field_count; f++)
            write_cell(&s->file, event_value_text(buffer, stream->fields[f].type, *value++),
                       stream->fields[f].type == IQF_FIELD_TEXT, f == stream->field_count - 1);
    return output_commit(&s->file);
}

const sink_type events_csv_sink = {
    .kind = IQF_EVENTS,
    .endings = (const char *const[]){".csv", NULL},
    .state_size = sizeof(file_sink),
    .plan = file_sink_plan,
    .open = csv_open,
    .write = csv_write,
    .finish = file_sink_finish,
    .release = file_sink_release,
};
