#include <math.h>

#include "pipeline/stages/demod/gain_control.h"

#define CELL_S 0.01
#define POINTS_A_SECOND 8000.0
#define LEAST_RATE_HZ 4000.0
#define SHORTEST_PITCH_S 0.0025
#define LONGEST_PITCH_S 0.015
#define USUAL_THRESHOLD 0.4
#define SPEECH_HANG_S 0.3

enum { FRAME_CELLS = 4, CONSONANT_CELLS = 4 };

typedef struct squelch {
    iqf_gain_control control;
    double threshold, level_db, hang_s;
} squelch;

static const option_spec options[] = {
    {"threshold", OPTION_NUMBER, offsetof(squelch, threshold),
     "The score above which it opens, where noise is near 0 and a clean signal near 1. By default "
     "it is 0.4, which FM reaches at an SNR of about 4 dB.",
     .min = 0.01, .max = 0.99},
    {"level", OPTION_NUMBER, offsetof(squelch, level_db),
     "Open when the mean power is above this level, in place of a score.", .unit = "dBFS",
     .min = -300, .max = 100},
    {"hang", OPTION_SECONDS, offsetof(squelch, hang_s),
     "How long it stays open after a signal. By default it is 0 for a score of I/Q, and otherwise "
     "300 ms. With any hang it also opens 40 ms early.",
     .min = 0, .max = 10},
    {0},
};

static iqf_status plan_score(squelch *s, const iqf_stream *in)
{
    if (in->rate_hz < LEAST_RATE_HZ)
        return IQF_REFUSE("a score needs a rate of at least %g Hz, but this is %.10g; give level",
                          LEAST_RATE_HZ, in->rate_hz);
    iqf_gain_control *c = &s->control;
    c->kind = IQF_SIGNAL_SQUELCH;
    c->squelch.threshold = (float)(isnan(s->threshold) ? USUAL_THRESHOLD : s->threshold);
    c->squelch.stride = gain_control_cell(1 / POINTS_A_SECOND, in);
    const double points_a_second = in->rate_hz / c->squelch.stride;
    c->squelch.points = FRAME_CELLS * c->cell / c->squelch.stride;
    c->squelch.least_lag = (int)lround(SHORTEST_PITCH_S * points_a_second);
    c->squelch.most_lag = (int)lround(LONGEST_PITCH_S * points_a_second);
    return IQF_OK;
}

static iqf_status plan_squelch(void *state, const iqf_stream *in, stage_plan *plan)
{
    squelch *s = state;
    const bool has_level = !isnan(s->level_db);
    if (has_level && !isnan(s->threshold))
        return IQF_REFUSE("give either level or threshold");
    const int cell = gain_control_cell(CELL_S, in);
    const double usual_s = in->is_complex && !has_level ? 0 : SPEECH_HANG_S;
    const int hang = (int)lround((isnan(s->hang_s) ? usual_s : s->hang_s) * in->rate_hz / cell);
    s->control = (iqf_gain_control){IQF_LEVEL_SQUELCH,
                                    cell,
                                    .reach = FRAME_CELLS / 2 + 1,
                                    .past = 1 + hang,
                                    .ahead = 1 + (hang > 0 ? CONSONANT_CELLS : 0),
                                    .squelch.threshold = (float)pow(10, s->level_db / 10)};
    IQF_TRY(has_level ? IQF_OK : plan_score(s, in));
    return gain_control_plan(&s->control, in, plan);
}

const stage_type squelch_stage = {
    .name = "squelch",
    .summary = "Mute a channel that holds only noise",
    .help = "Passes its input while there is a signal, and gives zeros otherwise, with ramps of 10 "
            "ms between them. It needs no level to be set. Every 10 ms it scores a frame of 40 ms "
            "by the highest autocorrelation of the hard-limited samples at lags of 2.5 to 15 ms, "
            "which finds a carrier, a tone or a voice. For I/Q, a constant envelope counts too, "
            "which finds FM. It is open while three scores in a row are above `threshold`. Put it "
            "before `demod` for FM and AM, and after it for SSB. The noise of a channel that is "
            "under 1 kHz wide can pass for a tone, so give such a channel a `level`.",
    .example = "ddc offset=400k rate=16k | squelch | demod mode=fm deviation=5k",
    .inputs = {{"in", READS_SAMPLES}},
    .outputs = {{"out", IQF_SAMPLES}},
    .options = options,
    .state_size = sizeof(squelch),
    .plan = plan_squelch,
    .open = gain_control_open,
};
