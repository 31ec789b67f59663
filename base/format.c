#include "base/format.h"

#include <string.h>

#include "base/bytes.h"
#include "base/simd.h"
#include "base/text.h"

static const struct {
    const char *name, *alias;
    size_t bytes;
} scalars[] = {
    [IQF_F32] = {"f32", "f32", 4}, [IQF_F64] = {"f64", "f64", 8}, [IQF_I8] = {"i8", "s8", 1},
    [IQF_U8] = {"u8", "u8", 1},    [IQF_I16] = {"i16", "s16", 2}, [IQF_U16] = {"u16", "u16", 2},
    [IQF_I32] = {"i32", "s32", 4}, [IQF_U32] = {"u32", "u32", 4}, [IQF_I24] = {"i24", "s24", 3},
};

size_t iqf_scalar_bytes(iqf_scalar scalar)
{
    return scalars[scalar].bytes;
}

size_t iqf_format_bytes(iqf_format format)
{
    return scalars[format.scalar].bytes * (format.is_complex ? 2 : 1);
}

bool format_parse(const char *name, iqf_format *format)
{
    const bool is_complex = text_starts_with(name, "c");
    if (!is_complex && !text_starts_with(name, "r"))
        return false;
    for (size_t i = 0; i < IQF_COUNT(scalars); i++) {
        if (!text_starts_with(name + 1, scalars[i].name) &&
            !text_starts_with(name + 1, scalars[i].alias))
            continue;
        const char *order = name + 1 + strlen(scalars[i].name);
        const bool big = text_equal(order, "_be");
        if (*order && (!big || i == IQF_I24) && !text_equal(order, "_le"))
            return false;
        *format = (iqf_format){(iqf_scalar)i, is_complex, big && scalars[i].bytes > 1};
        return true;
    }
    return false;
}

const char *format_name(char buffer[FORMAT_NAME_SIZE], iqf_format format)
{
    const char *order = format.big_endian ? "_be" : "_le";
    text_format(buffer, FORMAT_NAME_SIZE, "%c%s%s", format.is_complex ? 'c' : 'r',
                scalars[format.scalar].name, scalars[format.scalar].bytes > 1 ? order : "");
    return buffer;
}

#define CONVERT(type, formula)                                                                     \
    for (size_t i = 0; i < count; i++) {                                                           \
        type v;                                                                                    \
        memcpy(&v, in + i * sizeof v, sizeof v);                                                   \
        out[i] = (float)(formula);                                                                 \
    }                                                                                              \
    break

SIMD_CLONES static void from_little_endian(iqf_scalar scalar, const unsigned char *restrict in,
                                           size_t count, float *restrict out)
{
    switch (scalar) {
    case IQF_F32:
        CONVERT(float, v);
    case IQF_F64:
        CONVERT(double, v);
    case IQF_I8:
        CONVERT(int8_t, (float)v * 0x1p-7f);
    case IQF_U8:
        CONVERT(uint8_t, ((float)v - 127.5f) * 0x1p-7f);
    case IQF_I16:
        CONVERT(int16_t, (float)v * 0x1p-15f);
    case IQF_U16:
        CONVERT(uint16_t, ((float)v - 32767.5f) * 0x1p-15f);
    case IQF_I32:
        CONVERT(int32_t, (float)v * 0x1p-31f);
    case IQF_U32:
        CONVERT(uint32_t, (v - 2147483647.5) * 0x1p-31);
    case IQF_I24:
        for (size_t i = 0; i < count; i++)
            out[i] = (float)(int32_t)(bytes_little(in + 3 * i, 3) << 8) * 0x1p-31f;
    }
}

void format_to_floats(iqf_format format, const void *in, size_t count, float *out)
{
    if (!format.big_endian) {
        from_little_endian(format.scalar, in, count, out);
        return;
    }
    enum { CHUNK = 512 };
    const size_t width = scalars[format.scalar].bytes;
    unsigned char swapped[CHUNK * sizeof(double)] = {0};
    for (size_t done = 0; done < count; done += CHUNK) {
        const size_t n = IQF_MIN(CHUNK, count - done);
        const unsigned char *bytes = (const unsigned char *)in + done * width;
        for (size_t i = 0; i < n * width; i++)
            swapped[i] = bytes[i ^ (width - 1)];
        from_little_endian(format.scalar, swapped, n, out + done);
    }
}
