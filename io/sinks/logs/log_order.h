/* Sorts a log's rows by their times, and settles between those of two runs over the same time. */
#ifndef IQF_LOG_ORDER_H
#define IQF_LOG_ORDER_H

#include "io/sinks/logs/coverage.h"

typedef struct log_rules {
    int key_cells;    /* rows that agree in so many are the same row; 0 for all */
    int rank_cell;    /* of those, the one with the highest number here stays; or -1 */
    bool overwrite;   /* earlier rows in the times that this run covered go, and they lose a tie */
    int series_cells; /* after the time, which name a beacon or a band; its rows do not bear on
                         another's */
} log_rules;

/* What this run has added to a file. */
typedef struct log_addition {
    int64_t header_bytes, earlier_bytes; /* the second includes the first */
    time_span *covered;                  /* in order, and apart */
    size_t covered_count;
} log_addition;

/* Earlier rows that stay although this run gave something else. */
typedef struct log_conflicts {
    int64_t covered;
    int64_t tied; /* not covered, but of the same rank: perhaps the other part of a cycle */
} log_conflicts;

/* The file is readable throughout. */
iqf_status log_put_in_order(const char *path, const log_rules *rules, const log_addition *added,
                            log_conflicts *found);

#endif
