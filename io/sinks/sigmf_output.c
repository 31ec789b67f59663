#include "io/sinks/sigmf_output.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define KEY(name) ",\n    \"" name "\": "

#define AFTER_CAPTURES "\n  ],\n  \"annotations\": ["
#define AFTER_ANNOTATIONS "\n  ]\n}\n"

/* Makes each namespace of the annotations' keys a key of `found`. */
static bool find_namespaces(const json_t *annotations, json_t *found)
{
    size_t i;
    json_t *annotation;
    json_array_foreach (annotations, i, annotation) {
        const char *key;
        const json_t *value;
        json_object_foreach (annotation, key, value) {
            const size_t length = strcspn(key, ":");
            if (key[length] && json_object_setn_new(found, key, length, json_null()) != 0)
                return false;
        }
    }
    return true;
}

/* Copied annotations come without the versions of their extensions. */
static iqf_status declare_extensions(output_file *file, const json_t *annotations)
{
    json_t *namespaces = json_object();
    if (!namespaces || !find_namespaces(annotations, namespaces)) {
        json_decref(namespaces);
        return IQF_FAIL("cannot write '%s': out of memory", file->path);
    }
    output_text(file, KEY("core:extensions"));
    output_text(file, "[{\"name\": \"iqflow\", \"version\": \"1.0.0\", \"optional\": true}");
    const char *name;
    const json_t *unused;
    json_object_foreach (namespaces, name, unused) {
        if (strcmp(name, "core") == 0 || strcmp(name, "iqflow") == 0)
            continue;
        output_json_text(file, ", {\"name\": ", name);
        output_text(file, ", \"version\": \"unknown\", \"optional\": true}");
    }
    output_text(file, "]");
    json_decref(namespaces);
    return IQF_OK;
}

static iqf_status write_global(output_file *file, const sigmf_head *head)
{
    char datatype[FORMAT_NAME_SIZE];
    output_text(file, "{\n  \"global\": {\n    \"core:version\": \"1.2.0\"");
    output_json_text(file, KEY("core:datatype"), format_name(datatype, head->format));
    output_json_number(file, KEY("core:sample_rate"), head->rate_hz);
    output_json_number(file, KEY("core:num_channels"), head->channels);
    output_json_text(file, KEY("core:recorder"), "iqflow " IQFLOW_VERSION);
    if (head->dataset)
        output_json_text(file, KEY("core:dataset"), head->dataset);
    if (head->metadata_only)
        output_text(file, KEY("core:metadata_only") "true");
    if (head->full_scale > 0)
        output_json_number(file, KEY(SIGMF_FULL_SCALE), head->full_scale);
    if (head->offset_hz)
        output_json_numbers(file, KEY(SIGMF_CHANNEL_OFFSETS), head->offset_hz, head->channels, 0);
    return declare_extensions(file, head->annotations);
}

static void write_capture(output_file *file, const sigmf_capture *capture)
{
    output_print(file, "\n    {\"core:sample_start\": %" PRId64, capture->first_sample);
    if (capture->global_index > capture->first_sample)
        output_print(file, ", \"core:global_index\": %" PRId64, capture->global_index);
    if (!isnan(capture->freq_hz))
        output_json_number(file, ", \"core:frequency\": ", capture->freq_hz);
    if (capture->utc_ns != IQF_UTC_UNKNOWN)
        output_json_utc(file, ", \"core:datetime\": ", capture->utc_ns);
    if (capture->is_adrift)
        output_text(file, ", \"" SIGMF_ADRIFT "\": true");
    if (capture->is_corrected)
        output_text(file, ", \"" SIGMF_CORRECTED "\": true");
    output_text(file, "}");
}

iqf_status sigmf_output_begin(output_file *file, const sigmf_head *head, const sigmf_capture *first)
{
    IQF_TRY(write_global(file, head));
    output_text(file, "\n  },\n  \"captures\": [");
    write_capture(file, first);
    file->trailer = AFTER_CAPTURES AFTER_ANNOTATIONS;
    return output_commit(file);
}

void sigmf_output_capture(output_file *file, const sigmf_capture *capture)
{
    output_text(file, ",");
    write_capture(file, capture);
}

/* The bytes in the file stay as they are, so a full disk cannot spoil this step. */
iqf_status sigmf_output_start_annotations(output_file *file)
{
    IQF_TRY(output_commit(file));
    output_text(file, AFTER_CAPTURES);
    file->trailer = AFTER_ANNOTATIONS;
    return output_commit(file);
}

void sigmf_output_next(output_file *file, int64_t index)
{
    output_text(file, index == 0 ? "\n    " : ",\n    ");
}
