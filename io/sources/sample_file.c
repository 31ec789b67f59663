#include "io/sources/sample_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/sources/bare_samples.h"

iqf_status sample_file_open(sample_file *file, const char *path, int threads, input_info *info)
{
    IQF_TRY(text_list_add(&info->files, path));
    file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO must not hold us here */
    if (file->fd < 0)
        return IQF_REFUSE("cannot read '%s': %s", path, strerror(errno));
    file->path = info->files.items[info->files.count - 1];
    file->threads = threads;

    struct stat about;
    if (fstat(file->fd, &about) != 0)
        return IQF_FAIL("cannot read '%s': %s", path, strerror(errno));
    if (!S_ISREG(about.st_mode))
        return IQF_REFUSE("cannot read '%s': it is %s", path,
                          S_ISDIR(about.st_mode) ? "a folder" : "not a regular file");
    file->file_bytes = about.st_size;
    (void)posix_fadvise(file->fd, 0, 0, POSIX_FADV_SEQUENTIAL); /* only a hint */
    return IQF_OK;
}

iqf_status sample_file_add_extent(sample_file *file, int64_t first_sample, int64_t first_byte)
{
    const size_t count = file->extent_count;
    if ((count & (count - 1)) == 0) { /* full whenever the count is a power of two */
        file_extent *larger = iqf_realloc(file->extents, 2 * count, sizeof *larger);
        if (!larger)
            return IQF_FAILED;
        file->extents = larger;
    }
    file->extents[file->extent_count++] = (file_extent){first_sample, first_byte};
    return IQF_OK;
}

iqf_status sample_file_measure(sample_file *file, int64_t end_byte, input_info *info)
{
    file->frame_bytes = bare_samples_frame_bytes(info);
    const file_extent *last = &file->extents[file->extent_count - 1];
    const int64_t bytes = last->first_sample * file->frame_bytes + end_byte - last->first_byte;
    IQF_TRY(bare_samples_check_length(file->path, bytes, file->frame_bytes));
    info->samples = file->samples = bytes / file->frame_bytes;
    info->samples_from = "file size";
    return IQF_OK;
}

iqf_status sample_file_seek(void *state, int64_t index)
{
    sample_file *file = state;
    file->position = IQF_MIN(index, file->samples);
    file->extent = 0;
    return IQF_OK;
}

/* Returns 0 or an errno value, since a message would stay with the thread that set it. */
static int read_fully(int fd, char *out, int64_t size, int64_t offset)
{
    for (int64_t done = 0; done < size;) {
        const ssize_t got = pread(fd, out + done, (size_t)(size - done), offset + done);
        if (got == 0)
            return ENODATA;
        if (got < 0 && errno != EINTR)
            return errno;
        done += IQF_MAX(got, 0);
    }
    return 0;
}

static iqf_status read_bytes(const sample_file *file, char *out, int64_t size, int64_t offset)
{
    const int slices = bare_samples_slices(size, file->threads);
    int error = 0;
#pragma omp parallel for num_threads(slices) if (slices > 1) reduction(max : error)
    for (int i = 0; i < slices; i++) {
        const int64_t begin = size * i / slices, end = size * (i + 1) / slices;
        const int result = read_fully(file->fd, out + begin, end - begin, offset + begin);
        error = IQF_MAX(error, result);
    }
    if (error == 0)
        return IQF_OK;
    return IQF_FAIL("cannot read '%s': %s", file->path,
                    error == ENODATA ? "it became shorter during the run" : strerror(error));
}

/* Moves on to the extent that holds the position, and returns the sample at which it ends. */
static int64_t enter_extent(sample_file *file)
{
    for (; file->extent + 1 < file->extent_count; file->extent++)
        if (file->extents[file->extent + 1].first_sample > file->position)
            return file->extents[file->extent + 1].first_sample;
    return file->samples;
}

iqf_status sample_file_read(void *state, void *samples, int64_t max, int64_t *count, bool *ended)
{
    sample_file *file = state;
    const int64_t stop = file->position + IQF_MIN(max, file->samples - file->position);
    *count = 0;
    *ended = false;
    while (file->position < stop) {
        const int64_t extent_end = enter_extent(file);
        const file_extent *extent = &file->extents[file->extent];
        const int64_t run = IQF_MIN(stop, extent_end) - file->position;
        const int64_t skipped = (file->position - extent->first_sample) * file->frame_bytes;
        IQF_TRY(read_bytes(file, (char *)samples + *count * file->frame_bytes,
                           run * file->frame_bytes, extent->first_byte + skipped));
        file->position += run;
        *count += run;
    }
    *ended = file->position == file->samples;
    return IQF_OK;
}

void sample_file_close(void *state)
{
    sample_file *file = state;
    if (file->path)
        close(file->fd);
    free(file->extents);
    *file = (sample_file){0};
}
