/* How a stage describes an output of events: its records on the device, and their columns. */
#ifndef IQF_EVENT_PLAN_H
#define IQF_EVENT_PLAN_H

#include "io/core/event_roles.h"
#include "kernels/device/operation.h"
#include "pipeline/stages/slot_plan.h"

enum { MAX_EVENT_COLUMNS = 16 };

/* One of a stage's own event columns. It is a float at `offset` in the device's record, with
 * `is_double` a double, and with `is_integer` an int32_t. With `names` it is an int32_t that picks
 * a name. With `is_valid_share` the engine gives the share of the event's samples that no flaw
 * touches. Its `role` tells the sinks what it means. */
typedef struct event_column {
    const char *name;
    size_t offset;
    const text_list *names;
    bool is_integer, is_double, is_valid_share;
    field_role role;
} event_column;

/* One event whose clip is wanted, while the samples that it was found in are still on the device.
 */
typedef struct clip_request {
    const iqf_op *op;
    const iqf_work *work; /* that gave the event */
    const void *record;   /* on the host, as is the queue's room for clips */
    const float *room;
    int channel; /* these three place it in the work's input */
    int64_t first, count;
    double offset_hz; /* from that channel's centre */
} clip_request;

/* Holds one clip at a time. All zero is an empty one. */
typedef struct clip_buffer {
    float *samples;
    int64_t room;
    int64_t shortened; /* clips so far that a limit has cut short */
} clip_buffer;

iqf_status clip_buffer_reserve(clip_buffer *buffer, int64_t count);

typedef struct event_plan {
    size_t record_bytes;
    const char *record_type; /* by which a later stage knows records that it can add to; or NULL */
    int64_t spacing;         /* items between two that give events on a channel, at the least */
    int64_t per_item;        /* the most that one gives on a channel */
    int64_t backlog;         /* earlier items whose events the stream's last call gives too */
    int64_t span;            /* samples or rows that an event covers */
    bool has_extents;        /* each record starts with an iqf_extent, in place of that span */
    double period;           /* samples after which what it marks comes again; or 0 */
    bool counts_cost;        /* its operation adds its own to the queue's head */
    const char *loss_advice; /* for an operation that can count events as lost */
    const row_plan *rows;    /* or NULL */
    event_column columns[MAX_EVENT_COLUMNS]; /* up to the first without a name */
    const text_list *meteor_kinds;           /* of the column that gives the kind; or NULL */

    /* For a stream with clips: the room for them after the records, and a function that gives each.
     * It points into that room or into the buffer, and runs on the thread that writes. */
    int64_t clip_samples;
    iqf_status (*cut_clip)(const clip_request *request, clip_buffer *buffer, iqf_signal_clip *clip);
} event_plan;

int event_column_count(const event_plan *events);

#endif
