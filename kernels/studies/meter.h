/* Measures one line in one cycle. docs/beacons.md gives the method. */
#ifndef IQF_METER_H
#define IQF_METER_H

#include "kernels/kernels.h"
#include "kernels/studies/row_band.h"
#include "kernels/studies/row_drift.h"
#include "kernels/studies/row_gate.h"
#include "kernels/studies/row_shield.h"

/* The reference's phase is smoothed until it has the first signal-to-noise ratio, if it is steady
 * for that long. */
#define REFERENCE_SNR 300.0f
#define LEAST_REFERENCE_SNR 10.0f

/* Noise that is this much higher while a line is on is taken for its key clicks. */
#define CLICKS_RATIO 1.1f

enum { MOST_REFERENCE_TICKS = 64 };

/* A call's constants, on the device. */
typedef struct meter_job {
    iqf_meter meter;
    iqf_format format;
    int channels;
    pair *corrections;      /* [items][length]: what undoes the reference's phase */
    int32_t *has_reference; /* [items] */
} meter_job;

PORTABLE int meter_length(const iqf_meter *meter)
{
    return (int)(meter->hop >> IQF_CYCLE_BITS);
}

/* The weakest line that would be found 19 times in 20. */
SOLO float least_power(const row *r)
{
    const bool has_search = r->slopes > 0;
    const float freedom = has_search ? frames_there(r) * FRAME_FREEDOM : 1;
    const float trials =
        has_search ? track_trials(r) : (float)r->bins * log2f((float)r->bins + 1) / 2;
    float level = 1;
    for (int bit = 10; bit > -10; bit--) {
        const float trial = level + ldexpf(1, bit);
        level = row_surprise(r, trial, freedom) < r->surprise + logf(trials) ? trial : level;
    }
    float excess = level - 1;
    for (int round = 0; round < 4; round++)
        excess = level - 1 + 1.65f * sqrtf((1 + 2 * excess) / freedom);
    const float duty = r->line->duty, gain = has_search ? (float)r->frame / 1.5f
                                                        : r->weight * r->weight / r->energy * duty;
    return excess * r->noise / (0.85f * gain * duty); /* a line between bins loses 15 % */
}

TEAM tone strongest_in(row *r, band b, tone t)
{
    const int first = band_first(b);
    t.frequency = frequency_at(r, first + highest_in(r->power + first, band_bins(r, b)).index);
    return polish(r, t);
}

/* `sure_first` counts from the row's first sample that is there. */
TEAM void apply_gate(row *r, const tone *t, int sure_first, iqf_reading *out)
{
    if (r->line->gate == IQF_GATE_DASH) {
        gate_dash(r, t);
    } else if (!gate_carrier(r, t)) {
        sure_first = IQF_MAX(sure_first, 0);
        if (r->line->sure_first == 0 ||
            count_there(r->y + sure_first, r->count - sure_first) < 4 * IQF_LEAST_ROW) {
            out->flags |= IQF_ROW_UNGATED;
            return;
        }
        keep_between(r, sure_first, r->count);
    }
    r->alive = IQF_MAX(count_there(r->y, r->count), 1);
    if (r->line->gate == IQF_GATE_CARRIER) { /* without the key clicks */
        measure_noise(r);
        out->noise_density = r->noise / r->rate_hz;
    }
    weigh_samples(r);
}

/* The line's band once its drift is removed. If it is too weak to stand out there, it is where the
 * search put it. */
TEAM band settle_band(row *r, const tone *t)
{
    make_spectrum(r, t->slope);
    band b = find_band(r);
    if (b.merit < r->surprise) {
        b.centre = clamped((int)lrint(t->frequency * r->size) - r->first_bin, 0, r->bins - 1);
        b.reach = r->size / r->frame;
    }
    return grow_band(r, b);
}

SOLO float without_clicks(float noise, float quiet_noise)
{
    return noise > CLICKS_RATIO * quiet_noise ? quiet_noise : noise;
}

SOLO int drift_bins(const row *r, const tone *t)
{
    return (int)(fabs(t->slope) * r->count * r->size);
}

/* A band that drifts over the edge of the search would take in a neighbour's power. */
SOLO bool leaves_search(const row *r, band b, const tone *t)
{
    const int reach = b.reach + drift_bins(r, t) / 2;
    return drift_bins(r, t) > 0 && (b.centre < reach || b.centre + reach >= r->bins);
}

/* Leaves the tone's power at 0 if there is none. */
TEAM tone measure_line(row *r, int sure_first, float quiet_noise, iqf_reading *out)
{
    plan_frames(r);
    const float burst_share = find_bursts(r);
    measure_noise(r);
    out->noise_density = without_clicks(r->noise, quiet_noise) / r->rate_hz;
    blank_bursts(r, burst_share);
    r->noise = without_clicks(r->noise, quiet_noise);
    weigh_samples(r);
    tone t = {0, 0, -INFINITY, 0};
    if (r->slopes > 0)
        t = search_slopes(r);
    make_spectrum(r, 0);
    band b = find_band(r);
    out->least_power = least_power(r);
    if (greater(t.merit, b.merit) < r->surprise)
        return t;
    if (t.merit >= r->surprise) {
        t = search_phases(r, t);
    } else {
        t.slope = 0;
        t = strongest_in(r, b, t);
    }
    if (r->line->gate != IQF_GATE_NONE)
        apply_gate(r, &t, sure_first, out);
    const bool is_unchanged = r->line->gate == IQF_GATE_NONE && b.merit >= r->surprise &&
                              fabs(t.slope) * r->count * r->count < 0.5;
    b = is_unchanged ? grow_band(r, b) : settle_band(r, &t);
    t = strongest_in(r, b, t);

    double excess = band_excess(r, b), quartiles[3];
    const bool is_coherent = 2.0 * t.power * r->size > excess;
    if (!is_coherent && r->slopes > 0) {
        t.slope = fit_trend(r, t.slope, (float)frequency_at(r, b.centre - b.reach),
                            (float)frequency_at(r, b.centre + b.reach));
        b = settle_band(r, &t);
        excess = band_excess(r, b);
    }
    find_quartiles(r, b, quartiles);
    t.frequency = is_coherent ? t.frequency : quartiles[1];
    if (!is_coherent && leaves_search(r, b, &t)) {
        b.reach += drift_bins(r, &t) / 2;
        make_spectrum(r, 0);
        excess = band_excess(r, b);
    }
    t.power = (float)(fmax(excess, 0.0) / r->size / share_in_band(r, b));
    out->w50_hz = (float)(quartiles[2] - quartiles[0]) * r->rate_hz;
    return t;
}

/* Whatever the reference's phase does, the receiver did, to every signal alike. False if it
 * wanders too fast for its strength. */
TEAM bool follow_reference(row *r, const tone *t, float w50_hz, pair *corrections)
{
    const float steady = lesser(r->rate_hz / (3 * w50_hz), (float)r->count),
                noise = r->noise / t->power;
    if (!(steady >= LEAST_REFERENCE_SNR * noise))
        return false;
    const int span = clamped((int)(steady / 3), 1, IQF_MIN(keying_span(r), r->count / 16));
    const int ticks = make_ticks(r, t, span, false);
    const int reach = (int)lesser(lesser(REFERENCE_SNR * noise, steady) / (2 * (float)span),
                                  MOST_REFERENCE_TICKS);
    pair *smooth = r->fft.points;
    TEAM_FOR (k, ticks) {
        smooth[k] = pair_of(0, 0);
        for (int i = IQF_MAX(k - reach, 0); i < IQF_MIN(k + reach + 1, ticks); i++)
            smooth[k] = pair_plus_scaled(smooth[k], 1, r->ticks[i]);
    }
    TEAM_FOR (n, r->count) {
        const float place = ((float)n + 0.5f) / (float)span - 0.5f;
        const int k = clamped((int)place, 0, ticks - 2);
        const float part = place - (float)k;
        const pair z = pair_plus_scaled(pair_scaled(1 - part, smooth[k]), part, smooth[k + 1]);
        const float length = sqrtf(pair_power(z));
        corrections[n] = pair_times(
            undoing(r, t, n), length > 0 ? pair_of(z.re / length, -z.im / length) : pair_of(1, 0));
    }
    return true;
}

/* The noise in a row's `count` samples after the line has stopped, or infinity. */
TEAM float noise_after(row r, int count)
{
    r.y += r.line->end;
    r.count = count - r.line->end;
    r.alive = count_there(r.y, r.count);
    if (r.line->gate != IQF_GATE_DASH || r.alive < 16 * IQF_LEAST_ROW)
        return INFINITY;
    plan_frames(&r);
    measure_noise(&r);
    return r.noise;
}

/* Cuts the row down to what is there of the part in which the line can be on. Gives its start. */
TEAM int trim_row(row *r)
{
    highest first = highest_of(0, 0), last = first;
    TEAM_FOR (i, r->line->end - r->line->first) {
        const int n = r->line->first + i;
        first = higher(first, highest_of(is_there(r->y[n]), n));
        last = higher(last, highest_of(is_there(r->y[n]), -n));
    }
    const int start = team_highest(first).index;
    last = team_highest(last);
    r->count = last.value > 0 ? 1 - last.index - start : 0;
    r->y += start;
    r->alive = count_there(r->y, r->count);
    return start;
}

/* `memory` is the team's own, as row_lay_out counts it. The reference must have been done first. */
__attribute__((nonnull(5))) TEAM void meter_row(const meter_job *job, const iqf_work *work,
                                                int item, int channel, char *memory,
                                                const struct plans *plans)
{
    const iqf_meter *meter = &job->meter;
    const iqf_line *line = &meter->lines[channel];
    const int64_t cycle = work->first_cycle + work->done + item;
    const int slot = slot_in_cycle(line, cycle, meter->slots), length = meter_length(meter);
    if (slot < 0)
        return;
    row r;
    row_lay_out(&r, memory, length);
    r.line = line;
    r.rate_hz = (float)meter->rate_hz;
    r.surprise = meter->surprise;
    r.fft.plans = plans;
    r.fft.flops = 0;

    const uint64_t fraction = (uint64_t)work->done * meter->hop & ((1 << IQF_CYCLE_BITS) - 1);
    const int into_cycle = (int)((int64_t)slot * length / meter->slots);
    const int count = (int)((int64_t)line->slots * length / meter->slots);
    const int start =
        (int)(work->start + (((int64_t)fraction + item * meter->hop) >> IQF_CYCLE_BITS)) +
        into_cycle;
    const bool is_reference = channel == meter->reference,
               needs_one = meter->reference >= 0 && !is_reference;
    const bool is_corrected = needs_one && job->has_reference[item];
    pair *corrections =
        meter->reference < 0 ? NULL : job->corrections + (int64_t)item * length + into_cycle;
    const sample_source source = source_of(work, job->format, channel);
    TEAM_FOR (n, count) {
        const pair x = sample_at(&source, start + n);
        r.y[n] = is_corrected ? pair_times(x, corrections[n]) : x;
        if (is_reference)
            corrections[n] = pair_of(1, 0);
    }

    iqf_reading out = {cycle * meter->slots + slot,
                       channel,
                       needs_one && !is_corrected ? IQF_ROW_UNREFERENCED : 0,
                       (float)count_there(r.y, count) / (float)count,
                       NAN,
                       NAN,
                       NAN,
                       NAN,
                       NAN,
                       NAN};
    const float quiet_noise = noise_after(r, count);
    const int skipped = trim_row(&r);
    tone t = {0, 0, 0, 0};
    r.slopes = 0;
    if (r.alive >= IQF_LEAST_ROW)
        t = measure_line(&r, line->sure_first - skipped, quiet_noise, &out);
    if (t.power > 0) {
        /* A schedule's own offset from the row's middle is taken out. That of a gap is not. */
        const double late =
            line->gate == IQF_GATE_CARRIER ? (line->first + line->end - count) / 2.0 : 0;
        out.power = t.power;
        out.shift_hz = (float)((t.frequency - t.slope * late) * meter->rate_hz);
        out.drift_hz_min =
            r.slopes > 0 ? (float)(60 * t.slope * meter->rate_hz * meter->rate_hz) : NAN;
    }
    const bool is_followed =
        is_reference && t.power > 0 && follow_reference(&r, &t, out.w50_hz, corrections + skipped);
    TEAM_ONE () {
        iqf_queue *queue = (iqf_queue *)work->out;
        if (is_reference)
            job->has_reference[item] = is_followed;
        ((iqf_reading *)(queue + 1))[count_up(&queue->count, 1)] = out;
        count_up(&queue->flops, (unsigned long long)r.fft.flops);
        count_up(&queue->bytes, count * sizeof(pair) + sizeof out);
    }
}

/* Task `task` of the references alone, or of all the others. */
TEAM void meter_task(const meter_job *job, const iqf_work *work, bool references, int64_t task,
                     char *memory, const struct plans *plans)
{
    const int channel = references ? job->meter.reference : (int)(task % job->channels);
    if (references || channel != job->meter.reference)
        meter_row(job, work, (int)(references ? task : task / job->channels), channel, memory,
                  plans);
}

static inline iqf_status meter_set_up(meter_job *job, iqf_device *device, const iqf_feed *feed,
                                      const iqf_meter *meter)
{
    job->meter = *meter;
    job->format = feed->format;
    job->channels = feed->channels;
    if (meter->reference >= 0) {
        IQF_TRY(iqf_device_allocate(device, feed->max_items * meter_length(meter) * sizeof(pair),
                                    &job->corrections));
        IQF_TRY(
            iqf_device_allocate(device, feed->max_items * sizeof(int32_t), &job->has_reference));
    }
    return iqf_device_store(device, meter->lines, feed->channels * sizeof *meter->lines,
                            &job->meter.lines);
}

#endif
