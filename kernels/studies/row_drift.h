/* Finds a line's frequency and drift: roughly by summing powers along slopes, then finely by its
 * phase, or for a line that has no steady phase by its centre of power. */
#ifndef IQF_ROW_DRIFT_H
#define IQF_ROW_DRIFT_H

#include <stdlib.h>

#include "kernels/studies/row_band.h"
#include "kernels/studies/row_noise.h"

enum { TREND_PARTS = 12 };

/* As a share of the row, from its middle. */
SOLO float frame_time(const row *r, int k)
{
    return (float)from_middle(r, 0.5 * ((k + 1) * r->frame - 1)) / (float)r->count;
}

SOLO int searched_cells(const row *r)
{
    return r->pitch - TEAM_VECTOR - 2 * (r->slopes / 2 + CELL_MARGIN) + 1;
}

/* Neighbouring tracks share most of their cells. */
SOLO float track_trials(const row *r)
{
    return 0.5f * (float)searched_cells(r) * (float)(2 * r->slopes + 1);
}

SOLO float frames_there(const row *r)
{
    float sum = 0;
    for (int k = 0; k < r->frames; k++)
        sum += r->shares[k];
    return greater(sum, 1);
}

TEAM tone search_slopes(row *r)
{
    const int cells = searched_cells(r), margin = r->slopes / 2 + CELL_MARGIN;
    const int groups = (cells + TEAM_VECTOR - 1) / TEAM_VECTOR;
    float *times = r->scratch;
    TEAM_FOR (k, r->frames)
        times[k] = frame_time(r, k);
    highest best = highest_of(-1, 0);
    TEAM_FOR (task, (2 * r->slopes + 1) * groups) {
        const int slope = task / groups, first = task % groups * TEAM_VECTOR;
        float sums[TEAM_VECTOR] = {0};
        for (int k = 0; k < r->frames; k++) {
            const int shift = (int)((float)(slope - r->slopes) * times[k] + (float)margin + 0.5f);
            const float *cell = r->cells + (ptrdiff_t)k * r->pitch + first + shift;
            for (int i = 0; i < TEAM_VECTOR; i++)
                sums[i] += cell[i];
        }
        /* A track that leaves the band by much would find a neighbour. */
        const int inset = IQF_MAX(abs(slope - r->slopes) / 2 - cells / 20, 0);
        for (int i = 0; i < TEAM_VECTOR && first + i < cells - inset; i++)
            if (first + i >= inset)
                best = higher(best, highest_of(sums[i], slope * cells + first + i));
    }
    best = team_highest(best);
    r->fft.flops += 2.0 * track_trials(r) * r->frames;
    const float frames = frames_there(r);
    const int slope = best.index / cells - r->slopes;
    const tone found = {(r->first_cell + margin + best.index % cells) / (2.0 * r->frame),
                        slope / (2.0 * r->frame * r->count),
                        row_surprise(r, best.value / frames / r->noise, frames * FRAME_FREEDOM) -
                            logf(track_trials(r)),
                        0};
    return found;
}

SOLO int coherent_span(const row *r)
{
    return (r->count + COHERENT_TICKS - 1) / COHERENT_TICKS;
}

/* The same for the middle of a tick. */
SOLO float tick_time(const row *r, int k, int span)
{
    const int end = IQF_MIN((k + 1) * span, r->count);
    return (float)from_middle(r, 0.5 * (k * span + end - 1)) / (float)r->count;
}

/* The best phase-coherent tone among those that the search could not tell from this one. */
TEAM tone search_phases(row *r, tone t)
{
    const int span = coherent_span(r), ticks = make_ticks(r, &t, span, true),
              size = 2 * COHERENT_TICKS;
    const int side = clamped(3 * r->count / (8 * r->frame), 1, (int)COHERENT_SLOPES);
    const int reach = IQF_MIN(3 * size * span / (2 * r->frame), (int)COHERENT_TICKS - 1);
    TEAM_FOR (i, (2 * side + 1) * size) { /* a step turns the row's ends by a quarter */
        const int k = i % size, step = i / size - side;
        const float time = tick_time(r, k, span);
        r->fft.points[i] = k < ticks
                               ? pair_times(r->ticks[k], pair_phasor((float)step * time * time))
                               : pair_of(0, 0);
    }
    const pair *x = transform_rows(&r->fft, size, 2 * side + 1);
    const int bins = 2 * reach + 1;
    highest best = highest_of(-1, 0);
    TEAM_FOR (i, (2 * side + 1) * bins)
        best = higher(
            best,
            highest_of(pair_power(x[i / bins * size + ((i % bins - reach) & (size - 1))]), i));
    best = team_highest(best);
    const int step = best.index / bins - side;
    t.frequency += (double)(best.index % bins - reach) / size / span;
    t.slope += 2.0 * step / r->count / r->count;
    return t;
}

/* Sums over the ticks of their in-phase part times u^i for i up to 4, and of their quadrature part
 * times u and u^2, where u is the time and the phase is that of their total. */
typedef struct phase_fit {
    double in[5], across[3];
} phase_fit;

TEAM phase_fit fit_phases(const row *r, int ticks, double turns, double bend)
{
    double re[5] = {0}, im[5] = {0};
    TEAM_FOR (k, ticks) {
        const double u = tick_time(r, k, coherent_span(r));
        const pair z = pair_times(r->ticks[k], pair_phasor(u * (turns + bend * u)));
        double weight = 1;
        for (int i = 0; i < 5; i++) {
            re[i] += weight * z.re;
            im[i] += weight * z.im;
            weight *= u;
        }
    }
    phase_fit fit;
    for (int i = 0; i < 5; i++) {
        re[i] = team_sum(re[i]);
        im[i] = team_sum(im[i]);
    }
    const double length = fmax(sqrt(re[0] * re[0] + im[0] * im[0]), 1e-100);
    for (int i = 0; i < 5; i++)
        fit.in[i] = (re[i] * re[0] + im[i] * im[0]) / length;
    for (int i = 0; i < 3; i++)
        fit.across[i] = (im[i] * re[0] - re[i] * im[0]) / length;
    return fit;
}

/* Newton's method climbs to the periodogram's very top, which is the most likely frequency. */
TEAM_CALLED tone polish(row *r, tone t)
{
    const int ticks = make_ticks(r, &t, coherent_span(r), true);
    double turns = 0, bend = 0; /* the phase is turns u + bend u^2 */
    for (int round = 0; round < 4; round++) {
        const phase_fit f = fit_phases(r, ticks, turns, bend);
        const double total = fmax(f.in[0], 1e-100), a = f.in[2] - f.in[1] * f.in[1] / total,
                     b = f.in[3] - f.in[1] * f.in[2] / total,
                     c = f.in[4] - f.in[2] * f.in[2] / total, determinant = a * c - b * b;
        t.power = (float)(total / r->weight * total / r->weight);
        if (a <= 0)
            break;
        const bool bends = r->slopes > 0 && determinant > 1e-3 * a * c && c > 0;
        const double step = bends ? (a * f.across[2] - b * f.across[1]) / determinant / TAU_F : 0;
        const double bent = fmax(fmin(step, 1.0), -1.0);
        turns += fmax(fmin((f.across[1] / TAU_F - b * bent) / a, 0.5), -0.5);
        bend += bent;
    }
    t.frequency += turns / r->count;
    t.slope += 2 * bend / r->count / r->count;
    return t;
}

TEAM tone strongest_in(row *r, band b, tone t)
{
    const int first = band_first(b);
    t.frequency = frequency_at(r, first + highest_in(r->power + first, band_bins(r, b)).index);
    return polish(r, t);
}

/* The slope of the centre of power between these frequencies, which move with `slope`. Fading moves
 * that centre too, so a slope that chance could explain counts as none. */
TEAM double fit_trend(row *r, double slope, float low, float high)
{
    const float cells = 2 * (float)r->frame, drift = (float)slope * (float)r->count * cells;
    const int margin = r->slopes / 2 + CELL_MARGIN;
    float *powers = r->scratch, *moments = r->scratch + r->frames;
    TEAM_FOR (k, r->frames) {
        const float origin = (float)r->first_cell - drift * frame_time(r, k);
        const int first = IQF_MAX((int)(low * cells - origin) - 3, margin);
        const int last = IQF_MIN((int)(high * cells - origin) + 4, margin + searched_cells(r) - 1);
        powers[k] = moments[k] = 0;
        for (int c = first; c <= last; c++) {
            const float excess = r->cells[k * r->pitch + c] / r->noise - r->shares[k];
            powers[k] += excess;
            moments[k] += excess * ((float)c + origin - (low + high) / 2 * cells);
        }
    }
    double power = 0, time = 0, centre = 0, spread = 0, lean = 0, doubt = 0;
    for (int k = 0; k < r->frames; k++) {
        const double u = frame_time(r, k);
        power += powers[k];
        time += u * powers[k];
        spread += u * u * powers[k];
        centre += moments[k];
        lean += u * moments[k];
    }
    if (power <= 0 || spread * power <= time * time)
        return 0;
    time /= power;
    centre /= power;
    spread -= time * time * power;
    lean = (lean - time * centre * power) / spread;
    const int parts = IQF_MIN((int)TREND_PARTS, r->frames);
    for (int part = 0; part < parts; part++) {
        double residual = 0;
        for (int k = part * r->frames / parts; k < (part + 1) * r->frames / parts; k++) {
            const double u = frame_time(r, k) - time;
            residual += u * (moments[k] - (centre + lean * u) * powers[k]);
        }
        doubt += residual * residual;
    }
    TEAM_SYNC();
    const bool is_real = fabs(drift + lean) * spread > 5 * sqrt(doubt);
    return is_real ? (drift + lean) / cells / r->count : 0;
}

#endif
