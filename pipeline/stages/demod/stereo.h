/* The steps of demod that turn a broadcast's multiplex into its left and right channels. */
#ifndef IQF_STAGES_STEREO_H
#define IQF_STAGES_STEREO_H

#include "kernels/ops/gain_control.h"
#include "pipeline/stages/filter/filter_step.h"

#define BROADCAST_DEVIATION_HZ 75e3

/* All zero can be released. */
typedef struct stereo_decoder {
    iqf_gain_control control;
    filter_step audio_band; /* the last step */
    double *offsets_hz;
} stereo_decoder;

/* It reads a discriminator's output, in which the full deviation is 1. */
extern const stage_type stereo_step_type;

void stereo_decoder_release(stereo_decoder *s);

#endif
