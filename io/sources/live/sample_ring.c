#include "io/sources/live/sample_ring.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/utc.h"

#define PATIENCE_S 0.1

iqf_status ring_create(sample_ring *r, int64_t capacity, int64_t frame_bytes, double rate_hz)
{
    *r = (sample_ring){iqf_calloc(capacity, frame_bytes),
                       capacity,
                       frame_bytes,
                       rate_hz,
                       PTHREAD_MUTEX_INITIALIZER,
                       PTHREAD_COND_INITIALIZER};
    if (!r->memory)
        return IQF_FAILED;
    explicit_bzero(r->memory, capacity * frame_bytes); /* no page is left to fault in mid-stream */
    return IQF_OK;
}

void ring_destroy(sample_ring *r)
{
    free(r->memory);
    r->memory = NULL;
}

/* False once the deadline has passed. */
static bool await_change(sample_ring *r, double deadline_s)
{
    const struct timespec due = steady_timespec(deadline_s);
    return pthread_cond_clockwait(&r->changed, &r->lock, CLOCK_MONOTONIC, &due) == 0;
}

static bool has_room(const sample_ring *r, int64_t count)
{
    return r->put - r->taken + count <= (r->is_shedding ? r->capacity / 2 : r->capacity) &&
           r->breaks_put - r->breaks_taken < RING_BREAKS - RING_SPARE_BREAKS;
}

static input_break *break_at(sample_ring *r, int64_t number)
{
    return &r->breaks[number % RING_BREAKS];
}

static void put_break(sample_ring *r, const input_break *b)
{
    if (!b)
        return;
    input_break *place = break_at(r, r->breaks_put++);
    *place = *b;
    place->at = r->put;
}

/* Each end copies without the lock, since only it can move its own counter. */
bool ring_put(sample_ring *r, const input_break *before, const void *samples, int64_t count,
              double patience_s)
{
    const double deadline_s = steady_seconds() + patience_s;
    pthread_mutex_lock(&r->lock);
    while (!has_room(r, count) && patience_s > 0 && await_change(r, deadline_s))
        continue;
    const bool fits = has_room(r, count);
    r->is_shedding = !fits && patience_s == 0;
    pthread_mutex_unlock(&r->lock);
    if (!fits)
        return false;

    const int64_t at = r->put % r->capacity, first = IQF_MIN(count, r->capacity - at);
    memcpy(r->memory + at * r->frame_bytes, samples, first * r->frame_bytes);
    memcpy(r->memory, (const char *)samples + first * r->frame_bytes,
           (count - first) * r->frame_bytes);

    pthread_mutex_lock(&r->lock);
    put_break(r, before);
    r->put += count;
    r->put_at_s = steady_seconds();
    pthread_mutex_unlock(&r->lock);
    return true;
}

void ring_mark(sample_ring *r, input_break b)
{
    pthread_mutex_lock(&r->lock);
    const int64_t late = IQF_MAX(r->shown - b.at, 0);
    b.at += late;
    b.utc_ns = utc_after(b.utc_ns, (double)late, r->rate_hz);
    int64_t next = r->breaks_put;
    while (next > r->breaks_taken && break_at(r, next - 1)->at > b.at)
        next--;
    if (next > r->breaks_taken && break_at(r, next - 1)->at == b.at) {
        input_break *there = break_at(r, next - 1);
        there->utc_ns = b.utc_ns;
        there->is_adrift |= b.is_adrift;
        there->is_stepped |= b.is_stepped;
        there->is_corrected |= b.is_corrected;
    } else {
        for (int64_t i = r->breaks_put++; i > next; i--)
            *break_at(r, i) = *break_at(r, i - 1);
        *break_at(r, next) = b;
    }
    pthread_mutex_unlock(&r->lock);
}

void ring_show(sample_ring *r, int64_t samples)
{
    pthread_mutex_lock(&r->lock);
    r->shown = IQF_MAX(r->shown, samples);
    pthread_cond_broadcast(&r->changed);
    pthread_mutex_unlock(&r->lock);
}

bool ring_show_all(sample_ring *r)
{
    pthread_mutex_lock(&r->lock);
    const bool were_hidden = r->shown < r->put;
    r->shown = r->put;
    pthread_mutex_unlock(&r->lock);
    return were_hidden;
}

void ring_end(sample_ring *r, const input_break *last)
{
    pthread_mutex_lock(&r->lock);
    if (!r->has_ended)
        put_break(r, last);
    r->has_ended = true;
    r->shown = r->put;
    pthread_cond_broadcast(&r->changed);
    pthread_mutex_unlock(&r->lock);
}

/* One that lies before a hidden sample is hidden too. */
static const input_break *first_break(sample_ring *r)
{
    const input_break *b = break_at(r, r->breaks_taken);
    return r->breaks_taken < r->breaks_put && (b->at < r->shown || r->has_ended) ? b : NULL;
}

bool ring_take_break(sample_ring *r, input_break *next)
{
    pthread_mutex_lock(&r->lock);
    const input_break *b = first_break(r);
    const bool is_due = b && b->at == r->taken;
    if (is_due) {
        *next = *b;
        r->breaks_taken++;
    }
    pthread_mutex_unlock(&r->lock);
    return is_due;
}

int64_t ring_take(sample_ring *r, void *samples, int64_t max, double gather_s, bool *ended)
{
    const double start_s = steady_seconds();
    const int64_t enough = IQF_MIN(max, r->capacity / 4);
    pthread_mutex_lock(&r->lock);
    while (!r->has_ended && !first_break(r) && r->shown - r->taken < enough) {
        const double gathered_s = r->shown > r->taken ? r->taken_at_s + gather_s : INFINITY;
        if (!await_change(r, fmin(gathered_s, start_s + PATIENCE_S)))
            break;
    }
    const input_break *b = first_break(r);
    const int64_t count = IQF_MIN(max, (b ? b->at : r->shown) - r->taken);
    *ended = r->has_ended && !b && r->taken + count == r->put;
    r->waited_s += steady_seconds() - start_s;
    pthread_mutex_unlock(&r->lock);

    const int64_t at = r->taken % r->capacity, first = IQF_MIN(count, r->capacity - at);
    memcpy(samples, r->memory + at * r->frame_bytes, first * r->frame_bytes);
    memcpy((char *)samples + first * r->frame_bytes, r->memory, (count - first) * r->frame_bytes);

    pthread_mutex_lock(&r->lock);
    r->taken += count;
    r->taken_at_s = count > 0 ? steady_seconds() : r->taken_at_s;
    pthread_cond_broadcast(&r->changed);
    pthread_mutex_unlock(&r->lock);
    return count;
}

backlog ring_backlog(sample_ring *r)
{
    pthread_mutex_lock(&r->lock);
    const double waiting = (double)(r->put - r->taken);
    const backlog now = {(double)(r->shown - r->taken) / (double)r->capacity,
                         r->put_at_s - waiting / r->rate_hz, r->waited_s,
                         ((double)r->capacity - waiting) / r->rate_hz};
    r->waited_s = 0;
    pthread_mutex_unlock(&r->lock);
    return now;
}
