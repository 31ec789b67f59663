/* Sources: where samples come from. Each kind is one constant descriptor. */
#ifndef IQF_SOURCE_H
#define IQF_SOURCE_H

#include <jansson.h>

#include "base/format.h"
#include "base/text.h"

enum { MAX_CHANNELS = 4096 };

/* What is known of an input. Beside each value stands where it came from, as constant text for
 * `iqflow info` ("--rate", "SigMF metadata", "file extension"); NULL means it is unknown. */
typedef struct input_info {
    iqf_format format;
    const char *format_from;
    int channels; /* interleaved sample by sample */
    const char *channels_from;
    int64_t samples; /* in each channel; -1 when unknown */
    const char *samples_from;
    double rate_hz; /* NaN when unknown */
    const char *rate_from;
    double freq_hz; /* NaN when unknown */
    const char *freq_from;
    int64_t utc_ns; /* of sample 0 */
    const char *utc_from;

    /* The engine releases these two. */
    json_t *annotations; /* SigMF annotations on the input's samples, in order; or NULL */
    text_list files;     /* every file that the source reads, which no output may replace */
} input_info;

typedef struct source_type {
    const char *name;
    size_t state_size; /* the engine allocates the state, zeroed */

    /* Whether this kind of source reads INPUT. */
    bool (*claims)(const char *input);

    /* `info` arrives holding what the user's flags said, and those values win: fill only what is
     * still unknown. A success leaves the format and the channel count known. The rate may stay
     * unknown. `threads` is how many threads a large read may use. */
    iqf_status (*open)(void *state, const char *input, int threads, input_info *info);

    /* Moves to sample `index`, at most once and before any read. NULL where a source cannot seek:
     * the engine then reads and discards. */
    iqf_status (*seek)(void *state, int64_t index);

    /* Reads up to `max` whole samples of every channel, in the input's own format, into memory of
     * any alignment. It returns within about a tenth of a second with what has arrived, which may
     * be nothing. `*ended` is set, with or after the last samples, when no more will come. */
    iqf_status (*read)(void *state, void *samples, int64_t max, int64_t *count, bool *ended);

    /* Also called after a failed open. */
    void (*close)(void *state);
} source_type;

/* The first kind that claims INPUT. The raw source comes last and claims everything. */
const source_type *source_find(const char *input);

#endif
