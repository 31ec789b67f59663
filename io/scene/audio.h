/* The programme of the analogue modulations: band-limited noise, or a sum of tones.
 *
 * It is rendered as an analytic signal. The real part is the audio, with a peak of 1; noise has no
 * peak, so three standard deviations stand for it. */
#ifndef IQF_SCENE_AUDIO_H
#define IQF_SCENE_AUDIO_H

#include "base/options.h"
#include "io/scene/band_noise.h"

typedef struct audio {
    double low_hz, high_hz; /* options; tones replace them with 0 and the highest tone */
    number_list tones_hz;   /* an option; empty for noise */
    double power;           /* of the real part */
    double rate_hz;
    band_noise noise;
} audio;

iqf_status audio_prepare(audio *programme, double rate_hz);
void audio_render(audio *programme, stretch at, chunk *out);

/* The sum of the first `count` values of a programme of tones. */
double audio_sum_of_tones(const audio *programme, int64_t count);

#endif
