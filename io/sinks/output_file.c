#include "io/sinks/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

enum { AT_END = -1 };

iqf_status output_open(output_file *file, const char *path)
{
    file->is_stdout = strcmp(path, "-") == 0;
    file->fd = file->is_stdout ? STDOUT_FILENO
                               : open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (file->fd < 0)
        return IQF_FAIL("cannot create '%s': %s", path, strerror(errno));
    file->path = path;
    file->written = file->committed = 0;
    struct stat about;
    file->is_regular = !file->is_stdout && fstat(file->fd, &about) == 0 && S_ISREG(about.st_mode);
    return IQF_OK;
}

iqf_status output_continue(output_file *file, const char *path, int fd, int64_t size)
{
    file->path = path;
    file->fd = fd;
    file->is_regular = true;
    file->written = file->committed = size;
    if (ftruncate(fd, size) != 0 || lseek(fd, size, SEEK_SET) < 0)
        return IQF_FAIL("cannot write '%s': %s", path, strerror(errno));
    return IQF_OK;
}

/* Returns 0 or an errno value. */
static int write_fully(int fd, const char *data, size_t size, int64_t offset)
{
    for (size_t done = 0; done < size;) {
        const ssize_t put = offset == AT_END
                                ? write(fd, data + done, size - done)
                                : pwrite(fd, data + done, size - done, offset + (int64_t)done);
        if (put >= 0) {
            done += (size_t)put;
        } else if (errno == EAGAIN) { /* we may have inherited a non-blocking pipe */
            if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1) < 0 && errno != EINTR)
                return errno;
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

static void append(output_file *file, const void *data, size_t size)
{
    if (!file->error)
        file->error = write_fully(file->fd, data, size, AT_END);
    file->written += (int64_t)size;
}

static void drain(output_file *file)
{
    append(file, file->buffer, file->buffered);
    file->buffered = 0;
}

void output_write(output_file *file, const void *data, size_t size)
{
    if (size > sizeof file->buffer - file->buffered)
        drain(file);
    if (size >= sizeof file->buffer) {
        append(file, data, size);
        return;
    }
    memcpy(file->buffer + file->buffered, data, size);
    file->buffered += size;
}

void output_text(output_file *file, const char *text)
{
    output_write(file, text, strlen(text));
}

void output_print(output_file *file, const char *format, ...)
{
    char text[OUTPUT_PRINT_LIMIT + 1];
    va_list args;
    va_start(args, format);
    const int length = text_vformat(text, sizeof text, format, args);
    va_end(args);
    if (length >= 0 && length <= OUTPUT_PRINT_LIMIT)
        output_write(file, text, (size_t)length);
    else if (!file->error)
        file->error = EOVERFLOW;
}

/* Makes the file end with its trailer after `size` bytes. Returns 0 or an errno value. */
static int end_at(const output_file *file, int64_t size)
{
    const size_t trailer = file->trailer && size > 0 ? strlen(file->trailer) : 0;
    if (file->is_regular && ftruncate(file->fd, size + (int64_t)trailer) != 0)
        return errno;
    return write_fully(file->fd, file->trailer, trailer, size);
}

static iqf_status outcome(const output_file *file)
{
    if (!file->error)
        return IQF_OK;
    const char *cause = file->error == ESPIPE  ? "this format needs a regular file, not a pipe"
                        : file->error == EPIPE ? "the reader has closed the pipe"
                                               : strerror(file->error);
    if (file->is_stdout)
        return IQF_FAIL("cannot write to standard output: %s", cause);
    return IQF_FAIL("cannot write '%s': %s", file->path, cause);
}

/* The new records overwrite the old trailer. If they and the new one go in a single write, there is
 * no moment at which a killed program would leave the file without one. */
static void write_with_trailer(output_file *file)
{
    const size_t size = file->buffered + strlen(file->trailer);
    if (file->error || !file->is_regular || size > sizeof file->buffer)
        return;
    memcpy(file->buffer + file->buffered, file->trailer, size - file->buffered);
    file->error = write_fully(file->fd, file->buffer, size, file->written);
}

iqf_status output_commit(output_file *file)
{
    if (file->trailer)
        write_with_trailer(file);
    drain(file);
    if (!file->error && file->trailer)
        file->error = end_at(file, file->written);
    if (!file->error)
        file->committed = file->written;
    else if (file->is_regular)
        (void)end_at(file, file->committed); /* the first error is the one to report */
    return outcome(file);
}

iqf_status output_commit_header(output_file *file, const void *header, size_t size)
{
    if (file->written == 0 && file->buffered == 0)
        output_write(file, header, size);
    IQF_TRY(output_commit(file));
    file->error = write_fully(file->fd, header, size, 0);
    return outcome(file);
}

iqf_status output_close(output_file *file)
{
    (void)output_commit(file); /* its error is kept */
    /* A network file system may report a full disk only now. */
    if (!file->is_stdout && close(file->fd) != 0 && !file->error)
        file->error = errno;
    const iqf_status status = outcome(file);
    file->path = NULL;
    return status;
}

void output_abandon(output_file *file)
{
    if (file->path && file->is_regular)
        (void)end_at(file, file->committed); /* a failure is being reported already */
    if (file->path && !file->is_stdout)
        close(file->fd);
    file->path = NULL;
}
