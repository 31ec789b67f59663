#include "io/formats/packed_samples.h"

#include "io/formats/bare_samples.h"

iqf_status packed_samples_read(void *state, void *samples, int64_t max, int64_t *count, bool *ended)
{
    packed_samples *s = state;
    const int64_t size = IQF_MIN(max, INT64_MAX / s->frame_bytes) * s->frame_bytes;
    int64_t got;
    const iqf_status status = packed_read(&s->file, samples, size, &got);
    s->bytes += got;
    *count = got / s->frame_bytes;
    *ended = got < size;
    IQF_TRY(status);
    return *ended ? bare_samples_check_length(s->file.path, s->bytes, s->frame_bytes) : IQF_OK;
}

iqf_status packed_samples_seek(void *state, int64_t index)
{
    int64_t count;
    bool ended;
    IQF_TRY(packed_samples_read(state, NULL, index, &count, &ended));
    return ended ? IQF_REFUSE("'%s' ends after %lld samples, before the part that was asked for",
                              ((packed_samples *)state)->file.path, (long long)count)
                 : IQF_OK;
}

iqf_status packed_samples_count(void *state, int64_t *samples)
{
    bool ended;
    return packed_samples_read(state, NULL, INT64_MAX, samples, &ended);
}

void packed_samples_close(void *state)
{
    packed_close(&((packed_samples *)state)->file);
}
