/* The header of a WAV file of 32-bit floats. */
#ifndef IQF_WAV_H
#define IQF_WAV_H

#include "base/status.h"

enum { WAV_HEADER_SIZE = 94, WAV_MAX_CHANNELS = UINT16_MAX / sizeof(float) };

/* Past 4 GiB the header becomes RF64 (EBU Tech 3306), at the same size. */
void wav_make_header(uint8_t header[WAV_HEADER_SIZE], int channels, uint32_t rate_hz,
                     int64_t frames);

#endif
