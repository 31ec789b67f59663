#include "io/formats/wav.h"

enum { TAG_FLOAT = 3, DS64_BYTES = 28, FMT_BYTES = 18 };

static uint8_t *put(uint8_t *at, uint64_t value, int bytes)
{
    for (int i = 0; i < bytes; i++)
        *at++ = (uint8_t)(value >> 8 * i);
    return at;
}

static uint8_t *put_id(uint8_t *at, const char *id)
{
    while (*id)
        *at++ = (uint8_t)*id++;
    return at;
}

static uint8_t *put_chunk(uint8_t *at, const char *id, uint64_t size)
{
    return put(put_id(at, id), size, 4);
}

void wav_make_header(uint8_t header[WAV_HEADER_SIZE], int channels, uint32_t rate_hz,
                     int64_t frames)
{
    const uint64_t frame_bytes = (uint64_t)channels * sizeof(float);
    const uint64_t data_bytes = (uint64_t)frames * frame_bytes;
    const uint64_t riff_bytes = WAV_HEADER_SIZE - 8 + data_bytes;
    const bool rf64 = riff_bytes >= UINT32_MAX;

    uint8_t *at = put_chunk(header, rf64 ? "RF64" : "RIFF", rf64 ? UINT32_MAX : riff_bytes);
    at = put_id(at, "WAVE");

    at = put_chunk(at, rf64 ? "ds64" : "JUNK", DS64_BYTES); /* readers skip JUNK */
    at = put(at, riff_bytes, 8);
    at = put(at, data_bytes, 8);
    at = put(at, (uint64_t)frames, 8);
    at = put(at, 0, 4); /* no other chunk is large */

    at = put_chunk(at, "fmt ", FMT_BYTES);
    at = put(at, TAG_FLOAT, 2);
    at = put(at, (uint64_t)channels, 2);
    at = put(at, rate_hz, 4);
    at = put(at, IQF_MIN(rate_hz * frame_bytes, UINT32_MAX), 4);
    at = put(at, frame_bytes, 2);
    at = put(at, 8 * sizeof(float), 2);
    at = put(at, 0, 2); /* no extension */

    at = put_chunk(at, "fact", 4);
    at = put(at, rf64 ? UINT32_MAX : (uint64_t)frames, 4);

    put_chunk(at, "data", rf64 ? UINT32_MAX : data_bytes);
}
