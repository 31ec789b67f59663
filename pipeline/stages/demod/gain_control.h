/* What agc, squelch and the stereo decoder share. Their states start with an iqf_gain_control. */
#ifndef IQF_STAGES_GAIN_CONTROL_H
#define IQF_STAGES_GAIN_CONTROL_H

#include "kernels/ops/gain_control.h"
#include "pipeline/stages/stage.h"

/* The nearest whole number of samples, and at least one. */
int gain_control_cell(double seconds, const iqf_stream *in);

iqf_status gain_control_plan(const iqf_gain_control *how, const iqf_stream *in, stage_plan *plan);
iqf_status gain_control_open(void *state, iqf_device *device, const iqf_input_spec *in_spec,
                             iqf_op **op);

#endif
