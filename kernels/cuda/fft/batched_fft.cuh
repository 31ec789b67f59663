// Forward transforms of any size, in place in a buffer of their own, through cuFFT.
#pragma once

#include <cufft.h>

#include "kernels/cuda/backend.cuh"

class BatchedFft
{
  public:
    ~BatchedFft();

    // A real transform makes size / 2 + 1 bins of `size` floats, and cannot run in place. Its size
    // must be even: otherwise cuFFT pairs the rows, and a loud one spoils its neighbour.
    iqf_status set_up(iqf_device *device, int size, int64_t count, bool is_real = false);

    // Always transforms all of them, so what a caller does not fill soon holds infinities.
    iqf_status run(iqf_cost *cost) const
    {
        return run(cost, buffer);
    }

    // The same, from the buffer to other memory.
    iqf_status run(iqf_cost *cost, float2 *out) const;

    // The traffic of filling the buffer, transforming it and reading it.
    double round_trip_bytes() const
    {
        return 4.0 * sizeof(float2) * points;
    }

    float2 *buffer; // [count][size]

  private:
    cufftHandle plan;
    bool has_plan = false, is_real;
    int64_t points;
};
