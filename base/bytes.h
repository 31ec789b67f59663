/* Numbers in binary headers, at any alignment and in either byte order. */
#ifndef IQF_BYTES_H
#define IQF_BYTES_H

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline uint64_t bytes_unsigned(const void *from, int count, bool big_endian)
{
    uint64_t value = 0;
    for (int i = 0; i < count; i++)
        value = value << 8 | ((const uint8_t *)from)[big_endian ? i : count - 1 - i];
    return value;
}

static inline uint64_t bytes_little(const void *from, int count)
{
    return bytes_unsigned(from, count, false);
}

static inline double from_half(uint64_t bits)
{
    const int exponent = (int)(bits >> 10 & 31);
    const double fraction = (double)(bits & 1023), special = fraction == 0 ? INFINITY : NAN;
    const double size = exponent == 0   ? ldexp(fraction, -24)
                        : exponent < 31 ? ldexp(1024 + fraction, exponent - 25)
                                        : special;
    return bits >> 15 ? -size : size;
}

/* An IEEE float of 2, 4 or 8 bytes. */
static inline double bytes_real(const void *from, int count, bool big_endian)
{
    const uint64_t bits = bytes_unsigned(from, count, big_endian);
    const uint32_t low = (uint32_t)bits;
    double wide;
    float single;
    memcpy(&wide, &bits, sizeof wide);
    memcpy(&single, &low, sizeof single);
    return count == 8 ? wide : count == 4 ? single : from_half(bits);
}

#endif
