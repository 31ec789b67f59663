/* Pulse shapes, tabulated finely enough to be read at any instant. Time is counted in symbols. */
#ifndef IQF_SCENE_PULSE_H
#define IQF_SCENE_PULSE_H

enum {
    PULSE_SPAN = 32,   /* symbols */
    PULSE_STEPS = 256, /* to a symbol: a straight line between two of them errs by -90 dB */
    PULSE_CENTRE = PULSE_SPAN * PULSE_STEPS / 2,
    PULSE_POINTS = 2 * PULSE_CENTRE + 1
};

/* p(t) is at[PULSE_CENTRE + t * PULSE_STEPS]. */
typedef struct pulse {
    float at[PULSE_POINTS];
} pulse;

void pulse_root_raised_cosine(pulse *shape, double rolloff);

/* A windowed sinc, with p(0) = 1 and its cutoff in cycles a symbol. It is 60 dB down
 * 0.1 beyond that. A cutoff of 0.5 interpolates: p is zero at every other symbol. */
void pulse_lowpass(pulse *shape, double cutoff);

/* A rectangle one symbol long, through a Gaussian filter of this bandwidth-time product. */
void pulse_gaussian(pulse *shape, double bt);

/* That pulse integrated over a sliding symbol; without a filter (`bt` is NaN), a triangle. */
void pulse_gaussian_integral(pulse *shape, double bt);

/* The integral of p(t) p(t + lag). At lag 0 it is the power of a train of uncorrelated symbols of
 * unit power. */
double pulse_correlation(const pulse *shape, int lag);

#endif
