#include <math.h>
#include <stdlib.h>

#include "pipeline/stages/stage.h"

enum { SCALE_POWER, SCALE_DENSITY };
enum { HOLD_MEAN, HOLD_MAX };

typedef struct spectrum {
    int64_t size;
    int window, scale, hold;
    double overlap;
    const char *average;

    iqf_spectrum parameters;
    double rate_hz;
} spectrum;

/* Periodic windows, as SciPy's: w[n] = sum of a[k] (-1)^k cos(2 pi k n / size). */
enum { COSINE_TERMS = 5 };
static const char *const window_names[] = {"hann",    "hamming", "blackman", "blackmanharris",
                                           "flattop", "boxcar",  NULL};
static const double window_terms[][COSINE_TERMS] = {
    {0.5, 0.5},
    {0.54, 0.46},
    {0.42, 0.5, 0.08},
    {0.35875, 0.48829, 0.14128, 0.01168},
    {0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368},
    {1},
};

static const option_spec options[] = {
    {"size", OPTION_INTEGER, offsetof(spectrum, size), "samples in each transform",
     .fallback = "1024", .min = 2, .max = 1 << 24},
    {"window", OPTION_CHOICE, offsetof(spectrum, window), "the window", .fallback = "hann",
     .choices = window_names},
    {"overlap", OPTION_NUMBER, offsetof(spectrum, overlap),
     "the share of each frame that the next one repeats", .fallback = "0.5", .min = 0,
     .max = 0.999},
    {"average", OPTION_TEXT, offsetof(spectrum, average),
     "frames in each row: a count, a duration with its unit such as 50ms, or all", .fallback = "1"},
    {"scale", OPTION_CHOICE, offsetof(spectrum, scale),
     "power reads a tone's level in dBFS; density reads noise in dBFS/Hz", .fallback = "power",
     .choices = (const char *const[]){"power", "density", NULL}},
    {"hold", OPTION_CHOICE, offsetof(spectrum, hold), "how a row's frames are combined",
     .fallback = "mean", .choices = (const char *const[]){"mean", "max", NULL}},
    {0},
};

static iqf_status read_average(const char *text, double frames_per_s, int64_t *frames)
{
    double value;
    if (text_equal(text, "all"))
        value = INFINITY;
    else if (text_to_number(text, &value))
        value = value == floor(value) ? value : 0;
    else if (text_to_seconds(text, &value) && value > 0)
        value = fmax(1, round(value * frames_per_s));
    else
        value = 0;
    if (value < 1)
        return IQF_REFUSE("average is '%.80s', but must be a whole number of frames from 1 up, a "
                          "duration with its unit such as 50ms, or all",
                          text);
    *frames = value < 1e18 ? (int64_t)value : STAGE_GROUP_ALL;
    return IQF_OK;
}

static iqf_status plan_spectrum(void *state, const iqf_stream *in, stage_plan *plan)
{
    spectrum *s = state;
    plan->window = s->size;
    plan->hop = s->size - (int64_t)(s->overlap * (double)s->size);
    IQF_TRY(read_average(s->average, in->rate_hz / (double)plan->hop, &plan->group));
    s->rate_hz = in->rate_hz;
    s->parameters =
        (iqf_spectrum){NULL, (int)s->size, (int)plan->hop, plan->group, s->hold == HOLD_MAX};

    const int64_t half = s->size / 2;
    plan->out.bins = in->is_complex ? s->size : half + 1;
    plan->out.bin_hz = in->rate_hz / (double)s->size;
    plan->out.first_bin_hz = in->is_complex ? -(double)half * plan->out.bin_hz : 0;
    plan->out.unit = s->scale == SCALE_POWER ? "dBFS" : "dBFS/Hz";
    return IQF_OK;
}

static void make_window(const spectrum *s, float *window)
{
    const double *terms = window_terms[s->window];
    double sum = 0, sum_of_squares = 0;
    for (int64_t n = 0; n < s->size; n++) {
        double w = terms[0];
        for (int k = 1; k < COSINE_TERMS && terms[k] != 0; k++)
            w += (k % 2 ? -1 : 1) * terms[k] * cos(2 * M_PI * k * (double)n / (double)s->size);
        window[n] = (float)w;
        sum += w;
        sum_of_squares += w * w;
    }
    const double gain = 1 / (s->scale == SCALE_POWER ? sum : sqrt(s->rate_hz * sum_of_squares));
    for (int64_t n = 0; n < s->size; n++)
        window[n] = (float)(window[n] * gain);
}

static iqf_status open_spectrum(void *state, iqf_device *device, const iqf_feed *feed, iqf_op **op)
{
    const spectrum *s = state;
    float *window = iqf_calloc(s->size, sizeof *window);
    if (!window)
        return IQF_FAILED;
    make_window(s, window);
    iqf_spectrum parameters = s->parameters;
    parameters.window = window;
    const iqf_status status = device->kernels->spectrum(device, feed, &parameters, op);
    free(window);
    return status;
}

const stage_type spectrum_stage = {
    .name = "spectrum",
    .summary = "Averaged power spectra, the rows of a waterfall",
    .help = "Each row is the dB of `scipy.signal.welch` with `detrend=False` over its frames, from "
            "low to high frequency. Real input gives one-sided spectra. A last, shorter average is "
            "kept, and silence reads -300 dB. On a GPU, powers of two from 256 to 4096 run as one "
            "fused kernel and other sizes through cuFFT.",
    .example = "spectrum size=4096 average=20ms",
    .output = IQF_FRAMES,
    .options = options,
    .state_size = sizeof(spectrum),
    .plan = plan_spectrum,
    .open = open_spectrum,
};
