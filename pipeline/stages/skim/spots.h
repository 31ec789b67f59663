/* The skimmer's last step, on the host: from the device's records to spots and to rows of noise. */
#ifndef IQF_SPOTS_H
#define IQF_SPOTS_H

#include "io/messages/message.h"
#include "pipeline/stages/skim/dials.h"

#define SPOT_OUTPUTS                                                                               \
    {"spots", IQF_EVENTS},                                                                         \
    {                                                                                              \
        "noise", IQF_EVENTS, .is_companion = true                                                  \
    }

enum { MOST_SPOT_FIELDS = 32 };

typedef struct spot_table {
    iqf_field fields[MOST_SPOT_FIELDS];
    field_role of_field[MOST_SPOT_FIELDS];
    event_roles roles;
    int common;                    /* the fields that come first, and that every event has */
    int sources[MOST_SPOT_FIELDS]; /* of those, in a record; or -1 */
} spot_table;

/* Set the first group of members, and zero the rest. */
typedef struct spot_reader {
    const dial_list *dials;
    const iqf_stream *stage_input;
    double recall_s;
    double late_s; /* as in event_roles */

    const iqf_stream *in;
    spot_table tables[2];
    call_book *books;                    /* one for each dial */
    iqf_value (*held)[MOST_SPOT_FIELDS]; /* a slot's records, until its last */
    int held_count;
    double told_clock_s; /* the error that the user last heard of */
    bool has_told_of_hurry;
} spot_reader;

/* For items that hold up to so many slots of a channel. */
void spot_records_plan(int slots, event_plan *events);

extern const stage_type spot_reader_type;
void spot_reader_release(spot_reader *reader);

#endif
