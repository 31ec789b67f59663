/* Sinks: where results go. Each is one constant descriptor for one kind of data. */
#ifndef IQF_SINK_H
#define IQF_SINK_H

#include <stdatomic.h>

#include "base/options.h"
#include "io/core/event_roles.h"
#include "io/core/flaw.h"
#include "io/core/input_info.h"

/* Everything here stays valid until the sink is released. */
typedef struct sink_request {
    const char *target; /* a path, or "-" for standard output */
    const char
        *given_name; /* as the user wrote it, for what holds of all the files that it names */
    const iqf_stream *stream;
    const char *stage_id;  /* the stage whose results these are */
    const char *companion; /* the name of its output, if that is one; or NULL */
    const input_info *input;
    const char *input_name;  /* INPUT as it was typed */
    bool is_input;           /* the samples are the input's own, so its annotations apply */
    const atomic_bool *stop; /* set once the user wants the run to end, so that no sink waits on */
    const int64_t *samples_seen; /* of the input, before the block in hand and without gaps */
    double latency_s;            /* the most by which a result follows the input at its time */
    const char *sample_format;   /* what the run asks of its sample outputs; or NULL */
    bool overwrite;              /* in a log, this run's results replace earlier ones */
} sink_request;

typedef struct sink_type {
    iqf_kind kind;
    const char *const
        *endings;      /* of the targets it writes, ending with NULL; or "-", or a prefix */
    bool needs_file;   /* it goes back to update what it wrote, which a pipe cannot do */
    bool takes_folder; /* its one ending is a prefix, and the request's target is what follows */
    const option_spec *options; /* over the state; or NULL */
    size_t state_size;          /* the engine allocates the state, zeroed, and parses the options */

    /* Refuses a stream that the format cannot hold, and adds every file that open will create to
     * `files`. It touches nothing: the engine checks all outputs before it opens any. */
    iqf_status (*plan)(void *state, const sink_request *request, text_list *files);

    /* For a log, whose files are not among those: claims the ones for a run that starts at this
     * time, which may be unknown. It comes before any output is opened. May be NULL. */
    iqf_status (*claim)(void *state, int64_t utc_ns);

    /* Creates or truncates the files. May be NULL. */
    iqf_status (*open)(void *state);

    /* Takes one block, never an empty one. Memory must not grow with the length of the run. */
    iqf_status (*write)(void *state, const iqf_block *block);

    /* For a sink that also shows events: the id of the stage that it was asked to take them from,
     * or NULL; and one block of them. The first block is empty, and follows `plan`, so that events
     * which cannot be shown are refused before the run. Both may be NULL. */
    const char *(*overlay_from)(const void *state);
    iqf_status (*overlay)(void *state, const iqf_block *events);

    /* The stream now describes a later segment, whose results start at `first`. May be NULL. */
    iqf_status (*segment)(void *state, int64_t first);

    /* Tells of a flaw, in order, once its end is known and before the stream leaves its segment.
     * May be NULL. */
    iqf_status (*flaw)(void *state, const flaw *found);

    /* For a sink of samples or frames that cannot wait for that. Before each block's results, it
     * tells of the flaw that may yet go on, whose count is 0 if there is none. May be NULL. */
    void (*unended_flaw)(void *state, flaw so_far);

    /* Tells of input samples that were really there, before the results that they complete. May be
     * NULL. */
    iqf_status (*observe)(void *state, int64_t first, int64_t count);

    /* For a log that is appended to: the time of its last row before `utc_ns`. It leaves `*row_ns`
     * alone if there is no recent one. May be NULL. */
    iqf_status (*latest_row)(void *state, int64_t utc_ns, int64_t *row_ns);

    /* For a file that is rewritten whole. Between two blocks, the first quickly copies what the
     * file is to show. The second then writes that copy, on another thread and while blocks go on.
     * It has returned before the next snapshot or the finish. Both may be NULL. */
    iqf_status (*snapshot)(void *state);
    iqf_status (*publish)(void *state);

    /* Leaves the files complete and readable. Called once after a successful open, also when the
     * run or a write has failed, and also when no block came. */
    iqf_status (*finish)(void *state);

    /* Frees whatever the state holds, at any point of its life. May be NULL. */
    void (*release)(void *state);
} sink_type;

/* From the input's start to this sample of the stream's current segment. */
static inline double stream_seconds(const iqf_stream *stream, double sample)
{
    return sample / stream->input_rate_hz + stream->time_offset_s;
}

/* Floats in one row of frames, over all its channels. */
static inline int64_t stream_row_floats(const iqf_stream *stream)
{
    return stream->channels * stream->bins * (stream->has_complex_bins ? 2 : 1);
}

/* `count` of a block's rows or events, or of each channel's samples, after the first `skipped`. */
iqf_block block_part(const iqf_block *block, int64_t skipped, int64_t count);

#define WSJTX_PREFIX "wsjtx:"
#define AUDIO_PREFIX "audio:"

/* Whether the target is a socket or a sound card, and not a path. */
bool sink_is_address(const char *target);

/* The sink for this kind of data and this target's ending. A refusal lists the endings that suit.
 */
iqf_status sink_find(iqf_kind kind, const char *target, const sink_type **type);

#endif
