#include "kernels/ops/skim_plan.h"

#include "kernels/device/memory.h"
#include "kernels/ops/kaiser_sinc.h"

#define SINC_BETA 9.0
#define FLAT_SHARE 0.76 /* of a buffer's rate, which that sinc keeps free of aliases */

/* A clock that is 5 s off, and a station's own error, are within the reach. FT4's is half its slot.
 */
static const struct {
    int symbol_samples, recalled;
    double reach_s, usual_reach_s;
} shapes[] = {[IQF_FT8] = {1024, 6, 6.5, 2.6},
              [IQF_FT4] = {256, 6, 3.65, 1.3},
              [IQF_WSPR] = {256, 10, 8, 4.5}};

double skim_width_hz(iqf_mode mode)
{
    return FLAT_SHARE * shapes[mode].symbol_samples / facts_of_mode(mode)->symbol_s;
}

skim_geometry skim_geometry_of(const iqf_skim *skim, iqf_mode mode)
{
    const mode_facts *m = facts_of_mode(mode);
    const double zero_start = (SKIM_SPAN - m->symbols) / 2.0, second = 0x1p32 * skim->rate_hz;
    return (skim_geometry){SKIM_SPAN * shapes[mode].symbol_samples,
                           (float)zero_start,
                           (float)(shapes[mode].reach_s / m->symbol_s),
                           (float)(shapes[mode].usual_reach_s / m->symbol_s),
                           (float)m->symbol_s,
                           (int)lround(m->slot_s / SKIM_TICK_S),
                           (int)fmin(shapes[mode].recalled, skim->recall_s / m->slot_s),
                           llround(second * (m->start_s - m->slot_s - zero_start * m->symbol_s)),
                           llround(second * m->symbol_s / shapes[mode].symbol_samples)};
}

static void add_passes(skim_schedule *s, skim_effort effort, int repeats)
{
    for (int i = 0; i <= repeats; i++, effort.is_repeat = true)
        s->passes[s->count++] = effort;
}

/* Quick passes first take the strong signals out of the way. WSPR has so few candidates that each
 * can have a longer list. */
skim_schedule skim_schedule_of(iqf_mode mode, int depth, bool recalls)
{
    static const skim_effort efforts[] = {{4, 4.0f, 15, 1, 1, 0, 20},
                                          {4, 3.5f, 15, 1, 1, 40, 20, true},
                                          {24, 2.8f, 15, 3, 2, 90, 21, true, 2},
                                          {40, 2.7f, 12, 4, 2, 130, 21, true, 2}};
    skim_effort deep = efforts[depth];
    if (mode == IQF_WSPR) {
        deep.depth *= 2;
        deep.most_conflicts += 2;
    }
    skim_schedule s = {0};
    add_passes(&s, efforts[0], 2);
    add_passes(&s, deep, depth + 1);
    if (recalls)
        add_passes(&s, (skim_effort){8, 1.5f, 0, depth + 1, 1, 40, 21, .recalls = true}, 0);
    return s;
}

iqf_status skim_store_sinc(iqf_device *device, const float **table)
{
    float sinc[SINC_REACH * SINC_POINTS + 2] = {0};
    for (int i = 0; i < SINC_REACH * SINC_POINTS; i++)
        sinc[i] = (float)kaiser_sinc((double)i / SINC_POINTS, 1, 2 * SINC_REACH, SINC_BETA);
    return iqf_device_store(device, sinc, sizeof sinc, table);
}
