/* Which bands a skimmer listens to. */
#ifndef IQF_DIALS_H
#define IQF_DIALS_H

#include "base/options.h"
#include "kernels/ops/skim.h"
#include "pipeline/stages/propagation/tuner.h"

/* One for each of the tuner's channels. */
typedef struct dial {
    iqf_mode mode;
    int source;
    double centre_audio_hz; /* of the channel */
    double hz;              /* as it was planned; or NaN */
} dial;

typedef struct dial_list {
    const char *modes; /* these two are options */
    number_list given_hz;

    dial *dials;
    iqf_band *bands;
    size_t count;
} dial_list;

iqf_status dials_find(dial_list *list, const iqf_stream *in, tuner *t);
void dials_free(dial_list *list);

#endif
