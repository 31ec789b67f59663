/* Sorts a log's rows by their times, and keeps the best of those that repeat one another. */
#ifndef IQF_LOG_ORDER_H
#define IQF_LOG_ORDER_H

#include "base/status.h"

/* The last two are as in day_log.h. The file is replaced whole or not at all. */
iqf_status log_put_in_order(const char *path, size_t header_bytes, int key_cells, int rank_cell);

#endif
