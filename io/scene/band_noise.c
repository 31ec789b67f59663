#include "io/scene/band_noise.h"

#include <math.h>

#include "io/scene/random.h"

void band_noise_init(band_noise *noise, double bandwidth_hz, double rate_hz)
{
    /* The pulse's transition ends at half the symbol rate, so the noise is stationary: it
     * carries no trace of that rate. */
    const double cutoff = 0.4, symbol_rate_hz = bandwidth_hz / (2 * cutoff);
    pulse shape;
    pulse_lowpass(&shape, cutoff);
    pulse_train_init(&noise->train, &shape, symbol_rate_hz / rate_hz);
    noise->symbol_rms = (float)(1 / sqrt(pulse_correlation(&shape, 0)));
}

static void draw_symbols(void *state, stretch at, chunk *out)
{
    const band_noise *noise = state;
    random_gaussians(at, noise->symbol_rms, out);
}

void band_noise_render(band_noise *noise, stretch at, chunk *out)
{
    pulse_train_render(&noise->train, draw_symbols, noise, at, out);
}
