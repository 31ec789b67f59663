#include "pipeline/api/labels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_values.h"
#include "io/formats/sigmf/sigmf_notes.h"

#define CHANNEL_KEY "iqflow:channel"

enum { LONGEST_LABEL = 200 };

static double number_or(const json_t *object, const char *key, double absent)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : absent;
}

static double start_of(const json_t *annotation)
{
    return number_or(annotation, "core:sample_start", 0);
}

/* SigMF counts stored samples from an offset, while a run's indices count the gaps too. */
static double first_index(const label_file *f)
{
    return number_or(json_object_get(f->document, "global"), "core:offset", 0);
}

static double with_gaps(const input_info *info, double stored)
{
    double lost = 0;
    for (size_t i = 0; i < info->break_count && (double)info->breaks[i].at <= stored; i++)
        lost += (double)info->breaks[i].lost;
    return stored + lost;
}

static double without_gaps(const input_info *info, double sample)
{
    for (size_t i = 0; i < info->break_count && (double)info->breaks[i].at < sample; i++)
        sample = fmax(sample - (double)info->breaks[i].lost, (double)info->breaks[i].at);
    return sample;
}

/* From which an annotation's edges count: that of the file, whatever the run was told. */
static double centre_at(const label_file *f, double start)
{
    const input_info *info = &f->input.info;
    const json_t *captures = json_object_get(f->document, "captures");
    double centre_hz = f->document || isnan(info->freq_hz) ? 0 : info->freq_hz;
    for (size_t i = 0; !f->document && i < info->break_count; i++)
        if (info->breaks[i].is_retuned && (double)info->breaks[i].at <= start)
            centre_hz = info->breaks[i].freq_hz;
    for (size_t i = 0; i < json_array_size(captures); i++)
        if (i == 0 || start_of(json_array_get(captures, i)) <= start)
            centre_hz = number_or(json_array_get(captures, i), "core:frequency", centre_hz);
    return centre_hz;
}

static json_t *describe_annotation(const label_file *f, size_t index)
{
    const input_info *info = &f->input.info;
    const json_t *note = json_array_get(f->annotations, index);
    const double stored = start_of(note) - first_index(f), first = with_gaps(info, stored);
    const double count = number_or(note, "core:sample_count", NAN);
    const double end = isnan(count) ? NAN : with_gaps(info, stored + count - 1) + 1;
    const double low = number_or(note, "core:freq_lower_edge", NAN);
    const double high = number_or(note, "core:freq_upper_edge", NAN);
    const double offset_hz = (low + high) / 2 - centre_at(f, start_of(note));
    /* clang-format off */
    return json_pack("{s:I, s:O?, s:o, s:o, s:o, s:o, s:s?, s:s?}",
        "index", (json_int_t)index,
        "channel", info->channels > 1 ? json_object_get(note, CHANNEL_KEY) : NULL,
        "time_s", json_number_or_null(first / info->rate_hz),
        "duration_s", json_number_or_null((end - first) / info->rate_hz),
        "offset_hz", json_number_or_null(f->input.options.swap_iq ? -offset_hz : offset_hz),
        "bandwidth_hz", json_number_or_null(high - low),
        "label", json_string_value(json_object_get(note, "core:label")),
        "comment", json_string_value(json_object_get(note, "core:comment")));
    /* clang-format on */
}

json_t *labels_describe(const label_file *f)
{
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(f->annotations); i++)
        if (json_is_object(json_array_get(f->annotations, i)))
            json_list_add(&list, describe_annotation(f, i));
    return json_pack("{s:o, s:s, s:o}", "path", json_text_or_null(f->path), "version", f->version,
                     "annotations", list);
}

static bool has_extent(const json_t *change)
{
    return !json_object_get(change, "index") || json_object_get(change, "time_s");
}

static iqf_status check_change(const label_file *f, const json_t *change)
{
    const json_t *index = json_object_get(change, "index");
    const json_t *label = json_object_get(change, "label");
    if (index && (!json_is_integer(index) ||
                  !json_is_object(json_array_get(f->annotations, json_integer_value(index)))))
        return IQF_REFUSE("a change names an annotation that '%s' does not have", f->path);
    if (!(index && json_is_null(label)) &&
        (json_string_length(label) == 0 || json_string_length(label) > LONGEST_LABEL))
        return IQF_REFUSE("a label must be text of 1 to %d bytes", LONGEST_LABEL);
    const input_info *info = &f->input.info;
    const double first = number_or(change, "time_s", NAN) * info->rate_hz;
    const double count = number_or(change, "duration_s", NAN) * info->rate_hz;
    const double whole = (double)(info->samples < 0 ? MAX_SAMPLE_INDEX : info->samples);
    const double channel = number_or(change, "channel", 0);
    if (!(channel >= 0 && channel < info->channels))
        return IQF_REFUSE("a label's channel must be one of the recording's %d", info->channels);
    if (has_extent(change) && !(first >= 0 && count > 0 && first + count < MAX_SAMPLE_INDEX &&
                                without_gaps(info, first) < whole &&
                                fabs(number_or(change, "offset_hz", NAN)) < MAX_FREQ_HZ &&
                                number_or(change, "bandwidth_hz", NAN) > 0 &&
                                number_or(change, "bandwidth_hz", NAN) < MAX_FREQ_HZ))
        return IQF_REFUSE("a new label needs a time_s, duration_s, offset_hz and bandwidth_hz "
                          "within the recording");
    return IQF_OK;
}

static json_t *describe_extent(const label_file *f, const json_t *change)
{
    const input_info *info = &f->input.info;
    const double time_s = number_or(change, "time_s", 0);
    const double end_s = time_s + number_or(change, "duration_s", 0);
    const double first = without_gaps(info, round(time_s * info->rate_hz));
    const double end = fmin(without_gaps(info, round(end_s * info->rate_hz)),
                            info->samples < 0 ? INFINITY : (double)info->samples);
    const double start = first + first_index(f), half_hz = number_or(change, "bandwidth_hz", 0) / 2;
    const double centre_hz = centre_at(f, start) + number_or(change, "offset_hz", 0) *
                                                       (f->input.options.swap_iq ? -1 : 1);
    /* clang-format off */
    return json_pack("{s:I, s:I, s:f, s:f, s:O}",
        "core:sample_start", (json_int_t)start,
        "core:sample_count", (json_int_t)fmax(end - first, 1),
        "core:freq_lower_edge", round(1e3 * (centre_hz - half_hz)) / 1e3,
        "core:freq_upper_edge", round(1e3 * (centre_hz + half_hz)) / 1e3,
        "core:label", json_object_get(change, "label"));
    /* clang-format on */
}

/* SigMF wants every extension declared. */
static bool declare_extension(const label_file *f)
{
    json_t *global = json_object_get(f->document, "global");
    if (!json_object_get(global, "core:extensions"))
        json_object_set_new(global, "core:extensions", json_array());
    json_t *declared = json_object_get(global, "core:extensions");
    for (size_t i = 0; i < json_array_size(declared); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(declared, i), "name"));
        if (name && text_equal(name, "iqflow"))
            return true;
    }
    return json_array_append_new(declared, sigmf_own_extension()) == 0;
}

/* One that is moved keeps its other keys. NULL if memory is short. */
static json_t *place_annotation(const label_file *f, const json_t *change, const json_t *old)
{
    json_t *note = old ? json_deep_copy(old) : json_object();
    bool is_done = json_object_update_new(note, describe_extent(f, change)) == 0;
    if (!old && f->input.info.channels > 1 && json_object_get(change, "channel"))
        is_done &=
            declare_extension(f) &&
            json_object_set_new(note, CHANNEL_KEY,
                                json_integer((json_int_t)number_or(change, "channel", 0))) == 0;
    if (is_done)
        return note;
    json_decref(note);
    return NULL;
}

/* It also wants annotations in order. */
static bool insert_in_order(json_t *annotations, json_t *added)
{
    size_t place = json_array_size(annotations);
    while (place > 0 && start_of(json_array_get(annotations, place - 1)) > start_of(added))
        place--;
    return json_array_insert_new(annotations, place, added) == 0;
}

/* A new list, or NULL if memory is short. */
static json_t *apply_changes(const label_file *f, const json_t *changes)
{
    json_t *placed = json_array(), *kept = json_array();
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i),
                     *index = json_object_get(change, "index");
        json_t *label = json_object_get(change, "label");
        json_t *old = index ? json_array_get(f->annotations, json_integer_value(index)) : NULL;
        if (has_extent(change) && !json_is_null(label))
            json_list_add(&placed, place_annotation(f, change, old));
        if (index && (has_extent(change) || json_is_null(label)))
            json_array_set(f->annotations, json_integer_value(index), json_null());
        else if (index)
            json_object_set(old, "core:label", label);
    }
    for (size_t i = 0; i < json_array_size(f->annotations); i++)
        if (!json_is_null(json_array_get(f->annotations, i)))
            json_list_add(&kept, json_incref(json_array_get(f->annotations, i)));
    bool is_done = placed;
    for (size_t i = 0; i < json_array_size(placed); i++)
        is_done &= insert_in_order(kept, json_incref(json_array_get(placed, i)));
    if (!is_done)
        json_list_add(&kept, NULL);
    json_decref(placed);
    return kept;
}

static iqf_status save_changes(label_file *f, const json_t *changes)
{
    if (!json_is_array(changes))
        return IQF_REFUSE("the changes must be a JSON list");
    for (size_t i = 0; i < json_array_size(changes); i++)
        IQF_TRY(check_change(f, json_array_get(changes, i)));
    IQF_TRY(f->document ? IQF_OK : label_file_create(f));
    json_t *annotations = apply_changes(f, changes);
    const iqf_status status =
        annotations ? label_file_write(f, annotations) : IQF_FAIL("out of memory");
    json_decref(annotations);
    return status;
}

iqf_status labels_save(label_file *f, const char *version, const char *changes)
{
    if (strcmp(version, f->version) != 0)
        return IQF_REFUSE("'%s' has changed since its labels were read; read them again", f->path);
    json_t *list = json_loads(changes, 0, NULL);
    const iqf_status status = save_changes(f, list);
    json_decref(list);
    return status;
}
