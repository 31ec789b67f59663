/* Events in a CSV file for each UTC day, with the columns that keep their meaning from run to run.
 */
#include <stdlib.h>
#include <string.h>

#include "io/sinks/csv_cell.h"
#include "io/sinks/event_value.h"
#include "io/sinks/events/signal_columns.h"
#include "io/sinks/logs/day_log.h"

typedef struct daily_state {
    sink_request request;
    const char *name;
    day_log log;
    bool has_rows;     /* one for each channel and cycle, which tell what time they cover */
    coverage observed; /* tells that for other events */
    int *columns;      /* in the stream; -1 for one that it lacks */
    int count;
} daily_state;

static const option_spec options[] = {
    {"name", OPTION_TEXT, offsetof(daily_state, name),
     "The start of each file's name, before the date. By default it is the stage's id."},
    {0},
};

static iqf_status add_column(daily_state *s, const char *name)
{
    const int field = stream_column(s->request.stream, name);
    if (s->log.rules.key_cells && field >= 0 &&
        stream_role(s->request.stream, field) == ROLE_VALID_SHARE)
        s->log.rules.rank_cell = s->count;
    IQF_TRY(iqf_make_room(&s->columns, s->count, sizeof *s->columns));
    char *header = text_new("%s%s%s", s->count ? s->log.columns : "", s->count ? "," : "", name);
    free(s->log.columns);
    s->log.columns = header;
    s->columns[s->count++] = field;
    return header ? IQF_OK : IQF_FAILED;
}

static bool is_among(const char *name, const char *const *names)
{
    while (names && *names && !text_equal(name, *names))
        names++;
    return names && *names;
}

/* A log's row is known by its time and name, and its length is the spacing of the rows. */
static bool follows_leading_columns(const daily_state *s, int field)
{
    static const char *const leading[] = {"utc", "freq_hz", "offset_hz", NULL};
    static const char *const of_run[] = {"sample", "time_s", "segment", "flaw", NULL};
    static const char *const implied[] = {"duration_s", "channel", NULL};
    const iqf_stream *stream = s->request.stream;
    const char *name = stream->fields[field].name;
    if (text_equal(name, "stage"))
        return stream->roles->has_several_stages;
    if (s->has_rows && (is_among(name, implied) || stream_role(stream, field) == ROLE_CHANNEL_NAME))
        return false;
    return !is_among(name, leading) && !is_among(name, stream->roles->key_fields) &&
           !is_among(name, of_run);
}

static iqf_status choose_columns(daily_state *s)
{
    const iqf_stream *stream = s->request.stream;
    s->has_rows = stream->roles->channel_names;
    s->log.rules = (log_rules){s->has_rows ? 2 : 0, -1, s->request.overwrite,
                               s->has_rows ? 1 : stream->roles->series_fields};
    IQF_TRY(add_column(s, "utc"));
    for (const char *const *key = stream->roles->key_fields; key && *key; key++) {
        IQF_TRY(add_column(s, *key));
        s->log.rules.key_cells = s->count;
    }
    if (s->has_rows)
        IQF_TRY(add_column(s, stream->fields[stream_column_for(stream, ROLE_CHANNEL_NAME)].name));
    IQF_TRY(add_column(s, "freq_hz"));
    IQF_TRY(add_column(s, "offset_hz"));
    for (int f = 0; f < stream->field_count; f++)
        if (follows_leading_columns(s, f))
            IQF_TRY(add_column(s, stream->fields[f].name));
    char *header = text_new("%s\n", s->log.columns);
    free(s->log.columns);
    s->log.columns = header;
    return header ? IQF_OK : IQF_FAILED;
}

static iqf_status cover(void *log, time_span span)
{
    return day_log_cover(log, span);
}

static iqf_status daily_plan(void *state, const sink_request *request, text_list *files)
{
    daily_state *s = state;
    s->request = *request;
    s->observed = (coverage){&s->request, cover, &s->log};
    IQF_TRY(log_folder_check(request));
    const char *name = s->name ? s->name : request->stage_id;
    if (!*name || strchr(name, '/'))
        return IQF_REFUSE("the log's name is '%.80s', but must be a word without a slash", name);
    s->log.before = request->companion
                        ? text_new("%s/%s-%s-", request->target, name, request->companion)
                        : text_new("%s/%s-", request->target, name);
    s->log.late_ns = (int64_t)(1e9 * request->stream->roles->late_s);
    s->log.after = text_new("%s", "");
    return s->log.before && s->log.after ? choose_columns(s) : IQF_FAILED;
}

static iqf_status daily_claim(void *state, int64_t utc_ns)
{
    daily_state *s = state;
    IQF_TRY(log_folder_create(&s->request));
    return day_log_claim(&s->log, utc_ns);
}

static iqf_status daily_observe(void *state, int64_t first, int64_t count)
{
    daily_state *s = state;
    return s->has_rows ? IQF_OK : coverage_add(&s->observed, first, count);
}

static iqf_status daily_segment(void *state, int64_t first)
{
    return coverage_settle_all(&((daily_state *)state)->observed);
}

static iqf_status daily_write(void *state, const iqf_block *block)
{
    daily_state *s = state;
    const iqf_stream *stream = block->stream;
    for (int64_t event = 0; event < block->count; event++) {
        const iqf_value *values = block->values + event * stream->field_count;
        const int64_t utc_ns = values[s->columns[0]].integer;
        if (utc_ns == IQF_UTC_UNKNOWN)
            return IQF_FAIL("cannot log to '%s': the input's time is unknown after a gap",
                            s->request.target);
        IQF_TRY(s->has_rows ? day_log_cover_row(&s->log, block, event)
                            : coverage_settle_through(&s->observed, utc_ns));
        IQF_TRY(day_log_begin_row(&s->log, utc_ns));
        for (int i = 0; i < s->count; i++) {
            const int f = s->columns[i];
            char buffer[EVENT_VALUE_SIZE];
            output_cell(&s->log.file,
                        f < 0 ? NULL : event_value_text(buffer, stream->fields[f].type, values[f]),
                        f >= 0 && stream->fields[f].type == IQF_FIELD_TEXT, i == s->count - 1);
        }
    }
    return day_log_commit(&s->log);
}

static iqf_status daily_latest_row(void *state, int64_t utc_ns, int64_t *row_ns)
{
    return day_log_latest(&((daily_state *)state)->log, utc_ns, row_ns);
}

static iqf_status daily_finish(void *state)
{
    daily_state *s = state;
    failure first = {0};
    failure_note(&first, coverage_settle_all(&s->observed));
    failure_note(&first, day_log_close(&s->log));
    claim_release(&s->log.claim);
    return failure_raise(&first);
}

static void daily_release(void *state)
{
    daily_state *s = state;
    day_log_free(&s->log);
    coverage_free(&s->observed);
    free(s->columns);
}

const sink_type events_daily_sink = {
    .kind = IQF_EVENTS,
    .endings = (const char *const[]){"daily:", NULL},
    .takes_folder = true,
    .options = options,
    .state_size = sizeof(daily_state),
    .plan = daily_plan,
    .claim = daily_claim,
    .write = daily_write,
    .segment = daily_segment,
    .observe = daily_observe,
    .latest_row = daily_latest_row,
    .finish = daily_finish,
    .release = daily_release,
};
