/* gain_control: multiplies each sample by a gain that follows from the samples round it.
 *
 * The stream is cut into cells, counted from its sample 0, and each cell is summarised. The
 * *measure* at a border between two follows from the nearest cells, and its gain from the nearest
 * measures. The gain is interpolated linearly across each cell. kernels/audio has the formulas. */
#ifndef IQF_OPS_GAIN_CONTROL_H
#define IQF_OPS_GAIN_CONTROL_H

#include "kernels/device/operation.h"

/* The last gives two channels for each: its gain is 1 plus or minus twice the subcarrier. */
typedef enum iqf_gain_kind {
    IQF_AGC,
    IQF_LEVEL_SQUELCH,
    IQF_SIGNAL_SQUELCH,
    IQF_STEREO_DECODER
} iqf_gain_kind;

/* Of a signal squelch, in strides: its frame and its longest lag together. */
enum { SQUELCH_MOST_POINTS = 768 };

typedef struct iqf_gain_control {
    iqf_gain_kind kind;
    int cell;        /* samples */
    int reach;       /* cells that a measure reads on each side of its border */
    int past, ahead; /* measures that a gain reads on each side of its own */
    struct {
        float target, most_gain;
        int hang;    /* cells */
        float decay; /* octaves of amplitude a cell */
        bool links_pairs;
    } agc;
    struct {
        float threshold; /* a power, or a score from 0 to 1 */
        int stride;      /* samples between the points that are correlated */
        int points, least_lag, most_lag;
    } squelch;
    struct {
        uint64_t pilot_step;
        float subcarrier_gain;
    } stereo;
} iqf_gain_control;

IQF_DECLARE_OPERATION(gain_control)

static inline const char *gain_control_name(iqf_gain_kind kind)
{
    return kind == IQF_AGC ? "agc" : kind == IQF_STEREO_DECODER ? "stereo" : "squelch";
}

/* The samples of a window that lie before the one that is scaled, and after it. */
static inline int64_t gain_control_lead(const iqf_gain_control *how)
{
    return (int64_t)(how->past + how->reach + 1) * how->cell;
}

static inline int64_t gain_control_tail(const iqf_gain_control *how)
{
    return (int64_t)(how->ahead + how->reach + 1) * how->cell;
}

/* Summaries and scores are kept from call to call, in a ring for each channel. So are gains, within
 * a call. */
static inline int gain_control_ring(const iqf_gain_control *how, const iqf_input_spec *in_spec)
{
    int size = 1;
    while (size < in_spec->max_items / how->cell + how->past + how->ahead + 2L * how->reach + 3)
        size *= 2;
    return size;
}

/* What one call has to do. Cells and their borders are numbered through the whole stream. */
typedef struct gain_call {
    int64_t first_sample, first_cell, first_score, first_gain;
    int cells, scores, gains;
} gain_call;

/* `*scored` is the border after the last one whose measure earlier calls have provided for. */
static inline gain_call gain_control_call(const iqf_gain_control *how, const iqf_work *work,
                                          int64_t *scored)
{
    gain_call call = {work->in_index + work->start + gain_control_lead(how)};
    call.first_gain = iqf_floor_div(call.first_sample, how->cell);
    const int64_t end_gain = iqf_floor_div(call.first_sample + work->items - 1, how->cell) + 2;
    const int64_t oldest = call.first_gain - how->past, end_score = end_gain + how->ahead;
    const bool continues = work->done > 0 && *scored > oldest;
    call.first_score = continues ? *scored : oldest;
    call.first_cell = continues ? *scored - 1 + how->reach : oldest - how->reach;
    call.cells = (int)(end_score - 1 + how->reach - call.first_cell);
    call.scores = (int)(end_score - call.first_score);
    call.gains = (int)(end_gain - call.first_gain);
    *scored = end_score;
    return call;
}

static inline void cost_of_gain_control(iqf_cost *cost, const iqf_input_spec *in_spec,
                                        const iqf_gain_control *how, const gain_call *call,
                                        int64_t items)
{
    const double width = in_spec->format.is_complex ? 2 : 1;
    const double lags = how->squelch.most_lag - how->squelch.least_lag;
    const double a_score = 2 * width * width * lags * how->squelch.points;
    const double outputs = (double)items * (how->kind == IQF_STEREO_DECODER ? 2 : width);
    cost->flops +=
        in_spec->channels * (4.0 * call->cells * how->cell + call->scores * a_score + 4 * outputs +
                             3.0 * call->gains * (how->past + how->ahead + 1));
    cost->bytes += 2 * cost_of_input(in_spec, items, 1, 1) + 4 * outputs * in_spec->channels;
}

#endif
