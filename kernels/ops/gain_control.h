/* gain_control: multiplies each sample by a gain that follows from the samples round it.
 *
 * The stream is cut into cells, counted from its sample 0. At each border between two, a *measure*
 * is taken of the nearest samples. The gain at a border follows from the nearest measures, and is
 * interpolated linearly across each cell. kernels/audio has the formulas. */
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

/* Measures are kept from call to call, in a ring for each channel. So are gains, within a call. */
static inline int64_t gain_control_ring(const iqf_gain_control *how, const iqf_input_spec *in_spec)
{
    int64_t size = 1;
    while (size < in_spec->max_items / how->cell + how->past + how->ahead + 3)
        size *= 2;
    return size;
}

/* What one call has to do. Borders are numbered through the whole stream. */
typedef struct gain_call {
    int64_t first_sample, first_measure, first_gain;
    int measures, gains;
} gain_call;

/* `*measured` is the border after the last one whose measure is kept. */
static inline gain_call gain_control_call(const iqf_gain_control *how, const iqf_work *work,
                                          int64_t *measured)
{
    const int64_t first = work->in_index + work->start + gain_control_lead(how);
    const int64_t first_gain = iqf_floor_div(first, how->cell);
    const int64_t end_gain = iqf_floor_div(first + work->items - 1, how->cell) + 2;
    const int64_t oldest = first_gain - how->past, end = end_gain + how->ahead;
    const int64_t first_measure = work->done > 0 ? IQF_MAX(*measured, oldest) : oldest;
    *measured = end;
    const gain_call call = {first, first_measure, first_gain, (int)(end - first_measure),
                            (int)(end_gain - first_gain)};
    return call;
}

static inline void cost_of_gain_control(iqf_cost *cost, const iqf_input_spec *in_spec,
                                        const iqf_gain_control *how, const gain_call *call,
                                        int64_t items)
{
    const double width = in_spec->format.is_complex ? 2 : 1;
    const double lags = how->squelch.most_lag - how->squelch.least_lag;
    const double a_measure =
        8.0 * how->reach * how->cell + 2 * width * width * lags * how->squelch.points;
    const double outputs = (double)items * (how->kind == IQF_STEREO_DECODER ? 2 : width);
    cost->flops += in_spec->channels * (call->measures * a_measure + 4 * outputs +
                                        3.0 * call->gains * (how->past + how->ahead + 1));
    cost->bytes += 2 * cost_of_input(in_spec, items, 1, 1) + 4 * outputs * in_spec->channels;
}

#endif
