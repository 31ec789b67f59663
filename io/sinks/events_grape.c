/* doppler's rows as the daily files of a HamSCI Grape station, one for each carrier. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/utc.h"
#include "io/sinks/day_log.h"
#include "io/sinks/signal_columns.h"

enum { WHOLE_SECONDS = 19 }; /* characters of a time */

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

typedef struct grape_state {
    const char *node, *grid;
    sink_request request;
    day_log *logs; /* one a channel */
} grape_state;

static const option_spec options[] = {
    {"node", OPTION_TEXT, offsetof(grape_state, node), "the station's number",
     .fallback = "N0000000"},
    {"grid", OPTION_TEXT, offsetof(grape_state, grid), "its Maidenhead locator",
     .fallback = "AA00aa"},
    {0},
};

static iqf_status grape_plan(void *state, const sink_request *request, text_list *files)
{
    grape_state *s = state;
    const iqf_stream *stream = request->stream;
    s->request = *request;
    if (stream_column(stream, "shift_hz") < 0 || stream_column(stream, "level_dbfs") < 0)
        return IQF_REFUSE("Grape files take the rows of doppler, and not those of %s",
                          request->stage_id);
    if (isnan(stream->input_freq_hz))
        return IQF_REFUSE(
            "Grape files hold radio frequencies, but the centre is unknown; give --freq");
    if (s->node[strspn(s->node, NAME_LETTERS)] || s->grid[strspn(s->grid, NAME_LETTERS)])
        return IQF_REFUSE(
            "node and grid are part of a file's name, and can hold only letters and digits");
    s->logs = iqf_calloc(stream->channels, sizeof *s->logs);
    return s->logs ? log_folder_check(request) : IQF_FAILED;
}

static iqf_status grape_open(void *state)
{
    return folder_create(((grape_state *)state)->request.target);
}

static iqf_status name_log(const grape_state *s, day_log *log, const char *beacon)
{
    log->rank_cell = -1;
    log->key_cells = 1;
    log->before = text_new("%s/", s->request.target);
    log->after = text_new("T000000Z_%s_G1_%s_FRQ_%s", s->node, s->grid, beacon);
    log->header = text_new("# Node,%s\n# Grid,%s\n# Beacon,%s\n# Software,iqflow\n"
                           "# Vpk is the amplitude as a share of the receiver's full scale\n"
                           "UTC,Freq,Vpk\n",
                           s->node, s->grid, beacon);
    if (!log->before || !log->after || !log->header)
        return IQF_FAILED;
    for (char *c = log->after; *c; c++)
        if (!strchr(NAME_LETTERS "_", *c))
            *c = *c == '.' ? 'p' : '-';
    return IQF_OK;
}

/* The format has no way to say "not heard" or "mostly lost", so those seconds have no row. */
static iqf_status grape_write(void *state, const iqf_block *block)
{
    grape_state *s = state;
    const iqf_value none = {0};
    for (int64_t event = 0; event < block->count; event++) {
        const int64_t utc_ns = value_or(block, event, "utc", none).integer;
        if (!value_or(block, event, "detected", none).integer || utc_ns == IQF_UTC_UNKNOWN ||
            value_or(block, event, "valid_fraction", none).real < 0.5)
            continue;
        day_log *log = &s->logs[value_or(block, event, "channel", none).integer];
        if (!log->header)
            IQF_TRY(name_log(s, log, value_or(block, event, "beacon", none).text));
        IQF_TRY(day_log_begin_row(log, utc_ns));
        char time[UTC_TEXT_SIZE];
        const bool is_whole = fmod(value_or(block, event, "duration_s", none).real, 1) == 0;
        utc_format(time, utc_ns);
        output_print(&log->file, "%.*sZ,%.3f,%.9f\n",
                     is_whole ? WHOLE_SECONDS : (int)strlen(time) - 1, time,
                     value_or(block, event, "freq_hz", none).real,
                     pow(10, value_or(block, event, "level_dbfs", none).real / 20));
        IQF_TRY(day_log_commit(log));
    }
    return IQF_OK;
}

static iqf_status grape_finish(void *state)
{
    grape_state *s = state;
    failure first = {0};
    for (int c = 0; c < s->request.stream->channels; c++)
        failure_note(&first, day_log_close(&s->logs[c]));
    return failure_raise(&first);
}

static void grape_release(void *state)
{
    grape_state *s = state;
    for (int c = 0; s->logs && c < s->request.stream->channels; c++)
        day_log_free(&s->logs[c]);
    free(s->logs);
}

const sink_type events_grape_sink = {
    .kind = IQF_EVENTS,
    .endings = (const char *const[]){"grape:", NULL},
    .takes_folder = true,
    .options = options,
    .state_size = sizeof(grape_state),
    .plan = grape_plan,
    .open = grape_open,
    .write = grape_write,
    .finish = grape_finish,
    .release = grape_release,
};
