/* Brings one node's results to the host, as blocks. */
#ifndef IQF_OUTLET_H
#define IQF_OUTLET_H

#include "pipeline/events.h"
#include "pipeline/pass.h"

/* Blocks between the reader and the writer: one each being read, uploaded, computed and written. */
enum { RING_SLOTS = 4 };

typedef struct outlet {
    const node *node;
    iqf_device *device;
    iqf_stream stream;
    iqf_field fields[MAX_EVENT_FIELDS];
    int64_t delivered; /* samples, rows or events */

    /* NULL where the device's memory is the host's. For events these take the queue's count alone,
     * and `records` then takes exactly the records that it counts. */
    char *staging[RING_SLOTS];
    char *records;
    iqf_value *values;
} outlet;

/* Fills `stream`. The outlet must not move afterwards. */
void outlet_plan(outlet *o, const node *n);
iqf_status outlet_open(outlet *o, iqf_device *device);
void outlet_free(outlet *o);

/* Enqueues the copy of a step's results. This and outlet_deliver add what they move to `*bytes`. */
iqf_status outlet_download(outlet *o, const step *s, int slot, int64_t *bytes);

/* Hands the results to `receiver`, once the download has finished. */
iqf_status outlet_deliver(outlet *o, const step *s, int slot, int64_t *bytes, iqf_receiver receiver,
                          void *user);

#endif
