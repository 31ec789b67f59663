/* Events in a CSV file for each UTC day, with the columns that keep their meaning from run to run.
 */
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "io/sinks/csv_cell.h"
#include "io/sinks/day_log.h"
#include "io/sinks/event_value.h"
#include "io/sinks/signal_columns.h"

enum { MOST_COLUMNS = 32 };

typedef struct daily_state {
    sink_request request;
    day_log log;
    int columns[MOST_COLUMNS]; /* in the stream; -1 for one that it lacks */
    int count;
} daily_state;

static iqf_status add_column(daily_state *s, const char *name)
{
    if (text_equal(name, "valid_fraction") && s->log.key_cells > 0)
        s->log.rank_cell = s->count;
    char *header = text_new("%s%s%s", s->count ? s->log.header : "", s->count ? "," : "", name);
    free(s->log.header);
    s->log.header = header;
    s->columns[s->count++] = stream_column(s->request.stream, name);
    return header ? IQF_OK : IQF_FAILED;
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && !text_equal(name, *names))
        names++;
    return *names;
}

/* A beacon's row is known by its time and name, and its length is the spacing of the rows. */
static iqf_status choose_columns(daily_state *s)
{
    static const char *const leading[] = {"utc", "beacon", "freq_hz", "offset_hz", NULL};
    static const char *const of_run[] = {"sample", "time_s", "stage", "segment", "flaw", NULL};
    static const char *const implied[] = {"duration_s", "channel", NULL};
    const iqf_stream *stream = s->request.stream;
    const bool has_rows = stream_column(stream, "beacon") >= 0;
    s->log.key_cells = has_rows ? 2 : 0;
    s->log.rank_cell = -1;
    for (const char *const *name = leading; *name; name++)
        if (has_rows || !text_equal(*name, "beacon"))
            IQF_TRY(add_column(s, *name));
    for (const iqf_field *f = stream->fields; f < stream->fields + stream->field_count; f++)
        if (!is_among(f->name, leading) && !is_among(f->name, of_run) &&
            !(has_rows && is_among(f->name, implied)))
            IQF_TRY(add_column(s, f->name));
    char *header = text_new("%s\n", s->log.header);
    free(s->log.header);
    s->log.header = header;
    return header ? IQF_OK : IQF_FAILED;
}

static iqf_status daily_plan(void *state, const sink_request *request, text_list *files)
{
    daily_state *s = state;
    s->request = *request;
    IQF_TRY(log_folder_check(request));
    s->log.before = text_new("%s/%s-", request->target, request->stage_id);
    s->log.after = text_new("%s", "");
    return s->log.before && s->log.after ? choose_columns(s) : IQF_FAILED;
}

static iqf_status daily_open(void *state)
{
    return folder_create(((daily_state *)state)->request.target);
}

static iqf_status daily_write(void *state, const iqf_block *block)
{
    daily_state *s = state;
    const iqf_stream *stream = block->stream;
    for (int64_t event = 0; event < block->count; event++) {
        const iqf_value *values = block->values + event * stream->field_count;
        if (values[s->columns[0]].integer == IQF_UTC_UNKNOWN)
            return IQF_FAIL("cannot log to '%s': the input's time is unknown after a gap",
                            s->request.target);
        IQF_TRY(day_log_begin_row(&s->log, values[s->columns[0]].integer));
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
    return day_log_close(&((daily_state *)state)->log);
}

static void daily_release(void *state)
{
    day_log_free(&((daily_state *)state)->log);
}

const sink_type events_daily_sink = {
    .kind = IQF_EVENTS,
    .endings = (const char *const[]){"daily:", NULL},
    .takes_folder = true,
    .state_size = sizeof(daily_state),
    .plan = daily_plan,
    .open = daily_open,
    .write = daily_write,
    .latest_row = daily_latest_row,
    .finish = daily_finish,
    .release = daily_release,
};
