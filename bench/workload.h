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

    /* A search is counted in cells, of which each whole interval has this many. */
    int64_t interval, cells;

    /* Its input is the band of survey_band.c in place of noise, and its events' centres are
     * checked. */
    bool is_survey;

    /* A bank has this many, which are added to its chain, and the input of bank_band.c. */
    int offsets;
} workload;

/* Ends with an entry that has no name. */
extern const workload workloads[];

/* The one formula that is long enough for a file of its own. */
enum { SEARCH_DELAYS = 4096, SEARCH_PERIODS = 10, SEARCH_STEPS = 41, SEARCH_CODES = 32 };
double complex search_formula(const workload_data *data, int64_t index, int code);

/* A hundred signals that never stop. The formula gives the true centre of that `channel`. */
#define SURVEY_RATE_HZ 20e6
iqf_status survey_band_generate(workload_data *data);
int survey_band_channel(double offset_hz);
double complex survey_formula(const workload_data *data, int64_t index, int channel);

/* Outputs are checked from BANK_SETTLED on, and the input is never too short for that. */
#define BANK_RATE_HZ 64.8e6
enum { BANK_PERIOD = 2999, BANK_SETTLED = 64, BANK_LEAST_SAMPLES = 1 << 20 };
double bank_offset_hz(const workload *w, int channel);
double complex bank_formula(const workload_data *data, int64_t index, int channel);

static inline double workload_rate_hz(const workload *w)
{
    return w->is_survey ? SURVEY_RATE_HZ : w->offsets ? BANK_RATE_HZ : WORKLOAD_RATE_HZ;
}

/* The whole chain but for its file, as a new string for free(); or NULL. */
char *workload_chain(const workload *w);

/* Seeded noise and coefficients. Call workload_data_free whether or not this succeeds. */
iqf_status workload_data_create(workload_data *data, const workload *w, int64_t samples);
void workload_data_free(workload_data *data);

/* Sample n, or 0 before the first. */
double complex workload_sample(const workload_data *data, int64_t n);

#endif
