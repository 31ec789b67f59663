#include "kernels/cpu/prime_factor_fft.h"

#include <math.h>
#include <string.h>

#include "kernels/device/memory.h"

bool prime_factor_fft_suits(int size)
{
    return size > PRIME_FACTOR && size % PRIME_FACTOR == 0 && column_fft_suits(size / PRIME_FACTOR);
}

iqf_status prime_factor_fft_plan(prime_factor_fft *fft, iqf_device *device, int lanes, int size)
{
    const int rows = size / PRIME_FACTOR, roots = PRIME_HALF * PRIME_HALF;
    *fft = (prime_factor_fft){size, 2 * PRIME_HALF * rows, lanes};
    IQF_TRY(iqf_device_allocate(device, roots * sizeof(float), &fft->cosines));
    IQF_TRY(iqf_device_allocate(device, roots * sizeof(float), &fft->sines));
    for (int i = 0; i < roots; i++) {
        const int n = i / PRIME_HALF, k = i % PRIME_HALF;
        fft->cosines[i] = (float)cos(2 * M_PI * n * k / PRIME_FACTOR);
        fft->sines[i] = (float)sin(2 * M_PI * n * k / PRIME_FACTOR);
    }
    IQF_TRY(iqf_device_allocate(device, size * sizeof(int32_t), &fft->slot_of));
    for (int a = 0; a < rows; a++) {
        for (int b = 0; b < PRIME_FACTOR; b++) {
            const int lane = b < PRIME_HALF ? b : PRIME_HALF + PRIME_FACTOR - b;
            fft->slot_of[(PRIME_FACTOR * a + rows * b) % size] =
                (lane / lanes * rows + a) * lanes + lane % lanes;
        }
    }
    return column_fft_plan(&fft->columns, device, lanes, rows);
}

void prime_factor_fft_arrange(const prime_factor_fft *fft, const float *pairs, float *out)
{
    memset(out, 0, fft->slots * sizeof(float[2]));
    for (ptrdiff_t n = 0; n < fft->size; n++) {
        const ptrdiff_t slot = fft->slot_of[n], real = 2 * slot - (slot & (fft->lanes - 1));
        out[real] = pairs[2 * n];
        out[real + fft->lanes] = pairs[2 * n + 1];
    }
}
