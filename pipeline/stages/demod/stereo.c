#include "pipeline/stages/demod/stereo.h"

#include <math.h>
#include <stdlib.h>

#include "io/core/input_info.h"
#include "kernels/common/phase.h"
#include "pipeline/stages/demod/gain_control.h"

#define CELL_S 0.005
#define PILOT_HZ 19e3
#define AUDIO_HZ 15e3
#define LEAST_RATE_HZ 150e3
#define MOST_RATE_HZ 4e6

static iqf_status plan_stereo(void *state, const iqf_stream *in, stage_plan *plan)
{
    stereo_decoder *s = state;
    if (in->rate_hz < LEAST_RATE_HZ || in->rate_hz > MOST_RATE_HZ)
        return IQF_REFUSE("stereo needs a rate from 150k to 4M, but this is %.10g Hz; put ddc "
                          "rate=240k before it",
                          in->rate_hz);
    if (2 * in->channels > MAX_CHANNELS)
        return IQF_REFUSE("this gives over %d channels, which is the limit", MAX_CHANNELS);
    s->offsets_hz = iqf_calloc(in->channels, 2 * sizeof *s->offsets_hz);
    if (!s->offsets_hz)
        return IQF_FAILED;
    for (int c = 0; c < 2 * in->channels; c++)
        s->offsets_hz[c] = in->offset_hz[c / 2];
    plan->out->channels = 2 * in->channels;
    plan->out->offset_hz = s->offsets_hz;

    /* A step of phase is the mean frequency over one sample, and so droops as a sinc does. */
    const double droop = M_PI * 2 * PILOT_HZ / in->rate_hz;
    s->control = (iqf_gain_control){
        IQF_STEREO_DECODER,
        gain_control_cell(CELL_S, in),
        .reach = 1,
        .past = 1,
        .ahead = 1,
        .stereo = {phase_step(PILOT_HZ, in->rate_hz), (float)(droop / sin(droop))}};
    const low_pass band = {(AUDIO_HZ + PILOT_HZ) / 2 / in->rate_hz,
                           (PILOT_HZ - AUDIO_HZ) / in->rate_hz, 70};
    IQF_TRY(low_pass_design(&band, &s->audio_band.taps));
    s->audio_band.decim = 1;
    plan->next = (stage_step){&filter_step_type, &s->audio_band};
    return gain_control_plan(&s->control, in, plan);
}

const stage_type stereo_step_type = {.name = "stereo",
                                     .inputs = {{"in", READS_SAMPLES}},
                                     .outputs = {{"out", IQF_SAMPLES}},
                                     .plan = plan_stereo,
                                     .open = gain_control_open};

void stereo_decoder_release(stereo_decoder *s)
{
    free(s->audio_band.taps.values);
    free(s->offsets_hz);
}
