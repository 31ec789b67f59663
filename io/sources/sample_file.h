/* Samples in a regular file, read straight into the caller's memory. A container's source parses
 * its header, says where the samples lie, and leaves seeking and reading to this. */
#ifndef IQF_SAMPLE_FILE_H
#define IQF_SAMPLE_FILE_H

#include "io/source.h"

/* Samples that lie side by side, up to the first one of the next extent. */
typedef struct file_extent {
    int64_t first_sample;
    int64_t first_byte;
} file_extent;

typedef struct sample_file {
    const char *path; /* NULL until the file is open */
    int fd;
    int threads;
    int64_t file_bytes;
    int64_t frame_bytes; /* of one sample of every channel */
    file_extent *extents;
    size_t extent_count;
    size_t extent; /* the one that holds `position`, or an earlier one */
    int64_t samples;
    int64_t position;
} sample_file;

/* The first three are called in this order. Opening adds the file to `info->files`. */
iqf_status sample_file_open(sample_file *file, const char *path, int threads, input_info *info);

/* Extents are added in ascending order, the first at sample 0. */
iqf_status sample_file_add_extent(sample_file *file, int64_t first_sample, int64_t first_byte);

/* Counts the samples that lie before `end_byte`, in the format and channels that `info` gives. */
iqf_status sample_file_measure(sample_file *file, int64_t end_byte, input_info *info);

/* The callbacks of a source whose state is a sample_file. */
iqf_status sample_file_seek(void *state, int64_t index);
iqf_status sample_file_read(void *state, void *samples, int64_t max, int64_t *count, bool *ended);
void sample_file_close(void *state);

#endif
