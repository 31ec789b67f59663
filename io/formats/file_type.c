#include "io/formats/file_type.h"

#include <string.h>
#include <zlib.h>

#include "base/bytes.h"
#include "base/text.h"

/* As rtl_433, GNU Radio and Universal Radio Hacker name their files. The 16 in "complex16" counts
 * the bits of I and Q together. */
static const struct {
    const char *extension, *format;
} aliases[] = {
    {"data", "cu8"},   {"complex16u", "cu8"}, {"complex16s", "cs8"},
    {"cfile", "cf32"}, {"complex", "cf32"},
};

static const struct {
    const char *ending;
    file_type type;
} endings[] = {
    {".wav", FILE_WAV},
    {".rf64", FILE_WAV},
    {".npy", FILE_NPY},
    {".blue", FILE_BLUE},
    {".sdriq", FILE_SDRIQ},
    {".sigmf", FILE_SIGMF_ARCHIVE},
    {".sigmf.gz", FILE_SIGMF_ARCHIVE},
    {".sigmf.xz", FILE_SIGMF_ARCHIVE},
    {".sigmf.zst", FILE_SIGMF_ARCHIVE},
    {".sigmf.zip", FILE_SIGMF_ARCHIVE},
    {".gz", FILE_COMPRESSED},
    {".zst", FILE_COMPRESSED},
    {".zstd", FILE_COMPRESSED},
    {".xz", FILE_COMPRESSED},
    {".bz2", FILE_COMPRESSED},
};

bool file_type_raw(const char *path, iqf_format *format)
{
    const char *dot = strrchr(path, '.');
    if (!dot)
        return false;
    for (size_t i = 0; i < IQF_COUNT(aliases); i++)
        if (text_equal(dot + 1, aliases[i].extension))
            return format_parse(aliases[i].format, format);
    return format_parse(dot + 1, format);
}

file_type file_type_of_name(const char *path)
{
    for (size_t i = 0; i < IQF_COUNT(endings); i++)
        if (text_ends_with(path, endings[i].ending))
            return endings[i].type;
    return FILE_OTHER;
}

bool file_starts(const char *magic, size_t magic_size, const char *head, size_t size)
{
    for (size_t i = 0; i < magic_size; i++)
        if (i == size || (magic[i] != '?' && magic[i] != head[i]))
            return false;
    return true;
}

/* Its three bytes of magic are too few, so the flags must be possible too. */
static bool is_gzip(const char *head, size_t size)
{
    return FILE_STARTS("\x1f\x8b\x08?", head, size) && !(head[3] & 0xE0) &&
           (size < 9 || !(head[8] & ~6));
}

/* It has no magic, but its header ends with a CRC. */
static bool is_sdriq(const char *head, size_t size)
{
    enum { BITS_AT = 20, CRC_AT = 28 };
    return size >= CRC_AT + 4 && bytes_little(head + BITS_AT, 4) <= 32 &&
           crc32(0, (const Bytef *)head, CRC_AT) == bytes_little(head + CRC_AT, 4);
}

file_type file_type_of_bytes(const char *head, size_t size)
{
    static const struct {
        const char *start;
        file_type type;
    } magics[] = {
        {"RIFF????WAVE", FILE_WAV},
        {"RF64????WAVE", FILE_WAV},
        {"BW64????WAVE", FILE_WAV},
        {"\x93NUMPY", FILE_NPY},
        {"BLUEIEEE", FILE_BLUE},
        {"BLUEEEEI", FILE_BLUE},
        {"\x28\xb5\x2f\xfd", FILE_COMPRESSED},
        {"\x50\x2a\x4d\x18\x04", FILE_COMPRESSED}, /* pzstd */
        {"\xfd\x37zXZ", FILE_COMPRESSED},
        {"BZh?1AY&SY", FILE_COMPRESSED},
    };
    for (size_t i = 0; i < IQF_COUNT(magics); i++)
        if (file_starts(magics[i].start, strlen(magics[i].start), head, size))
            return magics[i].type;
    return is_gzip(head, size) ? FILE_COMPRESSED : is_sdriq(head, size) ? FILE_SDRIQ : FILE_OTHER;
}

const char *file_type_phrase(file_type type)
{
    static const char *const phrases[FILE_TYPE_COUNT] = {[FILE_WAV] = "a WAV file",
                                                         [FILE_NPY] = "a NumPy file",
                                                         [FILE_BLUE] = "a MIDAS Blue file",
                                                         [FILE_SDRIQ] = "an SDRangel recording",
                                                         [FILE_SIGMF_ARCHIVE] = "a SigMF archive",
                                                         [FILE_COMPRESSED] = "a compressed file"};
    return phrases[type];
}
