/* Rows of LANES complex numbers in registers, and the small transforms across rows. */
#ifndef IQF_CPU_ROWS_H
#define IQF_CPU_ROWS_H

#include <math.h>

#include "kernels/cpu/vector/lanes.h"

enum { ROW_FLOATS = 2 * LANES, LARGEST_RADIX = 16 /* in registers */ };

typedef struct row {
    floats re, im;
} row;

#define LANE_POINT(i, unused) POINT_IN_LANE(i, LANES)
#define PART_OF_POINT(i, part) (2 * POINT_IN_LANE(i, LANES) + (part))
#define POINT_OF_PART(i, half) (POINT_IN_LANE((half)*LANES / 2 + (i) / 2, LANES) + (i) % 2 * LANES)

/* From the order of the points to that of the lanes, or back. */
INLINE floats reordered(floats x)
{
    return SHUFFLE(x, x, LANE_POINT, 0);
}

INLINE row load_row(const float *from)
{
    return (row){load(from), load(from + LANES)};
}

INLINE void store_row(float *to, row x)
{
    store(to, x.re);
    store(to + LANES, x.im);
}

INLINE row load_pairs(const float *from)
{
    const floats a = load(from), b = load(from + LANES);
    return (row){SHUFFLE(a, b, PART_OF_POINT, 0), SHUFFLE(a, b, PART_OF_POINT, 1)};
}

INLINE void store_pairs(float *to, row x)
{
    store(to, SHUFFLE(x.re, x.im, POINT_OF_PART, 0));
    store(to + LANES, SHUFFLE(x.re, x.im, POINT_OF_PART, 1));
}

INLINE row plus(row a, row b)
{
    return (row){a.re + b.re, a.im + b.im};
}

INLINE row minus(row a, row b)
{
    return (row){a.re - b.re, a.im - b.im};
}

INLINE row times(row x, row w)
{
    return (row){x.re * w.re - x.im * w.im, x.re * w.im + x.im * w.re};
}

INLINE row conjugate_times(row x, row w)
{
    return (row){x.re * w.re + x.im * w.im, x.re * w.im - x.im * w.re};
}

INLINE floats power_of(row x)
{
    return x.re * x.re + x.im * x.im;
}

INLINE row times_scalar(row x, float re, float im)
{
    return (row){x.re * re - x.im * im, x.re * im + x.im * re};
}

/* a - j b and a + j b */
INLINE void turned_butterfly(row a, row b, row *lower, row *upper)
{
    *lower = (row){a.re + b.im, a.im - b.re};
    *upper = (row){a.re - b.im, a.im + b.re};
}

/* The real parts of the bins, or the imaginary ones. They take the sums of that part of the points
 * n and radix - n, and the differences of the other, which together fit 16 registers. Bins k and
 * radix - k share their products. The compiler works out the sines and cosines. */
INLINE void part_of_odd(const floats *own, const floats *other, int radix, bool is_real,
                        floats *out)
{
    floats sums[LARGEST_RADIX / 2], differences[LARGEST_RADIX / 2];
    out[0] = own[0];
    UNROLLED_FOR (int n = 1; n <= radix / 2; n++) {
        sums[n] = own[n] + own[radix - n];
        differences[n] = other[n] - other[radix - n];
        out[0] += sums[n];
    }
    UNROLLED_FOR (int k = 1; k <= radix / 2; k++) {
        floats even = own[0], odd = -(floats){0}; /* adding -0 costs nothing */
        UNROLLED_FOR (int n = 1; n <= radix / 2; n++) {
            even += (float)cos(2 * M_PI * n * k / radix) * sums[n];
            odd += (float)sin(2 * M_PI * n * k / radix) * differences[n];
        }
        out[is_real ? k : radix - k] = even + odd;
        out[is_real ? radix - k : k] = even - odd;
    }
}

INLINE void transform_odd(row *x, int radix)
{
    floats re[LARGEST_RADIX], im[LARGEST_RADIX], new_re[LARGEST_RADIX], new_im[LARGEST_RADIX];
    UNROLLED_FOR (int n = 0; n < radix; n++) {
        re[n] = x[n].re;
        im[n] = x[n].im;
    }
    part_of_odd(re, im, radix, true, new_re);
    part_of_odd(im, re, radix, false, new_im);
    UNROLLED_FOR (int k = 0; k < radix; k++)
        x[k] = (row){new_re[k], new_im[k]};
}

/* By Good's mapping, which needs no twiddles. */
INLINE void transform_twice_odd(row *x, int radix)
{
    const int odd = radix / 2;
    row sums[LARGEST_RADIX / 2], differences[LARGEST_RADIX / 2];
    UNROLLED_FOR (ptrdiff_t n = 0; n < odd; n++) {
        sums[n] = plus(x[2 * n], x[(2 * n + odd) % radix]);
        differences[n] = minus(x[2 * n], x[(2 * n + odd) % radix]);
    }
    transform_odd(sums, odd);
    transform_odd(differences, odd);
    UNROLLED_FOR (int k = 0; k < radix; k++)
        x[k] = k % 2 ? differences[k % odd] : sums[k % odd];
}

INLINE void transform_four(row a, row b, row c, row d, row *out, ptrdiff_t spacing)
{
    out[0] = plus(plus(a, c), plus(b, d));
    out[2 * spacing] = minus(plus(a, c), plus(b, d));
    turned_butterfly(minus(a, c), minus(b, d), &out[spacing], &out[3 * spacing]);
}

/* x * exp(-2 pi j n / 16) */
INLINE row turned_by_sixteenths(row x, int n)
{
    const float half = (float)M_SQRT1_2, near = 0.92387953251f, far = 0.38268343237f;
    for (; n >= 4; n -= 4)
        x = (row){x.im, -x.re};
    if (n == 2)
        return (row){(x.re + x.im) * half, (x.im - x.re) * half};
    return n == 0 ? x : n == 1 ? times_scalar(x, near, -far) : times_scalar(x, far, -near);
}

/* A transform of so many rows, in place and in order. */
INLINE void transform(row *x, int radix)
{
    if (radix % 4 != 0) {
        if (radix % 2)
            transform_odd(x, radix);
        else
            transform_twice_odd(x, radix);
        return;
    }
    const ptrdiff_t part = radix / 4;
    row y[LARGEST_RADIX];
    UNROLLED_FOR (ptrdiff_t i = 0; i < part; i++)
        transform_four(x[i], x[i + part], x[i + 2 * part], x[i + 3 * part], y + i, part);
    UNROLLED_FOR (ptrdiff_t k = 0; k < 4; k++) {
        row *z = y + k * part;
        UNROLLED_FOR (ptrdiff_t i = 1; i < part; i++)
            z[i] = turned_by_sixteenths(z[i], (int)(i * k * 16 / radix));
        if (part == 4) {
            transform_four(z[0], z[1], z[2], z[3], x + k, 4);
        } else if (part == 2) {
            x[k] = plus(z[0], z[1]);
            x[k + 4] = minus(z[0], z[1]);
        } else {
            x[k] = z[0];
        }
    }
}

/* Within each four lanes, these take a half of both vectors, one lane or two at a time. */
#define ZIPPED_ONES(i, half) ((i) / 4 * 4 + 2 * (half) + (i) % 4 / 2 + (i) % 2 * LANES)
#define ZIPPED_TWOS(i, half) ((i) / 4 * 4 + 2 * (half) + (i) % 2 + (i) % 4 / 2 * LANES)
/* The even fours of both vectors, or the odd ones. */
#define UNZIPPED_FOURS(i, half) ((i) / 4 * 8 + 4 * (half) + (i) % 4)

INLINE void transpose(floats v[LANES])
{
    floats w[LANES];
    UNROLLED_FOR (int i = 0; i < LANES; i += 2) {
        w[i] = SHUFFLE(v[i], v[i + 1], ZIPPED_ONES, 0);
        w[i + 1] = SHUFFLE(v[i], v[i + 1], ZIPPED_ONES, 1);
    }
    UNROLLED_FOR (int i = 0; i < LANES; i += 2) {
        v[i] = SHUFFLE(w[i - i % 4 / 2], w[i - i % 4 / 2 + 2], ZIPPED_TWOS, 0);
        v[i + 1] = SHUFFLE(w[i - i % 4 / 2], w[i - i % 4 / 2 + 2], ZIPPED_TWOS, 1);
    }
    UNROLLED_FOR (int distance = 4; distance < LANES; distance *= 2) {
        UNROLLED_FOR (int i = 0; i < LANES; i++) {
            const int low = i & ~distance, high = (i | distance) % LANES;
            w[i] = i == low ? SHUFFLE(v[low], v[high], UNZIPPED_FOURS, 0)
                            : SHUFFLE(v[low], v[high], UNZIPPED_FOURS, 1);
        }
        UNROLLED_FOR (int i = 0; i < LANES; i++)
            v[i] = w[i];
    }
}

/* Point l of row i becomes point i of row l. */
INLINE void transpose_rows(row x[LANES])
{
    floats re[LANES], im[LANES];
    UNROLLED_FOR (int i = 0; i < LANES; i++) {
        re[i] = x[POINT_IN_LANE(i, LANES)].re;
        im[i] = x[POINT_IN_LANE(i, LANES)].im;
    }
    transpose(re);
    transpose(im);
    UNROLLED_FOR (int l = 0; l < LANES; l++)
        x[l] = (row){re[POINT_IN_LANE(l, LANES)], im[POINT_IN_LANE(l, LANES)]};
}

#endif
