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

static iqf_status memory_read(void *state, void *samples, int64_t max, int64_t *count, bool *ended)
{
    memory_reader *m = state;
    const int64_t left = (int64_t)m->bytes / m->frame_bytes - m->position;
    *count = IQF_MIN(max, left);
    *ended = *count == left;
    const char *from = m->samples + m->position * m->frame_bytes;
    const int64_t size = *count * m->frame_bytes;
    const int slices = bare_samples_slices(size, m->threads);
#pragma omp parallel for num_threads(slices) if (slices > 1)
    for (int i = 0; i < slices; i++) {
        const int64_t begin = size * i / slices, end = size * (i + 1) / slices;
        memcpy((char *)samples + begin, from + begin, end - begin);
    }
    m->position += *count;
    return IQF_OK;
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
    .close = memory_close,
};
