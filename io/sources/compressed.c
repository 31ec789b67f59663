/* Bare samples compressed with gzip, zstd, xz or bzip2, described by the rest of the file's name.
 */
#include <stdlib.h>
#include <string.h>

#include "io/formats/bare_samples.h"
#include "io/formats/file_type.h"
#include "io/formats/packed_samples.h"
#include "io/source.h"

static bool compressed_claims(const char *input)
{
    return file_type_of_name(input) == FILE_COMPRESSED;
}

static iqf_status start(packed_samples *s, const char *path)
{
    packed_entry entry;
    packed_close(&s->file);
    IQF_TRY(packed_open(&s->file, path, false));
    return packed_next(&s->file, &entry);
}

static iqf_status check_is_bare(packed_samples *s, const char *path, const char *inner_name)
{
    char head[FILE_TYPE_HEAD_SIZE];
    int64_t size;
    IQF_TRY(start(s, path));
    IQF_TRY(packed_read(&s->file, head, sizeof head, &size));
    const file_type by_bytes = file_type_of_bytes(head, (size_t)size);
    const char *holds = file_type_phrase(by_bytes ? by_bytes : file_type_of_name(inner_name));
    if (holds || text_ends_with(inner_name, ".tar"))
        return IQF_REFUSE("'%s' holds %s; unpack it first", path, holds ? holds : "a tar archive");
    return IQF_OK;
}

static iqf_status compressed_open(void *state, const char *input, int threads, input_info *info)
{
    packed_samples *s = state;
    IQF_TRY(text_list_add(&info->files, input));
    const char *path = info->files.items[info->files.count - 1], *dot = strrchr(input, '.');
    char *inner_name = text_new("%.*s", (int)(dot - input), input);
    iqf_status status = inner_name ? check_is_bare(s, path, inner_name) : IQF_FAILED;
    if (status == IQF_OK)
        status = bare_samples_describe(inner_name, info);
    free(inner_name);
    IQF_TRY(status);
    s->frame_bytes = bare_samples_frame_bytes(info);
    return start(s, path);
}

const source_type compressed_source = {
    .name = "compressed",
    .state_size = sizeof(packed_samples),
    .claims = compressed_claims,
    .open = compressed_open,
    .seek = packed_samples_seek,
    .read = packed_samples_read,
    .close = packed_samples_close,
    .count = packed_samples_count,
};
