#include "io/scene/pulse.h"

#include <liquid/liquid.h>
#include <math.h>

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

/* The trapezoid rule, over the symbol that is centred on point `centre`. */
static float symbol_integral(const pulse *shape, int centre)
{
    const int first = centre - PULSE_STEPS / 2, last = centre + PULSE_STEPS / 2;
    if (first < 0 || last >= PULSE_POINTS)
        return 0;
    double sum = ((double)shape->at[first] + shape->at[last]) / 2;
    for (int i = first + 1; i < last; i++)
        sum += shape->at[i];
    return (float)(sum / PULSE_STEPS);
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
    for (int i = 0; i < PULSE_POINTS; i++)
        shape->at[i] = symbol_integral(&gaussian, i);
}

double pulse_correlation(const pulse *shape, int lag)
{
    const int shift = lag * PULSE_STEPS;
    double sum = 0;
    for (int i = shift; i < PULSE_POINTS; i++)
        sum += (double)shape->at[i] * shape->at[i - shift];
    return sum / PULSE_STEPS;
}
