/* skim: item i is a cycle of the clock. Each channel holds one band of one mode. For each of its
 * slots that ends within the cycle, it gives an iqf_spot for each message, and then one for the
 * slot.
 *
 * The window ends SKIM_LATE_S after the cycle, and starts SKIM_EARLY_S before the longest slot. */
#ifndef IQF_OPS_SKIM_H
#define IQF_OPS_SKIM_H

#include "kernels/ops/protocol.h"

#define SKIM_TICK_S 7.5 /* of which every slot and cycle is a whole number */
#define SKIM_EARLY_S 9.0
#define SKIM_LATE_S 5.0

enum { MOST_SPOTS = 160 }; /* of a slot */

/* Frequencies are from the channel's centre. */
typedef struct iqf_band {
    iqf_mode mode;
    float low_hz, high_hz;             /* of a signal's lowest tone */
    float noise_low_hz, noise_high_hz; /* where the slot's noise is measured */
} iqf_band;

typedef struct iqf_skim {
    const iqf_band *bands;
    double rate_hz, cycle_s;
    int64_t hop, window; /* the first times 2^IQF_CYCLE_BITS */
    double recall_s;     /* for how long a decode may help later ones */
    int depth;           /* from 1 to 3; or 0 for the device's own */
} iqf_skim;

/* Powers are linear, and the extent is the slot's, at the frequency of the lowest tone. */
typedef struct iqf_spot {
    iqf_extent extent;
    int32_t slot;    /* by the clock */
    int32_t bits[3]; /* of the message */
    int32_t is_spot, is_assisted, was_hurried;
    float margin_bits, dt_s, drift_hz_min, w50_hz, power, noise_density;
    float present_share; /* of the signal's time, or of the slot's usual one */
} iqf_spot;

/* The width round the channel's centre within which a mode is decoded. */
IQF_C_LINKAGE double skim_width_hz(iqf_mode mode);

IQF_DECLARE_OPERATION(skim)

#endif
