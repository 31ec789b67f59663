#include "io/formats/npy.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/text.h"

#define MAGIC "\x93NUMPY"

/* After the magic come two bytes of version, then the length of the dictionary. */
enum {
    MAGIC_SIZE = sizeof MAGIC - 1,
    LENGTH_AT = MAGIC_SIZE + 2,
    MAX_DICTIONARY = NPY_MAX_HEADER_SIZE - LENGTH_AT - 4
};

void npy_make_header(char header[NPY_HEADER_SIZE], bool is_complex, const int64_t *shape, int rank)
{
    size_t used =
        (size_t)text_format(header, NPY_HEADER_SIZE,
                            MAGIC "%c%c%c%c{'descr': '<%s', 'fortran_order': False, 'shape': (", 1,
                            0, NPY_HEADER_SIZE - LENGTH_AT - 2, 0, is_complex ? "c8" : "f4");
    for (int axis = 0; axis < rank; axis++)
        used += (size_t)text_format(header + used, NPY_HEADER_SIZE - used, "%" PRId64 ",%s",
                                    shape[axis], axis == rank - 1 ? ")}" : " ");
    memset(header + used, ' ', NPY_HEADER_SIZE - used);
    header[NPY_HEADER_SIZE - 1] = '\n';
}

bool npy_has_magic(const char *file, size_t size)
{
    return size >= MAGIC_SIZE && memcmp(file, MAGIC, MAGIC_SIZE) == 0;
}

/* The text of a key's value, or the empty text. */
static const char *find_value(const char *dictionary, const char *key)
{
    const char *found = strstr(dictionary, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static iqf_status parse_dtype(const char *text, npy_dtype *dtype)
{
    static const char *const known[] = {"b1", "i1", "i2", "i4", "i8", "u1", "u2",
                                        "u4", "u8", "f2", "f4", "f8", "c8", "c16"};
    const size_t length = strcspn(text, "'\"");
    for (size_t i = 0; i < IQF_COUNT(known); i++) {
        if (length != 1 + strlen(known[i]) || strncmp(text + 1, known[i], length - 1) != 0)
            continue;
        *dtype = (npy_dtype){known[i][0], (int)strtol(known[i] + 1, NULL, 10), text[0] == '>'};
        return IQF_OK;
    }
    return IQF_REFUSE("its dtype is '%.*s', but must be bool, an integer, or a float or complex "
                      "type of up to double precision",
                      (int)IQF_MIN(length, 20), text);
}

static iqf_status parse_shape(const char *text, npy_header *header)
{
    if (*text++ != '(')
        return IQF_REFUSE("its header gives no shape");
    for (header->rank = 0;; header->rank++) {
        text += strspn(text, " ,L"); /* Python 2 wrote 63L */
        if (*text == ')')
            return IQF_OK;
        char *end;
        const int64_t length = strtoll(text, &end, 10);
        if (end == text || length < 0 || header->rank == NPY_MAX_RANK)
            return IQF_REFUSE("its shape is not a list of up to %d lengths", NPY_MAX_RANK);
        header->shape[header->rank] = length;
        text = end;
    }
}

iqf_status npy_parse_header(const char *file, size_t size, npy_header *header)
{
    if (!npy_has_magic(file, size) || size < LENGTH_AT + 4)
        return IQF_REFUSE("it does not start as a NumPy file does; write it with numpy.save");
    const int length_bytes = file[MAGIC_SIZE] == 1 ? 2 : 4;
    const size_t length = bytes_unsigned(file + LENGTH_AT, length_bytes, false);
    header->size = LENGTH_AT + (size_t)length_bytes + length;
    if (header->size > size || length >= MAX_DICTIONARY)
        return IQF_REFUSE("its header of %zu bytes is cut short or too long", length);

    char dictionary[MAX_DICTIONARY] = "";
    memcpy(dictionary, file + header->size - length, length);
    IQF_TRY(parse_dtype(find_value(dictionary, "descr"), &header->dtype));
    header->is_fortran = text_starts_with(find_value(dictionary, "fortran_order"), "True");
    return parse_shape(find_value(dictionary, "shape"), header);
}

void npy_decode(npy_dtype dtype, const void *element, double value[2])
{
    const int parts = dtype.kind == 'c' ? 2 : 1, bytes = dtype.bytes / parts;
    const uint64_t sign = UINT64_C(1) << (8 * bytes - 1);
    value[1] = 0;
    for (ptrdiff_t part = 0; part < parts; part++) {
        const uint64_t bits =
            bytes_unsigned((const char *)element + part * bytes, bytes, dtype.big_endian);
        if (dtype.kind == 'f' || dtype.kind == 'c')
            value[part] = bytes_real((const char *)element + part * bytes, bytes, dtype.big_endian);
        else
            value[part] =
                dtype.kind == 'i' ? (double)(int64_t)((bits ^ sign) - sign) : (double)bits;
    }
}
