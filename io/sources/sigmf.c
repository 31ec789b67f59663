/* A SigMF recording, named by either file of the pair or by their stem. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/utc.h"
#include "io/formats/sigmf_meta.h"
#include "io/sources/bare_samples.h"
#include "io/sources/sample_file.h"

enum { MAX_META_BYTES = 256 << 20 }; /* about a million annotations */

/* Recorders stamp each capture from the computer's clock, which jitters by about this much. */
#define CLOCK_SLACK_S 0.01

static const char from_meta[] = "SigMF metadata";

static bool is_file(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && !S_ISDIR(about.st_mode);
}

/* A dataset that has lost its metadata is left to the raw source. */
static bool sigmf_claims(const char *input)
{
    if (text_ends_with(input, SIGMF_META))
        return true;
    if (strcmp(input, "-") == 0 || (is_file(input) && !text_ends_with(input, SIGMF_DATA)))
        return false;
    char *meta_path = sigmf_pair_path(input, SIGMF_META);
    const bool found = meta_path && is_file(meta_path);
    free(meta_path);
    return found;
}

static iqf_status describe_samples(const sigmf_meta *meta, input_info *info)
{
    if (!info->format_from) {
        IQF_TRY(sigmf_meta_format(meta, &info->format));
        info->format_from = from_meta;
    }
    if (!info->channels_from) {
        IQF_TRY(sigmf_meta_channels(meta, MAX_CHANNELS, &info->channels));
        info->channels_from = from_meta;
    }
    if (!info->rate_from) {
        IQF_TRY(sigmf_meta_rate(meta, &info->rate_hz));
        info->rate_from = isnan(info->rate_hz) ? NULL : from_meta;
    }
    return IQF_OK;
}

static void describe_tuning(const sigmf_capture *first, input_info *info)
{
    if (!info->freq_from && !isnan(first->freq_hz)) {
        info->freq_hz = first->freq_hz;
        info->freq_from = from_meta;
    }
    if (!info->utc_from) {
        info->utc_ns = first->first_sample == 0
                           ? first->utc_ns
                           : utc_after(first->utc_ns, -(double)first->first_sample, info->rate_hz);
        info->utc_from = info->utc_ns == IQF_UTC_UNKNOWN ? NULL : from_meta;
    }
}

/* Annotations give radio frequencies, so they move with a centre that the user has corrected. */
static iqf_status pass_annotations(const sigmf_meta *meta, input_info *info)
{
    static const char *const edges[] = {"core:freq_lower_edge", "core:freq_upper_edge"};
    info->annotations = json_incref(meta->annotations);
    const double recorded_hz = meta->captures[0].freq_hz;
    const double shift_hz = info->freq_hz - (isnan(recorded_hz) ? 0 : recorded_hz);
    if (!info->freq_from || shift_hz == 0)
        return IQF_OK;
    size_t i;
    json_t *annotation;
    json_array_foreach (info->annotations, i, annotation) {
        for (size_t e = 0; e < IQF_COUNT(edges); e++) {
            const json_t *edge = json_object_get(annotation, edges[e]);
            if (json_is_number(edge) &&
                json_object_set_new(annotation, edges[e],
                                    json_real(json_number_value(edge) + shift_hz)) != 0)
                return IQF_FAIL("out of memory for the annotations");
        }
    }
    return IQF_OK;
}

/* Each capture's header pushes its own samples, and all later ones, further into the file. */
static iqf_status locate_samples(sample_file *file, const sigmf_meta *meta, input_info *info)
{
    const int64_t frame_bytes = bare_samples_frame_bytes(info);
    const int64_t end_byte = IQF_MAX(file->file_bytes - meta->trailing_bytes, 0);
    int64_t headers = 0;
    IQF_TRY(sample_file_add_extent(file, 0, 0));
    for (size_t i = 0; i < meta->capture_count; i++) {
        const sigmf_capture *capture = &meta->captures[i];
        if (capture->first_sample > (end_byte - headers) / frame_bytes) {
            iqf_log(IQF_LOG_WARNING, "'%s' ends before the capture at sample %" PRId64, file->path,
                    capture->first_sample);
            break;
        }
        const int64_t start_byte = capture->first_sample * frame_bytes + headers;
        const int64_t header = IQF_MIN(capture->header_bytes, end_byte - start_byte);
        if (header > 0)
            IQF_TRY(sample_file_add_extent(file, capture->first_sample, start_byte + header));
        headers += header;
    }
    return sample_file_measure(file, end_byte, info);
}

static bool jumps(const sigmf_capture *before, const sigmf_capture *after, double rate_hz)
{
    const int64_t samples = after->first_sample - before->first_sample;
    const int64_t index = before->global_index >= 0 ? before->global_index : before->first_sample;
    if (after->global_index >= 0)
        return after->global_index - index != samples;
    if (before->utc_ns == IQF_UTC_UNKNOWN || after->utc_ns == IQF_UTC_UNKNOWN)
        return false;
    const double elapsed_s = 1e-9 * ((double)after->utc_ns - (double)before->utc_ns);
    return fabs(elapsed_s - (double)samples / rate_hz) > CLOCK_SLACK_S;
}

static void warn_of_breaks(const char *path, const sigmf_meta *meta, double rate_hz)
{
    const sigmf_capture *first = meta->captures, *retune = NULL, *jump = NULL;
    for (const sigmf_capture *c = first + 1; c < first + meta->capture_count; c++) {
        if (!retune && !isnan(c->freq_hz) && c->freq_hz != first->freq_hz)
            retune = c;
        if (!jump && jumps(c - 1, c, rate_hz))
            jump = c;
    }
    if (retune)
        iqf_log(IQF_LOG_WARNING,
                "'%s' retunes to %.15g Hz at sample %" PRId64 ", which iqflow does not follow: "
                "frequencies from there on are wrong; select one capture with --skip, --duration "
                "and --freq",
                path, retune->freq_hz, retune->first_sample);
    if (jump)
        iqf_log(IQF_LOG_WARNING,
                "'%s' jumps in time at sample %" PRId64 ", but is read as one unbroken stream: "
                "times from there on are wrong",
                path, jump->first_sample);
}

static void warn_of_extensions(const char *path, const sigmf_meta *meta)
{
    const json_t *extensions = json_object_get(meta->global, "core:extensions");
    size_t i;
    const json_t *extension;
    json_array_foreach (extensions, i, extension) {
        const char *name = json_string_value(json_object_get(extension, "name"));
        if (name && json_is_false(json_object_get(extension, "optional")))
            iqf_log(IQF_LOG_WARNING, "'%s' requires the extension '%.80s', which iqflow ignores",
                    path, name);
    }
    if (json_array_size(json_object_get(meta->global, SIGMF_CHANNEL_OFFSETS)) > 1)
        iqf_log(IQF_LOG_WARNING,
                "the channels of '%s' have centres of their own, but are read as sharing one",
                path);
}

static iqf_status load_meta(const char *path, sigmf_meta *meta, input_info *info)
{
    char *text;
    size_t size;
    IQF_TRY(text_list_add(&info->files, path));
    IQF_TRY(file_read_all(path, MAX_META_BYTES, &text, &size));
    const iqf_status parsed = sigmf_meta_parse(text, size, meta);
    free(text);
    IQF_TRY(iqf_within(parsed == IQF_OK ? describe_samples(meta, info) : parsed, "'%s'", path));
    describe_tuning(&meta->captures[0], info);
    warn_of_breaks(path, meta, info->rate_hz);
    warn_of_extensions(path, meta);
    return pass_annotations(meta, info);
}

static iqf_status open_dataset(sample_file *file, const char *meta_path, const sigmf_meta *meta,
                               int threads, input_info *info)
{
    char *path = meta->dataset ? path_beside(meta_path, meta->dataset)
                               : sigmf_pair_path(meta_path, SIGMF_DATA);
    const iqf_status status = path ? sample_file_open(file, path, threads, info) : IQF_FAILED;
    free(path);
    return status == IQF_OK ? locate_samples(file, meta, info) : status;
}

static iqf_status sigmf_open(void *state, const char *input, int threads, input_info *info)
{
    char *meta_path = sigmf_pair_path(input, SIGMF_META);
    if (!meta_path)
        return IQF_FAILED;
    sigmf_meta meta = {0};
    iqf_status status = load_meta(meta_path, &meta, info);
    if (status == IQF_OK)
        status = open_dataset(state, meta_path, &meta, threads, info);
    sigmf_meta_free(&meta);
    free(meta_path);
    return status;
}

const source_type sigmf_source = {
    .name = "sigmf",
    .state_size = sizeof(sample_file),
    .claims = sigmf_claims,
    .open = sigmf_open,
    .seek = sample_file_seek,
    .read = sample_file_read,
    .close = sample_file_close,
};
