/* Lays a source's samples and breaks out in time, and cuts out the part that was asked for.
 *
 * A gap of known length advances the index and counts as zeros. A gap of unknown length, a retune
 * or a step of the clock starts a new segment, for which every stage starts afresh. A correction of
 * the clock changes only the times that later results are given. */
#ifndef IQF_TIMELINE_H
#define IQF_TIMELINE_H

#include <math.h>

#include "io/core/flaw.h"
#include "io/core/source.h"

/* A longer gap starts a segment too, rather than fill the outputs with gigabytes of nothing. */
enum { MAX_FILLED_GAP = 1 << 26 };

typedef struct segment {
    int64_t number; /* within the run */
    int64_t first;  /* the index of its first sample */
    double freq_hz;
    int64_t utc_ns;       /* that index 0 would have by this segment's clock */
    double time_offset_s; /* by which that is later than the input's start */
    bool is_adrift;       /* an unknown number of samples was lost ahead of it */
    int64_t clock_first;  /* the sample at which its clock was last set or corrected */
} segment;

/* A stage that tunes real samples of unknown centre has planned its stream from 0 Hz. */
static inline double segment_freq_hz(const segment *s, const iqf_stream *planned)
{
    return isnan(s->freq_hz) && planned->input_freq_hz == 0 ? 0 : s->freq_hz;
}

typedef enum chunk_kind {
    CHUNK_SAMPLES,
    CHUNK_ZEROS,   /* of a gap, which the stages must be given: their windows still hold samples */
    CHUNK_SILENCE, /* the rest of the gap, whose results are known without computing them */
    CHUNK_BORDER,  /* the end of a segment */
} chunk_kind;

typedef struct chunk {
    chunk_kind kind;
    int64_t first, count;
    int64_t zeros_before; /* for zeros: those that this gap has already given */
    segment segment;
    bool has_gap;
    flaw gap;
    bool ends_input;
} chunk;

typedef struct timeline {
    const char *name;
    const source *source;
    const input_info *info;
    int64_t first, stop; /* the indices of the part that was asked for */
    int64_t reach;       /* zeros after which every stage's window holds nothing else */

    int64_t position, stored; /* the next index, and the source's samples before it */
    bool must_seek;
    size_t next_break, next_fill;
    int64_t gap_left, zeros_left;
    int64_t gap_end; /* of the latest gap, which the next one may continue; or -1 */
    segment segment;
} timeline;

/* Fill the first group of members and call this. */
void timeline_start(timeline *t);

/* Gives the next chunk, of at most `max` samples or zeros. Like a source's read, it may give no
 * samples. After a failure the chunk still counts those that were read before it. */
iqf_status timeline_next(timeline *t, void *samples, int64_t max, chunk *p);

/* Ends the input here, or after what a live source has already received. */
void timeline_stop(timeline *t);

/* Whether this break starts a segment. */
bool timeline_is_border(const input_break *b);

/* Drops breaks that no sample follows, and makes the annotations' indices count the gaps. */
iqf_status timeline_settle(input_info *info);

#endif
