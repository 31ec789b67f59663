/* The transform that vector_fft.h describes. Its rows keep real and imaginary parts apart. */
#include "kernels/cpu/vector/passes.h"

/* The transforms across the lanes, for a vector's worth of bins at a time. A last vector that is
 * not full overlaps the one before. */
INLINE void finish(const vector_fft *fft, const float *work, float *out, bool adds_power)
{
    const ptrdiff_t rows = fft->columns.length;
    for (ptrdiff_t done = 0; done < rows; done += LANES) {
        const ptrdiff_t k = IQF_MIN(done, rows - LANES);
        const floats is_new = lanes_from((int)(done - k));
        row x[LANES];
        UNROLLED_FOR (ptrdiff_t i = 0; i < LANES; i++)
            x[i] = times(load_row(work + (ptrdiff_t)fft->columns.position[k + i] * ROW_FLOATS),
                         load_row(fft->twiddles + (k + i) * ROW_FLOATS));
        transpose_rows(x);
        transform(x, LANES);
        UNROLLED_FOR (ptrdiff_t l = 0, bin = k; l < LANES; l++, bin += rows) {
            if (adds_power)
                store(out + bin, load(out + bin) + is_new * reordered(power_of(x[l])));
            else
                store_pairs(out + 2 * bin, x[l]);
        }
    }
}

void OF_WIDTH(fft)(const vector_fft *fft, const fft_input *in, float *work, float *out,
                   bool adds_power)
{
    split_input(fft->columns.passes, *in, work);
    OF_WIDTH(finish_columns)(&fft->columns, fft->columns.passes + 1, work, fft->columns.length);
    if (adds_power)
        finish(fft, work, out, true);
    else
        finish(fft, work, out, false);
}
