/* Naming a signal, apart from the frame network: its frames before, and after it either the event
 * network or, for a model without one, a weighted vote. */
#ifndef IQF_SURVEY_IDENTIFY_H
#define IQF_SURVEY_IDENTIFY_H

#include "kernels/survey/event_network.h"
#include "kernels/survey/extraction.h"
#include "kernels/survey/symbol_rate.h"

/* A signal that is modulated for part of its time is a modulated signal, so a frame of noise or
 * plain carrier has only this much of a vote. */
#define IDLE_WEIGHT 0.15f

/* The network cannot see a signal's true width. At a voice's, a band of something like noise is
 * this much likelier to be a sideband. */
#define SIDEBAND_ODDS 30.0f
#define WIDEST_VOICE_HZ 12e3f

/* A radiometer's deflection, SNR times the root of the time-bandwidth product, in dB. On real air,
 * what has less is a scrap of another signal, whatever else lies in its band. */
#define LEAST_DEFLECTION_DB 16.0f

/* The most by which two searches place one line apart, as a share of its rate. */
#define HARMONIC_ERROR 0.01f

typedef union identify_space {
    extraction_space extraction;
    view_space views;
    rate_space rate;
} identify_space;

/* One thread block's memory for one signal. */
typedef struct vote_space {
    complex32 *frames; /* [votes][frame], in frame_room */
    float *logits;     /* [votes][labels], then a row for the shares */
    float *powers;     /* [votes], which the frames had before they were scaled to 1 */
    float *event_memory;
    int labels, sample_bytes;
    identify_space *space;
    const struct plans *plans; /* the CPU's */
} vote_space;

PORTABLE int64_t frame_room(const iqf_identify *identify)
{
    return IQF_MAX((int64_t)identify->votes * identify->network.frame, (int64_t)SLOW_ROOM);
}

/* Frames are spread evenly over the signal, and overlap only if it is short. */
PER_THREAD int frames_to_take(const iqf_identify *identify, const extraction *e)
{
    const int frame = identify->network.frame;
    return clamped((e->count + frame * 3 / 4) / frame, 1, identify->votes);
}

/* Gives frame f at unit power, and the power that it had. */
PER_BLOCK void take_frame(const iqf_identify *identify, const extraction *e, int64_t f,
                          const vote_space *b)
{
    const int frame = identify->network.frame, frames = frames_to_take(identify, e);
    const int64_t spare = IQF_MAX(e->count - frame, 0);
    complex32 *y = b->frames + f * frame;
    float *sums = b->space->rate.sums;
    extract(e, (int)(frames > 1 ? spare * f / (frames - 1) : spare / 2), frame, y,
            &b->space->extraction);
    BLOCK_FOR (i, 32) {
        float sum = 0;
        for (int n = i; n < frame; n += 32)
            sum += complex_power(y[n]) * 32 / (float)frame;
        sums[i] = sum;
    }
    const float power = mean_around(sums, 32, 0, 32);
    if (THREAD_RANK == 0)
        b->powers[f] = power;
    BLOCK_FOR (n, frame)
        y[n] = complex_add_scaled(complex_of(0, 0), power > 0 ? 1 / sqrtf(power) : 0, y[n]);
}

/* Logits that are not finite give no label a share. */
PER_THREAD void softmax(const float *logits, int labels, float *shares)
{
    float most = -INFINITY, total = 0;
    for (int i = 0; i < labels; i++)
        most = max_float(most, logits[i]);
    for (int i = 0; i < labels; i++)
        total += shares[i] = expf(logits[i] - most);
    for (int i = 0; i < labels; i++)
        shares[i] = total >= 1 ? shares[i] / total : 0;
}

/* Turns a frame's logits into its softmax, times the weight of its vote. */
PER_THREAD void weigh_frame(const iqf_identify *identify, float *logits, int labels,
                            bool is_voice_width)
{
    float idle = 0;
    for (int i = 0; is_voice_width && i < labels; i++)
        logits[i] += identify->labels[i].keying == IQF_SIDEBAND ? logf(SIDEBAND_ODDS) : 0;
    softmax(logits, labels, logits);
    for (int i = 0; i < labels; i++)
        idle += identify->labels[i].keying == IQF_IDLE ? logits[i] : 0;
    for (int i = 0; i < labels; i++)
        logits[i] *= 1 - (1 - IDLE_WEIGHT) * idle;
}

PER_BLOCK void average_votes(const iqf_identify *identify, const iqf_signal *signal, int frames,
                             const vote_space *b, float *shares)
{
    BLOCK_FOR (f, frames)
        weigh_frame(identify, b->logits + (int64_t)f * b->labels, b->labels,
                    signal->bandwidth_hz < WIDEST_VOICE_HZ);
    BLOCK_FOR (i, b->labels) {
        shares[i] = 0;
        for (int f = 0; f < frames; f++)
            shares[i] += b->logits[f * b->labels + i];
    }
}

PER_BLOCK void ask_event_network(const iqf_identify *identify, const iqf_signal *signal, int frames,
                                 const vote_space *b, iqf_queue *queue, float *shares)
{
    BLOCK_FOR (f, frames) {
        float *row = b->logits + (int64_t)f * b->labels;
        softmax(row, b->labels, row);
    }
    const event_inputs event = {{b->frames, b->powers, frames},
                                b->logits,
                                b->labels,
                                signal->cut_hz,
                                (float)signal->length / (float)identify->rate_hz};
    const float *logits = run_event_network(&identify->event_network, event, b->plans,
                                            &b->space->views, b->event_memory, queue);
    ONE_THREAD ()
        softmax(logits, b->labels, shares);
}

/* The family is chosen first, so that doubt between its labels does not count against it. */
PER_THREAD void choose_label(const iqf_identify *identify, const float *shares, int labels,
                             iqf_signal *signal)
{
    float total = 0, best_share = 0;
    int best = identify->unknown;
    for (int i = 0; i < labels; i++) {
        float share = 0;
        int leader = i;
        for (int member = i; identify->labels[i].family == i && member < labels; member++) {
            if (identify->labels[member].family == i) {
                share += shares[member];
                leader = shares[member] > shares[leader] ? member : leader;
            }
        }
        total += shares[i];
        if (share > best_share && leader != identify->unknown) {
            best_share = share;
            best = leader;
        }
    }
    total = max_float(total, IQF_POWER_FLOOR);
    const bool is_known = best != identify->unknown && best_share >= identify->threshold * total;
    signal->label = is_known ? best : identify->unknown;
    signal->confidence = is_known ? shares[best] / total : 1 - best_share / total;
}

PER_THREAD void doubt_a_scrap(const iqf_identify *identify, iqf_signal *signal)
{
    const float product = signal->bandwidth_hz * (float)signal->length / (float)identify->rate_hz;
    if (signal->snr_db + 5 * log10f(product) >= LEAST_DEFLECTION_DB ||
        signal->label == identify->unknown || identify->labels[signal->label].keying == IQF_IDLE)
        return;
    signal->label = identify->unknown;
    signal->confidence = 1 - signal->confidence;
}

/* In cycles a sample, or NaN. It may overwrite the frames. */
PER_BLOCK float find_symbol_rate(const iqf_identify *identify, const iqf_work *work,
                                 const extraction *e, const vote_space *b, iqf_keying keying)
{
    const int frame = identify->network.frame, frames = frames_to_take(identify, e);
    const float power = mean_around(b->powers, frames, 0, frames);
    const rate_line line = symbol_rate_of_frames(b->frames, b->powers, power, frames, frame, e,
                                                 keying, b->plans, &b->space->rate);
    /* So low a line may be the harmonic of one that the frames are too short to show. */
    const bool is_low = line.rate * RATE_POINTS < 3 * LOWEST_RATE_BIN;
    const bool is_clear = line.neg_log_pfa >= CLEAR_NEG_LOG_PFA;
    if ((is_clear && !is_low) || keying == IQF_KEYED_PHASE || slow_points_of(e) < LEAST_RATE_POINTS)
        return line.rate;
    if (THREAD_RANK == 0)
        count_extracted(e, slow_traces_of(e) * slow_points_of(e) * SLOW_STEP, b->sample_bytes,
                        (iqf_queue *)work->out);
    const rate_line slow = slow_symbol_rate(e, power, keying, b->frames, &b->space->extraction,
                                            b->plans, &b->space->rate);
    const float order = line.rate / slow.rate;
    const bool is_fundamental = fabsf(order / rintf(order) - 1) < HARMONIC_ERROR;
    const bool is_clearer = !is_clear && slow.neg_log_pfa > line.neg_log_pfa;
    return is_fundamental || is_clearer ? slow.rate : line.rate;
}

/* Fills in the copy of signal `number` in the work's own queue. */
PER_BLOCK void count_votes(const iqf_identify *identify, const iqf_work *work, int number,
                           const extraction *e, const vote_space *b)
{
    const int frames = frames_to_take(identify, e);
    iqf_signal *signal = &signals_of((const iqf_queue *)work->out)[number];
    float *shares = b->logits + (int64_t)identify->votes * b->labels;
    const iqf_signal *found = &signals_of(work->events)[number];
    if (identify->event_network.layers)
        ask_event_network(identify, found, frames, b, (iqf_queue *)work->out, shares);
    else
        average_votes(identify, found, frames, b, shares);
    ONE_THREAD () {
        *signal = *found;
        choose_label(identify, shares, b->labels, signal);
        if (identify->event_network.layers)
            doubt_a_scrap(identify, signal);
    }
    const iqf_keying keying =
        signal->label < b->labels ? identify->labels[signal->label].keying : IQF_UNKEYED;
    const float rate =
        keying < IQF_KEYED_AMPLITUDE ? NAN : find_symbol_rate(identify, work, e, b, keying);
    ONE_THREAD ()
        signal->symbol_rate_hz = rate * (float)e->rate_hz;
}

/* Counts a signal's work. `network` is that of one frame, and `event` that of the event network's
 * layers. */
PER_THREAD void count_identification(const iqf_identify *identify, const iqf_work *work,
                                     const extraction *e, int sample_bytes, const iqf_cost *network,
                                     const iqf_cost *event)
{
    iqf_queue *queue = (iqf_queue *)work->out;
    const int frames = frames_to_take(identify, e);
    count_extraction(e, IQF_MIN(frames * identify->network.frame, e->count), sample_bytes, queue);
    count_up(&queue->flops,
             frames * (unsigned long long)network->flops + (unsigned long long)event->flops);
    count_up(&queue->bytes,
             frames * (unsigned long long)network->bytes + (unsigned long long)event->bytes);
}

#endif
