/* What a file's name and first bytes say about how it stores samples. */
#ifndef IQF_FILE_TYPE_H
#define IQF_FILE_TYPE_H

#include "base/format.h"

/* The sample format that the extension of a raw recording stands for, if there is one. */
bool file_type_raw(const char *path, iqf_format *format);

/* Names the container, such as "a WAV file", that the extension or the first `size` bytes point
 * to. NULL when nothing suggests that the file is more than bare samples. */
enum { FILE_TYPE_HEAD_SIZE = 8 };
const char *file_type_container(const char *path, const void *head, size_t size);

#endif
