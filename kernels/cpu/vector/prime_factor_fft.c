/* The transform that prime_factor_fft.h describes. */
#include "kernels/cpu/vector/passes.h"

/* Vectors in half a row of the matrix, and the rows that keep eight sums or more under way. */
enum { VECTORS = PRIME_HALF / LANES, AT_ONCE = LANES == 16 ? 6 : LANES == 8 ? 3 : 1 };

typedef float folded_rows[AT_ONCE][2][PRIME_HALF]; /* the real parts, then the imaginary ones */

/* Each point of these rows, in turn, scales a row of the matrix. */
INLINE void multiply_rows(const float *matrix, folded_rows points, int first,
                          row sums[AT_ONCE * VECTORS])
{
    UNROLLED_FOR (int i = 0; i < AT_ONCE * VECTORS; i++)
        sums[i] = (row){{0}, {0}};
#pragma GCC unroll 1
    for (ptrdiff_t n = first; n < PRIME_HALF; n++) {
        UNROLLED_FOR (ptrdiff_t i = 0; i < (ptrdiff_t)AT_ONCE * VECTORS; i++) {
            const floats roots = load(matrix + n * PRIME_HALF + i % VECTORS * LANES);
            sums[i].re += points[i / VECTORS][0][n] * roots;
            sums[i].im += points[i / VECTORS][1][n] * roots;
        }
    }
}

INLINE void store_folded(folded_rows points, ptrdiff_t i, row x)
{
    store(points[i / VECTORS][0] + i % VECTORS * LANES, x.re);
    store(points[i / VECTORS][1] + i % VECTORS * LANES, x.im);
}

INLINE void emit(row bins, ptrdiff_t number, bool adds_power, float *out)
{
    if (adds_power)
        store(out + number * LANES, load(out + number * LANES) + reordered(power_of(bins)));
    else
        store_pairs(out + number * ROW_FLOATS, bins);
}

INLINE void transform_rows(const prime_factor_fft *fft, const float *work, float *out,
                           bool adds_power)
{
    const ptrdiff_t rows = fft->columns.length, half = VECTORS * rows;
    for (ptrdiff_t k = 0; k < rows; k += AT_ONCE) {
        _Alignas(64) folded_rows sums, differences;
        UNROLLED_FOR (int i = 0; i < AT_ONCE * VECTORS; i++) {
            const ptrdiff_t at =
                i % VECTORS * rows + fft->columns.position[IQF_MIN(k + i / VECTORS, rows - 1)];
            const row a = load_row(work + at * ROW_FLOATS);
            const row b = load_row(work + (half + at) * ROW_FLOATS);
            store_folded(sums, i, plus(a, b));
            store_folded(differences, i, minus(a, b));
        }
        row even[AT_ONCE * VECTORS], odd[AT_ONCE * VECTORS];
        multiply_rows(fft->cosines, sums, 0, even);
        multiply_rows(fft->sines, differences, 1, odd);
        UNROLLED_FOR (int i = 0; i < AT_ONCE * VECTORS; i++) {
            const ptrdiff_t at = i % VECTORS * rows + k + i / VECTORS;
            if (k + i / VECTORS >= rows)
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
    const ptrdiff_t pitch = (ptrdiff_t)columns->length * ROW_FLOATS;
    for (ptrdiff_t at = 0; at < 2 * pitch * VECTORS; at += pitch) {
        split_input(columns->passes, (fft_input){x + at, .factors = y + at}, work + at);
        OF_WIDTH(finish_columns)(columns, columns->passes + 1, work + at, columns->length);
    }
    if (adds_power)
        transform_rows(fft, work, out, true);
    else
        transform_rows(fft, work, out, false);
}
