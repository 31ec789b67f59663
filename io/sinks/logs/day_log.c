#include "io/sinks/logs/day_log.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/utc.h"
#include "io/sinks/events/signal_columns.h"

enum { MOST_NAMES = 99, DAYS_BACK = 2, DATE_LENGTH = 10 };

/* Spans that are closer are one: corrections of the clock leave such seams. */
enum { SEAM_NS = 10000000 };

iqf_status log_folder_check(const sink_request *request)
{
    if (request->stream->input_utc_ns == IQF_UTC_UNKNOWN)
        return IQF_REFUSE("cannot log to '%s': the input's time is unknown; give --utc",
                          request->target);
    struct stat about;
    const bool exists = stat(request->target, &about) == 0;
    if (exists && !S_ISDIR(about.st_mode))
        return IQF_REFUSE("cannot log to '%s': it is not a folder", request->target);
    if (exists ? access(request->target, W_OK | X_OK) != 0 : errno != ENOENT)
        return IQF_REFUSE("cannot log to '%s': %s", request->target, strerror(errno));
    return IQF_OK;
}

iqf_status log_folder_create(const sink_request *request)
{
    char *inside = text_new("%s/", request->target);
    const iqf_status status = inside ? output_make_folder_of(inside) : IQF_FAILED;
    free(inside);
    return status;
}

static int64_t day_of(int64_t utc_ns)
{
    return iqf_floor_div(utc_ns, DAY_NS);
}

static char *path_of(const day_log *log, int64_t day, int number)
{
    char date[UTC_TEXT_SIZE], suffix[16] = "";
    if (number > 1)
        text_format(suffix, sizeof suffix, "-%d", number);
    return text_new("%s%.*s%s%s.csv", log->before, DATE_LENGTH, utc_format(date, day * DAY_NS),
                    log->after, suffix);
}

typedef struct contents {
    bool is_ours, needs_sorting, is_cut, names_iqflow;
    int64_t header_bytes; /* 0 until the line of column names has been seen */
    int64_t whole_bytes;  /* without a last line that was cut off */
    int64_t latest_ns;    /* of the rows up to the time that was asked for */
} contents;

static void take_header_line(const day_log *log, const char *line, size_t length, contents *c)
{
    if (log->comments && line[0] == '#') {
        c->names_iqflow |= strstr(line, "iqflow") != NULL;
        return;
    }
    c->is_ours = length <= strlen(log->columns) && memcmp(line, log->columns, length) == 0 &&
                 (!log->comments || c->names_iqflow);
    c->header_bytes = c->is_cut ? 0 : c->whole_bytes + (int64_t)length;
}

static void take_row(const day_log *log, char *line, int64_t until_ns, contents *c)
{
    int64_t utc_ns;
    line[strcspn(line, ",")] = '\0';
    c->is_ours = utc_parse(line, &utc_ns);
    if (c->is_ours && utc_ns <= until_ns) {
        c->needs_sorting |= utc_ns + log->late_ns < c->latest_ns;
        c->latest_ns = IQF_MAX(c->latest_ns, utc_ns);
    }
}

/* A file with other columns, or one that a spreadsheet has saved its own way, is not ours. */
static iqf_status look_through(const day_log *log, const char *path, int64_t until_ns, contents *c)
{
    *c = (contents){true, .latest_ns = IQF_UTC_UNKNOWN};
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT ? IQF_OK : IQF_FAIL("cannot read '%s': %s", path, strerror(errno));
    char *line = NULL;
    size_t room = 0;
    for (ssize_t length; c->is_ours && !c->is_cut && (length = getline(&line, &room, file)) > 0;) {
        c->is_cut = line[length - 1] != '\n';
        if (c->header_bytes == 0)
            take_header_line(log, line, length, c);
        else if (!c->is_cut)
            take_row(log, line, until_ns, c);
        c->whole_bytes += c->is_cut ? 0 : length;
    }
    if (c->header_bytes == 0 && c->whole_bytes > 0) {
        c->whole_bytes = 0;
        c->is_cut = true;
    }
    const bool is_read = !c->is_ours || feof(file);
    const int error = errno;
    free(line);
    fclose(file);
    return is_read ? IQF_OK : IQF_FAIL("cannot read '%s': %s", path, strerror(error));
}

/* Leaves the first of the day's names that is free or ours in `*path`, in place of what it held. */
static iqf_status find_file(const day_log *log, int64_t day, int64_t until_ns, char **path,
                            contents *c)
{
    for (int number = 1; number <= MOST_NAMES; number++) {
        free(*path);
        *path = path_of(log, day, number);
        IQF_TRY(*path ? look_through(log, *path, until_ns, c) : IQF_FAILED);
        if (c->is_ours)
            return IQF_OK;
    }
    return IQF_FAIL("cannot log to '%s': that and every earlier name hold other tables", *path);
}

iqf_status day_log_latest(const day_log *log, int64_t utc_ns, int64_t *row_ns)
{
    char *path = NULL;
    contents c = {.latest_ns = IQF_UTC_UNKNOWN};
    iqf_status status = IQF_OK;
    for (int back = 0; back <= DAYS_BACK && status == IQF_OK && c.latest_ns == IQF_UTC_UNKNOWN;
         back++)
        status = find_file(log, day_of(utc_ns) - back, utc_ns, &path, &c);
    free(path);
    if (c.latest_ns != IQF_UTC_UNKNOWN)
        *row_ns = c.latest_ns;
    return status;
}

/* The day's first name stands for all of them. */
iqf_status day_log_claim(day_log *log, int64_t utc_ns)
{
    if (utc_ns == IQF_UTC_UNKNOWN)
        return IQF_OK;
    char *path = path_of(log, day_of(utc_ns), 1);
    const iqf_status status = path ? claim_take(&log->claim, path) : IQF_FAILED;
    free(path);
    return status;
}

static iqf_status write_header(day_log *log)
{
    char date[UTC_TEXT_SIZE];
    if (log->comments) {
        output_print(&log->file, "#,%.*s", DATE_LENGTH, utc_format(date, log->day * DAY_NS));
        output_text(&log->file, log->comments);
    }
    output_text(&log->file, log->columns);
    IQF_TRY(output_commit(&log->file));
    log->added.header_bytes = log->file.committed;
    return IQF_OK;
}

/* A day without a file gets one only if `creates`. */
static iqf_status open_day(day_log *log, bool creates)
{
    contents c;
    IQF_TRY(day_log_claim(log, log->day * DAY_NS));
    IQF_TRY(find_file(log, log->day, INT64_MAX, &log->path, &c));
    log->earlier_ns = log->latest_ns = c.latest_ns;
    log->needs_sorting = c.needs_sorting;
    log->added.header_bytes = c.header_bytes;
    log->added.covered_count = 0;
    if (c.whole_bytes == 0 && !creates)
        return IQF_OK;
    IQF_TRY(output_continue(&log->file, log->path, c.is_cut ? c.whole_bytes : OUTPUT_AS_IT_IS));
    IQF_TRY(day_log_claim(log, log->day * DAY_NS)); /* again, since the folder may be new */
    if (log->file.committed == 0)
        IQF_TRY(write_header(log));
    else if (log->recent.size > 0)
        IQF_TRY(recent_rows_restore(&log->recent, &log->file));
    log->added.earlier_bytes = log->file.committed;
    recent_rows_watch(&log->recent, &log->file);
    return IQF_OK;
}

static iqf_status follow_name(day_log *log)
{
    output_file *file = &log->file;
    const bool is_at_rest = !file->error && !file->buffered && file->written == file->committed;
    if (!file->path || !is_at_rest || output_is_untouched(file))
        return IQF_OK;
    output_abandon(file);
    return open_day(log, false);
}

iqf_status day_log_close(day_log *log)
{
    log->has_day = false;
    IQF_TRY(day_log_commit(log));
    IQF_TRY(follow_name(log));
    if (log->file.path)
        IQF_TRY(output_close(&log->file));
    log->recent.size = 0;
    if (!log->needs_sorting)
        return IQF_OK;
    log->needs_sorting = false;
    log_conflicts found = {0};
    IQF_TRY(log_put_in_order(log->path, &log->rules, &log->added, &found));
    const int64_t kept = found.covered + (log->has_gone_on ? 0 : found.tied);
    if (kept > 0)
        iqf_log(IQF_LOG_WARNING,
                "'%s' keeps %" PRId64 " %s of an earlier run, where this run gave other results "
                "for the same time; give --overwrite to replace them",
                log->path, kept, kept == 1 ? "row" : "rows");
    return IQF_OK;
}

/* Makes this time's day the current one, and puts its file in order if the time is past all. */
static iqf_status move_to(day_log *log, int64_t utc_ns, bool creates)
{
    if (log->has_day &&
        (day_of(utc_ns) != log->day || (log->needs_sorting && utc_ns > log->latest_ns))) {
        log->has_gone_on |= utc_ns > log->latest_ns;
        IQF_TRY(day_log_close(log));
    }
    IQF_TRY(follow_name(log));
    if (log->file.path || (log->has_day && !creates))
        return IQF_OK;
    log->day = day_of(utc_ns);
    log->has_day = true;
    return open_day(log, creates);
}

iqf_status day_log_begin_row(day_log *log, int64_t utc_ns)
{
    IQF_TRY(move_to(log, utc_ns, true));
    log->needs_sorting |= utc_ns <= log->earlier_ns || utc_ns + log->late_ns < log->latest_ns;
    log->latest_ns = IQF_MAX(log->latest_ns, utc_ns);
    return IQF_OK;
}

iqf_status day_log_commit(day_log *log)
{
    return log->file.path ? output_commit(&log->file) : IQF_OK;
}

static iqf_status cover_within_day(day_log *log, time_span span)
{
    log_addition *added = &log->added;
    if (added->covered_count > 0 && span.from_ns < added->covered[added->covered_count - 1].from_ns)
        IQF_TRY(day_log_close(log));
    IQF_TRY(move_to(log, span.from_ns, false));
    if (span.from_ns > log->earlier_ns)
        return IQF_OK;
    log->needs_sorting = true;
    if (added->covered_count == 0 ||
        span.from_ns > added->covered[added->covered_count - 1].to_ns + SEAM_NS) {
        IQF_TRY(iqf_make_room(&added->covered, added->covered_count, sizeof span));
        added->covered[added->covered_count++] = span;
    }
    time_span *last = &added->covered[added->covered_count - 1];
    last->to_ns = IQF_MAX(last->to_ns, span.to_ns);
    return IQF_OK;
}

static int64_t end_of_day(int64_t utc_ns)
{
    return (day_of(utc_ns) + 1) * DAY_NS;
}

iqf_status day_log_cover(day_log *log, time_span span)
{
    for (int64_t from_ns = span.from_ns; from_ns < span.to_ns; from_ns = end_of_day(from_ns))
        IQF_TRY(
            cover_within_day(log, (time_span){from_ns, IQF_MIN(span.to_ns, end_of_day(from_ns))}));
    return IQF_OK;
}

iqf_status day_log_cover_row(day_log *log, const iqf_block *block, int64_t event)
{
    const iqf_value none = {0};
    const int64_t utc_ns = value_or(block, event, "utc", none).integer;
    const int64_t length_ns = llround(1e9 * value_or(block, event, "duration_s", none).real);
    if (value_for(block, event, ROLE_VALID_SHARE, (iqf_value){.real = 1}).real <= 0.5)
        return IQF_OK;
    return cover_within_day(log, (time_span){utc_ns, utc_ns + length_ns});
}

void day_log_free(day_log *log)
{
    output_abandon(&log->file);
    claim_release(&log->claim);
    free(log->before);
    free(log->after);
    free(log->columns);
    free(log->comments);
    free(log->path);
    free(log->added.covered);
}
