#include "io/formats/tables/vector_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/files.h"
#include "io/core/source.h"
#include "io/formats/file_type.h"
#include "io/formats/npy.h"
#include "io/formats/sigmf/sigmf_meta.h"
#include "io/formats/tables/vector_text.h"

/* Room for two numbers at full precision, and for blanks and comments. */
enum { BYTES_PER_VALUE = 128, SPARE_BYTES = 1 << 20, MOST_BYTES = 128 << 20 };

static iqf_status allocate(vector *out, int64_t count, int64_t limit)
{
    if (count < 1 || count > limit)
        return IQF_REFUSE("it holds %" PRId64 " values, but must hold 1 to %" PRId64, count, limit);
    out->count = count;
    out->values = iqf_calloc((size_t)count, 2 * sizeof *out->values);
    return out->values ? IQF_OK : IQF_FAILED;
}

static void decode_all(npy_dtype dtype, const char *data, vector *out)
{
    for (int64_t i = 0; i < out->count; i++)
        npy_decode(dtype, data + i * dtype.bytes, &out->values[2 * i]);
}

static iqf_status parse_npy(const char *file, size_t size, int64_t limit, vector *out)
{
    npy_header header;
    IQF_TRY(npy_parse_header(file, size, &header));
    int64_t count = 1;
    for (int axis = 0; axis < header.rank; axis++) {
        if (count != 1 && header.shape[axis] != 1)
            return IQF_REFUSE("it is an array of %" PRId64 " by %" PRId64
                              ", but must have one dimension",
                              count, header.shape[axis]);
        count *= header.shape[axis];
    }
    IQF_TRY(allocate(out, count, limit));
    const int64_t present = (int64_t)(size - header.size) / header.dtype.bytes;
    if (present < count)
        return IQF_REFUSE("it ends after %" PRId64 " of its %" PRId64 " values", present, count);
    decode_all(header.dtype, file + header.size, out);
    return IQF_OK;
}

static iqf_status read_npy_or_text(const char *path, int64_t limit, vector *out)
{
    char *file;
    size_t size;
    const size_t most = IQF_MIN((size_t)limit * BYTES_PER_VALUE, MOST_BYTES) + SPARE_BYTES;
    IQF_TRY(file_read_all(path, most, &file, &size));
    const char *container = file_type_phrase(file_type_of_bytes(file, size));
    iqf_status status;
    if (npy_has_magic(file, size) || text_ends_with(path, ".npy"))
        status = parse_npy(file, size, limit, out);
    else if (container)
        status = IQF_REFUSE("it is %s, but does not have such a name", container);
    else
        status = vector_text_parse(file, size, limit, out);
    free(file);
    return iqf_within(status, "'%s'", path);
}

/* Integers are scaled as they are in an input. Doubles keep their precision. */
static void decode_samples(iqf_format format, const char *data, vector *out)
{
    const int bytes = (int)iqf_format_bytes(format);
    if (format.scalar == IQF_F64) {
        decode_all((npy_dtype){format.is_complex ? 'c' : 'f', bytes, format.big_endian}, data, out);
        return;
    }
    for (int64_t i = 0; i < out->count; i++) {
        float parts[2] = {0};
        format_to_floats(format, data + i * bytes, format.is_complex ? 2 : 1, parts);
        out->values[2 * i] = parts[0];
        out->values[2 * i + 1] = parts[1];
    }
}

static iqf_status read_samples(const source *s, const input_info *info, int64_t limit, vector *out)
{
    if (info->samples < 0)
        return IQF_REFUSE("samples must come from a regular file that is not compressed");
    if (info->channels != 1)
        return IQF_REFUSE("it has %d channels, but must have one", info->channels);
    IQF_TRY(allocate(out, info->samples, limit));
    out->rate_hz = info->rate_hz;
    char *data = iqf_calloc((size_t)out->count, iqf_format_bytes(info->format));
    if (!data)
        return IQF_FAILED;
    bool ended;
    const iqf_status status = s->type->read(s->state, data, info->samples, &out->count, &ended);
    decode_samples(info->format, data, out);
    for (int64_t i = 0; i < 2 * out->count; i++)
        out->values[i] *= input_gain(info);
    free(data);
    return status;
}

static iqf_status read_recording(const char *path, int64_t limit, vector *out)
{
    source s;
    input_info info = input_info_unknown();
    iqf_status status = source_open(&s, source_find(path), NULL, path, 1, &info);
    if (status == IQF_OK)
        status = iqf_within(read_samples(&s, &info, limit, out), "'%s'", path);
    source_close(&s);
    input_info_release(&info);
    return status;
}

/* "taps.data" is far more likely to be text than a recording from rtl_433. */
static bool is_recording(const char *path)
{
    iqf_format format;
    const file_type type = file_type_of_name(path);
    return (type != FILE_OTHER && type != FILE_NPY) || text_ends_with(path, SIGMF_META) ||
           text_ends_with(path, SIGMF_DATA) ||
           (file_type_raw(path, &format) && !text_ends_with(path, ".data"));
}

static iqf_status inspect_values(const char *path, vector *out)
{
    for (int64_t i = 0; i < out->count; i++) {
        if (!isfinite(out->values[2 * i]) || !isfinite(out->values[2 * i + 1]))
            return IQF_REFUSE("'%s': value %" PRId64 " of %" PRId64 " is not a finite number", path,
                              i + 1, out->count);
        out->is_complex |= out->values[2 * i + 1] != 0;
    }
    return IQF_OK;
}

iqf_status vector_file_read(const char *path, int64_t limit, vector *out)
{
    *out = (vector){0};
    iqf_status status =
        is_recording(path) ? read_recording(path, limit, out) : read_npy_or_text(path, limit, out);
    if (status == IQF_OK)
        status = inspect_values(path, out);
    if (status != IQF_OK) {
        free(out->values);
        *out = (vector){0};
    }
    return status;
}
