/* What the skimmers of both devices work out on the host. */
#ifndef IQF_OPS_SKIM_PLAN_H
#define IQF_OPS_SKIM_PLAN_H

#include "kernels/device/device.h"
#include "kernels/ops/skim.h"

enum {
    SKIM_SPAN = 256,   /* symbols in a slot's buffer */
    SINC_REACH = 12,   /* of the resampler, in its longer samples */
    SINC_POINTS = 256, /* of its table, for each of those */
    MOST_SKIM_PASSES = 12,
};

/* Of a mode. Times are in symbols. */
typedef struct skim_geometry {
    int points;        /* of a slot's buffer */
    float zero_start;  /* of a signal whose DT is 0 */
    float reach;       /* from there, of the starts that are searched */
    float usual_reach; /* the same, once the clock is known */
    float symbol_s;
    int ticks;    /* of a slot */
    int recalled; /* earlier slots */
    int64_t first,
        step; /* in 2^-32 samples of a channel: from a slot's end to its buffer, and on */
} skim_geometry;

/* How hard one pass tries. */
typedef struct skim_effort {
    int peaks;                        /* of each subband */
    float least_sync, least_evidence; /* these end a candidate early */
    int fadings;                      /* hypotheses that are decoded */
    int lists, depth, most_conflicts; /* for each of those; see ordered_statistics.h */
    bool guesses;                     /* it also tries CQ as the first word */
    int late_fadings;                 /* those that are also decoded without their start */
    bool is_repeat;                   /* it tries only beside what the last pass found */
    bool recalls;                     /* it tries only where a station was heard before */
} skim_effort;

typedef struct skim_schedule {
    skim_effort passes[MOST_SKIM_PASSES];
    int count;
} skim_schedule;

IQF_C_LINKAGE skim_geometry skim_geometry_of(const iqf_skim *skim, iqf_mode mode);
IQF_C_LINKAGE skim_schedule skim_schedule_of(iqf_mode mode, int depth, bool recalls);
IQF_C_LINKAGE iqf_status skim_store_sinc(iqf_device *device, const float **table);

#endif
