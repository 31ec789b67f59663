/* The start of the state of a sink that writes lines of text. Its lines go to whatever file has the
 * target's name, so none is lost when that is edited, replaced, moved or removed during the run. */
#ifndef IQF_ROW_SINK_H
#define IQF_ROW_SINK_H

#include "io/sinks/file_sink.h"
#include "io/sinks/recent_rows.h"

typedef struct row_sink {
    file_sink base;
    void (*write_header)(file_sink *sink); /* or NULL; set it before opening */
    recent_rows recent;
} row_sink;

iqf_status row_sink_open(void *state);

/* In place of that, for a file that is appended to. */
iqf_status row_sink_continue(row_sink *s);

/* Comes before each block's lines. */
iqf_status row_sink_follow(row_sink *s);

iqf_status row_sink_finish(void *state);

#endif
