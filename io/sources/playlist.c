#include "io/sources/playlist.h"

#include <math.h>
#include <stdlib.h>

#include "base/utc.h"
#include "io/live/receiver.h"

/* File names give whole seconds, and a recorder takes a moment to start its next file. */
#define CLOCK_SLACK_S 2.0

/* Each file's GPS stamps give a slightly different rate. */
#define RATE_TOLERANCE 1e-6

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

/* Where the files so far have left off. */
typedef struct seam {
    double freq_hz;
    int64_t utc_ns;
} seam;

static iqf_status append(input_info *all, const input_info *next, const char *name, seam *end)
{
    const double late_s = 1e-9 * ((double)next->utc_ns - (double)end->utc_ns);
    if (next->utc_from && end->utc_ns != IQF_UTC_UNKNOWN && fabs(late_s) > CLOCK_SLACK_S)
        iqf_log(IQF_LOG_WARNING,
                "'%s' starts %.1f s %s the file before it ends, but is joined on: times count on "
                "from the first file",
                name, fabs(late_s), late_s > 0 ? "after" : "before");
    if (next->freq_from && all->samples > 0 && next->freq_hz != end->freq_hz)
        IQF_TRY(input_add_break(all, (input_break){all->samples, .is_retuned = true,
                                                   .freq_hz = next->freq_hz,
                                                   .utc_ns = IQF_UTC_UNKNOWN}));
    end->freq_hz = next->freq_from ? next->freq_hz : end->freq_hz;
    const double length = (double)next->samples + (double)input_lost_samples(next);
    end->utc_ns = utc_after(next->utc_ns, length, all->rate_hz);

    for (size_t i = 0; i < next->break_count && next->breaks[i].at < next->samples; i++) {
        input_break moved = next->breaks[i];
        moved.at += all->samples;
        end->freq_hz = moved.is_retuned ? moved.freq_hz : end->freq_hz;
        IQF_TRY(input_add_break(all, moved));
    }
    for (size_t i = 0; i < next->files.count; i++)
        IQF_TRY(text_list_add(&all->files, next->files.items[i]));
    IQF_TRY(append_annotations(all, next));
    all->samples += next->samples;
    return IQF_OK;
}

static iqf_status survey_member(playlist *p, size_t index, input_info *all, seam *end)
{
    input_info *next = &p->current_info;
    IQF_TRY(open_member(p, index, next));
    IQF_TRY(source_count(&p->current, next));
    p->lengths[index] = next->samples;
    if (index == 0) {
        input_learn_format(all, next->format, next->format_from);
        input_learn_channels(all, next->channels, next->channels_from);
        input_learn_freq(all, next->freq_hz, next->freq_from);
        input_learn_utc(all, next->utc_ns, next->utc_from);
        all->full_scale = next->full_scale;
        all->gps_week_s = next->gps_week_s;
        all->offset_hz = next->offset_hz;
        next->offset_hz = NULL;
        p->given.utc_from = NULL; /* --utc gives the start of the first file alone */
        p->given.utc_ns = IQF_UTC_UNKNOWN;
    }
    input_learn_rate(all, next->rate_hz, next->rate_from);
    IQF_TRY(check_alike(all, next, p->names->items[0], p->names->items[index]));
    return append(all, next, p->names->items[index], end);
}

static iqf_status playlist_open(void *state, const char *input, int threads, input_info *info)
{
    playlist *p = state;
    p->given = *info;
    p->threads = threads;
    p->lengths = iqf_calloc(p->names->count, sizeof *p->lengths);
    if (!p->lengths)
        return IQF_FAILED;
    info->samples = 0;
    info->samples_from = "sum of the files";
    seam end = {NAN, IQF_UTC_UNKNOWN};
    for (size_t i = 0; i < p->names->count; i++) {
        const iqf_status status = survey_member(p, i, info, &end);
        close_member(p);
        IQF_TRY(status);
    }
    return IQF_OK;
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
static iqf_status playlist_read(void *state, void *samples, int64_t max, int64_t *count, bool *ended)
{
    playlist *p = state;
    int64_t *left = &p->lengths[p->index];
    *count = 0;
    if (!p->current.state)
        IQF_TRY(reopen_member(p));
    IQF_TRY(p->current.type->read(p->current.state, samples, IQF_MIN(max, *left), count, ended));
    *left -= *count;
    if (*ended && *left > 0)
        return IQF_FAIL("cannot read '%s': it became shorter during the run",
                        p->names->items[p->index]);
    if (*left == 0) {
        close_member(p);
        p->index++;
    }
    *ended = p->index == p->names->count;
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
};
