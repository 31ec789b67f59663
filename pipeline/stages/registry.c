#include "pipeline/stages/stage.h"

/* In the order of the manual. Each entry stands for the descriptor NAME_stage. */
/* clang-format off */
#define STAGES(STAGE) \
    STAGE(spectrum) STAGE(fft) \
    STAGE(fir) STAGE(ddc) STAGE(resample) STAGE(channelize) \
    STAGE(select) STAGE(merge) STAGE(clip) \
    STAGE(dcblock) STAGE(balance) STAGE(blank) \
    STAGE(magnitude) STAGE(demod) STAGE(squelch) STAGE(agc) \
    STAGE(correlate) STAGE(acquire) \
    STAGE(cancel) STAGE(ambiguity) STAGE(cfar) \
    STAGE(detect) STAGE(classify) \
    STAGE(skim) \
    STAGE(beacon) STAGE(doppler) STAGE(echoes) STAGE(sound) STAGE(tdoa) STAGE(channel)
/* clang-format on */

#define DECLARATION(name) extern const stage_type name##_stage;
#define ENTRY(name) &name##_stage,

STAGES(DECLARATION)

const stage_type *const stage_registry[] = {STAGES(ENTRY) NULL};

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
