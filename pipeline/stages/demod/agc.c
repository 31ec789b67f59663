#include <math.h>

#include "pipeline/stages/demod/gain_control.h"

#define CELL_S 0.005
#define OCTAVE_DB 6.020599913279624

enum { LINK_AUTO, LINK_PAIRS, LINK_NONE };

typedef struct agc {
    iqf_gain_control control;
    double level_db, gain_db, hang_s, decay_db_s;
    int link;
} agc;

static const option_spec options[] = {
    {"level", OPTION_NUMBER, offsetof(agc, level_db), "The level to which peaks are brought.",
     .unit = "dBFS", .fallback = "-6", .min = -60, .max = 0},
    {"gain", OPTION_NUMBER, offsetof(agc, gain_db), "The most gain that is applied.", .unit = "dB",
     .fallback = "80", .min = 0, .max = 160},
    {"hang", OPTION_SECONDS, offsetof(agc, hang_s), "How long the gain stays down after a peak.",
     .fallback = "300ms", .min = 0, .max = 10},
    {"decay", OPTION_NUMBER, offsetof(agc, decay_db_s), "How fast the gain rises after that.",
     .unit = "dB/s", .fallback = "60", .min = 5, .max = 10000},
    {"link", OPTION_CHOICE, offsetof(agc, link),
     "With pairs, channels 0 and 1 share one gain, as do 2 and 3 and so on, which keeps a stereo "
     "image. With auto, they do if they are real and the two of each pair have one centre.",
     .fallback = "auto", .choices = (const char *const[]){"auto", "pairs", "none", NULL}},
    {0},
};

static bool looks_like_stereo(const iqf_stream *in)
{
    bool has_pairs = !in->is_complex && in->channels % 2 == 0;
    for (int c = 0; has_pairs && c < in->channels; c += 2)
        has_pairs = in->offset_hz[c] == in->offset_hz[c + 1];
    return has_pairs;
}

static iqf_status plan_agc(void *state, const iqf_stream *in, stage_plan *plan)
{
    agc *a = state;
    if (a->link == LINK_PAIRS && in->channels % 2)
        return IQF_REFUSE("link is pairs, but its input has %d channels", in->channels);
    const int cell = gain_control_cell(CELL_S, in);
    const double cell_s = cell / in->rate_hz, decay_db = a->decay_db_s * cell_s;
    const int hang = (int)lround(a->hang_s / cell_s);
    /* A peak is forgotten when one of full scale would no longer hold the gain down. */
    const int past = hang + (int)ceil((a->gain_db - a->level_db) / decay_db);
    a->control = (iqf_gain_control){
        IQF_AGC, cell, .reach = 1, .past = past,
        .agc = {(float)pow(10, a->level_db / 20), (float)pow(10, a->gain_db / 20), hang,
                (float)(decay_db / OCTAVE_DB),
                a->link == LINK_AUTO ? looks_like_stereo(in) : a->link == LINK_PAIRS}};
    return gain_control_plan(&a->control, in, plan);
}

const stage_type agc_stage = {
    .name = "agc",
    .summary = "Bring audio or a channel to a steady level",
    .help = "Automatic gain control. Every 5 ms it finds the peak of `abs(x)` within 5 ms on "
            "either side. A peak is held for `hang`, and then falls by `decay`. The gain brings "
            "the highest of those to `level`, and is interpolated linearly. It is therefore down "
            "before a loud sound starts, and no sample exceeds `level`. There is no delay in the "
            "samples. Noise is raised like any other sound, unless a `squelch` comes first.",
    .example = "ddc offset=400k rate=12k | demod mode=usb | agc",
    .inputs = {{"in", READS_SAMPLES}},
    .outputs = {{"out", IQF_SAMPLES}},
    .options = options,
    .state_size = sizeof(agc),
    .plan = plan_agc,
    .open = gain_control_open,
};
