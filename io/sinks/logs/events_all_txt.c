/* Spots as lines of WSJT-X's ALL.TXT, and of wsprd's ALL_WSPR.TXT. Both are appended to. */
#include <math.h>

#include "base/utc.h"
#include "io/sinks/events/spot_columns.h"
#include "io/sinks/row_sink.h"

static bool is_for_wspr(const sink_request *request)
{
    return text_ends_with(request->target, "WSPR.TXT");
}

static iqf_status all_txt_plan(void *state, const sink_request *request, text_list *files)
{
    ((file_sink *)state)->request = *request;
    return spots_check(request);
}

static iqf_status all_txt_open(void *state)
{
    return row_sink_continue(state);
}

/* The sync and the seven figures of wsprd's own decoder are zeros. */
static void write_wspr(output_file *file, const spot_view *s)
{
    char time[UTC_TEXT_SIZE];
    utc_format_as(time, sizeof time, "%Y%m%d %H%M", s->utc_ns);
    output_print(file, "%s %3ld %5.2f %11.7f  %-22s %2d  0.00  0  0    0  0   0     0     0\n",
                 time + 2, lround(s->snr_db), s->dt_s, (s->dial_hz + s->audio_hz) / 1e6, s->message,
                 s->drift_hz);
}

static void write_other(output_file *file, const spot_view *s)
{
    char time[UTC_TEXT_SIZE];
    utc_format_as(time, sizeof time, "%Y%m%d_%H%M%S", s->utc_ns);
    output_print(file, "%s%10.3f Rx %-6s%4ld%5.1f%5ld %s\n", time + 2, s->dial_hz / 1e6,
                 facts_of_mode(s->mode)->name, lround(s->snr_db), s->dt_s, lround(s->audio_hz),
                 s->message);
}

static iqf_status all_txt_write(void *state, const iqf_block *block)
{
    file_sink *s = state;
    IQF_TRY(row_sink_follow(state));
    for (int64_t event = 0; event < block->count; event++) {
        spot_view spot;
        if (!spot_view_of(block, event, &spot) ||
            (spot.mode == IQF_WSPR) != is_for_wspr(&s->request))
            continue;
        (spot.mode == IQF_WSPR ? write_wspr : write_other)(&s->file, &spot);
        output_end_record(&s->file);
    }
    return output_commit(&s->file);
}

const sink_type events_all_txt_sink = {
    .kind = IQF_EVENTS,
    .endings = (const char *const[]){"ALL.TXT", "ALL_WSPR.TXT", NULL},
    .state_size = sizeof(row_sink),
    .plan = all_txt_plan,
    .open = all_txt_open,
    .write = all_txt_write,
    .finish = row_sink_finish,
    .release = file_sink_release,
};
