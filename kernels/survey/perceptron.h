/* Runs a perceptron on many rows of inputs, and scales quantities to suit one. */
#ifndef IQF_SURVEY_PERCEPTRON_H
#define IQF_SURVEY_PERCEPTRON_H

#include "kernels/ops/perceptron.h"
#include "kernels/survey/conv2d.h"

#define LARGEST_FEATURE 4.0f

/* `space` has room for two layers of each row. Returns the outputs, which are in it, with
 * CHANNEL_PADDING values to a row. */
PER_BLOCK const float *run_perceptron(const iqf_perceptron *network, const float *in, int rows,
                                      float *space)
{
    for (int i = 0; i < PERCEPTRON_LAYERS; i++) {
        iqf_conv2d layer = network->layers[i];
        float *out = space + (int64_t)(i % 2) * rows * PERCEPTRON_WIDTH;
        layer.in.rows = layer.out.rows = rows;
        convolve_2d(&layer, network->parameters, in, out);
        in = out;
    }
    return in;
}

/* Whatever the samples hold, a network gets a finite number. */
PER_THREAD float feature_of(float value)
{
    return max_float(min_float(value, LARGEST_FEATURE), -LARGEST_FEATURE);
}

/* For a count, a width or a small ratio. A unit is a factor of 20. */
PER_THREAD float log_feature(float value)
{
    return feature_of(logf(value) / 3);
}

/* For a ratio of powers. A unit is 26 dB. */
PER_THREAD float level_feature(float ratio)
{
    return feature_of(logf(ratio) / 6);
}

/* For a difference, whose small values matter most. */
PER_THREAD float signed_feature(float difference)
{
    return copysignf(log_feature(1 + fabsf(difference)), difference);
}

#endif
