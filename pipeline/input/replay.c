#include "pipeline/input/replay.h"

#include <math.h>

#include "base/utc.h"

#define TICK_S 1e-3
#define LIVE_READ_S 5e-3

static iqf_status open_recording(replay *r)
{
    iqf_stream unused;
    IQF_TRY(input_open_recording(&r->recording, r->spec, r->threads));
    return input_select(&r->recording, &unused);
}

static iqf_status replay_connect(void *state, const char *address, const radio_options *options,
                                 input_info *info, bool *can_wait)
{
    replay *r = state;
    input_info *own = &r->recording.info;
    IQF_TRY(open_recording(r));
    if (r->loops && text_equal(r->recording.source.type->name, "pipe"))
        return IQF_REFUSE("loop needs a recording, but '%s' can be read only once",
                          r->recording.name);
    /* The breaks stay behind, to be passed on as they come. */
    *info = *own;
    info->samples = r->loops || own->samples < 0 ? -1 : own->samples + input_lost_samples(own);
    info->breaks = NULL;
    info->fills = NULL;
    info->break_count = info->fill_count = 0;
    info->files = (text_list){0};
    own->offset_hz = NULL;
    own->annotations = own->sigmf_global = own->capture_notes = NULL;
    for (size_t i = 0; i < own->files.count; i++)
        IQF_TRY(text_list_add(&info->files, own->files.items[i]));
    r->segment = r->recording.timeline.segment;
    *can_wait = !r->is_paced && !r->is_live;
    return IQF_OK;
}

static iqf_status replay_start(void *state)
{
    ((replay *)state)->start_s = steady_seconds();
    return IQF_OK;
}

/* The samples that are due, after a moment's wait. */
static int64_t samples_due(const replay *r, int64_t max)
{
    const double rate_hz = r->recording.info.rate_hz;
    double due = (steady_seconds() - r->start_s) * rate_hz - (double)r->played;
    if (due < (double)max) {
        steady_sleep(TICK_S);
        due = (steady_seconds() - r->start_s) * rate_hz - (double)r->played;
    }
    return (int64_t)fmax(fmin(due, (double)max), 0);
}

/* After the first lap the recording's times would run backwards, so the clock just counts on. */
static void describe_chunk(replay *r, const chunk *p, reception *got)
{
    input_break *b = &got->before;
    const segment *now = &p->segment;
    b->lost = p->has_gap ? p->gap.count : 0;
    b->is_adrift = p->has_gap && p->gap.count == 0;
    b->freq_hz = now->freq_hz;
    got->count = p->kind == CHUNK_SAMPLES ? p->count : 0;
    b->is_stepped = p->kind == CHUNK_BORDER;
    if (got->count == 0)
        return;
    b->is_retuned = now->freq_hz != r->segment.freq_hz && !isnan(now->freq_hz);
    if (!r->has_lapped)
        b->utc_ns = utc_after(now->utc_ns, (double)p->first, r->recording.info.rate_hz);
    r->segment = *now;
}

static iqf_status replay_receive(void *state, void *samples, int64_t max, reception *got)
{
    replay *r = state;
    max = r->is_paced ? samples_due(r, max) : max;
    if (r->is_live) /* a read waits to be filled, which would blur the time of its arrival */
        max = IQF_MIN(max, (int64_t)ceil(LIVE_READ_S * r->recording.info.rate_hz));
    if (max == 0)
        return IQF_OK;
    chunk p;
    const iqf_status status = timeline_next(&r->recording.timeline, samples, max, &p);
    describe_chunk(r, &p, got);
    r->played += got->count + got->before.lost;
    got->ended = p.ends_input && !r->loops;
    if (status != IQF_OK || !p.ends_input || !r->loops)
        return status;
    r->has_lapped = true;
    input_close(&r->recording);
    iqf_log_mute(true); /* it was all said on the first lap */
    return open_recording(r);
}

static void replay_disconnect(void *state)
{
    input_close(&((replay *)state)->recording);
}

const receiver_type replay_receiver = {
    .prefix = "",
    .state_size = sizeof(replay),
    .keeps_time = true,
    .connect = replay_connect,
    .start = replay_start,
    .receive = replay_receive,
    .disconnect = replay_disconnect,
};

const receiver_type live_pipe_receiver = {
    .prefix = "",
    .state_size = sizeof(replay),
    .connect = replay_connect,
    .receive = replay_receive,
    .disconnect = replay_disconnect,
};
