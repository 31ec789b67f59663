#include "io/scene/drift.h"

#include <math.h>

#include "io/scene/oscillator.h"

frequency_range drift_range(const drift *self, double from_s, double to_s)
{
    const double first_hz = self->hz_per_minute * from_s / 60;
    const double last_hz = self->hz_per_minute * to_s / 60, swing_hz = fabs(self->wander_hz);
    return (frequency_range){fmin(first_hz, last_hz) - swing_hz,
                             fmax(first_hz, last_hz) + swing_hz};
}

/* The frequency's integral in closed form, so that no error builds up over a day. */
static double turns_at(const drift *self, double time_s)
{
    const double drifted = self->hz_per_minute * time_s * time_s / 120;
    if (self->wander_hz == 0)
        return drifted;
    const double sine = sin(M_PI * time_s / self->wander_period_s);
    return drifted + self->wander_hz * self->wander_period_s / M_PI * sine * sine;
}

void drift_mix(const drift *self, double rate_hz, stretch at, chunk *signal)
{
    chunk tone;
    for (int i = 0; i < at.count; i++) {
        const double turns = turns_at(self, (double)(at.first + i) / rate_hz);
        tone.re[i] = (float)(turns - rint(turns));
    }
    oscillator_from_turns(&tone, at.count);
    oscillator_apply(&tone, at.count, signal);
}
