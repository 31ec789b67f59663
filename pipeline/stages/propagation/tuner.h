/* The first steps of a study: narrow channels, each centred on a frequency of its own.
 *
 * A few come from mixing filters, and many from a filter bank, as in ddc. */
#ifndef IQF_TUNER_H
#define IQF_TUNER_H

#include "pipeline/stages/filter/filter.h"

typedef struct tuning {
    int source;       /* a channel of the stage's input */
    double offset_hz; /* from its centre */
} tuning;

/* The first member of such a stage's state. All zero is an empty one. */
typedef struct tuner {
    tuning *wanted;
    size_t count;

    iqf_stream in;
    filter filter;
    bool picks;
    int32_t *sources;
    uint64_t *steps;
    double *centres_hz; /* from the input's */
    stage_step then;
} tuner;

iqf_status tuner_add(tuner *t, const iqf_stream *in, tuning wanted);

/* Gives each channel a flat band of at least `span_hz`, as far as the input has it. The step `then`
 * reads the channels. */
iqf_status tuner_plan(tuner *t, const iqf_stream *in, double span_hz, stage_step then,
                      stage_plan *plan);
iqf_status tuner_open(void *state, iqf_device *device, const iqf_input_spec *in_spec, iqf_op **op);
void tuner_release(tuner *t);

/* From and to where a channel at `rate_hz` is flat and lies well inside the input's band. */
void tuner_usable(const tuner *t, int channel, double rate_hz, double *low_hz, double *high_hz);

#endif
