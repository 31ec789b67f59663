/* detect: item i is a tile of frames that overlap by half, from `lead` samples into its window. It
 * gives an iqf_signal for each event that starts in tile i - span, and the last item gives the
 * rest. */
#ifndef IQF_OPS_DETECT_H
#define IQF_OPS_DETECT_H

#include "kernels/device/operation.h"
#include "kernels/ops/perceptron.h"
#include "kernels/ops/signal.h"

enum {
    IQF_TILE_FRAMES = 256,
    LEAST_TILE_SIGNALS = 1024, /* that a tile has room for, which grows with the size */
    MOST_TILE_SIGNALS = 8192,
    PLATEAU_FEATURES = 64, /* the inputs of the two networks */
    PAIR_FEATURES = 160,
};

typedef struct iqf_detect {
    const float *window;
    int size;
    int span; /* the most tiles in one event */
    int lead;
    int gap;                /* frames of pause within a signal, or -1 to go by its width */
    float neg_log_pfa;      /* -ln of the probability that noise passes for one box */
    float margin;           /* a ratio of powers */
    float least_peak;       /* over the noise, in an event's strongest bin; or 0 */
    float level_gain;       /* from a power on one side of 0 Hz to the input's scale */
    const bool *removes_dc; /* for each channel */
    float bin_hz;
    double rate_hz;
    iqf_perceptron plateau_network, pair_network;
} iqf_detect;

PORTABLE int tile_signals(int size)
{
    return IQF_MIN(IQF_MAX(size / 2, (int)LEAST_TILE_SIGNALS), (int)MOST_TILE_SIGNALS);
}

IQF_DECLARE_OPERATION(detect)

#endif
