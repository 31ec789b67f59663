#include "pipeline/stages/stage.h"

extern const stage_type acquire_stage, ambiguity_stage, balance_stage, beacon_stage, blank_stage,
    channel_stage, channelize_stage, classify_stage, clip_stage, correlate_stage, dcblock_stage,
    ddc_stage, demod_stage, detect_stage, doppler_stage, echoes_stage, fft_stage, fir_stage,
    magnitude_stage, resample_stage, sound_stage, spectrum_stage;

const stage_type *const stage_registry[] = {
    &spectrum_stage,   &fft_stage,       &fir_stage,     &ddc_stage,       &resample_stage,
    &channelize_stage, &dcblock_stage,   &balance_stage, &blank_stage,     &magnitude_stage,
    &demod_stage,      &correlate_stage, &acquire_stage, &ambiguity_stage, &detect_stage,
    &classify_stage,   &clip_stage,      &beacon_stage,  &doppler_stage,   &echoes_stage,
    &sound_stage,      &channel_stage,   NULL,
};

iqf_status stage_find(const char *name, const stage_type **type)
{
    name_hint hint = {.given = name};
    for (const stage_type *const *entry = stage_registry; *entry; entry++) {
        *type = *entry;
        if (text_equal((*entry)->name, name))
            return IQF_OK;
        name_hint_offer(&hint, (*entry)->name);
    }
    return name_hint_refuse(&hint, "stage");
}
