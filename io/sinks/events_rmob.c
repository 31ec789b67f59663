/* Meteors an hour, in the monthly files of the Radio Meteor Observing Bulletin.
 *
 * That format cannot say how much of an hour was observed, so a table beside it does. With that, a
 * restart adds to its hour, and a recording that is run twice counts once. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/utc.h"
#include "io/sinks/day_log.h"
#include "io/sinks/signal_columns.h"

enum { HOUR_S = 3600, SAVE_EVERY_S = 600, LINE_SIZE = 128, MOST_BYTES = 1 << 20 };
enum { TALLY_KEY = 13, COUNT_KEY = 10 }; /* the characters of a line that name its hour */

#define HOUR_NS (HOUR_S * INT64_C(1000000000))

typedef struct tally {
    double first_s, last_s, observed_s; /* within the hour */
    double count;
} tally;

typedef struct hour {
    int64_t number;
    tally earlier, sum; /* of earlier runs, and with this one */
    bool is_foreign;    /* some other program has counted it */
    bool is_changed;
} hour;

typedef struct rmob_state {
    double least;
    sink_request request;
    double freq_hz; /* the first centre. At any other, the transmitter is not being watched */
    hour *hours;    /* that events may still come for */
    size_t count;
    double unsaved_s;
} rmob_state;

static const option_spec options[] = {
    {"least", OPTION_NUMBER, offsetof(rmob_state, least),
     "the share of an hour that must be observed for it to have a count", .fallback = "0.9",
     .min = 0, .max = 1},
    {0},
};

/* An hour's line in each of its month's files. */
typedef struct entry {
    char *path;
    char line[LINE_SIZE];
    size_t key;
    const char *header;
} entry;

static iqf_status make_entry(const rmob_state *s, const hour *h, bool is_tally, entry *e)
{
    char t[UTC_TEXT_SIZE];
    utc_format(t, h->number * HOUR_NS);
    *e = (entry){text_new("%s/RMOB-%.4s%.2s%s", s->request.target, t, t + 5,
                          is_tally ? ".hours.csv" : ".dat"),
                 .key = is_tally ? TALLY_KEY : COUNT_KEY,
                 .header = is_tally ? "utc,first_s,last_s,observed_s,count\n" : ""};
    if (is_tally)
        text_format(e->line, LINE_SIZE, "%.19sZ,%.3f,%.3f,%.3f,%.0f\n", t, h->sum.first_s,
                    h->sum.last_s, h->sum.observed_s, h->sum.count);
    else
        text_format(e->line, LINE_SIZE, "%.4s%.2s%.2s%.2s , %.2s , %.0f\r\n", t, t + 5, t + 8,
                    t + 11, t + 11, h->sum.count);
    return e->path ? IQF_OK : IQF_FAILED;
}

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line != '\0');
}

/* Gives the file's text, and the place at which the entry's line is or belongs. */
static iqf_status find_entry(const entry *e, char **text, const char **place)
{
    size_t size;
    *text = NULL;
    IQF_TRY(access(e->path, F_OK) == 0 ? file_read_all(e->path, MOST_BYTES, text, &size)
                                       : text_replace(text, e->header));
    for (*place = *text; **place; *place = next_line(*place))
        if (**place >= '0' && **place <= '9' && strncmp(*place, e->line, e->key) >= 0)
            break;
    return IQF_OK;
}

static iqf_status save_entry(const rmob_state *s, const hour *h, bool is_tally)
{
    entry e;
    char *text = NULL, *changed = NULL;
    const char *place;
    iqf_status status = make_entry(s, h, is_tally, &e);
    if (status == IQF_OK)
        status = find_entry(&e, &text, &place);
    if (status == IQF_OK) {
        const bool lacks_end = place > text && place[-1] != '\n';
        changed = text_new("%.*s%s%s%s", (int)(place - text), text, lacks_end ? "\r\n" : "", e.line,
                           strncmp(place, e.line, e.key) == 0 ? next_line(place) : place);
        status = changed ? file_replace(e.path, changed, strlen(changed)) : IQF_FAILED;
    }
    free(e.path);
    free(text);
    free(changed);
    return status;
}

static void read_tally(const char *line, tally *t)
{
    double *const cells[] = {&t->first_s, &t->last_s, &t->observed_s, &t->count};
    for (size_t i = 0; i < IQF_COUNT(cells) && *(line += strcspn(line, ",\n")) == ','; i++)
        *cells[i] = text_to_double(line + 1, &line);
}

static iqf_status load_entry(const rmob_state *s, hour *h, bool is_tally)
{
    entry e;
    char *text = NULL;
    const char *place;
    iqf_status status = make_entry(s, h, is_tally, &e);
    if (status == IQF_OK)
        status = find_entry(&e, &text, &place);
    if (status == IQF_OK && strncmp(place, e.line, e.key) == 0) {
        if (is_tally)
            read_tally(place, &h->earlier);
        else
            h->is_foreign = h->earlier.observed_s == 0;
    }
    free(e.path);
    free(text);
    return status;
}

static iqf_status save_hours(rmob_state *s)
{
    s->unsaved_s = 0;
    for (size_t i = 0; i < s->count; i++) {
        hour *h = &s->hours[i];
        if (!h->is_changed || h->is_foreign)
            continue;
        IQF_TRY(save_entry(s, h, true));
        if (h->sum.observed_s >= s->least * HOUR_S - 1e-3)
            IQF_TRY(save_entry(s, h, false));
        h->is_changed = false;
    }
    return IQF_OK;
}

static iqf_status find_hour(rmob_state *s, int64_t utc_ns, hour **found, double *second)
{
    const int64_t number = iqf_floor_div(utc_ns, HOUR_NS);
    *second = (double)(utc_ns - number * HOUR_NS) / 1e9;
    for (size_t i = 0; i < s->count; i++) {
        *found = &s->hours[i];
        if ((*found)->number == number)
            return IQF_OK;
    }
    hour h = {number, .earlier.first_s = HOUR_S};
    IQF_TRY(load_entry(s, &h, true));
    IQF_TRY(load_entry(s, &h, false));
    h.sum = h.earlier;
    hour *grown = iqf_realloc(s->hours, s->count + 1, sizeof *grown);
    if (!grown)
        return IQF_FAILED;
    s->hours = grown;
    *(*found = &grown[s->count++]) = h;
    return IQF_OK;
}

static iqf_status rmob_plan(void *state, const sink_request *request, text_list *files)
{
    rmob_state *s = state;
    s->request = *request;
    s->freq_hz = request->stream->input_freq_hz;
    if (stream_column(request->stream, "slope_hz_s") < 0 || request->stream->channels > 1)
        return IQF_REFUSE(
            "RMOB files take the events of echoes on one channel, and %s gives others",
            request->stage_id);
    return log_folder_check(request);
}

static iqf_status rmob_open(void *state)
{
    return folder_create(((rmob_state *)state)->request.target);
}

static bool is_retuned(const rmob_state *s)
{
    return fabs(s->request.stream->input_freq_hz - s->freq_hz) > 0;
}

static iqf_status rmob_observe(void *state, int64_t first, int64_t count)
{
    rmob_state *s = state;
    const iqf_stream *stream = s->request.stream;
    int64_t utc_ns = utc_after(stream->input_utc_ns, (double)first, stream->input_rate_hz);
    const int64_t end_ns =
        utc_after(stream->input_utc_ns, (double)(first + count), stream->input_rate_hz);
    if (utc_ns == IQF_UTC_UNKNOWN || end_ns == IQF_UTC_UNKNOWN || is_retuned(s))
        return IQF_OK;
    if (s->unsaved_s >= SAVE_EVERY_S) {
        IQF_TRY(save_hours(s));
        while (s->count > 2 && s->hours[0].number < utc_ns / HOUR_NS - 1)
            memmove(s->hours, s->hours + 1, --s->count * sizeof *s->hours);
    }
    while (utc_ns < end_ns) {
        hour *h;
        double from_s;
        IQF_TRY(find_hour(s, utc_ns, &h, &from_s));
        const int64_t stop_ns = IQF_MIN(end_ns, (h->number + 1) * HOUR_NS);
        const double to_s = from_s + (double)(stop_ns - utc_ns) / 1e9;
        const double again_s =
            IQF_MIN(to_s, h->earlier.last_s) - IQF_MAX(from_s, h->earlier.first_s);
        h->sum.observed_s += to_s - from_s - IQF_MAX(again_s, 0);
        h->sum.first_s = IQF_MIN(h->sum.first_s, from_s);
        h->sum.last_s = IQF_MAX(h->sum.last_s, to_s);
        h->is_changed = true;
        s->unsaved_s += to_s - from_s;
        utc_ns = stop_ns;
    }
    return IQF_OK;
}

static iqf_status rmob_write(void *state, const iqf_block *block)
{
    for (int64_t event = 0; event < block->count; event++) {
        const signal_view echo = signal_view_of(block, event);
        if (!text_ends_with(echo.label, "dense") || echo.utc_ns == IQF_UTC_UNKNOWN ||
            is_retuned(state))
            continue;
        hour *h;
        double second;
        IQF_TRY(find_hour(state, echo.utc_ns, &h, &second));
        h->sum.count += second < h->earlier.first_s || second >= h->earlier.last_s;
        h->is_changed = true;
    }
    return IQF_OK;
}

static iqf_status rmob_finish(void *state)
{
    return save_hours(state);
}

static void rmob_release(void *state)
{
    free(((rmob_state *)state)->hours);
}

const sink_type events_rmob_sink = {
    .kind = IQF_EVENTS,
    .endings = (const char *const[]){"rmob:", NULL},
    .takes_folder = true,
    .options = options,
    .state_size = sizeof(rmob_state),
    .plan = rmob_plan,
    .open = rmob_open,
    .write = rmob_write,
    .observe = rmob_observe,
    .finish = rmob_finish,
    .release = rmob_release,
};
