/* Complex Gaussian noise of unit power, flat across a band that is centred on 0 Hz. */
#ifndef IQF_SCENE_BAND_NOISE_H
#define IQF_SCENE_BAND_NOISE_H

#include "io/scene/pulse_train.h"

typedef struct band_noise {
    pulse_train train;
    float symbol_rms;
} band_noise;

/* The density is 6 dB down at the band's edges, and 60 dB down an eighth of its width beyond. */
void band_noise_init(band_noise *noise, double bandwidth_hz, double rate_hz);
void band_noise_render(band_noise *noise, stretch at, chunk *out);

#endif
