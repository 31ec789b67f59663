/* The N points are M rows of eight, so that lane l of the vectors holds x[8 m + l]:
 *
 *     X[k + M r] = sum over l of exp(-2 pi j l r / 8) * exp(-2 pi j l k / N) * Y[k][l]
 *
 * where Y is the M-point transform down the rows. That transform treats all lanes alike, so it
 * needs no shuffles: it is decimation in frequency, in place, with real and imaginary parts apart.
 * A last pass turns eight rows, transposes them, and takes the sum over l as one more butterfly. */
#include "kernels/cpu/fft_avx2.h"

#if defined(__x86_64__)

#include <immintrin.h>
#include <math.h>

#define AVX2 __attribute__((target("avx2,fma")))
#define AVX2_INLINE static inline __attribute__((always_inline)) AVX2

enum { LANES = 8, ROW_FLOATS = 2 * LANES, SMALLEST_SIZE = 128, LARGEST_SIZE = 1 << 18 };

/* Splitting pairs within each half of a vector is cheapest, and leaves the lanes in this order. The
 * order is its own inverse. */
static const int lane_order[LANES] = {0, 1, 4, 5, 2, 3, 6, 7};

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
    const row x = *a, y = *b;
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

/* Splits `rows` rows into `radix` shorter transforms, one after another. */
AVX2_INLINE void split(const float *in, float *out, ptrdiff_t rows, const float *twiddles,
                       int radix, bool from_pairs)
{
    const ptrdiff_t part = rows / radix;
    for (ptrdiff_t i = 0; i < part; i++, twiddles += (ptrdiff_t)2 * (radix - 1)) {
        row x[LANES];
#pragma GCC unroll 8
        for (int r = 0; r < radix; r++)
            x[r] = load_row(in + (i + r * part) * ROW_FLOATS, from_pairs);
        transform(x, radix);
        store_row(out + i * ROW_FLOATS, x[0], false);
#pragma GCC unroll 8
        for (ptrdiff_t r = 1; r < radix; r++) {
            const row w = {_mm256_set1_ps(twiddles[2 * r - 2]),
                           _mm256_set1_ps(twiddles[2 * r - 1])};
            const row y = x[reversed((int)r, radix)];
            store_row(out + (i + r * part) * ROW_FLOATS, part == 1 ? y : times(y, w), false);
        }
    }
}

/* The first pass takes what is left over from powers of eight. */
static int radix_for(int rows)
{
    const int spare_bits = __builtin_ctz(rows) % 3;
    return spare_bits ? 1 << spare_bits : LANES;
}

static ptrdiff_t twiddle_floats(ptrdiff_t rows, int radix)
{
    return 2 * (rows - rows / radix);
}

/* Depth first, so that each part is finished while it is in the cache. */
// NOLINTNEXTLINE(misc-no-recursion): five deep at most
AVX2 static void finish_rows(float *x, ptrdiff_t rows, const float *twiddles)
{
    if (rows == LANES) {
        split(x, x, LANES, twiddles, LANES, false);
        return;
    }
    split(x, x, rows, twiddles, LANES, false);
    for (int r = 0; r < LANES; r++)
        finish_rows(x + r * rows / LANES * ROW_FLOATS, rows / LANES,
                    twiddles + twiddle_floats(rows, LANES));
}

AVX2_INLINE void transpose(__m256 v[LANES])
{
    __m256 pairs[LANES], quads[LANES];
    for (int i = 0; i < LANES; i += 2) {
        pairs[i] = _mm256_unpacklo_ps(v[i], v[i + 1]);
        pairs[i + 1] = _mm256_unpackhi_ps(v[i], v[i + 1]);
    }
    for (int i = 0; i < LANES; i += 2) {
        quads[i] = _mm256_shuffle_ps(pairs[i - i % 4 / 2], pairs[i - i % 4 / 2 + 2], 0x44);
        quads[i + 1] = _mm256_shuffle_ps(pairs[i - i % 4 / 2], pairs[i - i % 4 / 2 + 2], 0xEE);
    }
    for (int i = 0; i < 4; i++) {
        v[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
        v[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
    }
}

AVX2_INLINE void join_lanes(const avx2_fft *fft, const float *y, float *out)
{
    const ptrdiff_t rows = fft->rows;
    for (ptrdiff_t first = 0; first < rows; first += LANES) {
        __m256 re[LANES], im[LANES];
        row x[LANES];
#pragma GCC unroll 8
        for (int i = 0; i < LANES; i++) {
            const ptrdiff_t k = first + lane_order[i];
            const row turned =
                times(load_row(y + (ptrdiff_t)fft->row_position[k] * ROW_FLOATS, false),
                      load_row(fft->lane_twiddles + k * ROW_FLOATS, false));
            re[i] = turned.re;
            im[i] = turned.im;
        }
        transpose(re);
        transpose(im);
#pragma GCC unroll 8
        for (int l = 0; l < LANES; l++)
            x[l] = (row){re[lane_order[l]], im[lane_order[l]]};
        transform(x, LANES);
#pragma GCC unroll 8
        for (int j = 0; j < LANES; j++)
            store_row(out + 2 * (first + j * rows), x[reversed(j, LANES)], true);
    }
}

AVX2 void avx2_fft_run(const avx2_fft *fft, const float *in, float *work, float *out)
{
    const int rows = fft->rows, radix = radix_for(rows);
    if (radix == 2)
        split(in, work, rows, fft->pass_twiddles, 2, true);
    else if (radix == 4)
        split(in, work, rows, fft->pass_twiddles, 4, true);
    else
        split(in, work, rows, fft->pass_twiddles, LANES, true);
    for (ptrdiff_t r = 0; r < radix; r++)
        finish_rows(work + r * rows / radix * ROW_FLOATS, rows / radix,
                    fft->pass_twiddles + twiddle_floats(rows, radix));
    join_lanes(fft, work, out);
}

static void set_twiddle(float *re, float *im, int numerator, int denominator)
{
    *re = (float)cos(2 * M_PI * numerator / denominator);
    *im = (float)-sin(2 * M_PI * numerator / denominator);
}

static void fill_tables(const avx2_fft *fft)
{
    float *w = fft->pass_twiddles;
    for (int rows = fft->rows; rows > 1; rows /= radix_for(rows))
        for (int i = 0; i < rows / radix_for(rows); i++)
            for (int r = 1; r < radix_for(rows); r++, w += 2)
                set_twiddle(w, w + 1, i * r, rows);
    w = fft->lane_twiddles;
    for (int k = 0; k < fft->rows; k++, w += ROW_FLOATS) {
        for (int l = 0; l < LANES; l++)
            set_twiddle(w + l, w + LANES + l, k * lane_order[l], fft->rows * LANES);
        fft->row_position[k] = 0;
        for (int rows = fft->rows, left = k; rows > 1;) {
            const int radix = radix_for(rows);
            rows /= radix;
            fft->row_position[k] += left % radix * rows;
            left /= radix;
        }
    }
}

iqf_status avx2_fft_plan(avx2_fft *fft, iqf_device *device, int size)
{
    if (size < SMALLEST_SIZE || size > LARGEST_SIZE || (size & (size - 1)) ||
        !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return IQF_OK;
    const size_t rows = (size_t)size / LANES;
    IQF_TRY(iqf_device_allocate(device, 2 * rows * sizeof(float), &fft->pass_twiddles));
    IQF_TRY(iqf_device_allocate(device, rows * sizeof(row), &fft->lane_twiddles));
    IQF_TRY(iqf_device_allocate(device, rows * sizeof(int32_t), &fft->row_position));
    fft->rows = (int)rows;
    fill_tables(fft);
    return IQF_OK;
}

#else

iqf_status avx2_fft_plan(avx2_fft *fft, iqf_device *device, int size)
{
    return IQF_OK;
}

void avx2_fft_run(const avx2_fft *fft, const float *in, float *work, float *out)
{
}

#endif
