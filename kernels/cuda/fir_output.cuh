// The last step of both kinds of filter: mixing each output, and storing it.
#pragma once

#include "kernels/cuda/samples.cuh"
#include "kernels/phase.h"

struct FirOutput {
    const uint64_t *steps; // on the device; or null
    int filters, decim;
    uint64_t newest_index; // of the last sample under output 0
    int32_t fraction;
    int count;
    void *values;
    int64_t stride;
    bool is_complex;

    FirOutput(const iqf_feed &feed, const iqf_fir &fir, const iqf_work &work)
        : steps(fir.steps), filters(fir.filters), decim(fir.decim),
          newest_index(work.in_index + work.start + fir.length - 1), fraction(work.in_fraction),
          count(int(work.items)), values(work.out), stride(work.out_stride),
          is_complex(iqf_fir_gives_complex(&feed, &fir))
    {
    }

    __device__ void store(int channel, int filter, int m, float2 y) const
    {
        if (steps) { // the top 32 bits of the phase are plenty for a float
            const uint64_t phase =
                phase_at(steps[filter], newest_index + uint64_t(m) * decim, fraction);
            y = multiply_add(phasor(float(int32_t(phase >> 32)) * 0x1p-32f), y, {0, 0});
        }
        const int64_t place = (int64_t(channel) * filters + filter) * stride + m;
        if (is_complex)
            static_cast<float2 *>(values)[place] = y;
        else
            static_cast<float *>(values)[place] = y.x;
    }
};

constexpr int fast_fir_size = 4096;
constexpr int longest_fast_fir = fast_fir_size - 511; // leaves 512 outputs a transform

iqf_status create_fast_fir(iqf_device *, const iqf_feed *, const iqf_fir &, iqf_op **);
