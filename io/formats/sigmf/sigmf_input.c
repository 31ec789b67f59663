#include "io/formats/sigmf/sigmf_input.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "io/formats/bare_samples.h"
#include "io/formats/file_name.h"
#include "io/formats/file_type.h"
#include "io/formats/foreign_format.h"
#include "io/formats/sigmf/sigmf_captures.h"
#include "io/formats/sigmf/sigmf_extensions.h"

static const char from_meta[] = "SigMF metadata";

static iqf_status describe_samples(const sigmf_meta *meta, input_info *info)
{
    iqf_format format;
    const iqf_status stated = sigmf_meta_format(meta, &format);
    if (stated == IQF_OK)
        input_learn_stated_format(info, format, from_meta);
    else if (!info->format_from)
        return stated;
    if (stated == IQF_OK && format.scalar == info->format.scalar)
        IQF_TRY(sigmf_meta_full_scale(meta, &info->full_scale));
    if (!info->channels_from) {
        IQF_TRY(sigmf_meta_channels(meta, MAX_CHANNELS, &info->channels));
        info->channels_from = from_meta;
    }
    int channels;
    if (sigmf_meta_channels(meta, MAX_CHANNELS, &channels) == IQF_OK)
        input_check_stated_channels(info, channels, from_meta);
    double rate_hz = NAN;
    if (!info->rate_from)
        IQF_TRY(sigmf_meta_rate(meta, &rate_hz));
    input_learn_rate(info, rate_hz, from_meta);
    return IQF_OK;
}

/* iqflow's own recordings keep the centre of each channel. */
static iqf_status pass_channel_offsets(const sigmf_meta *meta, input_info *info)
{
    const json_t *offsets = json_object_get(meta->global, SIGMF_CHANNEL_OFFSETS);
    if (json_array_size(offsets) != (size_t)info->channels)
        return IQF_OK;
    info->offset_hz = iqf_calloc(info->channels, sizeof *info->offset_hz);
    if (!info->offset_hz)
        return IQF_FAILED;
    for (int c = 0; c < info->channels; c++) {
        const double offset_hz = json_number_value(json_array_get(offsets, c));
        info->offset_hz[c] = fmax(fmin(offset_hz, MAX_FREQ_HZ), -MAX_FREQ_HZ);
    }
    return IQF_OK;
}

/* iqflow writes zeros for a gap, with an annotation that has a label and nothing else. */
static iqf_status take_gap_annotations(const sigmf_meta *meta, input_info *info)
{
    const char *recorder = json_string_value(json_object_get(meta->global, "core:recorder"));
    if (!recorder || !text_starts_with(recorder, "iqflow ") || !meta->annotations)
        return IQF_OK;
    size_t i, kept = 0;
    json_t *annotation;
    json_array_foreach (meta->annotations, i, annotation) {
        json_int_t first, count;
        const char *label;
        if (json_unpack(annotation, "{s:I, s:I, s:s !}", "core:sample_start", &first,
                        "core:sample_count", &count, "core:label", &label) == 0 &&
            count > 0 && strcmp(label, flaw_name(FLAW_GAP)) == 0)
            IQF_TRY(input_add_fill(info, first, count));
        else
            json_array_set(meta->annotations, kept++, annotation);
    }
    while (json_array_size(meta->annotations) > kept)
        json_array_remove(meta->annotations, json_array_size(meta->annotations) - 1);
    return IQF_OK;
}

iqf_status sigmf_input_describe(const char *name, char *text, size_t size, sigmf_meta *meta,
                                input_info *info)
{
    IQF_TRY(iqf_within(sigmf_meta_parse(text, size, meta), "'%s'", name));
    IQF_TRY(iqf_within(describe_samples(meta, info), "'%s'", name));
    if (meta->has_unread_annotations && info->needs_annotations)
        return IQF_REFUSE("'%s' has too many annotations to copy, the limit being %d values in %d "
                          "bytes; write a format other than SigMF",
                          name, SIGMF_MAX_PARSED_VALUES, SIGMF_MAX_PARSED_BYTES);
    if (meta->note_bytes > SIGMF_MAX_NOTE_BYTES && info->needs_annotations)
        iqf_log(IQF_LOG_WARNING,
                "the captures of '%s' have more descriptive keys than the limit of %d bytes, and "
                "the later ones' are not copied",
                name, SIGMF_MAX_NOTE_BYTES);
    file_name_learn_rate(name, info);
    IQF_TRY(sigmf_captures_describe(meta, info));
    info->has_exact_time &= info->utc_from != NULL;
    file_name_learn(name, info);
    sigmf_extensions_learn(name, meta, info);
    IQF_TRY(pass_channel_offsets(meta, info));
    info->was_real = json_is_true(json_object_get(meta->global, SIGMF_WAS_REAL));
    IQF_TRY(take_gap_annotations(meta, info));
    info->sigmf_global = json_incref(meta->global);
    info->capture_notes = json_incref(meta->capture_notes);
    info->annotations = json_incref(meta->annotations);
    const double recorded_hz = meta->captures[0].freq_hz;
    return input_shift_annotations(info, info->freq_hz - (isnan(recorded_hz) ? 0 : recorded_hz));
}

static iqf_status check_is_bare(const sample_file *file, int64_t start, int64_t size)
{
    char head[FILE_TYPE_HEAD_SIZE];
    size = IQF_MAX(IQF_MIN(size, FILE_TYPE_HEAD_SIZE), 0);
    IQF_TRY(sample_file_peek(file, start, head, (size_t)size));
    const char *holds = file_type_phrase(file_type_of_bytes(head, (size_t)size));
    if (holds)
        return IQF_REFUSE("'%s' holds %s, but its SigMF metadata describes bare samples; give it "
                          "another name and read it by itself",
                          file->path, holds);
    return foreign_format_check(file->path, "", head, (size_t)size);
}

/* Each capture's header pushes its own samples, and all later ones, further into the file. */
iqf_status sigmf_input_locate(const sigmf_meta *meta, sample_file *file, int64_t start,
                              int64_t size, input_info *info)
{
    const int64_t frame_bytes = bare_samples_frame_bytes(info);
    const int64_t end = start + IQF_MAX(size - meta->trailing_bytes, 0);
    if (meta->captures->header_bytes == 0)
        IQF_TRY(check_is_bare(file, start, end - start));
    for (const sigmf_capture *c = meta->captures; c < meta->captures + meta->capture_count; c++) {
        const int64_t samples = c->first_sample - file->samples;
        if (samples > (end - start) / frame_bytes) {
            iqf_log(IQF_LOG_WARNING, "'%s' ends before the capture at sample %" PRId64, file->path,
                    c->first_sample);
            break;
        }
        if (c->header_bytes == 0)
            continue;
        IQF_TRY(sample_file_take(file, start, samples * frame_bytes, info));
        start += samples * frame_bytes;
        start += IQF_MIN(c->header_bytes, end - start);
    }
    IQF_TRY(sample_file_take(file, start, end - start, info));
    return sample_file_finish(file, info);
}
