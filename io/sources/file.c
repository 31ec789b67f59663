/* One regular file: a container, or bare samples. */
#include "io/containers/container.h"
#include "io/formats/bare_samples.h"
#include "io/formats/file_name.h"
#include "io/formats/file_type.h"
#include "io/source.h"

/* Any bytes pass for samples, so a file that only seems to be something else would be misread
 * without a sign of trouble. */
static iqf_status read_bare(sample_file *file, const char *seems, input_info *info)
{
    if (seems && !info->format_from)
        return IQF_REFUSE("'%s' seems to be %s, but cannot be read as one; unpack or rename "
                          "it, or give --format to take all its bytes as samples",
                          file->path, seems);
    if (seems)
        iqf_log(IQF_LOG_WARNING, "'%s' seems to be %s, but all its bytes are taken as samples",
                file->path, seems);
    IQF_TRY(bare_samples_describe(file->path, info));
    IQF_TRY(sample_file_take(file, 0, file->file_bytes, info));
    return sample_file_finish(file, info);
}

static iqf_status file_open(void *state, const char *input, int threads, input_info *info)
{
    static container_reader *const readers[FILE_TYPE_COUNT] = {
        [FILE_WAV] = wav_read, [FILE_NPY] = npy_read, [FILE_BLUE] = blue_read};
    sample_file *file = state;
    char head[FILE_TYPE_HEAD_SIZE];
    IQF_TRY(sample_file_open(file, input, threads, info));
    const size_t size = (size_t)IQF_MIN(file->file_bytes, FILE_TYPE_HEAD_SIZE);
    IQF_TRY(sample_file_peek(file, 0, head, size));
    const file_type by_bytes = file_type_of_bytes(head, size), by_name = file_type_of_name(input);
    container_reader *read = by_name == FILE_SDRIQ ? sdriq_read : readers[by_bytes];
    if (!read)
        return read_bare(file, file_type_phrase(by_bytes ? by_bytes : by_name), info);
    IQF_TRY(iqf_within(read(file, info), "'%s'", input));
    file_name_learn(input, false, info);
    return sample_file_finish(file, info);
}

const source_type file_source = {
    .name = "file",
    .state_size = sizeof(sample_file),
    .open = file_open,
    .seek = sample_file_seek,
    .read = sample_file_read,
    .watch = sample_file_watch,
    .close = sample_file_close,
};
