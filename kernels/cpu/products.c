#include "kernels/cpu/products.h"

#include <string.h>

#include "kernels/device/memory.h"

iqf_status products_store_taps(iqf_device *device, const float *taps, int64_t filters,
                               int64_t length, bool is_complex, int64_t repeat, int64_t row,
                               float **stored)
{
    const int64_t parts = is_complex ? 2 : 1;
    const size_t bytes = filters * parts * row * sizeof(float);
    IQF_TRY(iqf_device_allocate(device, bytes, stored));
    memset(*stored, 0, bytes);
    for (int64_t f = 0; f < filters; f++)
        for (int64_t part = 0; part < parts; part++)
            for (int64_t k = 0; k < length * repeat; k++)
                (*stored)[(f * parts + part) * row + k] =
                    taps[(f * length + k / repeat) * parts + part];
    return IQF_OK;
}
