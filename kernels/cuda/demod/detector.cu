// The magnitude, the real part or the phase step of each sample.
#include "kernels/common/phase_step.h"
#include "kernels/cuda/samples.cuh"
#include "kernels/ops/detector.h"

namespace
{

// Each thread takes several values, a block apart, so that enough loads are in flight to fill DRAM.
constexpr int values_a_thread = 8;
constexpr int values_a_block = values_a_thread * block_threads;

template <iqf_detector_kind Kind>
__global__ void detect(Input input, int count, float gain, float *out, int64_t out_stride)
{
    const int first = blockIdx.x * values_a_block + threadIdx.x, channel = blockIdx.y;
    float2 x[values_a_thread], next[values_a_thread];
    const int begin = input.start + blockIdx.x * values_a_block;
    const bool is_inside = begin >= 0 && begin + values_a_block < input.count;
    input.with_channel(channel, [&](auto samples) {
        load_spaced(samples, input.start + first, block_threads, input.count, is_inside, x);
        if constexpr (Kind == IQF_PHASE_STEP)
            load_spaced(samples, input.start + first + 1, block_threads, input.count, is_inside,
                        next);
    });
    out = as_base(out + channel * out_stride + first);
#pragma unroll
    for (int step = 0; step < values_a_thread; step++) {
        float y = x[step].x;
        if constexpr (Kind == IQF_PHASE_STEP)
            y = phase_step_between(x[step].x, x[step].y, next[step].x, next[step].y);
        else if constexpr (Kind == IQF_MAGNITUDE)
            y = input.format.is_complex ? sqrtf(power_of(x[step])) : fabsf(y);
        if (step * block_threads < count - first)
            out[step * block_threads] = gain * y;
    }
}

class Detector : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_detector &detector)
    {
        gain = detector.gain;
        function = detector.kind == IQF_MAGNITUDE   ? detect<IQF_MAGNITUDE>
                   : detector.kind == IQF_REAL_PART ? detect<IQF_REAL_PART>
                                                    : detect<IQF_PHASE_STEP>;
        return describe(detector_name(detector.kind), function);
    }

  private:
    iqf_status run(const iqf_work &work) override
    {
        cost_of_detector(cost, &in_spec, work.items);
        return launch(function, dim3(blocks_for(work.items, values_a_block), in_spec.channels),
                      block_threads, Input(in_spec, work), int(work.items), gain,
                      static_cast<float *>(work.out), work.out_stride);
    }

    void (*function)(Input, int, float, float *, int64_t);
    float gain;
};

} // namespace

CUDA_OPERATION(detector, create_op<Detector>)
