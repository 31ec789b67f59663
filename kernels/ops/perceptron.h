/* A small network of dense layers, with a ReLU after all but the last. */
#ifndef IQF_OPS_PERCEPTRON_H
#define IQF_OPS_PERCEPTRON_H

#include "kernels/ops/conv2d.h"

enum { PERCEPTRON_LAYERS = 4, PERCEPTRON_WIDTH = 128 }; /* the latter is a layer's most outputs */

typedef struct iqf_perceptron {
    iqf_conv2d layers[PERCEPTRON_LAYERS];
    const float *parameters;
    int parameter_count;
} iqf_perceptron;

#endif
