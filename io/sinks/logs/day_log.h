/* A table in one file for each UTC day, which later runs append to. Each row starts with its time.
 *
 * A restart can bring a row that is there already, and a replay rows out of order. They are
 * appended like any other, so none is lost, and the file is put in order once they stop coming.
 * A file that something else changes or removes is opened again, as a new run would open it. */
#ifndef IQF_DAY_LOG_H
#define IQF_DAY_LOG_H

#include "io/core/claim.h"
#include "io/sinks/logs/log_order.h"
#include "io/sinks/recent_rows.h"

/* Set the first group of members, and zero the rest. */
typedef struct day_log {
    char *before, *after; /* the date in each file's path; ".csv" follows */
    char *columns;        /* the line of their names, with its end */
    char *comments;       /* lines before it, which follow "#,DATE" and name iqflow; or NULL */
    log_rules rules;
    int64_t late_ns; /* by which a row may be before the latest and still count as in order */

    claim claim;
    char *path;
    output_file file; /* closed until the day has a row */
    recent_rows recent;
    log_addition added;
    int64_t day, earlier_ns, latest_ns; /* the latest row of earlier runs, and of any */
    bool has_day, needs_sorting;
    bool has_gone_on; /* past the rows of earlier runs, as a restart does */
} day_log;

/* What every sink that writes to a folder checks in its plan, and does when it is opened. */
iqf_status log_folder_check(const sink_request *request);
iqf_status log_folder_create(const sink_request *request);

/* Claims the file of this time's day. It writes nothing. */
iqf_status day_log_claim(day_log *log, int64_t utc_ns);

/* Comes before each row, which the caller then writes to `file`, and later commits. */
iqf_status day_log_begin_row(day_log *log, int64_t utc_ns);
iqf_status day_log_commit(day_log *log);

/* Tells that this run's rows are all that there is to say of this time. */
iqf_status day_log_cover(day_log *log, time_span span);

/* The same for the cycle of a beacon's row, if more than half of it is valid. Two runs that share a
 * cycle cannot both have that. */
iqf_status day_log_cover_row(day_log *log, const iqf_block *block, int64_t event);

/* As a sink's latest_row. */
iqf_status day_log_latest(const day_log *log, int64_t utc_ns, int64_t *row_ns);

iqf_status day_log_close(day_log *log);
void day_log_free(day_log *log);

#endif
