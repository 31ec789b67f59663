#include "kernels/cpu/vector_fft.h"

#include <complex.h>
#include <math.h>

#include "kernels/cpu/vector.h"
#include "kernels/device/memory.h"

enum { LARGEST_SIZE = 1 << 20 };

static const int odd_primes[] = {3, 5, 7, 11};

bool column_fft_suits(int length)
{
    for (size_t i = 0; i < IQF_COUNT(odd_primes); i++)
        while (length % odd_primes[i] == 0)
            length /= odd_primes[i];
    return (length & (length - 1)) == 0;
}

/* The largest prime comes last, where a pass has no twiddles. A power of two ends with a radix of
 * `lanes`, since a convolution turns back there. The first pass takes what is left over from powers
 * of eight. */
static int next_radix(int length, int lanes)
{
    if (length % 12 == 6)
        return 6;
    for (size_t i = 0; i < IQF_COUNT(odd_primes) && length % 2 == 1; i++)
        if (length % odd_primes[i] == 0)
            return odd_primes[i];
    const bool is_power_of_two = (length & (length - 1)) == 0;
    if (is_power_of_two && length <= lanes)
        return length;
    const int spare_bits = __builtin_ctz(is_power_of_two ? length / lanes : length) % 3;
    return spare_bits ? 1 << spare_bits : 8;
}

static double complex root(int64_t numerator, int64_t denominator)
{
    return cexp(-2 * M_PI * I * (double)numerator / (double)denominator);
}

static iqf_status plan_pass(fft_pass *pass, iqf_device *device)
{
    const int radix = pass->radix;
    IQF_TRY(iqf_device_allocate(device, pass->length * sizeof(float complex), &pass->twiddles));
    float complex *w = (float complex *)pass->twiddles;
    for (int i = 0; i < pass->length / radix; i++) {
        const double complex step = root(i, pass->length);
        double complex turn = 1;
        for (int r = 1; r < radix; r++)
            *w++ = (float complex)(turn *= step);
    }
    return IQF_OK;
}

iqf_status column_fft_plan(column_fft *fft, iqf_device *device, int lanes, int length)
{
    fft->length = length;
    for (int left = length; left > 1; fft->pass_count++) {
        fft_pass *pass = &fft->passes[fft->pass_count];
        *pass = (fft_pass){next_radix(left, lanes), left};
        IQF_TRY(plan_pass(pass, device));
        left /= pass->radix;
    }
    IQF_TRY(iqf_device_allocate(device, length * sizeof(int32_t), &fft->position));
    for (int k = 0; k < length; k++) {
        fft->position[k] = 0;
        for (int p = 0, left = k; p < fft->pass_count; left /= fft->passes[p++].radix)
            fft->position[k] +=
                left % fft->passes[p].radix * (fft->passes[p].length / fft->passes[p].radix);
    }
    return IQF_OK;
}

iqf_status vector_fft_plan(vector_fft *fft, iqf_device *device, int most_lanes, int size)
{
    const vector_kernels *kernels = vector_kernels_within(most_lanes);
    while (kernels && (size % kernels->lanes != 0 || size < kernels->lanes * kernels->lanes))
        kernels = vector_kernels_within(kernels->lanes - 1);
    if (!kernels || size > LARGEST_SIZE || !column_fft_suits(size))
        return IQF_OK;
    fft->kernels = kernels;
    const int64_t lanes = kernels->lanes, rows = size / lanes;
    IQF_TRY(iqf_device_allocate(device, size * sizeof(float complex), &fft->twiddles));
    for (int64_t k = 0; k < rows; k++) {
        const double complex step = root(k, size);
        double complex turn = 1;
        for (int64_t b = 0; b < lanes; b++, turn *= step) {
            fft->twiddles[2 * k * lanes + POINT_IN_LANE(b, lanes)] = (float)creal(turn);
            fft->twiddles[(2 * k + 1) * lanes + POINT_IN_LANE(b, lanes)] = (float)cimag(turn);
        }
    }
    return column_fft_plan(&fft->columns, device, kernels->lanes, (int)rows);
}

/* For each vector's worth of rows, where the passes leave them: their twiddles, and then their bins
 * of the response, transposed. */
void vector_fft_arrange(const vector_fft *fft, const float *response, float *table)
{
    const int64_t lanes = fft->kernels->lanes, row = 2 * lanes, rows = fft->columns.length;
    for (int64_t k = 0; k < rows; k++) {
        const int64_t i = fft->columns.position[k] % lanes;
        float *group = table + (fft->columns.position[k] - i) * 2 * row;
        for (int64_t n = 0; n < row; n++) {
            const int64_t l = n / 2, part = n % 2;
            group[i * row + n] = fft->twiddles[k * row + n];
            group[(lanes + l) * row + part * lanes + POINT_IN_LANE(i, lanes)] =
                response[2 * (k + l * rows) + part];
        }
    }
}
