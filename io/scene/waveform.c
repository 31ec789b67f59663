#include "io/scene/waveform.h"

static const waveform_type *const waveforms[] = {
    &noise_waveform,    &carrier_waveform, &ook_waveform,   &am_waveform,     &ssb_waveform,
    &fm_waveform,       &fsk2_waveform,    &fsk4_waveform,  &gmsk_waveform,   &bpsk_waveform,
    &qpsk_waveform,     &psk8_waveform,    &qam16_waveform, &qam64_waveform,  &ofdm_waveform,
    &chirp_waveform,    &pattern_waveform, &code_waveform,  &beacon_waveform, &meteor_waveform,
    &aircraft_waveform, &impulse_waveform, &ft8_waveform,   &ft4_waveform,    &wspr_waveform,
};

iqf_status waveform_find(const char *name, const waveform_type **type)
{
    name_hint hint = {.given = name};
    for (size_t i = 0; i < IQF_COUNT(waveforms); i++) {
        *type = waveforms[i];
        if (text_equal(name, waveforms[i]->name))
            return IQF_OK;
        name_hint_offer(&hint, waveforms[i]->name);
    }
    return name_hint_refuse(&hint, "signal type");
}
