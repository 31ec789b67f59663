/* A table in one file for each UTC day, which later runs append to. Each row starts with its time.
 *
 * A restart can bring a row that is there already, and a replay rows out of order. They are
 * appended like any other, so none is lost, and the file is put in order once they stop coming. */
#ifndef IQF_DAY_LOG_H
#define IQF_DAY_LOG_H

#include "io/sink.h"
#include "io/sinks/output_file.h"

/* Set the first group of members, and zero the rest. */
typedef struct day_log {
    char *before, *after; /* the date in each file's path; ".csv" follows */
    char *header;         /* with its last line's end */
    int key_cells;        /* rows that agree in so many are the same row; 0 for all */
    int rank_cell;        /* of those, the first with the highest number here stays; or -1 */

    output_file file;
    char *path;
    int64_t day, earlier_ns, latest_ns; /* the latest row of earlier runs, and of any */
    bool is_untidy;
} day_log;

/* What every sink that writes to a folder checks in its plan. */
iqf_status log_folder_check(const sink_request *request);

/* Comes before each row, which the caller then writes to `file`, and later commits. */
iqf_status day_log_begin_row(day_log *log, int64_t utc_ns);
iqf_status day_log_commit(day_log *log);

/* As a sink's latest_row. */
iqf_status day_log_latest(day_log *log, int64_t utc_ns, int64_t *row_ns);

iqf_status day_log_close(day_log *log);
void day_log_free(day_log *log);

#endif
