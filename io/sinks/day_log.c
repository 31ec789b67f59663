#include "io/sinks/day_log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/utc.h"
#include "io/sinks/log_order.h"

enum { MOST_NAMES = 99, DAYS_BACK = 2, DATE_LENGTH = 10 };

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
    bool is_ours, is_untidy;
    int64_t whole_bytes; /* without a last line that was cut off */
    int64_t latest_ns;   /* of the rows up to the time that was asked for */
} contents;

/* A file with other columns, or one that a spreadsheet has saved its own way, is not ours. */
static iqf_status look_through(const day_log *log, const char *path, int64_t until_ns, contents *c)
{
    *c = (contents){true, .latest_ns = IQF_UTC_UNKNOWN};
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT ? IQF_OK : IQF_FAIL("cannot read '%s': %s", path, strerror(errno));
    const int64_t header = (int64_t)strlen(log->header);
    char *line = NULL;
    size_t room = 0;
    for (ssize_t length; c->is_ours && (length = getline(&line, &room, file)) > 0;) {
        int64_t utc_ns;
        if (c->whole_bytes < header) {
            c->is_ours = length <= header - c->whole_bytes &&
                         memcmp(line, log->header + c->whole_bytes, length) == 0;
        } else if (line[length - 1] == '\n') {
            line[strcspn(line, ",")] = '\0';
            c->is_ours = utc_parse(line, &utc_ns);
            if (c->is_ours && utc_ns <= until_ns) {
                c->is_untidy |= utc_ns < c->latest_ns;
                c->latest_ns = IQF_MAX(c->latest_ns, utc_ns);
            }
        } else {
            break;
        }
        c->whole_bytes += length;
    }
    c->whole_bytes = c->whole_bytes < header ? 0 : c->whole_bytes;
    const bool is_read = !c->is_ours || feof(file);
    const int error = errno;
    free(line);
    fclose(file);
    return is_read ? IQF_OK : IQF_FAIL("cannot read '%s': %s", path, strerror(error));
}

/* Leaves the first of the day's names that is free or ours in `path`. */
static iqf_status find_file(day_log *log, int64_t day, int64_t until_ns, contents *c)
{
    for (int number = 1; number <= MOST_NAMES; number++) {
        free(log->path);
        log->path = path_of(log, day, number);
        IQF_TRY(log->path ? look_through(log, log->path, until_ns, c) : IQF_FAILED);
        if (c->is_ours)
            return IQF_OK;
    }
    return IQF_FAIL("cannot log to '%s': that and every earlier name hold other tables", log->path);
}

iqf_status day_log_latest(day_log *log, int64_t utc_ns, int64_t *row_ns)
{
    for (int back = 0; back <= DAYS_BACK; back++) {
        contents c;
        IQF_TRY(find_file(log, day_of(utc_ns) - back, utc_ns, &c));
        if (c.latest_ns != IQF_UTC_UNKNOWN) {
            *row_ns = c.latest_ns;
            break;
        }
    }
    return IQF_OK;
}

static iqf_status open_day(day_log *log, int64_t day)
{
    contents c;
    IQF_TRY(find_file(log, day, INT64_MAX, &c));
    const int fd = open(log->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return IQF_FAIL("cannot write '%s': %s", log->path, strerror(errno));
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(fd);
        return IQF_FAIL("another run is writing '%s'; give this one another folder", log->path);
    }
    IQF_TRY(output_continue(&log->file, log->path, fd, c.whole_bytes));
    if (c.whole_bytes == 0)
        output_text(&log->file, log->header);
    log->day = day;
    log->earlier_ns = log->latest_ns = c.latest_ns;
    log->is_untidy = c.is_untidy;
    return IQF_OK;
}

/* The file stays locked while it is put in order. */
iqf_status day_log_close(day_log *log)
{
    if (!log->file.path)
        return IQF_OK;
    IQF_TRY(output_commit(&log->file));
    if (log->is_untidy)
        IQF_TRY(log_put_in_order(log->path, strlen(log->header), log->key_cells, log->rank_cell));
    return output_close(&log->file);
}

iqf_status day_log_begin_row(day_log *log, int64_t utc_ns)
{
    if (log->file.path &&
        (day_of(utc_ns) != log->day || (log->is_untidy && utc_ns > log->latest_ns)))
        IQF_TRY(day_log_close(log));
    if (!log->file.path)
        IQF_TRY(open_day(log, day_of(utc_ns)));
    log->is_untidy |= utc_ns <= log->earlier_ns || utc_ns < log->latest_ns;
    log->latest_ns = IQF_MAX(log->latest_ns, utc_ns);
    return IQF_OK;
}

iqf_status day_log_commit(day_log *log)
{
    return log->file.path ? output_commit(&log->file) : IQF_OK;
}

void day_log_free(day_log *log)
{
    output_abandon(&log->file);
    free(log->before);
    free(log->after);
    free(log->header);
    free(log->path);
}
