#include "kernels/cpu/vector/passes.h"

/* The `radix` rows of a butterfly, `spacing` points apart from point `first`. */
INLINE void load_input(const fft_input *in, ptrdiff_t first, ptrdiff_t spacing, int radix, row *x)
{
    if (in->window) {
        UNROLLED_FOR (ptrdiff_t r = 0, at = first; r < radix; r++, at += spacing) {
            const row points = load_pairs(in->points + 2 * at);
            const floats weights = reordered(load(in->window + at));
            x[r] = (row){points.re * weights, points.im * weights};
        }
    } else if (in->factors) {
        UNROLLED_FOR (ptrdiff_t r = 0, at = first; r < radix; r++, at += spacing)
            x[r] =
                conjugate_times(load_pairs(in->points + 2 * at), load_pairs(in->factors + 2 * at));
    } else {
        UNROLLED_FOR (ptrdiff_t r = 0, at = first; r < radix; r++, at += spacing)
            x[r] = load_pairs(in->points + 2 * at);
    }
}

/* Its outputs go to rows that are `part` apart. Those of the last pass have no twiddles. */
INLINE void butterfly(row *x, int radix, bool is_last, const float *twiddles, float *rows,
                      ptrdiff_t part)
{
    transform(x, radix);
    UNROLLED_FOR (int r = 0; r < radix; r++)
        store_row(rows + r * part * ROW_FLOATS, is_last ? x[r] : twiddled(x[r], twiddles, r));
}

INLINE void split_input_by(const fft_pass *pass, const fft_input *in, float *rows, int radix)
{
    const ptrdiff_t part = pass->length / radix;
    const float *twiddles = pass->twiddles;
    for (ptrdiff_t i = 0; i < part; i++, twiddles += (ptrdiff_t)2 * (radix - 1)) {
        row x[LARGEST_RADIX];
        load_input(in, i * LANES, part * LANES, radix, x);
        butterfly(x, radix, false, twiddles, rows + i * ROW_FLOATS, part);
    }
}

INLINE void split_parts(const fft_pass *pass, float *rows, ptrdiff_t count, int radix,
                        ptrdiff_t part, bool is_last)
{
    for (const float *end = rows + count * ROW_FLOATS; rows < end;
         rows += (radix - 1) * part * ROW_FLOATS) {
        const float *twiddles = pass->twiddles;
        for (ptrdiff_t i = 0; i < part;
             i++, rows += ROW_FLOATS, twiddles += (ptrdiff_t)2 * (radix - 1)) {
            row x[LARGEST_RADIX];
            UNROLLED_FOR (int r = 0; r < radix; r++)
                x[r] = load_row(rows + r * part * ROW_FLOATS);
            butterfly(x, radix, is_last, twiddles, rows, part);
        }
    }
}

INLINE void split_rows_by(const fft_pass *pass, float *rows, ptrdiff_t count, int radix)
{
    if (pass->length == radix)
        split_parts(pass, rows, count, radix, 1, true);
    else if (radix == 8 && pass->length == 8 * LANES) /* common enough for constant addresses */
        split_parts(pass, rows, count, radix, LANES, false);
    else
        split_parts(pass, rows, count, radix, pass->length / radix, false);
}

/* Each radix gets a function of its own, which the compiler's registers then fit better. */
#define SPLIT_BY(radix)                                                                            \
    static void split_input_by_##radix(const fft_pass *pass, fft_input in, float *rows)            \
    {                                                                                              \
        split_input_by(pass, &in, rows, radix);                                                    \
    }                                                                                              \
    static void split_rows_by_##radix(const fft_pass *pass, float *rows, ptrdiff_t count)          \
    {                                                                                              \
        split_rows_by(pass, rows, count, radix);                                                   \
    }
EACH_RADIX(SPLIT_BY)

/* It goes depth first, so that each part is finished while it is in the cache. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than there are passes
void OF_WIDTH(finish_columns)(const column_fft *fft, const fft_pass *pass, float *rows,
                              ptrdiff_t count)
{
    enum { CACHED_ROWS = 2048 / LANES };
    for (; pass < fft->passes + fft->pass_count; pass++) {
        if (count > CACHED_ROWS && count > pass->length) {
            for (ptrdiff_t first = 0; first < count; first += pass->length)
                OF_WIDTH(finish_columns)(fft, pass, rows + first * ROW_FLOATS, pass->length);
            return;
        }
        split_rows(pass, rows, count);
    }
}

#define ENTRY(radix) [radix] = {split_input_by_##radix, split_rows_by_##radix},
const pass_kernels OF_WIDTH(passes)[] = {EACH_RADIX(ENTRY)};
