#include "io/formats/sigmf_captures.h"

#include <math.h>

#include "base/utc.h"

/* The computer's clock drifts from the radio's by up to this share. */
#define CLOCK_DRIFT 1e-4

static const char from_meta[] = "SigMF metadata";

/* What the captures so far have established, as they recorded it. */
typedef struct history {
    double freq_hz;
    int64_t index;  /* in the radio's stream, of the latest capture */
    int64_t utc_ns; /* the latest stamp, and the samples from it to the latest capture */
    double stamp_age;
} history;

static input_break break_before(const sigmf_capture *c, history *h, double rate_hz)
{
    const int64_t stored = c->first_sample - c[-1].first_sample;
    const int64_t advance = c->global_index >= 0 ? c->global_index - h->index : stored;
    input_break b = {.at = c->first_sample,
                     .lost = advance > stored ? advance - stored : 0,
                     .is_adrift = advance < stored || c->is_adrift,
                     .is_retuned = !isnan(c->freq_hz) && c->freq_hz != h->freq_hz,
                     .freq_hz = c->freq_hz,
                     .utc_ns = c->utc_ns};
    h->index =
        c->global_index >= 0 ? c->global_index : h->index + IQF_MIN(stored, INT64_MAX - h->index);
    h->stamp_age += (double)stored + (double)b.lost;
    if (c->utc_ns != IQF_UTC_UNKNOWN && h->utc_ns != IQF_UTC_UNKNOWN) {
        const double clock_s = 1e-9 * ((double)c->utc_ns - (double)h->utc_ns);
        const double counted_s = h->stamp_age / rate_hz;
        /* A radio takes time to retune, and that is no gap. */
        b.is_adrift |=
            !b.is_retuned && fabs(clock_s - counted_s) > CLOCK_SLACK_S + CLOCK_DRIFT * counted_s;
    }
    if (c->utc_ns != IQF_UTC_UNKNOWN) {
        h->utc_ns = c->utc_ns;
        h->stamp_age = 0;
    }
    h->freq_hz = b.is_retuned ? c->freq_hz : h->freq_hz;
    return b;
}

/* --freq and --utc correct the first capture, and every later one by as much. */
iqf_status sigmf_captures_describe(const sigmf_meta *meta, input_info *info)
{
    const sigmf_capture *first = meta->captures;
    const int64_t start_ns =
        first->first_sample == 0
            ? first->utc_ns
            : utc_after(first->utc_ns, -(double)first->first_sample, info->rate_hz);
    input_learn_freq(info, first->freq_hz, from_meta);
    input_learn_utc(info, start_ns, from_meta);
    info->stream_index = first->first_sample == 0 ? first->global_index : 0;
    info->starts_adrift = first->is_adrift;
    info->has_exact_time = true;
    const double shift_hz = isnan(first->freq_hz) ? 0 : info->freq_hz - first->freq_hz;

    history h = {first->freq_hz, first->global_index, first->utc_ns};
    for (const sigmf_capture *c = first + 1; c < first + meta->capture_count; c++) {
        input_break b = break_before(c, &h, info->rate_hz);
        b.freq_hz += shift_hz;
        if (start_ns != IQF_UTC_UNKNOWN && b.utc_ns != IQF_UTC_UNKNOWN)
            b.utc_ns = utc_shifted(b.utc_ns, start_ns, info->utc_ns);
        if (b.lost > 0 || b.is_adrift || b.is_retuned)
            IQF_TRY(input_add_break(info, b));
    }
    return IQF_OK;
}
