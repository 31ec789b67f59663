#include "io/scene/audio.h"

#include <math.h>
#include <string.h>

#include "io/scene/oscillator.h"

enum { MAX_TONES = 64, NOISE_CREST_FACTOR = 3 };

static iqf_status prepare_tones(audio *programme)
{
    const number_list *tones = &programme->tones_hz;
    if (tones->count > MAX_TONES)
        return IQF_REFUSE("tones has %zu entries, but the limit is %d", tones->count, MAX_TONES);
    programme->low_hz = programme->high_hz = 0;
    for (size_t i = 0; i < tones->count; i++) {
        for (size_t j = 0; j < i; j++)
            if (tones->values[j] == tones->values[i])
                return IQF_REFUSE("tones has %g Hz twice; give each once", tones->values[i]);
        programme->high_hz = fmax(programme->high_hz, tones->values[i]);
    }
    programme->power = 0.5 / (double)tones->count; /* N cosines of amplitude 1/N */
    return IQF_OK;
}

static iqf_status prepare_noise(audio *programme)
{
    if (programme->low_hz >= programme->high_hz)
        return IQF_REFUSE("audio_low is %g Hz, but must be below audio_high, %g Hz",
                          programme->low_hz, programme->high_hz);
    band_noise_init(&programme->noise, programme->high_hz - programme->low_hz, programme->rate_hz);
    programme->power = 1.0 / (NOISE_CREST_FACTOR * NOISE_CREST_FACTOR);
    return IQF_OK;
}

iqf_status audio_prepare(audio *programme, double rate_hz)
{
    programme->rate_hz = rate_hz;
    return programme->tones_hz.count ? prepare_tones(programme) : prepare_noise(programme);
}

static void render_tones(const audio *programme, stretch at, chunk *out)
{
    const number_list *tones = &programme->tones_hz;
    for (size_t i = 0; i < tones->count; i++) {
        chunk tone;
        oscillator_tone(oscillator_step(tones->values[i], programme->rate_hz), at, &tone);
        chunk_add(out, 0, &tone, at.count, 1 / (float)tones->count);
    }
}

/* Dirichlet's kernel: cos(w m) sums to 1/2 + sin(w (n - 1/2)) / (2 sin(w / 2)) over m below n. */
double audio_sum_of_tones(const audio *programme, int64_t count)
{
    const number_list *tones = &programme->tones_hz;
    double sum = 0;
    for (size_t i = 0; i < tones->count; i++) {
        const uint64_t step = oscillator_step(tones->values[i], programme->rate_hz);
        const double half = M_PI * 0x1p-64 * (double)step;
        const double angle = M_PI * 0x1p-63 * (double)(int64_t)(step * (uint64_t)count);
        sum += 0.5 + sin(angle - half) / (2 * sin(half));
    }
    return sum / (double)tones->count;
}

static void render_noise(audio *programme, stretch at, chunk *out)
{
    const double centre_hz = (programme->low_hz + programme->high_hz) / 2;
    chunk noise;
    band_noise_render(&programme->noise, at, &noise);
    oscillator_mix(oscillator_step(centre_hz, programme->rate_hz), at, &noise);
    chunk_add(out, 0, &noise, at.count, (float)sqrt(2 * programme->power));
}

void audio_render(audio *programme, stretch at, chunk *out)
{
    memset(out, 0, sizeof *out);
    if (programme->tones_hz.count)
        render_tones(programme, at, out);
    else
        render_noise(programme, at, out);
}
