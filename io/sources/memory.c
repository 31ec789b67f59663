#include "io/sources/memory.h"

#include <string.h>

#include "io/formats/bare_samples.h"

static iqf_status memory_open(void *state, const char *input, int threads, input_info *info)
{
    memory_reader *m = state;
    IQF_TRY(bare_samples_describe(input, info));
    m->threads = threads;
    m->frame_bytes = bare_samples_frame_bytes(info);
    info->samples = (int64_t)m->bytes / m->frame_bytes;
    info->samples_from = "buffer size";
    return bare_samples_check_length(input, (int64_t)m->bytes, m->frame_bytes);
}

static iqf_status memory_seek(void *state, int64_t index)
{
    ((memory_reader *)state)->position = index;
    return IQF_OK;
}

static int copy_bytes(const void *from, int64_t offset, char *to, int64_t bytes)
{
    memcpy(to, (const char *)from + offset, bytes);
    return 0;
}

static iqf_status memory_read(void *state, void *samples, int64_t max, int64_t *count, bool *ended)
{
    memory_reader *m = state;
    const int64_t left = (int64_t)m->bytes / m->frame_bytes - m->position;
    *count = IQF_MIN(max, left);
    *ended = *count == left;
    const shared_read reading = {copy_bytes, m->samples, m->frame_bytes, m->threads, m->watcher};
    if (!m->is_in_place)
        shared_read_run(&reading, m->position * m->frame_bytes, samples, *count * m->frame_bytes);
    m->position += *count;
    return IQF_OK;
}

static void memory_watch(void *state, read_watcher watcher)
{
    ((memory_reader *)state)->watcher = watcher;
}

static void memory_close(void *state)
{
}

const source_type memory_source = {
    .name = "memory",
    .state_size = sizeof(memory_reader),
    .open = memory_open,
    .seek = memory_seek,
    .read = memory_read,
    .watch = memory_watch,
    .close = memory_close,
};
