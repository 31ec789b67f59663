#include "io/sinks/recent_rows.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void remember(void *user, const void *data, size_t size)
{
    recent_rows *r = user;
    const size_t taken = IQF_MIN(size, RECENT_BYTES / 2);
    if (taken < size || r->size + taken > RECENT_BYTES) {
        const size_t kept = RECENT_BYTES / 2 - taken;
        memmove(r->text, r->text + r->size - kept, kept);
        r->size = kept;
    }
    memcpy(r->text + r->size, (const char *)data + size - taken, taken);
    r->size += taken;
}

void recent_rows_watch(recent_rows *recent, output_file *file)
{
    file->observer = remember;
    file->observer_user = recent;
}

/* The last place at which `text` has this whole line; or NULL. */
static const char *find_line(const char *text, size_t size, const char *line, size_t length)
{
    const char *last = NULL;
    for (const char *at = text; (at = memmem(at, text + size - at, line, length)); at++)
        last = at == text || at[-1] == '\n' ? at : last;
    return last;
}

static void append_missing(const recent_rows *r, const char *tail, size_t size, output_file *file)
{
    const char *before = memrchr(tail, '\n', size - 1), *line = before ? before + 1 : tail;
    const size_t length = tail + size - line;
    const char *found = find_line(r->text, r->size, line, length), *end = r->text + r->size;
    if (!found)
        return;
    const char *next = found + length, *next_end = memchr(next, '\n', end - next);
    if (next_end && !find_line(tail, size, next, next_end + 1 - next)) /* else it was only sorted */
        output_write(file, next, end - next);
}

iqf_status recent_rows_restore(const recent_rows *recent, output_file *file)
{
    char *tail = iqf_calloc(RECENT_BYTES + 1, 1);
    if (!tail)
        return IQF_FAILED;
    const int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    ssize_t size =
        fd < 0 ? 0 : pread(fd, tail, RECENT_BYTES, IQF_MAX(file->committed - RECENT_BYTES, 0));
    if (size > 0 && tail[size - 1] != '\n') {
        tail[size++] = '\n';
        output_text(file, "\n");
    }
    if (size > 0)
        append_missing(recent, tail, size, file);
    if (fd >= 0)
        close(fd);
    free(tail);
    return output_commit(file);
}
