/* What is known of an input, and how each thing came to be known. */
#ifndef IQF_INPUT_INFO_H
#define IQF_INPUT_INFO_H

#include <jansson.h>

#include "base/format.h"
#include "base/text.h"
#include "io/core/flaw.h"
#include "io/core/input_break.h"

enum { MAX_CHANNELS = 4096 };

#define MIN_RATE_HZ 1e-6
#define MAX_RATE_HZ 1e12
#define MAX_FREQ_HZ 1e15
#define MAX_SAMPLE_INDEX (INT64_C(1) << 52) /* indices must stay exact in a double */

/* Beside each value stands where it came from, as constant text for `iqflow info` ("--rate",
 * "SigMF metadata", "file name"); NULL means it is unknown. */
typedef struct input_info {
    iqf_format format;
    const char *format_from;
    int channels; /* interleaved sample by sample */
    const char *channels_from;
    int64_t samples; /* stored, in each channel; -1 when unknown */
    const char *samples_from;
    double rate_hz; /* NaN when unknown */
    const char *rate_from;
    double freq_hz; /* NaN when unknown */
    const char *freq_from;
    int64_t utc_ns; /* of sample 0 */
    const char *utc_from;

    double full_scale;      /* the code that stands for 1; 0 where it is the format's own */
    double gps_week_s;      /* sample 0's second of the GPS week; NaN when unknown */
    const char *recording;  /* which recording or Digital RF channel was asked for; or NULL */
    bool was_real;          /* as in a stream */
    bool needs_annotations; /* the run copies them to an output */

    /* For joining it to the file before. */
    int64_t stream_index; /* of sample 0, in the radio's stream; 0 when unknown */
    bool starts_adrift, has_exact_time;

    bool is_live;         /* it cannot wait, so falling behind costs samples */
    bool may_have_fill;   /* some stored samples may turn out to be gaps */
    bool may_learn_freq;  /* a break may bring a centre although there is none yet */
    double sweep_step_hz; /* from one centre of a sweep to the next; or 0 */
    int64_t sweep_hops;

    double *offset_hz;   /* of each channel from the centre; or NULL for none */
    input_break *breaks; /* in order */
    size_t break_count;
    flaw *fills; /* stored samples that only stand in for lost ones, in order, where the metadata
                  * lists them; a source's pass_fill finds those that only reading can show */
    size_t fill_count;
    json_t *annotations;   /* SigMF annotations on the stored samples, in order; or NULL */
    json_t *sigmf_global;  /* the global object of its SigMF metadata; or NULL */
    json_t *capture_notes; /* pairs of a sample and the descriptive keys from there on; or NULL */
    text_list files;       /* every file that the source reads, which no output may replace */
} input_info;

input_info input_info_unknown(void);
void input_info_release(input_info *info);

/* Each takes a value unless one is known already or this one is out of range. */
void input_learn_format(input_info *info, iqf_format format, const char *from);
void input_learn_channels(input_info *info, int channels, const char *from);
void input_learn_rate(input_info *info, double rate_hz, const char *from);
void input_learn_freq(input_info *info, double freq_hz, const char *from);
void input_learn_utc(input_info *info, int64_t utc_ns, const char *from);

/* Like input_learn_format, for a format that the input states. It warns if --format differs. */
void input_learn_stated_format(input_info *info, iqf_format format, const char *from);

/* Warns if --channels differs from the number that the input states. */
void input_check_stated_channels(const input_info *info, int64_t channels, const char *from);

/* Whether a value that came from there is the user's own. */
static inline bool input_is_flag(const char *from)
{
    return from && from[0] == '-';
}

iqf_status input_add_break(input_info *info, input_break added);
iqf_status input_add_fill(input_info *info, int64_t first, int64_t count);

/* Annotations give radio frequencies, so they move with a centre that the user has corrected. */
iqf_status input_shift_annotations(const input_info *info, double shift_hz);

/* What takes the format's own scale to that of `full_scale`. */
double input_gain(const input_info *info);

/* Known to be missing, over the whole input. */
int64_t input_lost_samples(const input_info *info);

#endif
