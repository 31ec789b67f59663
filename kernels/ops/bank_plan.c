/* What the banks of both devices work out on the host. */
#include <complex.h>
#include <stdlib.h>

#include "kernels/device/memory.h"
#include "kernels/ops/bank.h"

/* A response's edge is the integral of exp(beta (sqrt(1 - u^2) - 1)) across the transition. Like a
 * Kaiser window's, that function's transform is nearly all within beta / (pi transition). */
#define EDGE_BETA 14.0

enum {
    EDGE_POINTS = 8192,
    LEAST_UNIT = 32, /* which fills vectors and warps */
    MOST_UNIT = 1 << 19,
    WINDOWS_A_SEGMENT = 6, /* or more, so that little is lost to the overlap */
    SHORT_SEGMENT = 8192,  /* below which the steps for each channel cost more than its points */
};

int64_t iqf_bank_window(double pass, double stop)
{
    return 2 * (int64_t)ceil(EDGE_BETA / (M_PI * (stop - pass))) + 1;
}

bool iqf_bank_join(iqf_bank *bank, iqf_bank_group *group)
{
    const int64_t step = IQF_MAX(group->unit, LEAST_UNIT);
    int64_t unit = step;
    while (unit % bank->decim != 0)
        unit += step;
    if (unit > MOST_UNIT && group->members > 0)
        return false;
    *group = (iqf_bank_group){group->members + 1, unit, IQF_MAX(group->window, bank->window)};
    bank->group = group;
    return true;
}

/* By how far the windows of the other members can start before or after those of this one. */
static int64_t margin_of(const iqf_bank *bank)
{
    return bank->group->members > 1 ? bank->group->window + bank->decim : 0;
}

bank_segments bank_plan_segments(const iqf_input_spec *in_spec, const iqf_bank *bank, int parts,
                                 int64_t most_points)
{
    const int64_t window = bank->group->window;
    const int64_t starts = in_spec->max_items * bank->decim + 2 * margin_of(bank);
    const int64_t part = IQF_MAX(iqf_ceil_div(starts, parts), IQF_MIN(starts, window));
    const int64_t least =
        IQF_MIN(IQF_MAX(WINDOWS_A_SEGMENT * window, SHORT_SEGMENT), window + part);
    int64_t size = bank->group->unit;
    while (size < least)
        size *= 2;
    bank_segments s = {(int)size, (int)size >> !in_spec->format.is_complex,
                       (int)(size - window + 1)};
    const int64_t room = IQF_MAX(most_points / s.points / in_spec->channels, 1);
    const int64_t wanted = iqf_ceil_div(starts, s.hop);
    s.most = (int)iqf_ceil_div(wanted, iqf_ceil_div(wanted, room));
    return s;
}

bool bank_move_segments(bank_segments *s, const iqf_bank *bank, const iqf_work *work, int64_t item)
{
    const int64_t start = work->start + item * bank->decim;
    if (s->pass == work->pass && start >= s->origin &&
        start < s->origin + (int64_t)s->count * s->hop)
        return false;
    const int64_t end = work->start + (work->items - 1) * bank->decim + 1 + margin_of(bank);
    s->pass = work->pass;
    s->origin = start - (item == 0 ? IQF_MIN(margin_of(bank), (int64_t)s->most * s->hop - 1) : 0);
    s->count = (int)IQF_MIN(iqf_ceil_div(end - s->origin, s->hop), s->most);
    return true;
}

static void integrate_edge(double *edge)
{
    edge[0] = 0;
    for (int i = 0; i < EDGE_POINTS; i++) {
        const double u = (2.0 * i + 1) / EDGE_POINTS - 1;
        edge[i + 1] = edge[i] + exp(EDGE_BETA * (sqrt(1 - u * u) - 1));
    }
}

static double response_at(const iqf_bank *bank, const double *edge, double frequency)
{
    const double place = (bank->stop - fabs(frequency)) / (bank->stop - bank->pass) * EDGE_POINTS;
    if (place <= 0 || place >= EDGE_POINTS)
        return place > 0;
    const int i = (int)place;
    return (edge[i] + (place - i) * (edge[i + 1] - edge[i])) / edge[EDGE_POINTS];
}

static bank_channel weigh_channel(const iqf_bank *bank, const bank_segments *s, const double *edge,
                                  int number, int bins, bank_weight *weights)
{
    const double centre = 0x1p-64 * (double)(int64_t)bank->steps[number];
    const int64_t first = (int64_t)ceil((centre - bank->stop) * s->size);
    const bool is_real = s->points < s->size;
    for (int j = 0; j < bins; j++) {
        const double frequency = (double)(first + j) / s->size;
        const double gain = response_at(bank, edge, frequency - centre) / s->size;
        const double complex odd = is_real ? I * cexp(-2 * M_PI * I * frequency) : -1;
        const double complex own = gain * (1 - odd) / 2, mirrored = gain * (1 + odd) / 2;
        weights[j] = (bank_weight){{(float)creal(own), (float)cimag(own)},
                                   {(float)creal(mirrored), (float)cimag(mirrored)}};
    }
    const int64_t bin = (first + s->size) % s->size;
    return (bank_channel){bank->steps[number], (uint64_t)(((unsigned __int128)bin << 64) / s->size),
                          bank->sources[number], (int32_t)(bin % s->points)};
}

iqf_status bank_store_tables(iqf_device *device, const iqf_bank *bank, const bank_segments *s,
                             bank_tables *tables)
{
    const int folded = s->size / bank->decim;
    const int bins = IQF_MIN((int)(2 * bank->stop * s->size) + 1, 2 * folded);
    *tables = (bank_tables){bins, folded};
    bank_weight *stored;
    IQF_TRY(iqf_device_allocate(device, (size_t)bank->count * bins * sizeof *stored, &stored));
    tables->weights = stored;
    double *edge = iqf_calloc(EDGE_POINTS + 1, sizeof *edge);
    bank_channel *channels = iqf_calloc(bank->count, sizeof *channels);
    bank_weight *weights = iqf_calloc(bins, sizeof *weights);
    iqf_status status = edge && channels && weights ? IQF_OK : IQF_FAILED;
    if (edge)
        integrate_edge(edge);
    for (int c = 0; c < bank->count && status == IQF_OK; c++, stored += bins) {
        channels[c] = weigh_channel(bank, s, edge, c, bins, weights);
        status =
            device_copy_now(device, IQF_STREAM_COMPUTE, stored, weights, bins * sizeof *weights);
    }
    if (status == IQF_OK)
        status =
            iqf_device_store(device, channels, bank->count * sizeof *channels, &tables->channels);
    free(edge);
    free(channels);
    free(weights);
    return status;
}
