/* Measures each track of detections as a whole, and gives it as an event. */
#ifndef IQF_SURVEY_EVENTS_H
#define IQF_SURVEY_EVENTS_H

#include "kernels/survey/edges.h"
#include "kernels/survey/sidebands.h"
#include "kernels/survey/tracks.h"

/* Of the power, on each side of the points that the centre lies between. */
#define CENTRE_SHARE 0.02f
/* Before an event is dropped, since a lost signal is the worse mistake. */
#define SPURIOUS_ODDS 2.0f
/* Of its width, within which a signal's carrier lies of its centroid. */
#define CENTRED_SHARE 0.1f
#define IN_PHASE_RATIO 1.4f /* of a signal's power along its own carrier to that across it */

enum {
    NARROWEST_BINS = 2,
    EDGE_FRAMES = 3,       /* within which of a box's end the signal's own lies */
    LEAST_EDGE_POINTS = 8, /* to a frame, for the samples to tell more than the frames do */
};

typedef struct event_space {
    iqf_signal signal;
    run_span whole, edges;
    float energy, noise;
    float peak;          /* the strongest bin's energy */
    float centre, share; /* its offset and its bandwidth, over the rate */
    int spacing;         /* about 1 / bandwidth, in samples */
    int tiles, k0, k1, faint_reach;
    bool has_start, has_end; /* as opposed to going on in another event, or past the stream */
    bool may_be_gain, is_spurious;
} event_space;

/* Floats of working space for one event. */
PORTABLE int event_floats(const iqf_detect *options)
{
    return 6 * options->size;
}

PER_THREAD float spurious_energy(const detection *p)
{
    return p->may_be_gain ? 0 : p->energy / (1 + expf(-p->spurious));
}

PER_THREAD void measure_track_extent(const survey *s, const iqf_work *work, int channel,
                                     int64_t number, const detection *p, event_space *e)
{
    const int hop = s->options.size / 2;
    const iqf_signal blank = {0};
    e->signal = blank;
    e->whole.begin = tile_start(s, work, number) + p->box.t0 * hop;
    e->has_start = p->before < 0 && (number > 0 || p->box.t0 > 0);
    e->k0 = p->box.k0;
    e->k1 = p->box.k1;
    e->faint_reach = p->faint_reach;
    float noise = p->noise * (float)frames_of(p), frames = (float)frames_of(p);
    float energy = p->energy, spurious = spurious_energy(p);
    for (e->tiles = 1; p->after >= 0 && e->tiles < s->options.span; e->tiles++) {
        p = &survey_result(s, channel, ++number)->detections[p->after];
        e->k0 = IQF_MIN(e->k0, p->box.k0);
        e->k1 = IQF_MAX(e->k1, p->box.k1);
        e->faint_reach = IQF_MAX(e->faint_reach, p->faint_reach);
        noise += p->noise * (float)frames_of(p);
        frames += (float)frames_of(p);
        energy += p->energy;
        spurious += spurious_energy(p);
    }
    e->is_spurious = spurious > SPURIOUS_ODDS * (energy - spurious);
    e->noise = max_float(noise / frames, IQF_POWER_FLOOR);
    const tile_result *last = survey_result(s, channel, number);
    const bool fills_tile = p->box.t1 == last->frames;
    e->whole.end = tile_start(s, work, number) + (fills_tile ? last->samples : p->box.t1 * hop);
    e->has_end = p->after < 0 && !(fills_tile && last->frames < IQF_TILE_FRAMES);
    e->may_be_gain = p->may_be_gain;
    if (e->may_be_gain && fills_tile && e->has_end) { /* only if lower noise is seen to follow */
        const tile_result *next = result_if_present(s, channel, number + 1);
        e->has_end = next && next->has_floor;
    }
}

/* From bins, of which `middle` counts from the event's first. */
PER_THREAD_NOINLINE void place_band(const survey *s, float middle, float width, float sidebands,
                                    event_space *e, iqf_queue *queue)
{
    const double rate_hz = s->options.rate_hz, bin_hz = rate_hz / s->options.size;
    iqf_signal *signal = &e->signal;
    signal->offset_hz = ((double)middle + (e->k0 - s->dc_bin) - 0.5) * bin_hz;
    signal->bandwidth_hz = (float)(width * bin_hz);
    signal->cut_hz = max_float(signal->bandwidth_hz, (float)(sidebands * bin_hz));
    const double centre = signal->offset_hz / rate_hz;
    signal->rank = (int32_t)(centre * 0x1p30);
    e->centre = (float)centre;
    e->share = width / (float)s->options.size;
    e->spacing = (int)lrint(rate_hz / signal->bandwidth_hz);
    count_fp64(queue, 3 * DIVISION_FLOPS + 6);
}

/* The centre is midway between the 2 % and 98 % points, which noise moves less than the edges. */
PER_THREAD void measure_band(const survey *s, const float *spectrum, bool has_carrier,
                             event_space *e, iqf_queue *queue)
{
    const int count = e->k1 - e->k0;
    float total = 0, peak = 0;
    for (int k = 0; k < count; k++) {
        total += spectrum[k];
        peak = max_float(peak, spectrum[k]);
    }
    e->peak = peak;
    const float low = spectrum_quantile(spectrum, count, total, OUTSIDE_SHARE);
    const float high = spectrum_quantile(spectrum, count, total, 1 - OUTSIDE_SHARE);
    const float middle = (spectrum_quantile(spectrum, count, total, CENTRE_SHARE) +
                          spectrum_quantile(spectrum, count, total, 1 - CENTRE_SHARE)) /
                         2;
    const float sidebands = has_carrier
                                ? max_float(width_of_sidebands(spectrum, count, total, middle),
                                            2 * (float)e->faint_reach)
                                : 0;
    place_band(s, middle, max_float(high - low, NARROWEST_BINS), sidebands, e, queue);
    e->energy = max_float(total / 2, IQF_POWER_FLOOR); /* each sample is in two frames */
}

/* A burst of a few frames is thinned out by the window, so it needs only part of the margin. */
PER_THREAD bool reaches_margin(const iqf_detect *options, const event_space *e)
{
    const float frames = 2 * (float)(e->whole.end - e->whole.begin) / (float)options->size;
    const float least = frames <= SHORTEST_STRIP ? sqrtf(options->least_peak) : options->least_peak;
    return e->peak >= (least - 1) * e->noise * frames;
}

PER_BLOCK void refine_edges(const survey *s, const iqf_work *work, int channel, int tile_begin,
                            event_space *e, float *space)
{
    const int hop = s->options.size / 2;
    const edge_search search = {source_of(work, s->format, channel), e->centre, e->spacing,
                                e->noise};
    const run_span coarse = e->whole;
    const bool is_brief = coarse.end - coarse.begin <= (EDGE_FRAMES + 1) * hop;
    for (int side = 0; side < 2 && search.spacing <= hop / LEAST_EDGE_POINTS; side++) {
        if (!(side ? e->has_end : e->has_start))
            continue;
        const run_span zone = {
            side && !is_brief ? coarse.end - EDGE_FRAMES * hop : coarse.begin - hop,
            side || is_brief ? coarse.end + hop : coarse.begin + EDGE_FRAMES * hop};
        ONE_THREAD ()
            e->edges = coarse;
        find_edges(&search, zone, space, &e->edges);
        ONE_THREAD () {
            if (side)
                e->whole.end = IQF_MIN(e->edges.end, (int)work->in_count);
            else /* not into the tile before, whose events may have been given */
                e->whole.begin = IQF_MAX(e->edges.begin, tile_begin);
        }
    }
}

/* What was measured under a steady signal at 0 Hz may be that signal's own carrier. The signal then
 * varies along it and not across it, as AM and OOK do. */
PER_BLOCK void find_receiver_dc(const survey *s, const iqf_work *work, int channel,
                                const tile_result *result, const detection *head, event_space *e,
                                float *space)
{
    enum { PROBES = 256 };
    const float window_sum = sqrtf((float)s->options.size / HANN_BANDWIDTH);
    const complex32 dc = complex_add_scaled(complex_of(0, 0), 1 / window_sum, result->dc);
    const bool may_be_own = frames_of(head) > result->frames - 2 * STRIP_FRAMES &&
                            complex_power(dc) > 0 &&
                            fabsf(head->centroid - 0.5f - (float)s->dc_bin) <
                                max_float(DC_REACH, CENTRED_SHARE * width_of(head));
    const edge_search band = {source_of(work, s->format, channel), 0, e->spacing};
    const int64_t length = e->whole.end - e->whole.begin;
    BLOCK_FOR (i, may_be_own ? PROBES : 0) {
        const complex32 sum =
            band_at(&band, e->whole.begin + (int)(length * (2 * i + 1) / (2L * PROBES)));
        const complex32 x = complex_add_scaled(dc, -1 / (float)band.spacing, sum);
        const complex32 turned =
            complex_multiply(x, complex_add_scaled(complex_of(0, 0), 1 / sqrtf(complex_power(dc)),
                                                   complex_conjugate(dc)));
        space[i] = turned.re * turned.re - IN_PHASE_RATIO * turned.im * turned.im;
    }
    ONE_THREAD () {
        const bool is_own = may_be_own && mean_around(space, PROBES, 0, PROBES) > 0;
        e->signal.dc[0] = is_own ? 0 : dc.re;
        e->signal.dc[1] = is_own ? 0 : dc.im;
    }
}

/* Gives the event that starts with detection `first` of tile `number`, if its refined start lies
 * in tile `turn`. That is the same tile, or for a start in its last frames perhaps the next. */
PER_BLOCK void emit_event(const survey *s, const iqf_work *work, int channel, int64_t number,
                          int first, int64_t turn, event_space *e, float *space)
{
    const detection *head = &survey_result(s, channel, number)->detections[first];
    iqf_queue *queue = (iqf_queue *)work->out;
    ONE_THREAD ()
        measure_track_extent(s, work, channel, number, head, e);
    if (e->is_spurious || (e->may_be_gain && !(e->has_start && e->has_end)))
        return;
    BLOCK_FOR (i, e->k1 - e->k0) {
        const int k = e->k0 + i;
        space[i] = 0;
        for (int n = 0, at = first; n < e->tiles; n++) {
            const detection *p = &survey_result(s, channel, number + n)->detections[at];
            if (k >= p->box.k0 && k < p->box.k1)
                space[i] +=
                    survey_kept(s, channel, number + n)[s->bins + p->box.at + k - p->box.k0];
            at = p->after;
        }
    }
    ONE_THREAD ()
        measure_band(s, space, head->is_carrier, e, queue);
    if (!reaches_margin(&s->options, e))
        return;
    refine_edges(s, work, channel, tile_start(s, work, number), e, space);
    if ((e->whole.begin >= tile_start(s, work, number + 1)) != (turn > number))
        return;
    find_receiver_dc(s, work, channel, survey_result(s, channel, number), head, e, space);
    ONE_THREAD () {
        const int64_t place = (int64_t)count_up(&queue->count, 1);
        iqf_signal *signal = &e->signal;
        signal->index = work->in_index + e->whole.begin;
        signal->channel = channel;
        signal->length = IQF_MAX(e->whole.end - e->whole.begin, e->spacing);
        const float power = e->energy / (float)signal->length;
        signal->snr_db = 10 * (log10f(power) - log10f(e->noise * e->share));
        signal->level_dbfs = 10 * log10f(s->options.level_gain * power);
        if (place < work->out_stride)
            ((iqf_signal *)(queue + 1))[place] = *signal;
    }
}

/* A batch gives the events that start `span` tiles before its own, and the stream's last batch all
 * the rest. */
PORTABLE int tiles_to_emit(const survey *s, const tile_batch *batch)
{
    const bool is_last = batch->work.last && batch->first + batch->count == batch->work.items;
    return batch->count + (is_last ? s->options.span : 0);
}

/* Thread block `block` of `blocks` gives its share of the events of one such tile. */
PER_BLOCK void emit_events(const survey *s, const tile_batch *batch, int task, int block,
                           int blocks, event_space *e, float *space)
{
    const int channel = task % s->channels;
    const int64_t turn = batch->work.done + batch->first - s->options.span + task / s->channels;
    for (int64_t number = turn - 1; number <= turn; number++) {
        const tile_result *result = result_if_present(s, channel, number);
        if (result && number == turn && block == 0 && THREAD_RANK == 0)
            count_up(&((iqf_queue *)batch->work.out)->lost, result->lost);
        for (int i = block; result && i < result->count; i += blocks)
            if (result->detections[i].age == 0 &&
                (number == turn ||
                 result->detections[i].box.t0 > IQF_TILE_FRAMES - 2 * EDGE_FRAMES) &&
                !is_fragment(s, channel, number, &result->detections[i]))
                emit_event(s, &batch->work, channel, number, i, turn, e, space);
    }
}

#endif
