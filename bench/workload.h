/* The benchmark's workloads, each with the plain float64 formula that its results are checked by.
 */
#ifndef IQF_WORKLOAD_H
#define IQF_WORKLOAD_H

#include <complex.h>

#include "base/format.h"
#include "models/model.h"

#define WORKLOAD_RATE_HZ 4.096e6 /* so that a GPS code lasts 4096 samples */

/* What a workload was run on. */
typedef struct workload_data {
    const struct workload *workload;
    iqf_format format;
    void *samples;
    int64_t count;
    double *coefficients; /* taps, or a template */
    int coefficient_count;
    model network;
    double *activations[2];
} workload_data;

/* Generated signals. Each event's offset_hz is checked against the formula for its signal. */
typedef struct workload_scene {
    double rate_hz;
    int64_t period; /* the samples after which it repeats, since generating takes long */
    bool (*write_signals)(int file);
    int (*signal_of)(const iqf_stream *stream, const iqf_value *event);
} workload_scene;

typedef struct workload {
    const char *name;
    const char *format;
    const char *chain;
    const char *file_option; /* the option that takes the coefficients; or NULL */
    int coefficient_count;
    int64_t gpu_samples, cpu_samples; /* the second for each two threads */
    int checks;                       /* results to compare with the formula */

    /* Output sample `index` of a channel, the power of bin `index` counted through all the rows, or
     * the last field of the event at input sample `index`. For a search, `channel` is the code. */
    double complex (*formula)(const workload_data *data, int64_t index, int channel);
    bool uses_network;

    /* What is counted if not samples, and how many of them each whole interval has. */
    const char *counted;
    int64_t interval, count;

    const workload_scene *scene; /* its input, in place of noise; or NULL */

    /* A bank has this many, which are added to its chain, and the input of bank_band.c. */
    int offsets;
} workload;

/* Ends with an entry that has no name. */
extern const workload workloads[];

/* The one formula that is long enough for a file of its own. */
enum { SEARCH_DELAYS = 4096, SEARCH_PERIODS = 10, SEARCH_STEPS = 41, SEARCH_CODES = 32 };
double complex search_formula(const workload_data *data, int64_t index, int code);

/* A hundred signals that never stop. The formula gives the true centre of that `channel`. */
extern const workload_scene survey_scene;
double complex survey_formula(const workload_data *data, int64_t index, int channel);

enum { FT8_RATE_HZ = 12000, FT8_SLOT = 15 * FT8_RATE_HZ };
extern const workload_scene ft8_scene;
double complex ft8_formula(const workload_data *data, int64_t index, int station);

/* Outputs are checked from BANK_SETTLED on, and the input is never too short for that. */
#define BANK_RATE_HZ 64.8e6
enum { BANK_PERIOD = 2999, BANK_SETTLED = 64, BANK_LEAST_SAMPLES = 1 << 20 };
double bank_offset_hz(const workload *w, int channel);
double complex bank_formula(const workload_data *data, int64_t index, int channel);

static inline double workload_rate_hz(const workload *w)
{
    return w->scene ? w->scene->rate_hz : w->offsets ? BANK_RATE_HZ : WORKLOAD_RATE_HZ;
}

/* The whole chain but for its file, as a new string for free(); or NULL. */
char *workload_chain(const workload *w);

/* Seeded noise and coefficients. Call workload_data_free whether or not this succeeds. */
iqf_status workload_data_create(workload_data *data, const workload *w, int64_t samples);
void workload_data_free(workload_data *data);
iqf_status scene_band_generate(workload_data *data);

/* An event's field; or zero if it has none of that name. */
iqf_value workload_field(const iqf_stream *stream, const iqf_value *event, const char *name);

/* Sample n, or 0 before the first. */
double complex workload_sample(const workload_data *data, int64_t n);

#endif
