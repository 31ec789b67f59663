#include "io/sinks/sigmf_output.h"

#include <inttypes.h>
#include <math.h>

#include "io/formats/sigmf/sigmf_notes.h"

#define KEY(name) ",\n    \"" name "\": "

#define AFTER_CAPTURES "\n  ],\n  \"annotations\": ["
#define AFTER_ANNOTATIONS "\n  ]\n}\n"

static iqf_status write_members(output_file *file, const char *separator, json_t *object)
{
    const char *key;
    const json_t *value;
    json_object_foreach (object, key, value) {
        output_json_text(file, separator, key);
        output_text(file, ": ");
        IQF_TRY(output_json_value(file, value));
    }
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
    if (head->was_real)
        output_text(file, KEY(SIGMF_WAS_REAL) "true");
    if (head->offset_hz)
        output_json_numbers(file, KEY(SIGMF_CHANNEL_OFFSETS), head->offset_hz, head->channels, 0);
    json_t *notes = sigmf_notes_global(head->input, head->annotations);
    const iqf_status status = notes ? write_members(file, ",\n    ", notes)
                                    : IQF_FAIL("cannot write '%s': out of memory", file->path);
    json_decref(notes);
    return status;
}

static iqf_status write_capture(output_file *file, const sigmf_capture *capture)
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
    IQF_TRY(write_members(file, ", ", capture->notes));
    output_text(file, "}");
    return IQF_OK;
}

iqf_status sigmf_output_begin(output_file *file, const sigmf_head *head, const sigmf_capture *first)
{
    IQF_TRY(write_global(file, head));
    output_text(file, "\n  },\n  \"captures\": [");
    IQF_TRY(write_capture(file, first));
    file->trailer = AFTER_CAPTURES AFTER_ANNOTATIONS;
    return output_commit(file);
}

iqf_status sigmf_output_capture(output_file *file, const sigmf_capture *capture)
{
    output_text(file, ",");
    return write_capture(file, capture);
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
