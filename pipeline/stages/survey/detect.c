#include <math.h>
#include <stdlib.h>

#include "kernels/ops/detect.h"
#include "models/detect_networks.h"
#include "pipeline/stages/survey/signal_clip.h"

enum {
    LEAST_SIZE = 256,
    MOST_SIZE = 65536,
    USUAL_HISTORY = 1 << 22, /* samples, beyond which the default report comes sooner */
    MOST_HISTORY = 1 << 26,
    TESTS_A_SAMPLE = 4, /* allows for all the boxes that noise could light, and generously */
};

/* Boxes are cut at no more than this margin. A higher one would break signals up at their own dips,
 * so it only chooses among the events. */
#define CUTTING_MARGIN_DB 3.0

typedef struct detect {
    int64_t size;
    double false_alarms, margin_db, report_s, gap_s;
    bool keep_dc;

    iqf_detect parameters;
    float *window;
    bool *removes_dc;
} detect;

static const option_spec options[] = {
    {"size", OPTION_INTEGER, offsetof(detect, size),
     "The FFT size of the spectrogram, a power of two. By default it is 256 up to 32 kS/s, 512 up "
     "to 128 kS/s, 1024 up to 25 MS/s, 2048 up to 50 MS/s and 4096 up to 62 MS/s. Above that, "
     "where a receiver samples all of HF at once, it is 65536.",
     "samples", NULL, LEAST_SIZE, MOST_SIZE},
    {"false_alarms", OPTION_NUMBER, offsetof(detect, false_alarms),
     "The most false events that Gaussian noise should give, per input sample.", .fallback = "1e-9",
     .min = 1e-30, .max = 1e-3},
    {"margin", OPTION_NUMBER, offsetof(detect, margin_db),
     "How far signal plus noise must exceed the noise floor, however long the signal lasts. A "
     "burst of a few frames needs half as much. Above 3 dB, it keeps those of the same events "
     "whose strongest bin reaches it.",
     "dB", "3", 1, 60},
    {"report", OPTION_SECONDS, offsetof(detect, report_s),
     "The longest signal that is reported as one event. A longer one gives an event about this "
     "often. By default it is 1 s, or 2^22 samples if that is less. It is rounded up to whole "
     "tiles of 128 times `size` samples, and one more is added.",
     .min = 0, .max = 86400},
    {"gap", OPTION_SECONDS, offsetof(detect, gap_s),
     "The longest pause that does not end a signal, up to 64 frame lengths. The default ranges "
     "from half a frame for wide signals to 32 frames for the narrowest.",
     .min = 0, .max = 86400},
    {"keep_dc", OPTION_SWITCH, offsetof(detect, keep_dc),
     "Report a steady carrier at exactly the input's centre, which is otherwise taken for the "
     "receiver's DC offset."},
    {0},
};

static int usual_size(double rate_hz)
{
    return rate_hz <= 32e3    ? 256
           : rate_hz <= 128e3 ? 512
           : rate_hz <= 25e6  ? 1024
           : rate_hz <= 50e6  ? 2048
           : rate_hz <= 62e6  ? 4096
                              : MOST_SIZE;
}

/* White noise then reads its own power in every bin. */
static iqf_status make_window(detect *d, int size)
{
    d->window = iqf_calloc(size, sizeof *d->window);
    if (!d->window)
        return IQF_FAILED;
    for (int n = 0; n < size; n++)
        d->window[n] = (float)((1 - cos(2 * M_PI * n / size)) / sqrt(1.5 * size));
    return IQF_OK;
}

/* A channel that was cut from elsewhere in the band has no DC offset at its centre. Real samples
 * can have one wherever they came from. */
static iqf_status place_dc(detect *d, const iqf_stream *in)
{
    d->removes_dc = iqf_calloc(in->channels, sizeof *d->removes_dc);
    if (!d->removes_dc)
        return IQF_FAILED;
    for (int c = 0; c < in->channels; c++)
        d->removes_dc[c] = !d->keep_dc && (!in->is_complex || in->offset_hz[c] == 0);
    return IQF_OK;
}

static iqf_status plan_detect(void *state, const iqf_stream *in, stage_plan *plan)
{
    detect *d = state;
    const int size = d->size > 0 ? (int)d->size : usual_size(in->rate_hz), hop = size / 2;
    if (size & (size - 1))
        return IQF_REFUSE("size is %d, but must be a power of two", size);
    const double report =
        isnan(d->report_s) ? fmin(in->rate_hz, USUAL_HISTORY) : d->report_s * in->rate_hz;
    if (report > MOST_HISTORY)
        return IQF_REFUSE("report is %g s, but at this rate can be %g s at most", d->report_s,
                          MOST_HISTORY / in->rate_hz);
    const double gap = d->gap_s * in->rate_hz / hop;
    if (gap > IQF_TILE_FRAMES / 2.0)
        return IQF_REFUSE("gap is %g s, but at this rate and size can be %g s at most", d->gap_s,
                          IQF_TILE_FRAMES / 2.0 * hop / in->rate_hz);
    IQF_TRY(make_window(d, size));
    IQF_TRY(place_dc(d, in));

    /* Whatever reads the events finds their samples in the same window, with room for its filters.
     */
    plan->hop = (int64_t)IQF_TILE_FRAMES * hop;
    const int span = 1 + (int)fmax(ceil(report / (double)plan->hop), 1);
    plan->lead = span * plan->hop + 4 * (int64_t)size;
    plan->tail = plan->hop + size / 4 - 1;
    plan->window = plan->lead + plan->tail + 1;
    d->parameters = (iqf_detect){
        .window = d->window,
        .size = size,
        .span = span,
        .lead = (int)plan->lead,
        .gap = isnan(gap) ? -1 : (int)lround(gap),
        .neg_log_pfa = (float)log(TESTS_A_SAMPLE / d->false_alarms),
        .margin = (float)pow(10, fmin(d->margin_db, CUTTING_MARGIN_DB) / 10),
        .least_peak = d->margin_db > CUTTING_MARGIN_DB ? (float)pow(10, d->margin_db / 10) : 0,
        .level_gain = stage_level_gain(in),
        .removes_dc = d->removes_dc,
        .bin_hz = (float)(in->rate_hz / size),
        .rate_hz = in->rate_hz};
    IQF_TRY(detect_networks_load(&d->parameters));
    plan->remembers = plan->has_slow_items = true;
    plan->events->has_extents = plan->events->counts_cost = true;
    plan->events->record_type = SIGNAL_RECORD;
    plan->events->loss_advice = "survey a narrower band, with a ddc before detect";
    plan->events->record_bytes = sizeof(iqf_signal);
    plan->events->per_item = tile_signals(size) / 2; /* on average, since they share the queue */
    plan->events->backlog = span + 1;
    event_column *columns = plan->events->columns;
    columns[0] =
        (event_column){"bandwidth_hz", offsetof(iqf_signal, bandwidth_hz), .role = ROLE_BANDWIDTH};
    columns[1] = (event_column){"snr_db", offsetof(iqf_signal, snr_db), .role = ROLE_SNR};
    columns[2] = (event_column){"level_dbfs", offsetof(iqf_signal, level_dbfs)};
    return IQF_OK;
}

static iqf_status open_detect(void *state, iqf_device *device, const iqf_input_spec *in_spec,
                              iqf_op **op)
{
    return iqf_create_detect(device, in_spec, &((const detect *)state)->parameters, op);
}

static void release_detect(void *state)
{
    detect_networks_free(&((detect *)state)->parameters);
    free(((detect *)state)->window);
    free(((detect *)state)->removes_dc);
}

const stage_type detect_stage = {
    .name = "detect",
    .summary = "Find every signal",
    .help = "An energy detector on the spectrogram, with a constant false alarm rate (CFAR) "
            "against a noise floor that it tracks. Each signal gives an event with its "
            "`duration_s`, its centre as `offset_hz`, the `bandwidth_hz` that holds 99 % of its "
            "power, its `snr_db` in that bandwidth, and its `level_dbfs`. The narrowest bandwidth "
            "that it can measure is about three bins. Events come in the order of their starts, "
            "and about `report` after them. docs/survey.md gives the method and its limits.",
    .example = "detect",
    .inputs = {{"in", READS_SAMPLES}},
    .outputs = {{"events", IQF_EVENTS}},
    .options = options,
    .state_size = sizeof(detect),
    .plan = plan_detect,
    .open = open_detect,
    .release = release_detect,
};
