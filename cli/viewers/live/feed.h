/* The latest frames and events, which pages ask for. Each page says how far it has got, so none has
 * a queue of its own, and a slow one only misses records. */
#ifndef IQF_FEED_H
#define IQF_FEED_H

#include "cli/viewers/subscriber.h"

enum { FRAME_SHELF, EVENT_SHELF, ROW_SHELF, SHELVES };

typedef struct shelved {
    int64_t number;
    char *text;
} shelved;

/* All zero is an empty one. */
typedef struct feed {
    struct {
        shelved *records; /* a ring */
        int64_t count;
    } shelves[SHELVES];
    int64_t next; /* the number of the next record */
    double run;   /* that they are from */
    int64_t refused;
} feed;

/* A record_handler. */
void feed_add(void *self, const char *topic, json_t *record);

/* The state of the run and the records from number `first` on, as JSON for free(); or NULL. */
char *feed_write(const feed *f, const subscriber *s, double first);

void feed_free(feed *f);

#endif
