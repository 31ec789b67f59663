/* The transform that prime_factor_fft.h describes. */
#include "kernels/cpu/vector/passes.h"

/* Vectors in half a row of the matrix, and the rows that keep eight sums or more under way. */
enum { VECTORS = PRIME_HALF / LANES, AT_ONCE = LANES == 16 ? 6 : LANES == 8 ? 3 : 1 };

/* Leaves the sums of the two halves of conj(x) * y, and then their differences. */
INLINE void fold_products(const float *x, const float *y, ptrdiff_t half, float *work)
{
    for (ptrdiff_t at = 0; at < half; at += ROW_FLOATS) {
        const row a = conjugate_times(load_row(x + at), load_row(y + at));
        const row b = conjugate_times(load_row(x + half + at), load_row(y + half + at));
        store_row(work + at, plus(a, b));
        store_row(work + half + at, minus(a, b));
    }
}

/* Each point of these rows, in turn, scales a row of the matrix. A row's vectors are `pitch`
 * apart. */
INLINE void multiply_rows(const float *matrix, const float *const rows[AT_ONCE], ptrdiff_t start,
                          ptrdiff_t pitch, int first, row sums[AT_ONCE * VECTORS])
{
    UNROLLED_FOR (int i = 0; i < AT_ONCE * VECTORS; i++)
        sums[i] = (row){{0}, {0}};
    UNROLLED_FOR (ptrdiff_t v = 0; v < VECTORS; v++) {
#pragma GCC unroll 1
        for (ptrdiff_t l = v ? 0 : first; l < LANES; l++) {
            UNROLLED_FOR (ptrdiff_t i = 0; i < (ptrdiff_t)AT_ONCE * VECTORS; i++) {
                const floats roots =
                    load(matrix + (v * LANES + l) * PRIME_HALF + i % VECTORS * LANES);
                const float *point = rows[i / VECTORS] + start + v * pitch + l;
                sums[i].re += point[0] * roots;
                sums[i].im += point[LANES] * roots;
            }
        }
    }
}

INLINE void emit(row bins, ptrdiff_t number, bool adds_power, float *out)
{
    if (adds_power)
        store(out + number * LANES, load(out + number * LANES) + power_of(bins));
    else
        store_row(out + number * ROW_FLOATS, bins);
}

INLINE void transform_rows(const prime_factor_fft *fft, const float *work, float *out,
                           bool adds_power)
{
    const ptrdiff_t count = fft->columns.length, half = VECTORS * count, pitch = count * ROW_FLOATS;
    for (ptrdiff_t k = 0; k < count; k += AT_ONCE) {
        const float *rows[AT_ONCE];
        UNROLLED_FOR (int i = 0; i < AT_ONCE; i++)
            rows[i] =
                work + (ptrdiff_t)fft->columns.position[IQF_MIN(k + i, count - 1)] * ROW_FLOATS;
        row even[AT_ONCE * VECTORS], odd[AT_ONCE * VECTORS];
        multiply_rows(fft->cosines, rows, 0, pitch, 0, even);
        multiply_rows(fft->sines, rows, VECTORS * pitch, pitch, 1, odd);
        UNROLLED_FOR (int i = 0; i < AT_ONCE * VECTORS; i++) {
            const ptrdiff_t at = i % VECTORS * count + k + i / VECTORS;
            if (k + i / VECTORS >= count)
                break;
            row lower, upper;
            turned_butterfly(even[i], odd[i], &lower, &upper);
            if (i % VECTORS == 0)
                upper = (row){upper.re * lanes_from(1), upper.im * lanes_from(1)};
            emit(lower, at, adds_power, out);
            emit(upper, half + at, adds_power, out);
        }
    }
}

void OF_WIDTH(prime_factor_fft)(const prime_factor_fft *fft, const float *x, const float *y,
                                float *work, float *out, bool adds_power)
{
    const column_fft *columns = &fft->columns;
    fold_products(x, y, fft->slots, work);
    OF_WIDTH(finish_columns)(columns, columns->passes, work, fft->slots / LANES);
    if (adds_power)
        transform_rows(fft, work, out, true);
    else
        transform_rows(fft, work, out, false);
}
