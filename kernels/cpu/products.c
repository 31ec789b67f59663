#include "kernels/cpu/products.h"

#include <string.h>

enum { TERMS = 256 }; /* in one subtotal */

/* Eight vectors of outputs stay in registers while the taps pass over them: enough independent
 * sums to keep two multiply-add units busy. */
SIMD_CLONES void products_slide(const float *x, const float *taps, int length, int spacing,
                                int64_t count, float *y)
{
    enum { VECTORS = SLIDE_STEP / SIMD_LANES };
    for (int64_t j = 0; j < count; j += SLIDE_STEP) {
        simd_floats *out = (simd_floats *)(y + j);
        for (int first = 0; first < length; first += TERMS) {
            const int end = IQF_MIN(first + TERMS, length);
            simd_floats sum[VECTORS] = {{0}};
            for (int k = first; k < end; k++) {
                const simd_floats *in = (const simd_floats *)(x + j + (int64_t)k * spacing);
                for (int v = 0; v < VECTORS; v++)
                    sum[v] += taps[k] * in[v];
            }
            for (int v = 0; v < VECTORS; v++) {
                if (first)
                    sum[v] += out[v];
                out[v] = sum[v];
            }
        }
    }
}

SIMD_INLINE void dot(const float *x, int64_t hop, const float *taps, int64_t length, int windows,
                     float (*sums)[2])
{
    const int64_t chunk = (int64_t)TERMS * DOT_STEP;
    simd_floats total[DOT_WINDOWS] = {{0}};
    for (int64_t first = 0; first < length; first += chunk) {
        const int64_t end = IQF_MIN(first + chunk, length);
        simd_floats sum[DOT_WINDOWS][2] = {{{0}}};
        for (int64_t k = first; k < end; k += DOT_STEP) {
            const simd_floats *h = (const simd_floats *)(taps + k);
            for (int w = 0; w < windows; w++) {
                const simd_floats *in = (const simd_floats *)(x + w * hop + k);
                sum[w][0] += h[0] * in[0];
                sum[w][1] += h[1] * in[1];
            }
        }
        for (int w = 0; w < windows; w++)
            total[w] += sum[w][0] + sum[w][1];
    }
    for (int w = 0; w < windows; w++) {
        total[w] += SIMD_PICK(total[w], 4, 5, 6, 7, 0, 1, 2, 3);
        total[w] += SIMD_PICK(total[w], 2, 3, 0, 1, 6, 7, 4, 5);
        sums[w][0] = total[w][0];
        sums[w][1] = total[w][1];
    }
}

SIMD_CLONES void products_dot(const float *x, int64_t hop, const float *taps, int64_t length,
                              float sums[DOT_WINDOWS][2])
{
    dot(x, hop, taps, length, DOT_WINDOWS, sums);
}

SIMD_CLONES void products_dot_once(const float *x, const float *taps, int64_t length, float sums[2])
{
    dot(x, 0, taps, length, 1, (float(*)[2])sums);
}

iqf_status products_store_taps(iqf_device *device, const float *taps, int64_t filters,
                               int64_t length, bool is_complex, int64_t repeat, int64_t row,
                               float **stored)
{
    const int64_t parts = is_complex ? 2 : 1;
    const size_t bytes = filters * parts * row * sizeof(float);
    IQF_TRY(iqf_device_allocate(device, bytes, stored));
    memset(*stored, 0, bytes);
    for (int64_t f = 0; f < filters; f++)
        for (int64_t part = 0; part < parts; part++)
            for (int64_t k = 0; k < length * repeat; k++)
                (*stored)[(f * parts + part) * row + k] =
                    taps[(f * length + k / repeat) * parts + part];
    return IQF_OK;
}
