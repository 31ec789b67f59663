#include <math.h>
#include <stdlib.h>

#include "io/formats/tables/vector_file.h"
#include "kernels/ops/correlate.h"
#include "pipeline/stages/stage.h"

enum { MAX_TEMPLATE = 1 << 20 };

#define PERFECT_SCORE 0.99999 /* rounding can leave an exact copy this far short of 1 */
#define RATE_TOLERANCE 0.01   /* wide enough for a nominal rate against a measured one */

typedef struct correlate {
    const char *path;
    double threshold;

    float *pattern;
    int length;
} correlate;

static const option_spec options[] = {
    {"template", OPTION_FILE, offsetof(correlate, path),
     "The waveform to look for, sampled at the rate of the stage's input. It can be a .npy file, a "
     "text file or a recording.",
     .required = true},
    {"threshold", OPTION_NUMBER, offsetof(correlate, threshold),
     "The smallest score that gives an event.", .fallback = "0.5", .min = 0, .max = 1},
    {0},
};

static iqf_status take_pattern(correlate *c, const vector *template, double rate_hz)
{
    if (template->rate_hz > 0 && fabs(template->rate_hz / rate_hz - 1) > RATE_TOLERANCE)
        return IQF_REFUSE(
            "the template '%s' has a rate of %.10g Hz, but the stage's input has %.10g; put it "
            "through the same stages, or save it as .npy to use its values as they are",
            c->path, template->rate_hz, rate_hz);
    double norm = 0;
    for (int64_t i = 0; i < 2 * template->count; i++)
        norm = hypot(norm, template->values[i]);
    if (norm == 0)
        return IQF_REFUSE("the template '%s' is all zeros", c->path);
    c->length = (int)template->count;
    c->pattern = iqf_calloc(2 * template->count, sizeof *c->pattern);
    if (!c->pattern)
        return IQF_FAILED;
    for (int64_t i = 0; i < 2 * template->count; i++)
        c->pattern[i] = (float)(template->values[i] / norm);
    return IQF_OK;
}

static iqf_status plan_correlate(void *state, const iqf_stream *in, stage_plan *plan)
{
    correlate *c = state;
    vector template;
    IQF_TRY(iqf_within(vector_file_read(c->path, MAX_TEMPLATE, &template), "template"));
    const iqf_status status = take_pattern(c, &template, in->rate_hz);
    free(template.values);
    IQF_TRY(status);

    /* Whether a score is a peak depends on length - 1 scores to each side. */
    plan->lead = plan->tail = c->length - 1;
    plan->window = plan->lead + c->length + plan->tail;
    plan->events->record_bytes = sizeof(iqf_match);
    plan->events->spacing = plan->events->span = c->length;
    plan->events->columns[0] = (event_column){"score", offsetof(iqf_match, score)};
    return IQF_OK;
}

static iqf_status open_correlate(void *state, iqf_device *device, const iqf_input_spec *in_spec,
                                 iqf_op **op)
{
    const correlate *c = state;
    const iqf_correlate parameters = {c->pattern, c->length,
                                      (float)fmin(c->threshold, PERFECT_SCORE)};
    return iqf_create_correlate(device, in_spec, &parameters, op);
}

static void release_correlate(void *state)
{
    free(((correlate *)state)->pattern);
}

const stage_type correlate_stage = {
    .name = "correlate",
    .summary = "Find a known waveform",
    .help = "A normalised matched filter. The `score` at a `sample` is `abs(sum(x * conj(t))) / "
            "(norm(x) * norm(t))`, where `t` is the template and `x` is the window of input that "
            "starts at that sample. A silent window scores 0, and only whole windows are scored. A "
            "score gives an event if it reaches the threshold and is the largest within the "
            "template's length minus one on either side. Of equal scores, the earliest wins. A "
            "template of 64 values or more is searched for by FFT, and only the windows that could "
            "matter are scored directly, which gives the same events.",
    .example = "ddc offset=-250k decim=12 | correlate template=configs/demo-preamble.txt",
    .inputs = {{"in", READS_SAMPLES}},
    .outputs = {{"events", IQF_EVENTS}},
    .options = options,
    .state_size = sizeof(correlate),
    .plan = plan_correlate,
    .open = open_correlate,
    .release = release_correlate,
};
