/* What the fields of a stream's events mean, so that a sink need know no stage's own columns. The
 * fields that all events have, such as "utc" and "offset_hz", are found by name. */
#ifndef IQF_EVENT_ROLES_H
#define IQF_EVENT_ROLES_H

#include "base/text.h"

typedef enum field_role {
    ROLE_NONE,
    ROLE_CHANNEL_NAME,  /* text; the first column of a log's rows has it */
    ROLE_LABEL,         /* text that says what the signal is */
    ROLE_KIND,          /* text that sorts the events into classes; it can stand in for a label */
    ROLE_MODE,          /* text: FT8, FT4 or WSPR. The event is a spot, and its label the message */
    ROLE_BANDWIDTH,     /* in hertz, round the event's frequency */
    ROLE_SNR,           /* in decibels, within that bandwidth */
    ROLE_LEVEL,         /* in dBFS: the mean power over the event */
    ROLE_CONFIDENCE,    /* in the label, from 0 to 1 */
    ROLE_SYMBOL_RATE,   /* in hertz */
    ROLE_CARRIER_LEVEL, /* in dBFS, of a carrier whose frequency the event tracks */
    ROLE_DETECTED,      /* an integer; 0 in a row that found nothing */
    ROLE_VALID_SHARE,   /* of the event's samples, those that no flaw touches */
} field_role;

typedef struct iqf_event_roles {
    const field_role *of_field;
    int count; /* any later fields have none */

    /* Only for a log, which has exactly one row for each channel in each of its turns. */
    const text_list *channel_names;

    /* The fields that tell apart the events of one time, ending with NULL; or NULL. A log has such
     * an event only once. The first `series_fields` of them name its band. */
    const char *const *key_fields;
    int series_fields;

    const text_list *meteor_kinds; /* the kinds that count as meteors; or NULL */
    bool has_several_stages;       /* the events have been merged */
    bool has_several_bands;        /* and the stream's rate and centres do not hold for all */

    /* On a stream, a long event is not waited for, and can start this far before those ahead of it.
     */
    double late_s;
} event_roles;

static inline bool is_whole_number(iqf_field_type type)
{
    return type == IQF_FIELD_INTEGER || type == IQF_FIELD_BOOLEAN;
}

static inline field_role stream_role(const iqf_stream *stream, int field)
{
    return field < stream->roles->count ? stream->roles->of_field[field] : ROLE_NONE;
}

#endif
