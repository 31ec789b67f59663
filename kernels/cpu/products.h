/* The layout of taps for the sums of products in vector.h. */
#ifndef IQF_CPU_PRODUCTS_H
#define IQF_CPU_PRODUCTS_H

#include "base/simd.h"
#include "kernels/device/device.h"

/* Stores `filters` sets of taps as rows of `row` floats, padded with zeros, in which each tap
 * stands `repeat` times. Complex taps take two rows: their real parts, then their imaginary ones.
 */
iqf_status products_store_taps(iqf_device *device, const float *taps, int64_t filters,
                               int64_t length, bool is_complex, int64_t repeat, int64_t row,
                               float **stored);

/* Sample i of the product with complex taps, from the products `a` with their real parts and `b`
 * with their imaginary parts. `b` is NULL for real taps; `width` is 1 for real samples. */
SIMD_INLINE void products_combine(const float *a, const float *b, int64_t width, int64_t i,
                                  float *re, float *im)
{
    *re = a[i * width] - (b && width == 2 ? b[2 * i + 1] : 0);
    *im = (width == 2 ? a[2 * i + 1] : 0) + (b ? b[i * width] : 0);
}

#endif
