/* A row's spectrogram, and the noise beside its line. */
#ifndef IQF_ROW_NOISE_H
#define IQF_ROW_NOISE_H

#include "kernels/studies/row.h"

enum {
    FRAMES_A_ROW = 24,
    LEAST_FRAME = 128,
    MOST_SLOPES = 512,
    NOISE_REACH = 16,
    NOISE_ROUNDS = 7,
    CELL_MARGIN = 8
};

/* Hann frames that overlap by half are nearly independent. Their neighbouring bins are not. */
#define FRAME_FREEDOM 0.95f
#define CELLS_A_FREEDOM 3.9f

/* However well the mean is known, no receiver's floor is flat to better than 5 %. */
#define FLATTEST_FREEDOM 400.0f

/* A frame is as long as it can be while a drifting line stays within about a bin. */
SOLO void plan_frames(row *r)
{
    const iqf_line *line = r->line;
    const float steady = 1 / sqrtf(greater(line->most_slope, 1e-30f));
    const float wanted = lesser((float)r->count / FRAMES_A_ROW, steady);
    r->frame = IQF_MIN(power_of_two_from(IQF_MAX((int)(0.707f * wanted), (int)LEAST_FRAME)),
                       power_of_two_from(r->count / 4 + 1));
    r->frames = 2 * r->count / r->frame - 1;
    const float cells = 2 * (float)r->frame,
                drift = lesser(line->most_slope * (float)r->count, 0.5f);
    const bool can_show = drift * (float)r->count > 1;
    r->slopes = can_show ? IQF_MIN((int)ceilf(drift * cells), (int)MOST_SLOPES) : 0;
    const int margin = r->slopes / 2 + CELL_MARGIN;
    r->first_cell = (int)lrintf(line->low * cells) - margin;
    r->pitch = (int)lrintf(line->high * cells) + margin + TEAM_VECTOR - r->first_cell;
}

/* The share of each frame's window that is there. Gives the least share that the noise may be
 * taken from: the edge of a gap or a gate scatters a strong line over the band. */
TEAM float weigh_frames(row *r, const float *window)
{
    int whole = 0, some = 0;
    TEAM_FOR (k, r->frames) {
        const pair *y = r->y + k * r->frame / 2;
        float missing = 0;
        for (int n = 0; n < r->frame && r->alive < r->count; n++)
            missing += is_there(y[n]) ? 0 : window[n] * window[n];
        r->shares[k] = missing > 0.999f ? 0 : 1 - missing;
        whole += missing == 0;
        some += r->shares[k] > 0;
    }
    const double whole_frames = team_sum(whole);
    return 4 * whole_frames >= team_sum(some) ? 1 : 1e-3f;
}

/* Fills `cells`, and `mean` from -1/2 to 1/2. Gives the number of frames that this amounts to. */
TEAM float make_spectrogram(row *r)
{
    const int size = 2 * r->frame, at_once = row_fft_size(r->count) / size;
    float *window = r->scratch;
    TEAM_FOR (n, r->frame)
        window[n] = (1 - pair_phasor((n + 0.5) / r->frame).re) / sqrtf(1.5f * (float)r->frame);
    const float least_share = weigh_frames(r, window);
    TEAM_FOR (b, size)
        r->mean[b] = 0;
    for (int first = 0; first < r->frames; first += at_once) {
        const int rows = IQF_MIN(at_once, r->frames - first);
        for (int k = 0; k < rows; k++) {
            const pair *y = r->y + (first + k) * r->frame / 2;
            TEAM_FOR (n, size)
                r->fft.points[k * size + n] =
                    n < r->frame ? pair_scaled(window[n], y[n]) : pair_of(0, 0);
        }
        const pair *x = transform_rows(&r->fft, size, rows);
        for (int k = first; k < first + rows; k++, x += size) {
            TEAM_FOR (c, r->pitch)
                r->cells[k * r->pitch + c] = pair_power(x[(r->first_cell + c) & (size - 1)]);
            TEAM_FOR (b, r->shares[k] >= least_share ? size : 0)
                r->mean[b] += pair_power(x[b ^ r->frame]);
        }
    }
    float weight = 0;
    for (int k = 0; k < r->frames; k++)
        weight += r->shares[k] >= least_share ? r->shares[k] : 0;
    TEAM_FOR (b, size)
        r->mean[b] /= greater(weight, 1e-3f);
    return greater(weight * FRAME_FREEDOM, 1);
}

/* Takes the mean of the stretches near the present level, ever more strictly, until only those that
 * chance can explain are left. False, with no change, if too few are. */
TEAM bool clip_noise(row *r, const float *x, int count, float frames, int reach)
{
    float *around = r->scratch;
    TEAM_FOR (b, count)
        around[b] = mean_around(x, count, b, reach);
    const float slack = 2.5f / sqrtf(frames * greater((float)(2 * reach + 1) / CELLS_A_FREEDOM, 1));
    double noise = r->noise, kept = 0;
    for (int round = 0; round < NOISE_ROUNDS; round++) {
        const float ratio = expf(slack * greater(3 - (float)round / 2, 1));
        double sum = kept = 0;
        TEAM_FOR (b, count) {
            const bool is_noise = is_within_ratio(around[b], (float)noise, ratio);
            sum += is_noise ? x[b] : 0;
            kept += is_noise;
        }
        kept = team_sum(kept);
        if (kept == 0)
            return false;
        noise = team_sum(sum) / kept;
    }
    if (4 * kept < count && reach > 1)
        return false;
    r->noise = (float)noise;
    r->noise_freedom = frames * (float)kept / CELLS_A_FREEDOM;
    return true;
}

/* It starts from the median of the band, which other signals still lift, and then leaves them and
 * any filter skirts out. Long stretches show weak signals, but a crowded band has only short ones.
 */
TEAM_CALLED void measure_noise(row *r)
{
    const float frames = make_spectrogram(r), size = 2 * (float)r->frame;
    const int first =
        clamped((int)ceilf(r->line->noise_low * size) + r->frame, 0, 2 * r->frame - 2);
    const int count =
        clamped((int)(r->line->noise_high * size) + r->frame - first, 2, 2 * r->frame - first);
    r->noise = quantile_of(r->mean + first, count, 0.5f) / (1 - 0.31f / frames);
    r->noise_freedom = frames * (float)count / 2 / CELLS_A_FREEDOM;
    for (int reach = NOISE_REACH; reach > 0; reach /= 4)
        if (clip_noise(r, r->mean + first, count, frames, reach))
            break;
    r->noise = greater(r->noise, IQF_POWER_FLOOR);
    r->noise_freedom = lesser(greater(r->noise_freedom, 1), FLATTEST_FREEDOM);
}

#endif
