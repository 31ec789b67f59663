#include <stdlib.h>

#include "io/core/input_info.h"
#include "kernels/ops/channelize.h"
#include "pipeline/stages/filter/filter_step.h"

enum { DEFAULT_DEPTH = 8 };

#define KAISER_BETA 7.0 /* about 70 dB */

typedef struct channelize {
    int64_t size, depth, oversample;
    const char *taps_path, *save_path;

    vector taps;
    float *saved;
    double *centres_hz;
} channelize;

static const option_spec options[] = {
    {"channels", OPTION_INTEGER, offsetof(channelize, size),
     "The number of channels to split the band into.", .min = 2, .max = MAX_CHANNELS,
     .required = true},
    {"depth", OPTION_INTEGER, offsetof(channelize, depth),
     "The number of taps in each polyphase branch of the designed filter. By default it is 8.",
     .min = 1, .max = 1024},
    {"oversample", OPTION_INTEGER, offsetof(channelize, oversample),
     "With 2, each channel's rate is doubled, so that a signal on its edge does not alias.",
     .fallback = "1", .min = 1, .max = 2},
    {"taps", OPTION_FILE, offsetof(channelize, taps_path),
     "Use the real taps in this .npy or text file, in place of a designed filter."},
    {"save_taps", OPTION_TEXT, offsetof(channelize, save_path),
     "Write the filter's taps to this .npy file."},
    {0},
};

static iqf_status find_taps(channelize *c)
{
    if (c->taps_path && c->depth > 0)
        return IQF_REFUSE("give either taps or depth, but not both");
    if (c->taps_path) {
        IQF_TRY(iqf_within(vector_file_read(c->taps_path, MAX_TAPS, &c->taps), "taps"));
        if (c->taps.is_complex)
            return IQF_REFUSE("the taps in '%s' are complex, but must be real; ddc takes either",
                              c->taps_path);
        return IQF_OK;
    }
    const int64_t count = c->size * (c->depth > 0 ? c->depth : DEFAULT_DEPTH);
    if (count > MAX_TAPS)
        return IQF_REFUSE("this depth needs %lld taps, and the limit is %d", (long long)count,
                          MAX_TAPS);
    return low_pass_of_length(count, 0.5 / (double)c->size, KAISER_BETA, &c->taps);
}

static iqf_status plan_channelize(void *state, const iqf_stream *in, stage_plan *plan)
{
    channelize *c = state;
    const int64_t channels = c->size * in->channels, middle = c->size / 2;
    if (channels > MAX_CHANNELS)
        return IQF_REFUSE("this gives %lld channels, and the limit is %d", (long long)channels,
                          MAX_CHANNELS);
    if (c->size % c->oversample != 0)
        return IQF_REFUSE("channels is %lld, but must be even for oversample=2",
                          (long long)c->size);
    IQF_TRY(find_taps(c));
    c->centres_hz = iqf_calloc(channels, sizeof *c->centres_hz);
    if (!c->centres_hz)
        return IQF_FAILED;
    for (int64_t i = 0; i < channels; i++)
        c->centres_hz[i] = in->offset_hz[i / c->size] +
                           (double)(i % c->size - middle) * in->rate_hz / (double)c->size;

    c->depth = iqf_ceil_div(c->taps.count, c->size);
    plan->window = c->depth * c->size;
    plan->lead = plan->window - 1;
    plan->hop = c->size / c->oversample;
    plan->delay = (double)(c->taps.count - 1) / 2;
    plan->out->is_complex = true;
    plan->out->channels = (int)channels;
    plan->out->offset_hz = c->centres_hz;
    return taps_plan_saving(&c->taps, c->save_path, &c->saved, plan);
}

static iqf_status open_channelize(void *state, iqf_device *device, const iqf_input_spec *in_spec,
                                  iqf_op **op)
{
    const channelize *c = state;
    float *taps = iqf_calloc(c->size * c->depth, sizeof *taps);
    if (!taps)
        return IQF_FAILED;
    taps_reverse(&c->taps, 0, 1, c->size * c->depth, taps);
    const iqf_channelize bank = {taps, (int)c->size, (int)c->depth, (int)c->oversample};
    const iqf_status status = iqf_create_channelize(device, in_spec, &bank, op);
    free(taps);
    return status;
}

static void release_channelize(void *state)
{
    channelize *c = state;
    free(c->taps.values);
    free(c->saved);
    free(c->centres_hz);
}

const stage_type channelize_stage = {
    .name = "channelize",
    .summary = "Split the band into evenly spaced channels",
    .help = "Of M channels, channel k is `ddc` at `(k - M // 2) * rate / M` with a `decim` of "
            "`M / oversample`, at the cost of one filter and one FFT. The designed filter is a "
            "Kaiser low-pass (beta 7) of `M * depth` taps that is 6 dB down at the channel's edge. "
            "With several input channels, each gives all M in turn.",
    .example = "channelize channels=8 oversample=2 | spectrum size=256 average=all",
    .inputs = {{"in", READS_SAMPLES}},
    .outputs = {{"out", IQF_SAMPLES}},
    .options = options,
    .state_size = sizeof(channelize),
    .plan = plan_channelize,
    .open = open_channelize,
    .release = release_channelize,
};
