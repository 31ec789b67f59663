/* The input of the workload `survey`: a scene of every kind of signal, side by side. */
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "bench/workload.h"

enum {
    SIGNALS = 100,
    SPACING_HZ = 180000,
    NARROWEST_HZ = 12600,
};

/* Each kind's option that sets its width, and that option for a width of 1. */
static const struct kind {
    const char *type, *option;
    double share;
} kinds[] = {
    {"carrier", "bandwidth", 1},    {"ook", "symbol_rate", 0.5},   {"am", "audio_high", 0.5},
    {"ssb", "audio_high", 1},       {"fm", "deviation", 0.4},      {"2fsk", "symbol_rate", 0.44},
    {"4fsk", "symbol_rate", 0.23},  {"gmsk", "symbol_rate", 1.08}, {"bpsk", "symbol_rate", 0.74},
    {"qpsk", "symbol_rate", 0.74},  {"8psk", "symbol_rate", 0.74}, {"16qam", "symbol_rate", 0.74},
    {"64qam", "symbol_rate", 0.74}, {"ofdm", "bandwidth", 1},      {"chirp", "bandwidth", 1},
};

static int centre_hz(int channel)
{
    return (2 * channel + 1 - SIGNALS) * SPACING_HZ / 2;
}

static int channel_of(const iqf_stream *stream, const iqf_value *event)
{
    const double offset_hz = workload_field(stream, event, "offset_hz").real;
    return (int)lround(offset_hz / SPACING_HZ + (SIGNALS - 1) / 2.0);
}

double complex survey_formula(const workload_data *data, int64_t index, int channel)
{
    return centre_hz(channel);
}

/* Widths span a decade, and SNRs 10 to 25 dB, in orders unlike that of the kinds. */
static bool write_signals(int file)
{
    bool written = true;
    for (int i = 0; written && i < SIGNALS; i++) {
        const struct kind *kind = &kinds[i % IQF_COUNT(kinds)];
        const double width = NARROWEST_HZ * pow(10, (i * 37 % SIGNALS) / (double)SIGNALS);
        const int below = text_equal(kind->type, "ssb") ? (int)(width / 2) : 0;
        written = dprintf(file, "- {type: %s, offset: %d, snr: %d, %s: %d}\n", kind->type,
                          centre_hz(i) - below, 10 + i * 7 % 16, kind->option,
                          (int)(kind->share * width)) > 0;
    }
    return written;
}

const workload_scene survey_scene = {20e6, 1 << 22, write_signals, channel_of};
