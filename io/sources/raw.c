/* A file of bare samples. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "io/formats/file_type.h"
#include "io/sources/bare_samples.h"
#include "io/sources/sample_file.h"

static bool raw_claims(const char *input)
{
    return true;
}

/* Any bytes pass for samples, so a container would be misread without a sign of trouble. */
static iqf_status check_not_container(const sample_file *file, const input_info *info)
{
    char head[FILE_TYPE_HEAD_SIZE];
    const ssize_t size = pread(file->fd, head, sizeof head, 0);
    if (size < 0)
        return IQF_FAIL("cannot read '%s': %s", file->path, strerror(errno));
    const char *container = file_type_container(file->path, head, (size_t)size);
    if (container && !info->format_from)
        return IQF_REFUSE("'%s' is %s, which iqflow does not read; convert it to SigMF or bare "
                          "samples, or give --format to take all its bytes as samples",
                          file->path, container);
    if (container)
        iqf_log(IQF_LOG_WARNING, "'%s' seems to be %s, but all its bytes are taken as samples",
                file->path, container);
    return IQF_OK;
}

static iqf_status raw_open(void *state, const char *input, int threads, input_info *info)
{
    sample_file *file = state;
    IQF_TRY(sample_file_open(file, input, threads, info));
    IQF_TRY(check_not_container(file, info));
    IQF_TRY(bare_samples_describe(input, info));
    IQF_TRY(sample_file_add_extent(file, 0, 0));
    return sample_file_measure(file, file->file_bytes, info);
}

const source_type raw_source = {
    .name = "raw",
    .state_size = sizeof(sample_file),
    .claims = raw_claims,
    .open = raw_open,
    .seek = sample_file_seek,
    .read = sample_file_read,
    .close = sample_file_close,
};
