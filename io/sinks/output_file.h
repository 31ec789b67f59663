/* A buffered output file that stays readable whatever happens to the run.
 *
 * A sink appends whole records and then commits them. Appending reports nothing: the first error
 * is kept, and the commit returns it after cutting the file back to the commit before. */
#ifndef IQF_OUTPUT_FILE_H
#define IQF_OUTPUT_FILE_H

#include "base/status.h"

/* All zero is a closed file. */
typedef struct output_file {
    const char *path; /* NULL while closed */
    int fd;
    bool is_stdout;
    bool is_regular; /* a regular file that we created, and so may cut */
    int error;       /* the first errno value */
    int64_t written, committed;

    /* Text that closes the format, or NULL. Every commit puts it after the records, where the next
     * ones overwrite it. */
    const char *trailer;

    size_t buffered;
    char buffer[1 << 16];
} output_file;

/* Creates or truncates `path`, which must outlive the file. "-" is standard output. */
iqf_status output_open(output_file *file, const char *path);

/* Goes on after the first `size` bytes of a regular file that is open as `fd`, and takes that over.
 */
iqf_status output_continue(output_file *file, const char *path, int fd, int64_t size);

void output_write(output_file *file, const void *data, size_t size);
void output_text(output_file *file, const char *text);

/* For numbers and short constant text: at most OUTPUT_PRINT_LIMIT bytes a call. */
enum { OUTPUT_PRINT_LIMIT = 1023 };
void output_print(output_file *file, const char *format, ...) IQF_PRINTF(2);

/* Hands what was appended to the operating system. */
iqf_status output_commit(output_file *file);

/* Commits, and brings the `size` bytes at the start of the file up to date. The first call, on an
 * empty file, makes room for them. */
iqf_status output_commit_header(output_file *file, const void *header, size_t size);

/* Commits and closes. */
iqf_status output_close(output_file *file);

/* If the file is still open, cuts it back to the last commit and closes it without a word. */
void output_abandon(output_file *file);

#endif
