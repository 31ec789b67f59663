/* What fir and ddc share: their options, and the taps that those options ask for. */
#ifndef IQF_FILTER_H
#define IQF_FILTER_H

#include "io/formats/vector_file.h"
#include "pipeline/stages/stage.h"

enum { MAX_TAPS = 1 << 22, MAX_DECIM = 1 << 16 };

/* The first member of each such stage's state. */
typedef struct filter {
    const char *taps_path, *save_path;
    double cutoff_hz, transition_hz, atten_db;
    int64_t decim;
    int method;

    vector taps;
    float *saved;
} filter;

/* clang-format off */
#define FILTER_OPTIONS                                                                             \
    {"decim", OPTION_INTEGER, offsetof(filter, decim), "keep one output sample in this many",      \
     .fallback = "1", .min = 1, .max = MAX_DECIM},                                                 \
    {"taps", OPTION_FILE, offsetof(filter, taps_path),                                             \
     "real or complex taps, as .npy or text, in place of a designed filter"},                      \
    {"cutoff", OPTION_NUMBER, offsetof(filter, cutoff_hz),                                         \
     "where the designed low-pass is 6 dB down; by default 0.45 of the output rate",               \
     .unit = "Hz", .min = 1e-6, .max = 1e12},                                                      \
    {"transition", OPTION_NUMBER, offsetof(filter, transition_hz),                                 \
     "width from passband to stopband, centred on the cutoff; by default 2/9 of the cutoff",       \
     .unit = "Hz", .min = 1e-6, .max = 1e12},                                                      \
    {"atten", OPTION_NUMBER, offsetof(filter, atten_db),                                           \
     "least attenuation in the stopband; by default 70", .unit = "dB", .min = 20, .max = 110},     \
    {"method", OPTION_CHOICE, offsetof(filter, method),                                            \
     "auto takes the faster; fft leaves rounding noise in exact silence near a signal",            \
     .fallback = "auto", .choices = (const char *const[]){"auto", "direct", "fft", NULL}},         \
    {"save_taps", OPTION_TEXT, offsetof(filter, save_path), "a .npy file to write the taps to"}
/* clang-format on */

/* Reads or designs the taps, and plans a filter that decimates. With no options it is one unit tap.
 */
iqf_status filter_plan(filter *f, const iqf_stream *in, stage_plan *plan);

/* Makes the operation: with `steps`, one mixing filter for each of the `count` phase steps. */
iqf_status filter_open(const filter *f, const uint64_t *steps, int count, iqf_device *device,
                       const iqf_feed *feed, iqf_op **op);

void filter_release(void *state);

#endif
