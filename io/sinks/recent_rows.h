/* The last lines written to a file. An editor saves the file as it was when it was loaded, and
 * these put back the lines that were added meanwhile. */
#ifndef IQF_RECENT_ROWS_H
#define IQF_RECENT_ROWS_H

#include "io/sinks/output_file.h"

/* At least the last half of this is known. */
enum { RECENT_BYTES = 256 << 10 };

/* All zero is none. */
typedef struct recent_rows {
    size_t size;
    char text[RECENT_BYTES];
} recent_rows;

/* Keeps whatever is appended to the file from now on. */
void recent_rows_watch(recent_rows *recent, output_file *file);

/* For a regular file that has just been opened again, and is not watched yet. Ends its last line;
 * and if that line is a recent one, appends those that followed it. */
iqf_status recent_rows_restore(const recent_rows *recent, output_file *file);

#endif
