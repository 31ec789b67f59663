#include "io/scene/pulse.h"

#include <math.h>

#include "io/scene/liquid.h"

/* liquid-dsp prints when an argument is out of range. The option tables keep them all within it. */

void pulse_root_raised_cosine(pulse *shape, double rolloff)
{
    liquid_firdes_rrcos(PULSE_STEPS, PULSE_SPAN / 2, (float)rolloff, 0, shape->at);
}

void pulse_lowpass(pulse *shape, double cutoff)
{
    /* A Kaiser design of this length takes liquid-dsp a tenth of a second, for each signal. */
    for (int i = 0; i < PULSE_POINTS; i++)
        shape->at[i] = sincf((float)(2 * cutoff * (i - PULSE_CENTRE) / PULSE_STEPS)) *
                       liquid_blackmanharris((unsigned)i, PULSE_POINTS);
}

void pulse_gaussian(pulse *shape, double bt)
{
    liquid_firdes_gmsktx(PULSE_STEPS, PULSE_SPAN / 2, (float)bt, 0, shape->at);
    double area = 0;
    for (int i = 0; i < PULSE_POINTS; i++)
        area += (double)shape->at[i] / PULSE_STEPS;
    for (int i = 0; i < PULSE_POINTS; i++)
        shape->at[i] = (float)(shape->at[i] / area);
}

void pulse_gaussian_integral(pulse *shape, double bt)
{
    if (isnan(bt)) {
        for (int i = 0; i < PULSE_POINTS; i++)
            shape->at[i] = fmaxf(0, 1 - fabsf((float)(i - PULSE_CENTRE)) / PULSE_STEPS);
        return;
    }
    pulse gaussian;
    pulse_gaussian(&gaussian, bt);
    /* The trapezoid rule, over a symbol that slides along. */
    *shape = (pulse){0};
    double sum = 0;
    for (int last = 1; last < PULSE_POINTS; last++) {
        const int first = last - PULSE_STEPS;
        sum += ((double)gaussian.at[last - 1] + gaussian.at[last]) / 2;
        if (first > 0)
            sum -= ((double)gaussian.at[first - 1] + gaussian.at[first]) / 2;
        if (first >= 0)
            shape->at[last - PULSE_STEPS / 2] = (float)(sum / PULSE_STEPS);
    }
}

double pulse_correlation(const pulse *shape, int lag)
{
    const int shift = lag * PULSE_STEPS;
    double sum = 0;
    for (int i = shift; i < PULSE_POINTS; i++)
        sum += (double)shape->at[i] * shape->at[i - shift];
    return sum / PULSE_STEPS;
}
