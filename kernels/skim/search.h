/* The coarse search of one subband: a spectrogram in quarter symbols and half tones, and the peaks
 * of its correlation with the sync pattern. Each symbol counts by the share of its power that lies
 * on the pattern, so that a strong neighbour or a crash of static weighs no more than noise. */
#ifndef IQF_SKIM_SEARCH_H
#define IQF_SKIM_SEARCH_H

#include "kernels/skim/recall.h"

enum {
    COLUMNS = 48,                       /* half tones of the spectrogram */
    CORE_COLUMNS = 2 * SUBBAND_SPACING, /* those of tone 0 that are the subband's own */
    MIDDLE_COLUMN = COLUMNS / 2,
    MOST_DRIFT_COLUMNS = 3,
    WSPR_DRIFTS = 4 * MOST_DRIFT_COLUMNS + 1, /* half a tone apart */
};

#define SHARE_FLOOR 1.0f /* of each tone, in units of the noise */

typedef struct search_space {
    float cosines[SYMBOL_POINTS][COLUMNS], sines[SYMBOL_POINTS][COLUMNS];
    unsigned long long peak_count;
} search_space;

typedef struct sync_map {
    int first_frame, starts, frames;
    int edge; /* the column of the first of the core */
    float (*powers)[COLUMNS], (*scales)[COLUMNS], (*syncs)[COLUMNS];
    int8_t (*drifts)[COLUMNS];
} sync_map;

PER_BLOCK void make_spectrogram(const subband *cut, const sync_map *m, bool is_hann,
                                search_space *space)
{
    BLOCK_FOR_2D (n, SYMBOL_POINTS, c, COLUMNS) {
        const float hann = (1 - tone_of_turns((float)n / SYMBOL_POINTS).re) / sqrtf(1.5f);
        const complex32 w =
            complex_scale(is_hann ? hann : 1,
                          tone_of_turns((float)((MIDDLE_COLUMN - c) * n) / (2 * SYMBOL_POINTS)));
        space->cosines[n][c] = w.re;
        space->sines[n][c] = w.im;
    }
    BLOCK_FOR_2D (f, m->frames, group, COLUMNS / BLOCK_VECTOR) {
        float re[BLOCK_VECTOR] = {0}, im[BLOCK_VECTOR] = {0};
        const int first = (m->first_frame + f) * (SYMBOL_POINTS / SYMBOL_FRAMES);
        for (int n = 0; n < SYMBOL_POINTS; n++) {
            const complex32 x = cut->samples[(first + n) & (SUBBAND_POINTS - 1)];
            LANES_OF_VECTOR (i) {
                const int c = group * BLOCK_VECTOR + i;
                re[i] += x.re * space->cosines[n][c] - x.im * space->sines[n][c];
                im[i] += x.re * space->sines[n][c] + x.im * space->cosines[n][c];
            }
        }
        LANES_OF_VECTOR (i)
            m->powers[f][group * BLOCK_VECTOR + i] = re[i] * re[i] + im[i] * im[i];
    }
}

PER_BLOCK void find_scales(const skim_task *t, const sync_map *m)
{
    const int tones = t->protocol->tones;
    BLOCK_FOR (f, m->frames)
        if (!is_symbol_present(t->slot, (float)(m->first_frame + f) / SYMBOL_FRAMES))
            for (int c = 0; c < COLUMNS; c++)
                m->powers[f][c] = 0;
    const float noise = clipped_mean(m->powers[0], m->frames * COLUMNS / 23, 23);
    BLOCK_FOR_2D (f, m->frames, c, COLUMNS - 2 * (tones - 1)) {
        float sum = SHARE_FLOOR * (float)tones * noise + 1e-30f;
        for (int tone = 0; tone < tones; tone++)
            sum += m->powers[f][c + 2 * tone];
        m->scales[f][c] = 1 / sum;
    }
    /* What follows needs only the power on the pattern, less the mean of the tones. */
    BLOCK_FOR_2D (f, m->frames, c, COLUMNS - 2 * (tones - 1))
        m->syncs[f][c] = m->scales[f][c] * SHARE_FLOOR * noise - 1 / (float)tones;
}

/* A symbol tells of the pattern if it cannot send every tone. */
PER_THREAD bool has_pilot(const protocol *p, int symbol)
{
    return p->data_number[symbol] < 0 || 1 << p->width < p->tones;
}

PER_THREAD int choices_of(const protocol *p, int symbol)
{
    return p->data_number[symbol] < 0 ? 1 : 1 << p->width;
}

PER_BLOCK void correlate_sync(const protocol *p, const sync_map *m, float (*sums)[COLUMNS])
{
    const int drifts = p->mode == IQF_WSPR ? WSPR_DRIFTS : 1, choices = choices_of(p, 0);
    int pilots = 0;
    for (int s = 0; s < p->symbols; s++)
        pilots += has_pilot(p, s);
    const float tones = (float)p->tones;
    const float scale =
        (1 + SHARE_FLOOR) * tones / sqrtf((float)(pilots * choices) * (1 - (float)choices / tones));
    const int width = CORE_COLUMNS + 2, groups = (width + BLOCK_VECTOR - 1) / BLOCK_VECTOR;
    BLOCK_FOR_2D (start, m->starts, group, groups) {
        const int first = m->edge - 1 + IQF_MIN(group * BLOCK_VECTOR, width - BLOCK_VECTOR);
        for (int d = -(drifts / 2); d <= drifts / 2; d++) {
            float sum[BLOCK_VECTOR] = {0};
            for (int s = 0; s < p->symbols; s++) {
                if (!has_pilot(p, s))
                    continue;
                const int f = start + SYMBOL_FRAMES * s;
                const int c = first + (int)rintf((float)d * ((float)s / (float)p->symbols - 0.5f));
                for (int v = 0; v < choices; v++) {
                    const float *powers = m->powers[f] + (c + 2 * (p->base[s] + p->tone_of[v]));
                    LANES_OF_VECTOR (i)
                        sum[i] += powers[i] * m->scales[f][c + i] + m->syncs[f][c + i];
                }
            }
            LANES_OF_VECTOR (i) {
                const float sync = scale * sum[i] - (d ? 0.2f : 0);
                if (d == -(drifts / 2) || sync > sums[start][first + i]) {
                    sums[start][first + i] = sync;
                    m->drifts[start][first + i] = (int8_t)d;
                }
            }
        }
    }
}

PER_THREAD bool is_sync_peak(float (*sums)[COLUMNS], int start, int c)
{
    const float own = sums[start][c];
    for (int i = 0; i < 9; i++)
        if (i < 4 ? sums[start + i / 3 - 1][c + i % 3 - 1] >= own
                  : sums[start + i / 3 - 1][c + i % 3 - 1] > own)
            return false;
    return true;
}

/* Fills the subband's candidates, the best first. Those that start far from the usual place
 * must be clearer. */
PER_BLOCK void search_subband(skim_task *t, int number, const skim_effort *effort, float reach,
                              search_space *space)
{
    const protocol *p = t->protocol;
    const skim_geometry *g = t->geometry;
    skim_slot *slot = t->slot;
    const float earliest = max_float(slot->usual_start - reach, g->zero_start - g->reach);
    const float latest = min_float(slot->usual_start + reach, g->zero_start + g->reach);
    sync_map m = {(int)floorf(earliest * SYMBOL_FRAMES) - 1};
    m.starts = (int)ceilf(latest * SYMBOL_FRAMES) + 1 - m.first_frame;
    m.frames = m.starts + SYMBOL_FRAMES * (p->symbols - 1);
    m.edge = p->mode == IQF_WSPR ? 1 + MOST_DRIFT_COLUMNS : 1;
    m.powers = (float(*)[COLUMNS])t->scratch;
    m.scales = m.powers + m.frames;
    m.syncs = m.scales + m.frames;
    const float lowest = slot->low + (float)(number * SUBBAND_SPACING);
    const subband cut = cut_subband(t, lowest + 0.5f * (float)(MIDDLE_COLUMN - m.edge));
    make_spectrogram(&cut, &m, false, space);
    t->flops += 8L * SYMBOL_POINTS * COLUMNS * m.frames;
    find_scales(t, &m);
    float(*sums)[COLUMNS] = m.syncs + m.frames;
    m.drifts = (int8_t(*)[COLUMNS])(sums + m.starts);
    correlate_sync(p, &m, sums);

    highest *peaks = (highest *)t->scratch;
    ONE_THREAD ()
        space->peak_count = 0;
    BLOCK_FOR_2D (i, m.starts - 2, j, CORE_COLUMNS) {
        const int start = i + 1, c = m.edge + j;
        const placement place = {(float)(m.first_frame + start) / SYMBOL_FRAMES,
                                 lowest + 0.5f * (float)j};
        const float late = place.start - slot->usual_start;
        const float sync = sums[start][c] - (float)(fabsf(late) > g->usual_reach);
        if (sync >= effort->least_sync && place.frequency <= slot->high &&
            is_sync_peak(sums, start, c) && (!effort->recalls || is_near_any_station(t, place)))
            peaks[count_up(&space->peak_count, 1)] = argmax_of(sync, start * COLUMNS + c);
    }
    const int count = (int)space->peak_count;
    BLOCK_FOR (i, IQF_MAX(count, MOST_PEAKS)) {
        if (i >= count) {
            slot->candidates[number][i].sync = slot->candidates[number][i].margin = 0;
            continue;
        }
        int rank = 0;
        for (int other = 0; other < count; other++)
            rank += higher(peaks[i], peaks[other]).index != peaks[i].index;
        const int start = peaks[i].index / COLUMNS, c = peaks[i].index % COLUMNS;
        const candidate found = {{(float)(m.first_frame + start) / SYMBOL_FRAMES,
                                  cut.centre + 0.5f * (float)(c - MIDDLE_COLUMN),
                                  0.5f * (float)m.drifts[start][c]},
                                 rank < effort->peaks ? peaks[i].value : 0};
        if (rank < MOST_PEAKS)
            slot->candidates[number][rank] = found;
    }
}

#endif
