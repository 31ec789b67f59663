/* The input of the workload `survey`: a scene of every kind of signal, side by side. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "bench/workload.h"
#include "iqflow.h"

enum {
    SIGNALS = 100,
    SPACING_HZ = 180000,
    NARROWEST_HZ = 12600,
    SCENE_SAMPLES = 1 << 22, /* after which it repeats, since generating takes long */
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

int survey_band_channel(double offset_hz)
{
    return (int)lround(offset_hz / SPACING_HZ + (SIGNALS - 1) / 2.0);
}

double complex survey_formula(const workload_data *data, int64_t index, int channel)
{
    return centre_hz(channel);
}

/* Widths span a decade, and SNRs 10 to 25 dB, in orders unlike that of the kinds. */
static bool write_scene(int file, int64_t samples)
{
    bool written = dprintf(file, "rate: %d\nduration: %lldus\nsignals:\n", (int)SURVEY_RATE_HZ,
                           (long long)ceil((double)samples / SURVEY_RATE_HZ * 1e6)) > 0;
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

static iqf_status keep_samples(void *user, const iqf_block *block)
{
    const workload_data *data = user;
    const int64_t end = IQF_MIN(block->first + block->count, IQF_MIN(data->count, SCENE_SAMPLES));
    for (int64_t i = 2 * block->first; i < 2 * end; i++)
        ((int16_t *)data->samples)[i] =
            (int16_t)lrint(32767 * fmax(fmin(block->data[i - 2 * block->first], 1), -1));
    return IQF_OK;
}

static iqf_status run_scene(iqf_pipeline *p, int file, workload_data *data)
{
    char path[48];
    text_format(path, sizeof path, "scene:/proc/self/fd/%d", file);
    if (file < 0 || !write_scene(file, IQF_MIN(data->count, SCENE_SAMPLES)))
        return IQF_FAIL("cannot store the scene: %s", strerror(errno));
    IQF_TRY(iqf_pipeline_set_input(p, path));
    IQF_TRY(iqf_pipeline_set(p, "run", "device", "cpu"));
    IQF_TRY(iqf_pipeline_add_receiver(p, NULL, keep_samples, data));
    return iqf_pipeline_run(p);
}

iqf_status survey_band_generate(workload_data *data)
{
    iqf_pipeline *p = iqf_pipeline_create();
    const int file = memfd_create("scene", MFD_CLOEXEC);
    const iqf_status status = p ? run_scene(p, file, data) : IQF_FAILED;
    iqf_pipeline_destroy(p);
    if (file >= 0)
        close(file);
    uint32_t *pairs = data->samples;
    for (int64_t n = SCENE_SAMPLES; n < data->count; n++)
        pairs[n] = pairs[n - SCENE_SAMPLES];
    return status;
}
