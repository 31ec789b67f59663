#include "io/sources/live/live.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/utc.h"
#include "io/formats/bare_samples.h"
#include "io/sources/live/live_clock.h"
#include "io/sources/live/tuning_request.h"

enum { MAX_CHUNK = 1 << 16, MIN_CHUNK = 256, DEFAULT_LEAST_BUFFER = 1 << 18 };

#define MAX_BUFFER_BYTES 0x1p31
/* By default the buffer is long enough to hold samples back while their time is in doubt. */
#define USUAL_BUFFER_S 8.0
#define USUAL_BUFFER_BYTES 0x1p26

/* The first samples come in a burst, of which only the last are fresh. */
#define START_PATIENCE_S 0.25

/* No crystal is this far off. */
#define WRONG_PACE 3e-3

#define FIRST_RETRY_S 0.25
#define LAST_RETRY_S 8.0
#define STUCK_S 2.0 /* beyond its deadline, for a driver that ignores its timeout */

typedef struct live {
    const receiver_type *type;
    void *state;
    const char *name;
    live_options options;
    input_info *info;
    input_info asked, granted;
    bool can_wait;
    sample_ring ring;
    pthread_t thread;
    bool is_started;
    tuning_request request;

    /* These belong to the thread. */
    char *chunk;
    int64_t chunk_samples;
    sweep sweep;
    char gain[GAIN_TEXT_SIZE]; /* that a request set, and a new connection then gets */
    input_break pending;       /* ahead of the next sample that the ring takes */
    int64_t stamp_ns; /* of the first sample that `pending` counts lost, or else the next */
    bool has_had_samples, has_checked_pace, has_wrong_rate;
    live_clock clock;
    double retry_s;
    failure failure; /* the engine reads it once the ring has ended */

    atomic_bool stopping, closing, is_abandoned;
    _Atomic double in_driver_since_s; /* infinity while the thread is elsewhere */
} live;

const receiver_type *receiver_find(const char *input)
{
    extern const receiver_type soapy_receiver, rtltcp_receiver, zmq_receiver;
    static const receiver_type *const receivers[] = {&soapy_receiver, &rtltcp_receiver,
                                                     &zmq_receiver};
    for (size_t i = 0; i < IQF_COUNT(receivers); i++)
        if (text_starts_with(input, receivers[i]->prefix))
            return receivers[i];
    return NULL;
}

static iqf_status connect_receiver(live *l, input_info *info)
{
    const char *address = l->name + strlen(l->type->prefix);
    const iqf_status status =
        l->type->connect(l->state, address, &l->options.radio, info, &l->can_wait);
    return *l->type->prefix ? iqf_within(status, "'%s'", l->name) : status;
}

static void disconnect_receiver(live *l)
{
    l->type->disconnect(l->state);
    memset(l->state, 0, l->type->state_size);
}

/* The hops of a sweep are too short to wait for. */
static void restart_clock(live *l)
{
    live_clock_restart(&l->clock, l->sweep.hops > 0 ? 0 : START_PATIENCE_S);
}

static void note_break(live *l, const input_break *b)
{
    l->pending.lost = IQF_MIN(l->pending.lost + b->lost, MAX_SAMPLE_INDEX);
    l->pending.is_adrift |= b->is_adrift;
    if (b->is_adrift || b->is_stepped)
        restart_clock(l);
    if (b->is_retuned) {
        l->pending.is_retuned = true;
        l->pending.freq_hz = b->freq_hz;
    }
}

static void pass_on(live *l, const reception *got)
{
    const double rate_hz = l->granted.rate_hz, now_s = steady_seconds();
    const input_break *before = break_matters(&l->pending) ? &l->pending : NULL;
    /* A stamp outlives samples that are dropped, as a sender may not give another. */
    if (got->before.utc_ns != IQF_UTC_UNKNOWN)
        l->stamp_ns = utc_after(got->before.utc_ns, -(double)l->pending.lost, rate_hz);
    bool is_taken;
    do
        is_taken = ring_put(&l->ring, before, l->chunk, got->count, l->can_wait ? 0.1 : 0);
    while (!is_taken && l->can_wait && !l->closing);
    if (is_taken) {
        live_clock_advance(&l->clock, l->pending.lost,
                           utc_after(l->stamp_ns, (double)l->pending.lost, rate_hz), got->count,
                           now_s);
        l->pending = (input_break){.utc_ns = IQF_UTC_UNKNOWN};
        l->stamp_ns = IQF_UTC_UNKNOWN;
    } else if (!l->can_wait) {
        l->pending.lost += got->count;
    }
    l->has_had_samples = true;
}

/* A radio at another rate puts every frequency in the wrong place. Another sender may just be
 * playing a file, and one that can wait is expected to. */
static iqf_status check_pace(live *l)
{
    const arrival_clock *a = &l->clock.arrivals;
    if (l->has_checked_pace || a->pace == 0)
        return IQF_OK;
    l->has_checked_pace = true;
    const double rate_hz = l->granted.rate_hz;
    l->has_wrong_rate = a->is_off_pace && l->type->tune;
    if (l->has_wrong_rate)
        return IQF_FAIL("it gives about %.3g samples a second, and not %.10g: the radio did not "
                        "take that rate%s",
                        a->pace * rate_hz, rate_hz,
                        a->pace < 1 ? ", or its link is too slow for it" : "");
    if (fabs(a->pace - 1) > WRONG_PACE && !l->can_wait)
        iqf_log(IQF_LOG_WARNING,
                "'%s' gives about %.4g samples a second, and not %.10g; check --rate%s", l->name,
                a->pace * rate_hz, rate_hz,
                a->is_off_pace ? ". Its time is counted in samples" : "");
    return IQF_OK;
}

static iqf_status retune(live *l, double freq_hz)
{
    int64_t stale = 0;
    IQF_TRY(l->type->tune(l->state, &freq_hz, &stale));
    note_break(l, &(input_break){.is_retuned = true, .freq_hz = freq_hz});
    l->sweep.passed = -stale;
    restart_clock(l);
    return IQF_OK;
}

static iqf_status tune_hop(live *l)
{
    return retune(l, sweep_centre_hz(&l->sweep));
}

static iqf_status follow_request(void *user, double freq_hz, const char *gain)
{
    live *l = user;
    if (gain) {
        IQF_TRY(l->type->set_gain(l->state, gain));
        text_format(l->gain, sizeof l->gain, "%s", gain);
        l->options.radio.gain = l->gain;
        iqf_log(IQF_LOG_NOTE, "the gain is now %s", gain);
    }
    if (isnan(freq_hz))
        return IQF_OK;
    IQF_TRY(retune(l, freq_hz));
    l->sweep.passed -= llround(l->options.radio.sweep.settle_s * l->granted.rate_hz);
    l->asked.freq_hz = freq_hz;
    l->asked.freq_from = "--freq";
    return IQF_OK;
}

iqf_status live_tune(live_reader *reader, double freq_hz, const char *gain)
{
    return tuning_request_make(&reader->live->request, freq_hz, gain);
}

static iqf_status take_reception(live *l, const reception *got)
{
    sweep *s = &l->sweep;
    if (!sweep_is_settling(s)) {
        note_break(l, &got->before);
        if (got->count > 0)
            pass_on(l, got);
        else
            live_clock_wait(&l->clock, steady_seconds());
        IQF_TRY(iqf_within(check_pace(l), "'%s'", l->name));
    }
    s->passed += got->count;
    if (s->hops == 0 || s->passed < s->settle + s->dwell)
        return IQF_OK;
    s->hop++;
    return tune_hop(l);
}

static iqf_status refuse_stall(const live *l)
{
    return IQF_FAIL("'%s' has stalled: no samples came for %g s; %s", l->name, l->options.stall_s,
                    l->type->stall_advice);
}

/* Returns at the stream's end, on request, or with a failure. */
static iqf_status receive_all(live *l)
{
    if (l->sweep.hops > 0)
        IQF_TRY(iqf_within(tune_hop(l), "'%s'", l->name));
    if (l->type->start)
        IQF_TRY(iqf_within(l->type->start(l->state), "'%s'", l->name));
    int64_t empty_calls = 0;
    for (double flowed_at_s = steady_seconds(); !l->stopping;) {
        tuning_request_serve(&l->request, follow_request, l);
        reception got = {.before.utc_ns = IQF_UTC_UNKNOWN};
        const int64_t room = l->sweep.hops > 0 ? sweep_room(&l->sweep) : INT64_MAX;
        const double asked_at_s = steady_seconds();
        l->in_driver_since_s = asked_at_s;
        const iqf_status status =
            l->type->receive(l->state, l->chunk, IQF_MIN(l->chunk_samples, room), &got);
        l->in_driver_since_s = INFINITY;
        if (l->is_abandoned) /* the run is over, and what `l` points to may be gone */
            pthread_exit(NULL);
        IQF_TRY(take_reception(l, &got));
        if (status != IQF_OK || got.ended)
            return *l->type->prefix ? iqf_within(status, "'%s'", l->name) : status;

        const double now_s = steady_seconds();
        if (got.count > 0) {
            flowed_at_s = now_s;
            empty_calls = 0;
            l->retry_s = FIRST_RETRY_S;
        } else if (l->type->stall_advice && l->options.stall_s > 0 &&
                   now_s - flowed_at_s > l->options.stall_s) {
            return refuse_stall(l);
        } else if (++empty_calls > 2 && now_s - asked_at_s < 1e-3) {
            steady_sleep(1e-3); /* some drivers answer at once when they have nothing */
        }
    }
    return IQF_OK;
}

static iqf_status connect_again(live *l)
{
    input_info now = l->asked;
    iqf_log_mute(true); /* it was all said the first time */
    const iqf_status status = connect_receiver(l, &now);
    iqf_log_mute(false);
    IQF_TRY(status);
    const input_info *was = &l->granted;
    if (now.rate_hz != was->rate_hz || now.format.scalar != was->format.scalar ||
        now.channels != was->channels || now.full_scale != was->full_scale)
        return IQF_FAIL("'%s' came back with another rate or format", l->name);
    note_break(l, &(input_break){.is_retuned = !isnan(now.freq_hz), .freq_hz = now.freq_hz});
    return IQF_OK;
}

static void reconnect(live *l)
{
    note_break(l, &(input_break){.is_adrift = l->has_had_samples});
    do {
        iqf_log(IQF_LOG_WARNING, "%s; trying again in %g s", iqf_last_error(), l->retry_s);
        disconnect_receiver(l);
        for (const double due_s = steady_seconds() + l->retry_s;
             !l->stopping && steady_seconds() < due_s;)
            steady_sleep(0.02);
        l->retry_s = fmin(2 * l->retry_s, LAST_RETRY_S);
    } while (!l->stopping && connect_again(l) != IQF_OK);
}

/* A refusal before any sample has come is a mistake in the settings, which no retry cures. */
static bool may_retry(const live *l, iqf_status status)
{
    return l->options.reconnect && l->type->stall_advice && !l->has_wrong_rate &&
           (status == IQF_FAILED || (status == IQF_INVALID && l->has_had_samples));
}

static void *receive_thread(void *argument)
{
    live *l = argument;
    pthread_setname_np(pthread_self(), "iqflow-receive");
    iqf_status status = receive_all(l);
    while (may_retry(l, status)) {
        reconnect(l);
        status = l->stopping ? IQF_OK : receive_all(l);
    }
    failure_note(&l->failure, status == IQF_OK || !l->has_had_samples ? status : IQF_FAILED);
    restart_clock(l); /* which lets go of what it holds */
    ring_end(&l->ring, l->pending.lost > 0 || l->pending.is_adrift ? &l->pending : NULL);
    return NULL;
}

static iqf_status make_buffers(live *l)
{
    const int64_t frame_bytes = bare_samples_frame_bytes(&l->granted);
    const double rate_hz = l->granted.rate_hz, asked_s = l->options.buffer_s;
    const double least = (double)IQF_MAX(l->type->least_buffer, DEFAULT_LEAST_BUFFER);
    const double usual = fmin(USUAL_BUFFER_S * rate_hz, USUAL_BUFFER_BYTES / (double)frame_bytes);
    const double samples =
        isnan(asked_s) && l->options.must_bear_bursts ? fmax(USUAL_BUFFER_S * rate_hz, least)
        : isnan(asked_s) ? fmax(fmax(rate_hz, least), l->type->keeps_time ? 0 : usual)
                         : fmax(asked_s * rate_hz, 4 * MIN_CHUNK);
    const int64_t capacity = (int64_t)fmin(samples, MAX_BUFFER_BYTES / (double)frame_bytes);
    l->chunk_samples = IQF_MIN(capacity / 4, MAX_CHUNK);
    l->chunk = iqf_calloc(l->chunk_samples, frame_bytes);
    IQF_TRY(l->chunk ? ring_create(&l->ring, capacity, frame_bytes, rate_hz) : IQF_FAILED);
    l->clock =
        (live_clock){&l->ring, l->options.resync_s,
                     l->type->keeps_time ? IQF_UTC_UNKNOWN : l->asked.utc_ns, l->type->keeps_time};
    live_clock_init(&l->clock);
    restart_clock(l);
    return IQF_OK;
}

static iqf_status plan_sweep(live *l, input_info *info)
{
    IQF_TRY(sweep_plan(&l->sweep, &l->options.radio.sweep, info->rate_hz));
    info->freq_hz = sweep_centre_hz(&l->sweep);
    info->freq_from = "--sweep";
    info->sweep_step_hz = l->sweep.step_hz;
    info->sweep_hops = l->sweep.hops;
    return IQF_OK;
}

static iqf_status live_open(void *state, const char *input, int threads, input_info *info)
{
    live_reader *reader = state;
    live *l = reader->live = iqf_calloc(1, sizeof *l);
    if (!l)
        return IQF_FAILED;
    *l = (live){reader->type,
                iqf_calloc(1, reader->type->state_size),
                input,
                *reader->options,
                info,
                *info,
                .pending.utc_ns = IQF_UTC_UNKNOWN,
                .stamp_ns = IQF_UTC_UNKNOWN,
                .retry_s = FIRST_RETRY_S,
                .in_driver_since_s = INFINITY};
    if (!l->state)
        return IQF_FAILED;
    if (reader->preset)
        memcpy(l->state, reader->preset, l->type->state_size);
    const bool sweeps = l->options.radio.sweep.range;
    if (sweeps && (!l->type->tune || info->freq_from))
        return IQF_REFUSE("sweep needs a radio, and takes the place of freq");
    if (sweeps && l->options.is_tunable)
        return IQF_REFUSE("a sweep does its own tuning, and cannot be tunable");
    IQF_TRY(connect_receiver(l, info));
    if (sweeps)
        IQF_TRY(plan_sweep(l, info));
    if (!l->type->keeps_time) /* the first sample brings its exact time, in a break of its own */
        input_learn_utc(info, utc_now(), "this computer's clock");
    info->is_live = !l->can_wait;
    l->granted = *info;
    return info->rate_from ? make_buffers(l) : IQF_OK;
}

static bool live_next_break(void *state, input_break *next)
{
    live *l = ((live_reader *)state)->live;
    if (!ring_take_break(&l->ring, next))
        return false;
    if (next->at == 0 && !l->type->keeps_time && next->utc_ns != IQF_UTC_UNKNOWN)
        l->info->utc_ns = utc_after(next->utc_ns, -(double)next->lost, l->info->rate_hz);
    return true;
}

static bool is_stuck(const live *l)
{
    const double allowed_s = l->stopping              ? 0
                             : l->options.stall_s > 0 ? l->options.stall_s
                                                      : INFINITY;
    return l->type->stall_advice && steady_seconds() - l->in_driver_since_s > allowed_s + STUCK_S;
}

/* The flow starts with the first read, so nothing piles up while a GPU is being prepared. */
static iqf_status live_read(void *state, void *samples, int64_t max, int64_t *count, bool *ended)
{
    live *l = ((live_reader *)state)->live;
    *count = 0;
    if (!l->is_started) {
        const int error = pthread_create(&l->thread, NULL, receive_thread, l);
        if (error)
            return IQF_FAIL("cannot start a thread: %s", strerror(error));
        l->is_started = true;
    }
    *count = ring_take(&l->ring, samples, max, l->options.latency_s, ended);
    if (*ended)
        return failure_raise(&l->failure);
    if (steady_seconds() - l->in_driver_since_s > STUCK_S && ring_show_all(&l->ring))
        return IQF_OK;
    *ended = *count == 0 && is_stuck(l);
    return *ended && !l->stopping ? refuse_stall(l) : IQF_OK;
}

static void live_stop(void *state)
{
    ((live_reader *)state)->live->stopping = true;
}

static backlog live_backlog(void *state)
{
    return ring_backlog(&((live_reader *)state)->live->ring);
}

/* A thread that never comes back from its driver is left behind, with the memory that it may use.
 */
static bool join_thread(live *l)
{
    l->stopping = l->closing = true;
    while (!is_stuck(l)) {
        if (pthread_tryjoin_np(l->thread, NULL) == 0)
            return true;
        steady_sleep(1e-3);
    }
    l->is_abandoned = true;
    if (isinf(l->in_driver_since_s)) /* it came back just now */
        return pthread_join(l->thread, NULL) == 0;
    pthread_detach(l->thread);
    return false;
}

static void live_close(void *state)
{
    live *l = ((live_reader *)state)->live;
    if (!l || (l->is_started && !join_thread(l)))
        return;
    if (l->state)
        disconnect_receiver(l);
    ring_destroy(&l->ring);
    free(l->chunk);
    free(l->state);
    free(l);
}

const source_type live_source = {
    .name = "live",
    .state_size = sizeof(live_reader),
    .open = live_open,
    .read = live_read,
    .close = live_close,
    .next_break = live_next_break,
    .stop = live_stop,
    .backlog = live_backlog,
};
