/* This width's table. */
#include "kernels/cpu/vector/lanes.h"

static void multiply_add(float *vectors, int rounds)
{
    floats *memory = (floats *)vectors, sum[PEAK_CHAINS];
    const floats gain = memory[PEAK_CHAINS], step = memory[PEAK_CHAINS + 1];
    for (int c = 0; c < PEAK_CHAINS; c++)
        sum[c] = memory[c];
    for (int round = 0; round < rounds; round++)
        for (int c = 0; c < PEAK_CHAINS; c++)
            sum[c] = sum[c] * gain + step;
    for (int c = 0; c < PEAK_CHAINS; c++)
        memory[c] = sum[c];
}

const vector_kernels OF_WIDTH(kernels) = {
    .lanes = LANES,
    .slide = OF_WIDTH(slide),
    .dot = OF_WIDTH(dot),
    .dot_complex = OF_WIDTH(dot_complex),
    .dot_once = OF_WIDTH(dot_once),
    .fold = OF_WIDTH(fold),
    .mix = OF_WIDTH(mix),
    .fft = OF_WIDTH(fft),
    .convolve = OF_WIDTH(convolve),
    .prime_factor_fft = OF_WIDTH(prime_factor_fft),
    .layer = OF_WIDTH(layer),
    .multiply_add = multiply_add,
};
