// AGC, squelch and the stereo decoder. A block takes a measure or scales a cell, and a thread finds
// a gain.
#include "kernels/audio/gain_control.h"
#include "kernels/cuda/backend.cuh"

namespace
{

__global__ void take_measures(const __grid_constant__ gain_passes passes, iqf_work work)
{
    take_measure(&passes, &work, blockIdx.y, blockIdx.x);
}

__global__ void find_gains(const __grid_constant__ gain_passes passes)
{
    const int number = blockIdx.x * block_threads + threadIdx.x;
    if (number < passes.call.gains)
        find_gain(&passes, blockIdx.y, number);
}

__global__ void scale_cells(const __grid_constant__ gain_passes passes, iqf_work work)
{
    scale_cell(&passes, &work, blockIdx.y, blockIdx.x);
}

class GainControl : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_gain_control &how)
    {
        passes.how = how;
        passes.format = in_spec.format;
        for (border_ring *ring : {&passes.measures, &passes.gains}) {
            ring->size = gain_control_ring(&how, &in_spec);
            IQF_TRY(allocate(ring->values, ring->size * in_spec.channels));
        }
        const double a_cell = 10.0 * (how.past + how.squelch.points * how.squelch.most_lag);
        most_items = items_a_launch((200 + a_cell / how.cell) * in_spec.channels);
        return describe(gain_control_name(how.kind), take_measures);
    }

  private:
    iqf_status run(const iqf_work &work) override
    {
        if (work.items == 0)
            return IQF_OK;
        const gain_call call = passes.call = gain_control_call(&passes.how, &work, &measured);
        const unsigned channels = in_spec.channels;
        cost_of_gain_control(cost, &in_spec, &passes.how, &call, work.items);
        if (call.measures > 0)
            IQF_TRY(
                launch(take_measures, dim3(call.measures, channels), block_threads, passes, work));
        IQF_TRY(launch(find_gains, dim3(blocks_for(call.gains), channels), block_threads, passes));
        return launch(scale_cells, dim3(call.gains - 1, channels), block_threads, passes, work);
    }

    gain_passes passes = {};
    int64_t measured = 0;
};

} // namespace

CUDA_OPERATION(gain_control, create_op<GainControl>)
