/* A compressed file or an archive, read from start to end through libarchive. */
#ifndef IQF_PACKED_FILE_H
#define IQF_PACKED_FILE_H

#include <archive.h>
#include <zlib.h>

#include "base/status.h"

/* All zero is a closed file. It must not move while it is open. */
typedef struct packed_file {
    const char *path;
    struct archive *archive;
    gzFile gzip;
    char buffer[1 << 16];
} packed_file;

typedef struct packed_entry {
    const char *name; /* NULL after the last entry; valid until the next */
    int64_t size;     /* -1 when unknown */
    int64_t offset;   /* of its bytes in the file, if they lie there as they are; else -1 */
} packed_entry;

/* An archive is tar or zip; anything else has one entry. Close it whether or not this succeeds. */
iqf_status packed_open(packed_file *file, const char *path, bool is_archive);
void packed_close(packed_file *file);

/* Moves to the next regular file. */
iqf_status packed_next(packed_file *file, packed_entry *entry);

/* Reads `size` bytes of the entry. Fewer come only at its end, or before a failure. */
iqf_status packed_read(packed_file *file, void *to, int64_t size, int64_t *got);

#endif
