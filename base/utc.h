/* Clock time: UTC as nanoseconds since 1970, and a steady clock for intervals. */
#ifndef IQF_UTC_H
#define IQF_UTC_H

#include "base/status.h"

/* Reads RFC 3339, such as 2026-03-01T12:00:00.25Z. A space may stand for the T, and a time
 * without a zone is UTC. The year lies between 1700 and 2200. */
bool utc_parse(const char *text, int64_t *utc_ns);

/* Writes RFC 3339 with six decimals, or nine where they are needed. Returns `buffer`. */
enum { UTC_TEXT_SIZE = 40 };
const char *utc_format(char buffer[UTC_TEXT_SIZE], int64_t utc_ns);

/* The time `samples` after `utc_ns`. Unknown stays unknown, and so does a time out of range. */
int64_t utc_after(int64_t utc_ns, double samples, double rate_hz);

/* Seconds on a clock that never steps. */
double steady_seconds(void);

#endif
