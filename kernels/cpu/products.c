#include "kernels/cpu/products.h"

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

SIMD_CLONES void products_dot(const float *x, int64_t hop, const float *taps, int64_t length,
                              float sums[DOT_WINDOWS][2])
{
    const int64_t chunk = (int64_t)TERMS * DOT_STEP;
    simd_floats total[DOT_WINDOWS] = {{0}};
    for (int64_t first = 0; first < length; first += chunk) {
        const int64_t end = IQF_MIN(first + chunk, length);
        simd_floats sum[DOT_WINDOWS][2] = {{{0}}};
        for (int64_t k = first; k < end; k += DOT_STEP) {
            const simd_floats *h = (const simd_floats *)(taps + k);
            for (int w = 0; w < DOT_WINDOWS; w++) {
                const simd_floats *in = (const simd_floats *)(x + w * hop + k);
                sum[w][0] += h[0] * in[0];
                sum[w][1] += h[1] * in[1];
            }
        }
        for (int w = 0; w < DOT_WINDOWS; w++)
            total[w] += sum[w][0] + sum[w][1];
    }
    for (int w = 0; w < DOT_WINDOWS; w++)
        for (int odd = 0; odd < 2; odd++)
            sums[w][odd] =
                (total[w][odd] + total[w][odd + 2]) + (total[w][odd + 4] + total[w][odd + 6]);
}
