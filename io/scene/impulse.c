/* A click, as from lightning or a switch: one sample, and so flat across the whole band. */
#include "io/scene/waveform.h"

static const option_spec options[] = {{0}};

static iqf_status prepare(void *state, int variant, double rate_hz, waveform_facts *facts)
{
    *facts = (waveform_facts){.bandwidth_hz = rate_hz,
                              .power = 1,
                              .length_s = 1 / rate_hz,
                              .remarks = {{"iqflow:kind", "interference"}}};
    return IQF_OK;
}

static void render(void *state, stretch at, chunk *out)
{
    out->re[0] = 1;
    out->im[0] = 0;
}

const waveform_type impulse_waveform = {"impulse", "noise", 0, options, 0, prepare, render};
