/* One filter with its decimation. A stage may be a chain of them, or have one among other steps. */
#ifndef IQF_FILTER_STEP_H
#define IQF_FILTER_STEP_H

#include "kernels/ops/fir.h"
#include "pipeline/stages/filter/low_pass.h"
#include "pipeline/stages/stage.h"

enum { MAX_STEP_DECIM = 1 << 16, MAX_BANK_TAPS = 1 << 26 };

typedef struct filter_step {
    vector taps;
    int64_t decim;
    double
        kept; /* for an early step of a cascade: the width of its flat band, in cycles a sample */
    iqf_fir_method method;
    const uint64_t *phase_steps; /* one mixing filter for each; or NULL for one that does not mix */
    int phase_step_count;
    bool is_flushed; /* it goes on until the stream's last sample has passed its middle */
    bool is_centred; /* output i is the input at sample i * decim, with no delay */
    stage_step next;
} filter_step;

iqf_status filter_step_plan(void *state, const iqf_stream *in, stage_plan *plan);
iqf_status filter_step_open(void *state, iqf_device *device, const iqf_input_spec *in_spec,
                            iqf_op **op);

/* The descriptor of those two. */
extern const stage_type filter_step_type;

/* Taps first, first + spacing, ... as `count` floats or pairs in reverse, which is how operations
 * take them. Those past the end are zeros. */
void taps_reverse(const vector *taps, int64_t first, int64_t spacing, int64_t count, float *out);

/* Asks for the taps to be written to `path`, unless it is NULL. The caller frees `*copy`. */
iqf_status taps_plan_saving(const vector *taps, const char *path, float **copy, stage_plan *plan);

#endif
