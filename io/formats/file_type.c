#include "io/formats/file_type.h"

#include <string.h>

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
    const char *name, *ending, *magic;
} containers[] = {
    {"a WAV file", ".wav", "RIFF"},         {"an RF64 file", ".rf64", "RF64"},
    {"a NumPy file", ".npy", "\x93NUMPY"},  {"a MIDAS Blue file", ".blue", "BLUE"},
    {"an SDRangel recording", ".sdriq"},    {"a SigMF archive", ".sigmf"},
    {"a gzip file", ".gz", "\x1f\x8b\x08"}, {"a zstd file", ".zst", "\x28\xb5\x2f\xfd"},
    {"an xz file", ".xz", "\xfd\x37zXZ"},   {"a zip archive", ".zip", "PK\x03\x04"},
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

const char *file_type_container(const char *path, const void *head, size_t size)
{
    for (size_t i = 0; i < IQF_COUNT(containers); i++) {
        const char *magic = containers[i].magic;
        if (text_ends_with(path, containers[i].ending) ||
            (magic && size >= strlen(magic) && memcmp(head, magic, strlen(magic)) == 0))
            return containers[i].name;
    }
    return NULL;
}
