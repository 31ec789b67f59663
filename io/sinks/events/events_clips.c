/* Events with their clips as a SigMF archive, which holds one recording for each. */
#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_values.h"
#include "base/utc.h"
#include "io/formats/sigmf/sigmf_notes.h"
#include "io/sinks/events/signal_columns.h"
#include "io/sinks/file_sink.h"

enum { NAME_SIZE = 96 };

typedef struct clips_state {
    file_sink base;
    struct archive *archive;
} clips_state;

static iqf_status clips_plan(void *state, const sink_request *request, text_list *files)
{
    if (!request->stream->has_clips)
        return IQF_REFUSE("cannot write '%s': an archive takes clips, but %s has none; add the "
                          "stage clip",
                          request->target, request->stage_id);
    return file_sink_plan(state, request, files);
}

/* The file keeps any error until it is committed. */
static la_ssize_t append_bytes(struct archive *archive, void *file, const void *bytes, size_t size)
{
    output_write(file, bytes, size);
    return (la_ssize_t)size;
}

static iqf_status outcome(const clips_state *s, bool is_done)
{
    const char *cause = s->archive ? archive_error_string(s->archive) : NULL;
    return is_done ? IQF_OK
                   : IQF_FAIL("cannot write '%s': %s", s->base.request.target,
                              cause ? cause : "out of memory");
}

/* Without blocking, the file holds whole recordings after every commit. */
static iqf_status clips_open(void *state)
{
    clips_state *s = state;
    s->archive = archive_write_new();
    IQF_TRY(outcome(s, s->archive &&
                           archive_write_set_format_pax_restricted(s->archive) == ARCHIVE_OK &&
                           archive_write_set_bytes_per_block(s->archive, 0) == ARCHIVE_OK &&
                           archive_write_open(s->archive, &s->base.file, NULL, append_bytes,
                                              NULL) == ARCHIVE_OK));
    IQF_TRY(file_sink_open(state));
    return output_pad(&s->base.file, 1024); /* an empty archive, which the first clip overwrites */
}

static iqf_status add_member(clips_state *s, int64_t number, const char *ending, const void *bytes,
                             size_t size)
{
    char name[NAME_SIZE];
    text_format(name, sizeof name, "clip-%06" PRId64 "/clip-%06" PRId64 "%s", number, number,
                ending);
    struct archive_entry *entry = archive_entry_new();
    if (entry) {
        archive_entry_set_pathname(entry, name);
        archive_entry_set_mode(entry, AE_IFREG | 0644);
        archive_entry_set_size(entry, (la_int64_t)size);
    }
    const bool is_done = entry && archive_write_header(s->archive, entry) == ARCHIVE_OK &&
                         archive_write_data(s->archive, bytes, size) == (la_ssize_t)size &&
                         archive_write_finish_entry(s->archive) == ARCHIVE_OK;
    archive_entry_free(entry);
    return outcome(s, is_done);
}

/* Those that are known, of the fields that SigMF has no key for. */
static bool add_fields(json_t *annotation, const iqf_block *block, int64_t event)
{
    const iqf_stream *stream = block->stream;
    for (int f = 0; f < stream->field_count; f++) {
        const iqf_field *field = &stream->fields[f];
        const iqf_value value = block->values[event * stream->field_count + f];
        if (field->type == IQF_FIELD_UTC || stream_role(stream, f) == ROLE_LABEL)
            continue;
        char key[NAME_SIZE];
        text_format(key, sizeof key, "iqflow:%s", field->name);
        json_t *json = is_whole_number(field->type)    ? json_integer(value.integer)
                       : field->type == IQF_FIELD_TEXT ? json_text_or_null(value.text)
                                                       : json_number_or_null(value.real);
        if (!json_is_null(json) && json_object_set_new(annotation, key, json) != 0)
            return false;
    }
    return true;
}

static bool add_notes(json_t *meta, const input_info *input, int64_t sample)
{
    json_t *global = json_object_get(meta, "global"), *notes = sigmf_notes_at(input, sample, NULL);
    json_t *capture = json_array_get(json_object_get(meta, "captures"), 0);
    return json_object_update_new(global, sigmf_notes_global(input, NULL)) == 0 &&
           (!notes || json_object_update(capture, notes) == 0);
}

/* Without a known centre, frequencies are offsets from the input's. The clip of a row that found
 * nothing is centred on its channel, which merged events do not tell. */
static double centre_of_clip(const iqf_block *block, int64_t event, double offset_hz)
{
    const iqf_stream *stream = block->stream;
    if (isnan(offset_hz) && !stream->roles->has_several_bands)
        offset_hz = stream->offset_hz[value_or(block, event, "channel", (iqf_value){0}).integer];
    return offset_hz + (isnan(stream->input_freq_hz) ? 0 : stream->input_freq_hz);
}

static json_t *number_if_known(double value)
{
    return isfinite(value) ? json_real(value) : NULL;
}

/* For free(); or NULL. */
static char *describe_clip(const clips_state *s, const iqf_block *block, int64_t event)
{
    const signal_view signal = signal_view_of(block, event);
    const iqf_signal_clip *clip = &block->clips[event];
    const double centre_hz = centre_of_clip(block, event, signal.offset_hz);
    const json_int_t lead = llround(block->stream->clip_lead_s * clip->rate_hz);
    const json_int_t start = IQF_MIN(lead, clip->count); /* a limit can end it before the event */
    char utc[UTC_TEXT_SIZE];
    /* clang-format off */
    json_t *meta = json_pack(
        "{s:{s:s, s:s, s:f, s:s}, s:[{s:i, s:o*, s:s*}], s:[{s:I, s:I, s:o*, s:o*, s:s}]}",
        "global",
            "core:version", "1.2.0",
            "core:datatype", "cf32_le",
            "core:sample_rate", clip->rate_hz,
            "core:recorder", "iqflow " IQFLOW_VERSION,
        "captures",
            "core:sample_start", 0,
            "core:frequency", number_if_known(centre_hz),
            "core:datetime", signal.utc_ns == IQF_UTC_UNKNOWN ? NULL : utc_format(utc, utc_after(signal.utc_ns, -(double)lead, clip->rate_hz)),
        "annotations",
            "core:sample_start", start,
            "core:sample_count", (json_int_t)clip->count - start,
            "core:freq_lower_edge", number_if_known(centre_hz - signal.bandwidth_hz / 2),
            "core:freq_upper_edge", number_if_known(centre_hz + signal.bandwidth_hz / 2),
            "core:label", signal.label ? signal.label : signal.stage_id);
    /* clang-format on */
    json_t *annotation = json_array_get(json_object_get(meta, "annotations"), 0);
    char *text = annotation && add_fields(annotation, block, event) &&
                         add_notes(meta, s->base.request.input, signal.sample)
                     ? json_dumps(meta, JSON_INDENT(2))
                     : NULL;
    json_decref(meta);
    return text;
}

static iqf_status clips_write(void *state, const iqf_block *block)
{
    clips_state *s = state;
    for (int64_t i = 0; i < block->count; i++) {
        const iqf_signal_clip *clip = &block->clips[i];
        if (clip->count == 0)
            continue;
        char *meta = describe_clip(s, block, i);
        const iqf_status status =
            meta ? add_member(s, block->first + i, ".sigmf-meta", meta, strlen(meta))
                 : outcome(s, false);
        free(meta);
        IQF_TRY(status);
        IQF_TRY(add_member(s, block->first + i, ".sigmf-data", clip->samples,
                           clip->count * 2 * sizeof(float)));
        IQF_TRY(output_commit(&s->base.file));
    }
    return IQF_OK;
}

static iqf_status clips_finish(void *state)
{
    clips_state *s = state;
    IQF_TRY(outcome(s, archive_write_close(s->archive) == ARCHIVE_OK));
    return file_sink_finish(state);
}

static void clips_release(void *state)
{
    clips_state *s = state;
    if (s->archive) {
        archive_write_fail(s->archive); /* so that freeing it writes nothing more */
        archive_write_free(s->archive);
    }
    file_sink_release(state);
}

const sink_type events_clips_sink = {
    .kind = IQF_EVENTS,
    .endings = (const char *const[]){".sigmf", NULL},
    .state_size = sizeof(clips_state),
    .plan = clips_plan,
    .open = clips_open,
    .write = clips_write,
    .finish = clips_finish,
    .release = clips_release,
};
