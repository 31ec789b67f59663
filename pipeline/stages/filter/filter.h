/* What fir, ddc and resample share: their options, and the steps that those options ask for. */
#ifndef IQF_FILTER_H
#define IQF_FILTER_H

#include <math.h>

#include "pipeline/stages/filter/bank_step.h"
#include "pipeline/stages/filter/interpolator.h"

enum { MAX_DECIM = 1 << 24, MAX_FACTOR = 1 << 16 };

/* The first member of each such stage's state. */
typedef struct filter {
    const char *taps_path, *save_path;
    double cutoff_hz, transition_hz, atten_db;
    int64_t decim;
    int method;
    bool is_centred;

    filter_step steps[MAX_STAGE_STEPS];
    int step_count;
    interpolator last; /* which follows the steps, if it has taps */
    bank_step bank;    /* which stands for the first steps, if it has channels */
    int32_t *sources;  /* of those */
    uint64_t *phase_steps;
    float *saved;
} filter;

/* clang-format off */
#define TAPS_OPTIONS                                                                               \
    {"taps", OPTION_FILE, offsetof(filter, taps_path),                                             \
     "Use the real or complex taps in this .npy or text file, in place of a designed filter."},    \
    {"cutoff", OPTION_NUMBER, offsetof(filter, cutoff_hz),                                         \
     "The frequency at which the designed low-pass is 6 dB down. By default it is 0.45 of the "    \
     "lower sample rate.",                                                                         \
     .unit = "Hz", .min = 1e-6, .max = 1e12},                                                      \
    {"transition", OPTION_NUMBER, offsetof(filter, transition_hz),                                 \
     "The width from passband to stopband, centred on the cutoff. By default it is 2/9 of the "    \
     "cutoff.",                                                                                    \
     .unit = "Hz", .min = 1e-6, .max = 1e12},                                                      \
    {"atten", OPTION_NUMBER, offsetof(filter, atten_db),                                           \
     "The least attenuation in the stopband, which is 70 dB by default.", .unit = "dB",            \
     .min = 20, .max = 110},                                                                       \
    {"save_taps", OPTION_TEXT, offsetof(filter, save_path),                                        \
     "Write the taps to this .npy file. For a cascade of filters, they are those of the one "      \
     "filter that equals it."}

#define FILTER_OPTIONS                                                                             \
    {"decim", OPTION_INTEGER, offsetof(filter, decim),                                             \
     "The decimation factor: one output sample is kept in this many.",                             \
     .fallback = "1", .min = 1, .max = MAX_DECIM},                                                 \
    TAPS_OPTIONS,                                                                                  \
    {"method", OPTION_CHOICE, offsetof(filter, method),                                            \
     "Whether to convolve directly or by FFT (overlap-save); auto takes the faster. An FFT "       \
     "spreads the rounding error of a loud stretch to quiet ones near it.",                        \
     .fallback = "auto", .choices = (const char *const[]){"auto", "direct", "fft", NULL}}
/* clang-format on */

/* Whether the rate that whole factors give is the wanted one, but for the rounding of doubles. */
static inline bool filter_gives_rate(double given_hz, double wanted_hz)
{
    return fabs(given_hz - wanted_hz) <= 1e-13 * wanted_hz;
}

/* Reads or designs the taps of a filter that runs at `rate_hz` and then decimates by `decim`. The
 * lower rate is `band` times that. With no options and a band of 1, it is one unit tap. */
iqf_status filter_find_steps(filter *f, double rate_hz, double band);

/* Does that for the stage's input, and plans the first step, which may have been set to mix. */
iqf_status filter_plan(filter *f, const iqf_stream *in, stage_plan *plan);

/* The same for an output of any rate, by whole factors and then an interpolator, with no delay. */
iqf_status filter_plan_rate(filter *f, const iqf_stream *in, double rate_hz, stage_plan *plan);

iqf_status filter_open(void *state, iqf_device *device, const iqf_input_spec *in_spec, iqf_op **op);
void filter_release(void *state);

#endif
