/* What viewers see of a run: spectra of its input's first channel, and its events.
 *
 * The spectra are averaged on the device, beside the graph and only while somebody subscribes. Both
 * are rate-limited by the wall clock, so their cost does not grow with the run's speed. A radio is
 * seen whole, and a fast file in glimpses. */
#ifndef IQF_DISPLAY_H
#define IQF_DISPLAY_H

#include "kernels/ops/spectrum.h"
#include "pipeline/input/timeline.h"
#include "pipeline/output/output_port.h"
#include "pipeline/telemetry/publisher.h"

/* So many a second, of which up to `most` can be saved up. */
typedef struct token_bucket {
    double a_second, most;
    double left, filled_at_s;
} token_bucket;

enum { MOST_DISPLAY_ROWS = 16 }; /* from one block */

/* The rows that one buffer's block finished. */
typedef struct display_rows {
    float *on_device, *on_host;
    iqf_device_event *event;
    int count;
    int64_t firsts[MOST_DISPLAY_ROWS], ends[MOST_DISPLAY_ROWS]; /* input samples */
} display_rows;

/* All zero is one that shows nothing. */
typedef struct display {
    telemetry *telemetry;
    iqf_device *device;
    const port *source; /* NULL if no edge holds samples that a kernel can read */
    iqf_spectrum spectrum;
    int bins, rows_a_second;
    iqf_op *op;
    display_rows buffers[RING_BUFFERS];
    int64_t run; /* its number, by which a viewer tells it from the next */

    /* These belong to the thread that enqueues. */
    token_bucket frames;
    int64_t next, done, row_first, row_end;

    /* And these to the one that writes. */
    token_bucket events;
} display;

/* Comes before the graph is sized. */
void display_plan(display *d, graph *g, telemetry *t);

/* Call display_free whether or not this succeeds. */
iqf_status display_open(display *d, iqf_device *device);
void display_free(display *d);

/* Follows the pass on the device, and enqueues the download of any rows. */
iqf_status display_enqueue(display *d, const pass *p, int buffer);

/* Once that download has finished. */
void display_send_rows(display *d, const segment *in, int buffer);

/* `user` is the display. */
void display_send_events(void *user, const iqf_block *block);

#endif
