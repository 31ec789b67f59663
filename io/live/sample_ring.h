/* The buffer between a receiver's thread and the engine: samples, and the breaks among them. */
#ifndef IQF_SAMPLE_RING_H
#define IQF_SAMPLE_RING_H

#include <pthread.h>

#include "io/source.h"

enum { RING_BREAKS = 1024 };

typedef struct sample_ring {
    char *memory;
    int64_t capacity, frame_bytes;
    double rate_hz;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t put, taken; /* samples so far */
    input_break breaks[RING_BREAKS];
    int64_t breaks_put, breaks_taken;
    bool is_shedding, has_ended;
    double put_at_s, taken_at_s;
    double waited_s; /* by the taker, since it last asked for the backlog */
} sample_ring;

/* Call ring_destroy whether or not this succeeds. */
iqf_status ring_create(sample_ring *r, int64_t capacity, int64_t frame_bytes, double rate_hz);
void ring_destroy(sample_ring *r);

/* Takes the samples and the break (or NULL) before them, or neither if there is no room within
 * `patience_s`. Without patience, a full ring then refuses until it is half empty, so that an
 * overload costs a few long gaps and not many short ones. */
bool ring_put(sample_ring *r, const input_break *before, const void *samples, int64_t count,
              double patience_s);

/* Nothing more will be put, after this last break (or NULL). */
void ring_end(sample_ring *r, const input_break *last);

/* The break that comes before the next sample, if there is one. */
bool ring_take_break(sample_ring *r, input_break *next);

/* Takes samples up to the next break, no more often than every `gather_s` unless `max` are there.
 */
int64_t ring_take(sample_ring *r, void *samples, int64_t max, double gather_s, bool *ended);

backlog ring_backlog(sample_ring *r);

#endif
