/* A layer of a network that one thread block runs. Its values are [row][column][channel]. */
#ifndef IQF_OPS_CONV2D_H
#define IQF_OPS_CONV2D_H

#include "kernels/device/portable.h"

enum { CHANNEL_PADDING = 16 }; /* a layer's outputs are padded to a multiple of this with zeros */

typedef struct iqf_feature_map {
    int rows, columns, channels;
    int pitch; /* the channels with their padding */
} iqf_feature_map;

/* A convolution without padding. A dense layer is one of a single row and column. */
typedef struct iqf_conv2d {
    iqf_feature_map in, out;
    int kernel_rows, kernel_columns, row_stride, column_stride;
    bool relu;
    /* Where its parameters start: the bias, as [out.pitch], and then the weights, as
     * [kernel_rows][kernel_columns][in.pitch][out.pitch]. */
    int offset;
} iqf_conv2d;

PORTABLE int64_t feature_map_floats(iqf_feature_map map)
{
    return (int64_t)map.rows * map.columns * map.pitch;
}

#endif
