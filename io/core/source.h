/* Sources: where samples come from. Each kind is one constant descriptor. */
#ifndef IQF_SOURCE_H
#define IQF_SOURCE_H

#include "io/core/input_info.h"
#include "io/core/shared_read.h"

/* How far the engine is behind a source that has a buffer of its own. */
typedef struct backlog {
    double fill;      /* from 0 to 1 */
    double arrival_s; /* of the last sample that was read, on the steady clock */
    double waited_s;  /* in reads, since this was last asked */
    double room_s;    /* that is free */
} backlog;

typedef struct source_type {
    const char *name;
    size_t state_size; /* the state arrives zeroed */

    /* Whether this kind of source reads INPUT. */
    bool (*claims)(const char *input);

    /* `info` arrives holding what the user's flags said, and those values win: fill only what is
     * still unknown. A success leaves the format and the channel count known. The rate may stay
     * unknown. `threads` is how many threads a large read may use. */
    iqf_status (*open)(void *state, const char *input, int threads, input_info *info);

    /* Moves to stored sample `index`, at most once and before any read. NULL where a source cannot
     * seek: the engine then reads and discards. */
    iqf_status (*seek)(void *state, int64_t index);

    /* Reads up to `max` whole samples of every channel, in the input's own format, into memory of
     * any alignment. It returns within about a tenth of a second with what has arrived, which may
     * be nothing. `*ended` is set, with or after the last samples, when no more will come. */
    iqf_status (*read)(void *state, void *samples, int64_t max, int64_t *count, bool *ended);

    /* Has later reads show their samples to the watcher; or NULL. */
    void (*watch)(void *state, read_watcher watcher);

    /* Also called after a failed open. */
    void (*close)(void *state);

    /* For a source whose length is unknown but can be found by reading it all; or NULL. Nothing can
     * be read afterwards. */
    iqf_status (*count)(void *state, int64_t *samples);

    /* For a source that may store fill values in place of lost samples, and set `may_have_fill`; or
     * NULL. Passes over up to `max` of them if they come next. A read stops before them. */
    iqf_status (*pass_fill)(void *state, int64_t max, int64_t *count);

    /* The next three are for a source whose breaks are not known in advance; otherwise NULL. */

    /* Gives the break that lies before the next sample, if any. A read never goes past one. */
    bool (*next_break)(void *state, input_break *next);
    /* Asks it to end after what it has buffered. */
    void (*stop)(void *state);
    backlog (*backlog)(void *state);
} source_type;

/* The first kind that claims INPUT. The file source comes last and claims everything. */
const source_type *source_find(const char *input);

/* An open source. All zero is a closed one. */
typedef struct source {
    const source_type *type;
    void *state;
} source;

/* `preset`, unless NULL, is the state to start from. Call source_close whatever this returns. */
iqf_status source_open(source *s, const source_type *type, const void *preset, const char *input,
                       int threads, input_info *info);
void source_close(source *s);

/* Makes `info->samples` known where that can be done. The source must then only be closed. */
iqf_status source_count(source *s, input_info *info);

#endif
