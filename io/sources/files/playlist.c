#include "io/sources/files/playlist.h"

#include <math.h>
#include <stdlib.h>

#include "base/json_values.h"
#include "base/utc.h"
#include "io/sources/live/receiver.h"

#define OPENING_JITTER_S 0.1

/* Each file's GPS stamps give a slightly different rate. */
#define RATE_TOLERANCE 2e-5

static iqf_status open_member(playlist *p, size_t index, input_info *info)
{
    const char *name = p->names->items[index];
    const source_type *type = source_find(name);
    *info = p->given;
    if (!type->seek || receiver_find(name))
        return IQF_REFUSE("'%s' is not a recording, so it cannot be joined to others", name);
    return source_open(&p->current, type, NULL, name, p->threads, info);
}

static void close_member(playlist *p)
{
    source_close(&p->current);
    input_info_release(&p->current_info);
}

static double channel_offset_hz(const input_info *info, int channel)
{
    return info->offset_hz ? info->offset_hz[channel] : 0;
}

static iqf_status check_alike(const input_info *all, const input_info *next, const char *first_name,
                              const char *name)
{
    char a[FORMAT_NAME_SIZE], b[FORMAT_NAME_SIZE];
    if (!text_equal(format_name(a, all->format), format_name(b, next->format)) ||
        all->channels != next->channels || all->full_scale != next->full_scale)
        return IQF_REFUSE("'%s' holds %d channels of %s, and cannot follow '%s', which holds %d of "
                          "%s%s",
                          name, next->channels, b, first_name, all->channels, a,
                          all->full_scale != next->full_scale ? " at another full scale" : "");
    if (fabs(next->rate_hz / all->rate_hz - 1) > RATE_TOLERANCE)
        return IQF_REFUSE("'%s' has a rate of %.10g Hz, and cannot follow '%s' at %.10g Hz", name,
                          next->rate_hz, first_name, all->rate_hz);
    for (int c = 0; c < all->channels && all->samples > 0; c++)
        if (channel_offset_hz(all, c) != channel_offset_hz(next, c))
            return IQF_REFUSE("'%s' has its channels at other centres, and cannot follow '%s'",
                              name, first_name);
    return IQF_OK;
}

static iqf_status append_annotations(input_info *all, const input_info *next)
{
    if (next->annotations && !all->annotations)
        all->annotations = json_array();
    size_t i;
    json_t *annotation;
    json_array_foreach (next->annotations, i, annotation) {
        json_t *start = json_object_get(annotation, "core:sample_start");
        if (json_integer_value(start) >= next->samples)
            break;
        json_integer_set(start, json_integer_value(start) + all->samples);
        if (json_array_append(all->annotations, annotation) != 0)
            return IQF_FAIL("out of memory for the annotations");
    }
    return IQF_OK;
}

/* A file that has none ends those of the file before it. */
static iqf_status append_capture_notes(input_info *all, const input_info *next)
{
    if (!all->capture_notes)
        all->capture_notes = json_array();
    if (!next->capture_notes)
        json_list_add(&all->capture_notes, json_pack("[I, {}]", (json_int_t)all->samples));
    size_t i;
    json_t *entry;
    json_array_foreach (next->capture_notes, i, entry) {
        json_t *start = json_array_get(entry, 0);
        if (json_integer_value(start) >= next->samples)
            break;
        json_integer_set(start, (i ? json_integer_value(start) : 0) + all->samples);
        json_list_add(&all->capture_notes, json_incref(entry));
    }
    return all->capture_notes ? IQF_OK : IQF_FAIL("out of memory for the captures");
}

/* Where the files so far have left off, as they recorded it. */
typedef struct seam {
    const char *first_name;
    double freq_hz;
    int64_t stream_index;
    stamp_follower clock;    /* at the end of the latest file */
    int64_t start_ns;        /* of that file */
    double week_s, length_s; /* its start by GPS stamps, and its length */
    bool has_warned_of_overlap;
    /* --freq and --utc correct the first file, and every later one by as much. */
    double shift_hz;
    int64_t first_utc_ns;
} seam;

static iqf_status add_break(input_info *all, const seam *end, input_break b)
{
    b.at += all->samples;
    b.freq_hz += end->shift_hz;
    if (b.utc_ns != IQF_UTC_UNKNOWN && end->first_utc_ns != IQF_UTC_UNKNOWN)
        b.utc_ns = utc_shifted(b.utc_ns, end->first_utc_ns, all->utc_ns);
    return break_matters(&b) ? input_add_break(all, b) : IQF_OK;
}

/* A time that is not tied to the samples is a computer's at the opening of the file. It is often
 * cut to whole seconds, and is otherwise late by however much was buffered. */
static double resolution_s(const input_info *file)
{
    return file->has_exact_time             ? stamp_resolution_s(file->utc_ns)
           : file->utc_ns % 1000000000 == 0 ? 1
                                            : OPENING_JITTER_S;
}

static input_break break_at_seam(seam *end, const input_info *next, const char *name,
                                 double rate_hz)
{
    input_break b = {.lost = IQF_MAX(next->stream_index - end->stream_index, 0),
                     .is_adrift = next->starts_adrift,
                     .is_retuned = next->freq_from && next->freq_hz != end->freq_hz,
                     .freq_hz = next->freq_hz,
                     .utc_ns =
                         end->first_utc_ns == IQF_UTC_UNKNOWN ? IQF_UTC_UNKNOWN : next->utc_ns};
    /* The parts of a split recording may all bear the time of the first. */
    if (b.utc_ns != IQF_UTC_UNKNOWN && b.utc_ns == end->start_ns) {
        iqf_log(IQF_LOG_NOTE,
                "'%s' has the time of the file before it, and is taken to follow on; "
                "if they were recorded at the same time, give --align",
                name);
        b.utc_ns = IQF_UTC_UNKNOWN;
    }
    stamp_follow(&end->clock, &b, 0, resolution_s(next), rate_hz);
    return b;
}

/* A clock that steps back costs a file a little of its time. Half of it means another receiver. */
static void warn_of_overlap(seam *end, const input_info *next, const char *name, double length_s)
{
    const bool are_dated = next->utc_from && end->start_ns != IQF_UTC_UNKNOWN;
    const bool are_stamped = !isnan(next->gps_week_s - end->week_s);
    if (end->has_warned_of_overlap || (are_dated ? next->utc_ns == end->start_ns : !are_stamped))
        return;
    const double later_s = are_dated ? 1e-9 * ((double)next->utc_ns - (double)end->start_ns)
                                     : remainder(next->gps_week_s - end->week_s, WEEK_S);
    const double shared_s = fmin(end->length_s, later_s + length_s) - fmax(later_s, 0);
    const double least_s =
        fmin(end->length_s, length_s) / 2 + (are_stamped ? 0 : resolution_s(next));
    if (isnan(length_s) || shared_s <= least_s)
        return;
    iqf_log(IQF_LOG_WARNING,
            "'%s' shares %.3g s with the file before it, but is joined to its end; to read them as "
            "simultaneous channels, give --align",
            name, shared_s);
    end->has_warned_of_overlap = true;
}

static iqf_status append(input_info *all, const input_info *next, const char *name, seam *end)
{
    const double length_s = (double)next->samples / all->rate_hz;
    if (all->samples > 0) {
        warn_of_overlap(end, next, name, length_s);
        IQF_TRY(add_break(all, end, break_at_seam(end, next, name, all->rate_hz)));
    }
    end->week_s = next->gps_week_s;
    end->length_s = length_s;
    end->freq_hz = next->freq_from ? next->freq_hz : end->freq_hz;
    end->start_ns = next->utc_ns;
    int64_t passed = 0;
    for (size_t i = 0; i < next->break_count && next->breaks[i].at < next->samples; i++) {
        const input_break *b = &next->breaks[i];
        IQF_TRY(add_break(all, end, *b));
        end->freq_hz = b->is_retuned ? b->freq_hz : end->freq_hz;
        end->clock.age += (double)(b->at - passed) + (double)b->lost;
        passed = b->at;
        if (b->utc_ns != IQF_UTC_UNKNOWN || b->is_adrift)
            end->clock = (stamp_follower){b->utc_ns};
    }
    end->clock.age += (double)(next->samples - passed);
    end->stream_index =
        IQF_MIN(next->stream_index > 0 ? next->stream_index : end->stream_index, MAX_SAMPLE_INDEX) +
        next->samples + input_lost_samples(next);

    IQF_TRY(input_shift_annotations(next, next->freq_from ? end->shift_hz : all->freq_hz));
    IQF_TRY(append_annotations(all, next));
    IQF_TRY(append_capture_notes(all, next));
    all->may_have_fill |= next->may_have_fill;
    for (size_t i = 0; i < next->fill_count; i++) {
        const flaw *f = &next->fills[i];
        IQF_TRY(input_add_fill(all, all->samples + IQF_MIN(f->sample, next->samples),
                               flaw_overlap(f, 0, next->samples)));
    }
    all->samples += next->samples;
    return IQF_OK;
}

static void take_first(input_info *all, input_info *first, const char *name, seam *end)
{
    input_learn_format(all, first->format, first->format_from);
    input_learn_channels(all, first->channels, first->channels_from);
    input_learn_freq(all, first->freq_hz, first->freq_from);
    input_learn_utc(all, first->utc_ns, first->utc_from);
    all->full_scale = first->full_scale;
    all->was_real = first->was_real;
    all->gps_week_s = first->gps_week_s;
    all->sigmf_global = json_incref(first->sigmf_global);
    all->offset_hz = first->offset_hz;
    first->offset_hz = NULL;
    *end =
        (seam){name, all->freq_hz, .shift_hz = first->freq_from ? all->freq_hz - first->freq_hz : 0,
               .first_utc_ns = first->utc_ns, .clock = {first->utc_ns, resolution_s(first)}};
}

static iqf_status survey_member(playlist *p, size_t index, input_info *all, seam *end)
{
    input_info *next = &p->current_info;
    const char *name = p->names->items[index];
    const iqf_status status = open_member(p, index, next);
    const bool is_empty = status == IQF_INVALID && next->samples == 0; /* as after a crash */
    if (status != IQF_OK && !is_empty)
        return status;
    for (size_t i = 0; i < next->files.count; i++)
        IQF_TRY(text_list_add(&all->files, next->files.items[i]));
    if (is_empty) {
        iqf_log(IQF_LOG_WARNING, "'%s' holds no samples, and is passed over", name);
        return IQF_OK;
    }
    IQF_TRY(source_count(&p->current, next));
    p->lengths[index] = next->samples;
    if (all->samples == 0)
        take_first(all, next, name, end);
    input_learn_rate(all, next->rate_hz, next->rate_from);
    IQF_TRY(check_alike(all, next, end->first_name, name));
    return append(all, next, name, end);
}

static iqf_status playlist_open(void *state, const char *input, int threads, input_info *info)
{
    playlist *p = state;
    p->given = *info;
    p->given.freq_from = p->given.utc_from = NULL;
    p->given.freq_hz = NAN;
    p->given.utc_ns = IQF_UTC_UNKNOWN;
    p->threads = threads;
    p->lengths = iqf_calloc(p->names->count, sizeof *p->lengths);
    if (!p->lengths)
        return IQF_FAILED;
    info->samples = 0;
    info->samples_from = "sum of the files";
    seam end = {0};
    for (size_t i = 0; i < p->names->count; i++) {
        const iqf_status status = survey_member(p, i, info, &end);
        close_member(p);
        IQF_TRY(status);
    }
    return info->samples > 0 ? IQF_OK : IQF_REFUSE("none of the files holds any samples");
}

static void pass_over_finished(playlist *p)
{
    while (p->index < p->names->count && p->lengths[p->index] == 0)
        p->index++;
}

/* Whatever there is to say about the file was said when it was surveyed. */
static iqf_status reopen_member(playlist *p)
{
    iqf_log_mute(true);
    const iqf_status status = open_member(p, p->index, &p->current_info);
    iqf_log_mute(false);
    return status;
}

static iqf_status playlist_seek(void *state, int64_t index)
{
    playlist *p = state;
    while (p->index + 1 < p->names->count && index >= p->lengths[p->index])
        index -= p->lengths[p->index++];
    IQF_TRY(reopen_member(p));
    p->lengths[p->index] -= index;
    return p->current.type->seek(p->current.state, index);
}

/* A file that has grown since the survey is read as it was then, so that later indices hold. */
static iqf_status playlist_read(void *state, void *samples, int64_t max, int64_t *count,
                                bool *ended)
{
    playlist *p = state;
    pass_over_finished(p);
    int64_t *left = &p->lengths[p->index];
    *count = 0;
    if (!p->current.state)
        IQF_TRY(reopen_member(p));
    IQF_TRY(p->current.type->read(p->current.state, samples, IQF_MIN(max, *left), count, ended));
    *left -= *count;
    if (*ended && *left > 0)
        return IQF_FAIL("cannot read '%s': it became shorter during the run",
                        p->names->items[p->index]);
    if (*left == 0)
        close_member(p);
    pass_over_finished(p);
    *ended = p->index == p->names->count;
    return IQF_OK;
}

static iqf_status playlist_pass_fill(void *state, int64_t max, int64_t *count)
{
    playlist *p = state;
    pass_over_finished(p);
    int64_t *left = &p->lengths[p->index];
    *count = 0;
    if (!p->current.state)
        IQF_TRY(reopen_member(p));
    if (p->current.type->pass_fill)
        IQF_TRY(p->current.type->pass_fill(p->current.state, IQF_MIN(max, *left), count));
    *left -= *count;
    if (*left == 0)
        close_member(p);
    return IQF_OK;
}

static void playlist_close(void *state)
{
    close_member(state);
    free(((playlist *)state)->lengths);
}

const source_type playlist_source = {
    .name = "playlist",
    .state_size = sizeof(playlist),
    .open = playlist_open,
    .seek = playlist_seek,
    .read = playlist_read,
    .close = playlist_close,
    .pass_fill = playlist_pass_fill,
};
