/* What a file's name and first bytes say about how it stores samples. */
#ifndef IQF_FILE_TYPE_H
#define IQF_FILE_TYPE_H

#include "base/format.h"

/* The sample format that the extension of a raw recording stands for, if there is one. */
bool file_type_raw(const char *path, iqf_format *format);

typedef enum file_type {
    FILE_OTHER, /* nothing suggests that it is more than bare samples or text */
    FILE_WAV,
    FILE_NPY,
    FILE_BLUE,
    FILE_SDRIQ,
    FILE_SIGMF_ARCHIVE,
    FILE_COMPRESSED,
    FILE_TYPE_COUNT
} file_type;

enum { FILE_TYPE_HEAD_SIZE = 4096 };
file_type file_type_of_name(const char *path);
file_type file_type_of_bytes(const char *head, size_t size);

/* Whether `head` starts with these bytes, among which a question mark stands for any. */
bool file_starts(const char *magic, size_t magic_size, const char *head, size_t size);
#define FILE_STARTS(magic, head, size) file_starts(magic, sizeof(magic) - 1, head, size)

/* Such as "a WAV file"; NULL for FILE_OTHER. */
const char *file_type_phrase(file_type type);

#endif
