#include "io/formats/packed_file.h"

#include <archive_entry.h>
#include <errno.h>
#include <string.h>

static iqf_status outcome(const packed_file *file, la_ssize_t result)
{
    if (result >= ARCHIVE_OK || result == ARCHIVE_WARN) /* such as a name that is not ASCII */
        return IQF_OK;
    const char *cause = archive_error_string(file->archive);
    return IQF_REFUSE("'%s' is damaged or cut short: %s", file->path, cause ? cause : "unreadable");
}

/* libarchive reads gzip too, but without checking its CRC. */
static la_ssize_t read_gzip(struct archive *archive, void *user, const void **bytes)
{
    packed_file *file = user;
    const int size = gzread(file->gzip, file->buffer, sizeof file->buffer);
    int code;
    const char *cause = gzerror(file->gzip, &code);
    *bytes = file->buffer;
    if (size > 0 || code == Z_OK)
        return size;
    const char *without_path = strrchr(cause, ':');
    archive_set_error(archive, EIO, "%s", without_path ? without_path + 2 : cause);
    return -1;
}

iqf_status packed_open(packed_file *file, const char *path, bool is_archive)
{
    file->path = path;
    file->gzip = gzopen(path, "rbe");
    if (!file->gzip)
        return IQF_REFUSE("cannot read '%s': %s", path, strerror(errno));
    struct archive *a = file->archive = archive_read_new();
    if (!a)
        return IQF_FAIL("out of memory for reading '%s'", path);
    if (is_archive) {
        archive_read_support_format_tar(a);
        archive_read_support_format_zip(a);
    } else {
        archive_read_support_format_raw(a);
    }
    if (!gzdirect(file->gzip))
        return outcome(file, archive_read_open(a, file, NULL, read_gzip, NULL));
    gzclose(file->gzip);
    file->gzip = NULL;
    archive_read_support_filter_zstd(a);
    archive_read_support_filter_xz(a);
    archive_read_support_filter_bzip2(a);
    return outcome(file, archive_read_open_filename(a, path, sizeof file->buffer));
}

void packed_close(packed_file *file)
{
    archive_read_free(file->archive);
    if (file->gzip)
        gzclose(file->gzip);
    file->archive = NULL;
    file->gzip = NULL;
}

/* A tar ends before its gzip does, and the CRC comes last. */
static iqf_status check_to_the_end(packed_file *file)
{
    const void *bytes;
    la_ssize_t size = file->gzip != NULL;
    while (size > 0)
        size = read_gzip(file->archive, file, &bytes);
    return outcome(file, size);
}

iqf_status packed_next(packed_file *file, packed_entry *entry)
{
    struct archive *a = file->archive;
    struct archive_entry *header = NULL;
    *entry = (packed_entry){NULL, -1, -1};
    while (!entry->name) {
        const int result = archive_read_next_header(a, &header);
        if (result == ARCHIVE_EOF)
            return check_to_the_end(file);
        IQF_TRY(outcome(file, result));
        if (archive_entry_filetype(header) == AE_IFREG)
            entry->name = archive_entry_pathname(header);
    }
    if (archive_entry_size_is_set(header))
        entry->size = archive_entry_size(header);
    if (!file->gzip && archive_filter_code(a, 0) == ARCHIVE_FILTER_NONE &&
        (archive_format(a) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
        archive_entry_sparse_count(header) == 0)
        entry->offset = archive_filter_bytes(a, 0);
    return IQF_OK;
}

iqf_status packed_read(packed_file *file, void *to, int64_t size, int64_t *got)
{
    enum { MOST_BYTES = 1 << 14 };
    /* A failing call loses what it had read, so no call asks for much. */
    for (*got = 0; *got < size;) {
        const la_ssize_t count = archive_read_data(file->archive, (char *)to + *got,
                                                   (size_t)IQF_MIN(size - *got, MOST_BYTES));
        if (count <= 0)
            return outcome(file, count < 0 ? ARCHIVE_FATAL : ARCHIVE_OK);
        *got += count;
    }
    return IQF_OK;
}
