/* Turns the records of a device's event queue into the rows that outputs take. */
#ifndef IQF_EVENTS_H
#define IQF_EVENTS_H

#include "pipeline/graph.h"

enum { COMMON_EVENT_FIELDS = 8, MAX_EVENT_FIELDS = COMMON_EVENT_FIELDS + MAX_EVENT_COLUMNS };

/* Lists the columns of a node's events in `fields`, and returns how many there are. */
int events_fields(const node *n, iqf_field fields[MAX_EVENT_FIELDS]);

/* Into order of time and then of channel. */
void events_sort(const node *n, void *records, int64_t count);

/* Fills one value for each column. */
void events_decode(const node *n, const void *record, iqf_value *values);

#endif
