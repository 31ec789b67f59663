/* A buffered output file that stays readable whatever happens to the run.
 *
 * A sink appends whole records and then commits them. Appending reports nothing: the first error
 * is kept, and the commit returns it after cutting the file back to the commit before. */
#ifndef IQF_OUTPUT_FILE_H
#define IQF_OUTPUT_FILE_H

#include <stdatomic.h>

#include "io/sinks/disk_sync.h"

/* What a run lends to every file that its writing thread uses. */
typedef struct output_context {
    disk_sync *sync;         /* without one, each commit waits for the disk */
    const atomic_bool *stop; /* once it is set, a pipe's reader that is stuck or gone is left */
} output_context;

/* For the calling thread. */
void output_set_context(output_context context);

typedef void output_observer(void *user, const void *data, size_t size);

/* All zero is a closed file. */
typedef struct output_file {
    const char *path; /* NULL while closed */
    int fd;
    bool is_stdout;
    bool is_regular; /* a regular file that we created, and so may cut */
    bool is_on_disk; /* that, or a file that standard output was sent to */
    bool may_block;  /* a pipe or socket that cannot be made to refuse a write */
    bool is_left;    /* its reader was stuck or gone when the run was stopped */
    int error;       /* the first errno value */
    int64_t written, committed;

    /* Text that closes the format, or NULL. Every commit puts it after the records, where the next
     * ones overwrite it. */
    const char *trailer;

    output_observer *observer; /* is shown all that is appended; or NULL */
    void *observer_user;

    size_t buffered;
    char buffer[1 << 16];
} output_file;

/* Creates or truncates `path`, which must outlive the file, and makes its folder if that has gone.
 * "-" is standard output. It fails, and touches nothing, if another run has the file open. */
iqf_status output_open(output_file *file, const char *path);

/* Likewise, but goes on after the first `size` bytes of a regular file. Every write goes to the
 * file's end, even if something else has moved that. */
#define OUTPUT_AS_IT_IS INT64_MAX
iqf_status output_continue(output_file *file, const char *path, int64_t size);

void output_write(output_file *file, const void *data, size_t size);
void output_text(output_file *file, const char *text);

/* For numbers and short constant text: at most OUTPUT_PRINT_LIMIT bytes a call. */
enum { OUTPUT_PRINT_LIMIT = 1023 };
void output_print(output_file *file, const char *format, ...) IQF_PRINTF(2);

/* Comes between the records of a long commit. What reaches the file meanwhile then ends with a
 * whole record, if that is smaller than half the buffer or came in one call. */
void output_end_record(output_file *file);

/* Hands what was appended to the operating system, and has it synced within SYNC_INTERVAL_S. */
iqf_status output_commit(output_file *file);

/* Commits, and brings the `size` bytes at the start of the file up to date. The first call, on an
 * empty file, makes room for them. */
iqf_status output_commit_header(output_file *file, const void *header, size_t size);

/* Puts `size` zeros after the last commit, where the next records overwrite them. */
iqf_status output_pad(output_file *file, size_t size);

/* Whether the path still names this regular file, and the file ends at its last commit. */
bool output_is_untouched(const output_file *file);

/* Commits and closes. */
iqf_status output_close(output_file *file);

/* If the file is still open, cuts it back to the last commit and closes it without a word. */
void output_abandon(output_file *file);

/* Creates the folder that holds `path` and any above it, each synced as a new file is. */
iqf_status output_make_folder_of(const char *path);

/* These have a file that was written by other means synced, and a file's entry in its folder. */
iqf_status output_sync_soon(int fd, const char *path, int64_t bytes);
iqf_status output_sync_entry(const char *path);

#endif
