/* Rows of eight complex numbers in AVX2 registers, and the small transforms across rows. */
#ifndef IQF_CPU_ROWS_AVX2_H
#define IQF_CPU_ROWS_AVX2_H

#include <immintrin.h>
#include <math.h>
#include <stdbool.h>

#define AVX2 __attribute__((target("avx2,fma")))
#define AVX2_INLINE static inline __attribute__((always_inline)) AVX2

enum { LANES = 8, ROW_FLOATS = 2 * LANES };

/* Splitting pairs within each half of a vector is cheapest, and leaves the lanes in this order. The
 * order is its own inverse. */
static const int lane_order[LANES] = {0, 1, 4, 5, 2, 3, 6, 7};

AVX2_INLINE __m256 reordered(__m256 x)
{
    return (__m256)_mm256_permute4x64_pd((__m256d)x, 0xD8);
}

typedef struct row {
    __m256 re, im;
} row;

AVX2_INLINE row load_row(const float *from, bool as_pairs)
{
    const __m256 a = _mm256_loadu_ps(from), b = _mm256_loadu_ps(from + LANES);
    return as_pairs ? (row){_mm256_shuffle_ps(a, b, 0x88), _mm256_shuffle_ps(a, b, 0xDD)}
                    : (row){a, b};
}

AVX2_INLINE void store_row(float *to, row x, bool as_pairs)
{
    _mm256_storeu_ps(to, as_pairs ? _mm256_unpacklo_ps(x.re, x.im) : x.re);
    _mm256_storeu_ps(to + LANES, as_pairs ? _mm256_unpackhi_ps(x.re, x.im) : x.im);
}

AVX2_INLINE row times(row x, row w)
{
    return (row){_mm256_fmsub_ps(x.re, w.re, x.im * w.im),
                 _mm256_fmadd_ps(x.re, w.im, x.im * w.re)};
}

/* (a, b) becomes (a + b, a - b), or with `turned` (a - j b, a + j b). */
AVX2_INLINE void butterfly(row *a, row *b, bool turned)
{
    const row x = {a->re, a->im}, y = {b->re, b->im};
    *a = turned ? (row){x.re + y.im, x.im - y.re} : (row){x.re + y.re, x.im + y.im};
    *b = turned ? (row){x.re - y.im, x.im + y.re} : (row){x.re - y.re, x.im - y.im};
}

/* Leaves outputs 0, 2, 1 and 3 in a, b, c and d. */
AVX2_INLINE void transform_four(row *a, row *b, row *c, row *d)
{
    butterfly(a, c, false);
    butterfly(b, d, false);
    butterfly(a, b, false);
    butterfly(c, d, true);
}

AVX2_INLINE row times_eighth_turn(row x)
{
    return (row){(x.re + x.im) * (float)M_SQRT1_2, (x.im - x.re) * (float)M_SQRT1_2};
}

/* A transform of 2, 4 or 8 rows. Output r is left at x[reversed(r, radix)]. */
AVX2_INLINE void transform(row *x, int radix)
{
    if (radix == 2) {
        butterfly(&x[0], &x[1], false);
    } else if (radix == 4) {
        transform_four(&x[0], &x[1], &x[2], &x[3]);
    } else {
#pragma GCC unroll 4
        for (int r = 0; r < 4; r++)
            butterfly(&x[r], &x[r + 4], false);
        transform_four(&x[0], &x[1], &x[2], &x[3]);
        butterfly(&x[4], &x[6], true);
        butterfly(&x[5], &x[7], true);
        x[5] = times_eighth_turn(x[5]);
        x[7] = times_eighth_turn(x[7]);
        butterfly(&x[4], &x[5], false);
        butterfly(&x[6], &x[7], true);
    }
}

static inline int reversed(int r, int radix)
{
    return ((r & 1) << 2 | (r & 2) | r >> 2) * radix / 8;
}

AVX2_INLINE void transpose(__m256 v[LANES])
{
    __m256 pairs[LANES], quads[LANES];
#pragma GCC unroll 4
    for (int i = 0; i < LANES; i += 2) {
        pairs[i] = _mm256_unpacklo_ps(v[i], v[i + 1]);
        pairs[i + 1] = _mm256_unpackhi_ps(v[i], v[i + 1]);
    }
#pragma GCC unroll 4
    for (int i = 0; i < LANES; i += 2) {
        quads[i] = _mm256_shuffle_ps(pairs[i - i % 4 / 2], pairs[i - i % 4 / 2 + 2], 0x44);
        quads[i + 1] = _mm256_shuffle_ps(pairs[i - i % 4 / 2], pairs[i - i % 4 / 2 + 2], 0xEE);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        v[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
        v[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
    }
}

/* Lane l of row i becomes lane i of row l. */
AVX2_INLINE void transpose_rows(row x[LANES])
{
    __m256 re[LANES], im[LANES];
#pragma GCC unroll 8
    for (int i = 0; i < LANES; i++) {
        re[i] = x[lane_order[i]].re;
        im[i] = x[lane_order[i]].im;
    }
    transpose(re);
    transpose(im);
#pragma GCC unroll 8
    for (int l = 0; l < LANES; l++)
        x[l] = (row){re[lane_order[l]], im[lane_order[l]]};
}

#endif
