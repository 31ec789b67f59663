// What the forms of filter share: how they mix and store outputs, and how one is chosen.
#pragma once

#include "kernels/common/phase.h"
#include "kernels/cuda/samples.cuh"
#include "kernels/ops/fir.h"

struct FirOutput {
    const uint64_t *steps; // on the device; or null
    int filters, decim;
    uint64_t newest_index; // of the last sample under output 0
    int32_t fraction;
    int count;
    void *values;
    int64_t stride;
    bool is_complex;

    FirOutput(const iqf_input_spec &in_spec, const iqf_fir &fir, const iqf_work &work)
        : steps(fir.steps), filters(fir.filters), decim(fir.decim),
          newest_index(work.in_index + work.start + fir.length - 1), fraction(work.in_fraction),
          count(int(work.items)), values(work.out), stride(work.out_stride),
          is_complex(iqf_fir_gives_complex(&in_spec, &fir))
    {
    }

    // The filter's oscillator, `later` samples after that one.
    __device__ float2 oscillator(int filter, int64_t later) const
    {
        return phasor_of_phase(phase_at(steps[filter], newest_index + later, fraction));
    }

    __device__ void store(int channel, int filter, int m, float2 y) const
    {
        store_sample(values, (int64_t(channel) * filters + filter) * stride + m, is_complex, y);
    }

    // For the result of turned taps.
    __device__ void mix_and_store(int channel, int filter, int m, float2 y) const
    {
        store(channel, filter, m, steps ? oscillator(filter, int64_t(m) * decim) * y : y);
    }
};

struct FirForm {
    bool uses_fft;
    bool needs_turned_taps; // see iqf_fir_turn

    // The time for one output of one filter, in that of one thread's instruction on a full card; or
    // infinity for a filter that the form cannot run. The constants in these are measured.
    double (*time)(const iqf_input_spec &, const iqf_fir &);
    iqf_status (*create)(iqf_device *, const iqf_input_spec *, const iqf_fir &, iqf_op **);
};

FirForm sliding_fir(), tiled_fir(), polyphase_fir(), fast_fir(), long_fir();

// The head of each form's operation.
class FirOp : public CudaOp
{
  public:
    using CudaOp::CudaOp;

  protected:
    iqf_status keep(const iqf_fir &parameters)
    {
        fir = parameters;
        fir.taps = nullptr;
        return fir.steps ? store(fir.steps, parameters.steps, fir.filters) : IQF_OK;
    }

    // For a kernel whose blocks stride over `tiles` of each filter and channel. In a single wave,
    // the filters pass over the input together and share it in the cache.
    dim3 resident_grid(int64_t tiles) const
    {
        const int64_t share = std::max(1, resident_blocks / (fir.filters * in_spec.channels));
        return dim3(unsigned(std::min(tiles, share)), fir.filters, in_spec.channels);
    }

    iqf_fir fir; // its steps are on the device
};

template <class Op>
iqf_status create_fir(iqf_device *device, const iqf_input_spec *in_spec, const iqf_fir &fir,
                      iqf_op **op)
{
    return create_op<Op>(device, in_spec, &fir, op);
}
