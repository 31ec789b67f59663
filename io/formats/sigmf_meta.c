#include "io/formats/sigmf_meta.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "base/utc.h"

/* Some writers put null where they have nothing to say. */
static json_t *member(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static iqf_status refuse_member(const json_t *object, const char *key, const char *accepted)
{
    const json_t *value = member(object, key);
    char *found = value ? json_dumps(value, JSON_ENCODE_ANY) : NULL;
    iqf_set_error("%s is %.80s, but must be %s", key, found ? found : "missing", accepted);
    free(found);
    return IQF_INVALID;
}

/* Leaves `*count` as it is when the key is absent. */
static iqf_status get_count(const json_t *object, const char *key, int64_t *count)
{
    const json_t *value = member(object, key);
    const double number = json_number_value(value);
    if (!value)
        return IQF_OK;
    if (json_is_integer(value) && number >= 0)
        *count = json_integer_value(value);
    else if (json_is_real(value) && number >= 0 && number <= 0x1p53 && number == floor(number))
        *count = (int64_t)number;
    else
        return refuse_member(object, key, "a whole number from 0 up");
    return IQF_OK;
}

static iqf_status get_number(const json_t *object, const char *key, double *number)
{
    const json_t *value = member(object, key);
    *number = value ? json_number_value(value) : NAN;
    return !value || json_is_number(value) ? IQF_OK : refuse_member(object, key, "a number");
}

static iqf_status get_list(const json_t *object, const char *key, json_t **list)
{
    *list = member(object, key);
    return !*list || json_is_array(*list) ? IQF_OK : refuse_member(object, key, "a list");
}

static iqf_status get_start(const json_t *segment, int64_t *start)
{
    if (!member(segment, "core:sample_start"))
        return refuse_member(segment, "core:sample_start", "the index of a sample");
    return get_count(segment, "core:sample_start", start);
}

/* The samples are still good without their time, so a faulty one is no reason to refuse them. */
static int64_t get_datetime(const json_t *capture, bool warn)
{
    const json_t *value = member(capture, "core:datetime");
    const char *text = json_string_value(value);
    int64_t utc_ns;
    if (text && utc_parse(text, &utc_ns))
        return utc_ns;
    if (value && warn)
        iqf_log(IQF_LOG_WARNING,
                "core:datetime '%.80s' is ignored: it is not a time such as 2026-03-01T12:00:00Z",
                text ? text : "(not text)");
    return IQF_UTC_UNKNOWN;
}

/* Writers disagree on whether indices include core:offset. They do not if the first is below it. */
static int64_t index_origin(int64_t first_index, int64_t offset)
{
    return first_index >= offset ? offset : 0;
}

static iqf_status parse_capture(const json_t *object, size_t index, sigmf_capture *captures)
{
    sigmf_capture *capture = &captures[index];
    *capture = (sigmf_capture){.global_index = -1,
                               .utc_ns = get_datetime(object, index == 0),
                               .is_adrift = json_is_true(member(object, SIGMF_ADRIFT)),
                               .is_corrected = json_is_true(member(object, SIGMF_CORRECTED))};
    IQF_TRY(object ? get_start(object, &capture->first_sample) : IQF_OK);
    if (index > 0 && capture->first_sample < captures[index - 1].first_sample)
        return IQF_REFUSE("it starts at sample %" PRId64 ", before the capture ahead of it",
                          capture->first_sample);
    IQF_TRY(get_count(object, "core:global_index", &capture->global_index));
    IQF_TRY(get_count(object, "core:header_bytes", &capture->header_bytes));
    if (get_number(object, "core:frequency", &capture->freq_hz) != IQF_OK ||
        fabs(capture->freq_hz) > MAX_FREQ_HZ)
        return refuse_member(object, "core:frequency", "a number of hertz up to 1e15");
    return IQF_OK;
}

static iqf_status parse_captures(sigmf_meta *meta, int64_t offset)
{
    json_t *list;
    IQF_TRY(get_list(meta->root, "captures", &list));
    meta->capture_count = IQF_MAX(json_array_size(list), 1); /* none means one at sample 0 */
    meta->captures = iqf_calloc(meta->capture_count, sizeof *meta->captures);
    if (!meta->captures)
        return IQF_FAILED;
    for (size_t i = 0; i < meta->capture_count; i++)
        IQF_TRY(iqf_within(parse_capture(json_array_get(list, i), i, meta->captures),
                           "captures[%zu]", i));
    if (meta->captures[0].global_index < 0)
        meta->captures[0].global_index = meta->captures[0].first_sample;
    const int64_t origin = index_origin(meta->captures[0].first_sample, offset);
    for (size_t i = 0; i < meta->capture_count; i++)
        meta->captures[i].first_sample -= origin;
    return IQF_OK;
}

typedef struct annotation_entry {
    json_t *object;
    size_t place; /* in the file, which breaks ties */
    int64_t start, count;
} annotation_entry;

static int by_start(const void *left, const void *right)
{
    const annotation_entry *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static iqf_status parse_annotation(const json_t *list, size_t place, annotation_entry *entry)
{
    *entry = (annotation_entry){.object = json_array_get(list, place), .place = place, .count = -1};
    IQF_TRY(get_start(entry->object, &entry->start));
    return get_count(entry->object, "core:sample_count", &entry->count);
}

/* Stores both indices as JSON integers, whichever way they were written. */
static bool append_annotation(json_t *list, const annotation_entry *entry, int64_t origin)
{
    json_t *object = entry->object;
    if (entry->count < 0)
        json_object_del(object, "core:sample_count");
    else if (json_object_set_new(object, "core:sample_count", json_integer(entry->count)) != 0)
        return false;
    return json_object_set_new(object, "core:sample_start", json_integer(entry->start - origin)) ==
               0 &&
           json_array_append(list, object) == 0;
}

static iqf_status sort_annotations(const json_t *list, int64_t offset, annotation_entry *entries,
                                   json_t *sorted)
{
    const size_t count = json_array_size(list);
    for (size_t i = 0; i < count; i++)
        IQF_TRY(iqf_within(parse_annotation(list, i, &entries[i]), "annotations[%zu]", i));
    qsort(entries, count, sizeof *entries, by_start);
    for (size_t i = 0; i < count; i++)
        if (!append_annotation(sorted, &entries[i], index_origin(entries[0].start, offset)))
            return IQF_FAIL("out of memory for %zu annotations", count);
    return IQF_OK;
}

static iqf_status parse_annotations(sigmf_meta *meta, int64_t offset)
{
    json_t *list;
    IQF_TRY(get_list(meta->root, "annotations", &list));
    if (json_array_size(list) == 0)
        return IQF_OK;
    annotation_entry *entries = iqf_calloc(json_array_size(list), sizeof *entries);
    if (!entries)
        return IQF_FAILED;
    meta->annotations = json_array();
    const iqf_status status = sort_annotations(list, offset, entries, meta->annotations);
    free(entries);
    return status;
}

static iqf_status parse_dataset(sigmf_meta *meta)
{
    const json_t *dataset = member(meta->global, "core:dataset");
    const char *name = meta->dataset = json_string_value(dataset);
    if (dataset && (!name || !*name || strpbrk(name, "/\\")))
        return refuse_member(meta->global, "core:dataset", "the name of a file in the same folder");
    if (!dataset && json_is_true(member(meta->global, "core:metadata_only")))
        return IQF_REFUSE("it has no samples to read (core:metadata_only is true)");
    return get_count(meta->global, "core:trailing_bytes", &meta->trailing_bytes);
}

iqf_status sigmf_meta_parse(const char *text, size_t size, sigmf_meta *meta)
{
    *meta = (sigmf_meta){0};
    const size_t bom = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t error;
    meta->root = json_loadb(text + bom, size - bom, 0, &error);
    if (!meta->root)
        return IQF_REFUSE("line %d is not valid JSON: %s", error.line, error.text);
    meta->global = member(meta->root, "global");
    if (!json_is_object(meta->global))
        return refuse_member(meta->root, "global", "an object that holds core:datatype");

    int64_t offset = 0;
    IQF_TRY(get_count(meta->global, "core:offset", &offset));
    IQF_TRY(parse_dataset(meta));
    IQF_TRY(parse_captures(meta, offset));
    return parse_annotations(meta, offset);
}

void sigmf_meta_free(sigmf_meta *meta)
{
    json_decref(meta->annotations);
    json_decref(meta->root);
    free(meta->captures);
    *meta = (sigmf_meta){0};
}

iqf_status sigmf_meta_format(const sigmf_meta *meta, iqf_format *format)
{
    const char *name = json_string_value(member(meta->global, "core:datatype"));
    if (name && format_parse(name, format))
        return IQF_OK;
    return refuse_member(meta->global, "core:datatype",
                         "a SigMF datatype such as cu8, ci16_le or cf32_le; or give --format");
}

iqf_status sigmf_meta_channels(const sigmf_meta *meta, int limit, int *channels)
{
    int64_t count = 1;
    IQF_TRY(get_count(meta->global, "core:num_channels", &count));
    if (count < 1 || count > limit)
        return IQF_REFUSE("core:num_channels is %" PRId64 ", but must be from 1 to %d", count,
                          limit);
    *channels = (int)count;
    return IQF_OK;
}

iqf_status sigmf_meta_rate(const sigmf_meta *meta, double *rate_hz)
{
    if (get_number(meta->global, "core:sample_rate", rate_hz) != IQF_OK || *rate_hz < MIN_RATE_HZ ||
        *rate_hz > MAX_RATE_HZ)
        return refuse_member(meta->global, "core:sample_rate",
                             "a number from 1e-6 to 1e12; or give --rate");
    return IQF_OK;
}

iqf_status sigmf_meta_full_scale(const sigmf_meta *meta, double *code)
{
    if (get_number(meta->global, SIGMF_FULL_SCALE, code) != IQF_OK || *code < 1e-6 || *code > 1e12)
        return refuse_member(meta->global, SIGMF_FULL_SCALE, "a number from 1e-6 to 1e12");
    *code = isnan(*code) ? 0 : *code;
    return IQF_OK;
}

char *sigmf_pair_path(const char *path, const char *ending)
{
    if (text_ends_with(path, ending))
        return text_new("%s", path);
    const bool is_stem = !text_ends_with(path, SIGMF_META) && !text_ends_with(path, SIGMF_DATA);
    const size_t stem = strlen(path) - (is_stem ? 0 : strlen(SIGMF_META));
    return text_new("%.*s%s", (int)stem, path, ending);
}

char *sigmf_dataset_path(const char *meta_path, const sigmf_meta *meta)
{
    return meta->dataset ? path_beside(meta_path, meta->dataset)
                         : sigmf_pair_path(meta_path, SIGMF_DATA);
}
