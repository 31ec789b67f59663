#include "pipeline/stages/stage.h"

typedef struct clip {
    int64_t longest, room;
    double rate_hz;
} clip;

static const option_spec options[] = {
    {"longest", OPTION_INTEGER, offsetof(clip, longest), "clip; the rest of a signal is left out",
     "samples", "32768", 1, 1 << 26},
    {"room", OPTION_INTEGER, offsetof(clip, room),
     "for all the clips of one block; an event that finds none left has no clip, and a warning "
     "says so",
     "samples", "4194304", 1, 1 << 26},
    {0},
};

static iqf_status plan_clip(void *state, const iqf_stream *in, stage_plan *plan)
{
    clip *c = state;
    if (c->longest > c->room)
        return IQF_REFUSE("longest is %lld, but room is only %lld", (long long)c->longest,
                          (long long)c->room);
    c->rate_hz = in->rate_hz;
    plan->events.clip_samples = c->room;
    plan->out.has_clips = true;
    return IQF_OK;
}

static iqf_status open_clip(void *state, iqf_device *device, const iqf_feed *feed, iqf_op **op)
{
    const clip *c = state;
    return device->kernels->clip(device, feed,
                                 &(iqf_clip){(int)c->longest, (int)c->room, c->rate_hz}, op);
}

const stage_type clip_stage = {
    .name = "clip",
    .summary = "Cut each signal out",
    .help = "Follows `detect` or `detect | classify`, and passes its events on with each signal's "
            "own samples: centred, low-passed at 0.75 of its bandwidth, and resampled to 2.5 times "
            "that bandwidth, as the classifier sees them. An output that ends in `.sigmf` takes "
            "them, as an archive of one recording for each event.",
    .example = "detect | classify | clip",
    .output = IQF_EVENTS,
    .options = options,
    .state_size = sizeof(clip),
    .plan_on_signals = plan_clip,
    .open = open_clip,
};
