#include "pipeline/stages/stage.h"

extern const stage_type classify_stage, correlate_stage, ddc_stage, fir_stage, magnitude_stage,
    spectrum_stage;

const stage_type *const stage_registry[] = {
    &spectrum_stage,  &fir_stage,      &ddc_stage, &magnitude_stage,
    &correlate_stage, &classify_stage, NULL,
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
