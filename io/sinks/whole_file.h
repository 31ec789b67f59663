/* A file that is written whole, again and again: a picture, or a table of totals. */
#ifndef IQF_WHOLE_FILE_H
#define IQF_WHOLE_FILE_H

#include "io/sinks/file_sink.h"

/* Appends all of a file's contents. */
typedef iqf_status whole_file_filler(void *user, output_file *file);

/* The filler for a file that is one text, to which it adds a line end. */
iqf_status whole_file_fill_text(void *text, output_file *file);

/* Replaces a regular file whole or not at all, whatever happens meanwhile, and makes its folder if
 * need be. It waits for the disk. */
iqf_status whole_file_replace(const char *path, whole_file_filler *fill, void *user);

bool whole_file_can_replace(const char *path);

/* For a sink's open, publish and finish. The filler is given the sink, and the first must be quick.
 * A target that cannot be replaced, such as a pipe, is written only by the last. */
iqf_status whole_file_open(file_sink *sink, whole_file_filler *fill_empty);
iqf_status whole_file_refresh(file_sink *sink, whole_file_filler *fill);
iqf_status whole_file_finish(file_sink *sink, whole_file_filler *fill);

#endif
