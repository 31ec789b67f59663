/* A circular convolution. The transform's matrix is symmetric, so its steps also work transposed
 * and in reverse. This goes back that way, and never puts the bins in order. */
#include "kernels/cpu/vector/passes.h"

/* The reverse of a pass. Given `out`, it is the last: it conjugates, and stores the first `kept`
 * rows there as pairs. */
INLINE void merge_by(const fft_pass *pass, float *rows, float *out, ptrdiff_t kept, int radix)
{
    const ptrdiff_t part = pass->length / radix;
    const float *twiddles = pass->twiddles;
    for (ptrdiff_t i = 0; i < part; i++, twiddles += 2 * ((ptrdiff_t)radix - 1)) {
        row x[8];
        UNROLLED_FOR (int r = 0; r < radix; r++)
            x[r] = twiddled(load_row(rows + (i + r * part) * ROW_FLOATS), twiddles, r);
        transform(x, radix);
        UNROLLED_FOR (int r = 0; r < radix; r++) {
            if (!out)
                store_row(rows + (i + r * part) * ROW_FLOATS, x[r]);
            else if (i + r * part < kept)
                store_pairs(out + (i + r * part) * ROW_FLOATS, (row){x[r].re, -x[r].im});
        }
    }
}

/* From the last pass forwards to the first one back. `table` holds the twiddles of these LANES
 * rows, and then as many rows of the response. */
INLINE void turn_back(float *rows, const float *table)
{
    row x[LANES];
    UNROLLED_FOR (ptrdiff_t i = 0; i < LANES; i++)
        x[i] = load_row(rows + i * ROW_FLOATS);
    transform(x, LANES);
    UNROLLED_FOR (ptrdiff_t i = 0; i < LANES; i++)
        x[i] = times(x[i], load_row(table + i * ROW_FLOATS));
    transpose_rows(x);
    transform(x, LANES);
    UNROLLED_FOR (ptrdiff_t l = 0; l < LANES; l++)
        x[l] = conjugate_times(x[l], load_row(table + (LANES + l) * ROW_FLOATS));
    transform(x, LANES);
    transpose_rows(x);
    UNROLLED_FOR (ptrdiff_t i = 0; i < LANES; i++)
        x[i] = times(x[i], load_row(table + i * ROW_FLOATS));
    transform(x, LANES);
    UNROLLED_FOR (ptrdiff_t i = 0; i < LANES; i++)
        store_row(rows + i * ROW_FLOATS, x[i]);
}

typedef struct convolution {
    float *work;
    const float *table;
    const float *next_in, *out; /* fetched into the cache on the way, which hides their latency */
} convolution;

/* Between the first pass and the last, each has a radix of 8. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than there are passes
static void convolve_rows(const convolution *c, const fft_pass *pass, ptrdiff_t first)
{
    float *rows = c->work + first * ROW_FLOATS;
    if (pass->length == LANES) {
        for (ptrdiff_t i = first * ROW_FLOATS; i < (first + LANES) * ROW_FLOATS; i += 16) {
            __builtin_prefetch(c->next_in + i, 0, 2);
            __builtin_prefetch(c->out + i, 0, 2);
        }
        turn_back(rows, c->table + 2 * first * ROW_FLOATS);
        return;
    }
    split_rows(pass, rows, pass->length);
    for (ptrdiff_t done = 0; done < pass->length; done += pass[1].length)
        convolve_rows(c, pass + 1, first + done);
    merge_by(pass, rows, NULL, 0, 8);
}

__attribute__((nonnull)) void OF_WIDTH(convolve)(const vector_fft *fft, const float *table,
                                                 const float *in, float *work, float *out,
                                                 int64_t count)
{
    const fft_pass *pass = fft->columns.passes;
    const convolution c = {work, table, in + (ptrdiff_t)pass->length * ROW_FLOATS, out};
    split_input(pass, (fft_input){in}, work);
    for (ptrdiff_t done = 0; done < pass->length; done += pass[1].length)
        convolve_rows(&c, pass + 1, done);
    if (pass->radix == 2)
        merge_by(pass, work, out, count / LANES, 2);
    else if (pass->radix == 4)
        merge_by(pass, work, out, count / LANES, 4);
    else
        merge_by(pass, work, out, count / LANES, 8);
}
