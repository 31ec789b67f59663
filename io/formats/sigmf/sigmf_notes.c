#include "io/formats/sigmf/sigmf_notes.h"

#include <string.h>

#include "base/json_values.h"

/* Our key for the program that made the first recording, since core:recorder names the last. */
#define RECORDED_BY "iqflow:recorded_by"

static bool is_descriptive(const char *key)
{
    static const char *const of_the_bytes[] = {
        "core:version",        "core:datatype",     "core:num_channels", "core:recorder",
        "core:dataset",        "core:sha512",       "core:offset",       "core:metadata_only",
        "core:trailing_bytes", "core:header_bytes", "core:extensions",   "core:collection",
        "core:sample_start",   "core:global_index", "core:length",       "core:frequency",
        "core:datetime",       "sdrangel:tsms"};
    static const char *const of_their_meaning[] = {"bits",    "bit_depth",   "bit_width", "scale",
                                                   "scaling", "sample_rate", "samp_rate"};
    for (size_t i = 0; i < IQF_COUNT(of_the_bytes); i++)
        if (strcmp(key, of_the_bytes[i]) == 0)
            return false;
    for (size_t i = 0; i < IQF_COUNT(of_their_meaning); i++)
        if (strcasestr(key, of_their_meaning[i]))
            return false;
    return !text_starts_with(key, "iqflow:") || strcmp(key, RECORDED_BY) == 0;
}

json_t *sigmf_notes_of(json_t *object)
{
    json_t *notes = json_object(), *value;
    const char *key;
    json_object_foreach (object, key, value) {
        if (is_descriptive(key) && !json_is_null(value) &&
            json_object_set(notes, key, value) != 0) {
            json_decref(notes);
            return NULL;
        }
    }
    return notes;
}

/* Makes each namespace of an object's keys a key of `declared`. */
static bool find_namespaces(json_t *object, json_t *declared)
{
    const char *key;
    const json_t *value;
    json_object_foreach (object, key, value) {
        const size_t length = strcspn(key, ":");
        if (!key[length] || text_starts_with(key, "core:"))
            continue;
        json_t *entry = json_pack("{s%: {s:s%, s:s, s:b}}", key, length, "name", key, length,
                                  "version", "unknown", "optional", true);
        const bool is_added = json_object_update_missing(declared, entry) == 0;
        json_decref(entry);
        if (!is_added)
            return false;
    }
    return true;
}

static bool declare_extensions(json_t *notes, const input_info *input, const json_t *annotations,
                               json_t *declared)
{
    bool is_done = declared && find_namespaces(notes, declared);
    size_t i;
    json_t *item;
    json_array_foreach (input->capture_notes, i, item)
        is_done = is_done && find_namespaces(json_array_get(item, 1), declared);
    json_array_foreach (annotations, i, item)
        is_done = is_done && find_namespaces(item, declared);
    json_array_foreach (json_object_get(input->sigmf_global, "core:extensions"), i, item) {
        const char *name = json_string_value(json_object_get(item, "name"));
        if (is_done && name && strcmp(name, "iqflow") != 0 && json_object_get(declared, name))
            is_done = json_object_set(declared, name, item) == 0;
    }
    json_t *list = is_done ? json_array() : NULL;
    const char *name;
    json_object_foreach (declared, name, item)
        json_list_add(&list, json_incref(item));
    return json_object_set_new(notes, "core:extensions", list) == 0;
}

json_t *sigmf_own_extension(void)
{
    return json_pack("{s:s, s:s, s:b}", "name", "iqflow", "version", "1.0.0", "optional", true);
}

json_t *sigmf_notes_global(const input_info *input, const json_t *annotations)
{
    json_t *notes = sigmf_notes_of(input->sigmf_global);
    json_t *recorder = json_object_get(input->sigmf_global, "core:recorder");
    json_t *declared = json_pack("{s:o}", "iqflow", sigmf_own_extension());
    const bool is_foreign =
        json_is_string(recorder) && !text_starts_with(json_string_value(recorder), "iqflow ");
    if ((is_foreign && json_object_set(notes, RECORDED_BY, recorder) != 0) ||
        !declare_extensions(notes, input, annotations, declared)) {
        json_decref(notes);
        notes = NULL;
    }
    json_decref(declared);
    return notes;
}

static json_t *start_of(const input_info *input, size_t index)
{
    return json_array_get(json_array_get(input->capture_notes, index), 0);
}

json_t *sigmf_notes_at(const input_info *input, int64_t sample, int64_t *next)
{
    const size_t count = json_array_size(input->capture_notes);
    size_t low = 1; /* the first also holds before its start */
    for (size_t high = count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (json_integer_value(start_of(input, middle)) <= sample)
            low = middle + 1;
        else
            high = middle;
    }
    if (next)
        *next = low < count ? json_integer_value(start_of(input, low)) : INT64_MAX;
    return json_array_get(json_array_get(input->capture_notes, low - 1), 1);
}

void sigmf_notes_settle(const input_info *input)
{
    int64_t lost = 0;
    for (size_t i = 0, b = 0; i < json_array_size(input->capture_notes); i++) {
        const int64_t stored = IQF_MIN(json_integer_value(start_of(input, i)), MAX_SAMPLE_INDEX);
        for (; b < input->break_count && input->breaks[b].at <= stored; b++)
            lost += input->breaks[b].lost;
        json_integer_set(start_of(input, i), stored + lost);
    }
}
