#include "pipeline/stages/demod/gain_control.h"

#include <math.h>

enum { MAX_WINDOW = 1 << 24 };

int gain_control_cell(double seconds, const iqf_stream *in)
{
    return (int)fmin(fmax(round(seconds * in->rate_hz), 1), MAX_WINDOW);
}

iqf_status gain_control_plan(const iqf_gain_control *how, const iqf_stream *in, stage_plan *plan)
{
    plan->lead = gain_control_lead(how);
    plan->tail = gain_control_tail(how);
    plan->window = plan->lead + 1 + plan->tail;
    if (plan->window > MAX_WINDOW)
        return IQF_REFUSE("at %.10g Hz it would have to keep more than %d samples; put a ddc or "
                          "resample before it",
                          in->rate_hz, MAX_WINDOW);
    return IQF_OK;
}

iqf_status gain_control_open(void *state, iqf_device *device, const iqf_input_spec *in_spec,
                             iqf_op **op)
{
    return iqf_create_gain_control(device, in_spec, state, op);
}
