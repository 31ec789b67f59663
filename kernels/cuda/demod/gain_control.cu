// AGC, squelch and the stereo decoder. A warp summarises or scales a cell, a block scores a border,
// and a thread finds a gain. blockIdx.y is the channel.
#include <vector>

#include "kernels/audio/gain_control.h"
#include "kernels/cuda/backend.cuh"

namespace
{

constexpr int cells_a_block = block_threads / 32;
constexpr int scoring_threads = 128; // one for each of the usual lags

// Calls use(format, number) for the warp's cell, with a format that the compiler knows unless its
// samples are bytes.
template <class Use>
__device__ __forceinline__ void with_cell(iqf_format format, int cells, Use use)
{
    const int number = blockIdx.x * cells_a_block + threadIdx.x / 32;
    if (number >= cells)
        return;
    if (format.scalar == IQF_F32 && format.is_complex)
        use(iqf_format{IQF_F32, true}, number);
    else if (format.scalar == IQF_F32)
        use(iqf_format{IQF_F32, false}, number);
    else if (!format.is_complex)
        use(iqf_format{IQF_I16, false}, number);
    else
        use(iqf_format{format.scalar, true}, number);
}

template <iqf_gain_kind Kind>
__global__ void summarise_cells(const __grid_constant__ gain_passes passes, iqf_work work)
{
    with_cell(passes.format, passes.call.cells, [&](iqf_format format, int number) {
        summarise_cell(&passes, &work, Kind, format, blockIdx.y, number);
    });
}

__global__ void score_borders(const __grid_constant__ gain_passes passes, iqf_work work)
{
    score_border(&passes, &work, blockIdx.y, blockIdx.x);
}

__global__ void find_gains(const __grid_constant__ gain_passes passes)
{
    const int number = blockIdx.x * block_threads + threadIdx.x;
    if (number < passes.call.gains)
        find_gain(&passes, blockIdx.y, number);
}

template <bool IsStereo>
__global__ void scale_cells(const __grid_constant__ gain_passes passes, iqf_work work)
{
    with_cell(passes.format, passes.call.gains - 1, [&](iqf_format format, int number) {
        scale_cell(&passes, &work, IsStereo, format, blockIdx.y, number);
    });
}

template <iqf_gain_kind Kind>
class GainControl : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_gain_control &how)
    {
        passes.how = how;
        passes.format = in_spec.format;
        passes.ring.size = gain_control_ring(&how, &in_spec);
        IQF_TRY(allocate(passes.ring.values,
                         int64_t(passes.ring.size) * RING_PARTS * in_spec.channels));
        if (Kind == IQF_AGC) {
            std::vector<float> weights(agc_weight_count(&how));
            fill_agc_weights(&how, weights.data());
            IQF_TRY(store(passes.weights, weights.data(), weights.size()));
        }
        const double a_cell = 10.0 * (how.past + how.squelch.points * how.squelch.most_lag);
        most_items = items_a_launch((200 + a_cell / how.cell) * in_spec.channels);
        return describe(gain_control_name(Kind), scale_cells<is_stereo>);
    }

  private:
    static constexpr bool is_stereo = Kind == IQF_STEREO_DECODER;

    iqf_status run(const iqf_work &work) override
    {
        if (work.items == 0)
            return IQF_OK;
        const gain_call call = passes.call = gain_control_call(&passes.how, &work, &scored);
        const unsigned channels = in_spec.channels;
        cost_of_gain_control(cost, &in_spec, &passes.how, &call, work.items);
        if (call.cells > 0)
            IQF_TRY(launch(summarise_cells<Kind>,
                           dim3(blocks_for(call.cells, cells_a_block), channels), block_threads,
                           passes, work));
        if (Kind == IQF_SIGNAL_SQUELCH && call.scores > 0)
            IQF_TRY(
                launch(score_borders, dim3(call.scores, channels), scoring_threads, passes, work));
        IQF_TRY(launch(find_gains, dim3(blocks_for(call.gains), channels), block_threads, passes));
        return launch(scale_cells<is_stereo>,
                      dim3(blocks_for(call.gains - 1, cells_a_block), channels), block_threads,
                      passes, work);
    }

    gain_passes passes = {};
    int64_t scored = 0;
};

} // namespace

static iqf_status create_gain_control(iqf_device *device, const iqf_input_spec *in_spec,
                                      const iqf_gain_control *how, iqf_op **op)
{
    if (how->kind == IQF_AGC)
        return create_op<GainControl<IQF_AGC>>(device, in_spec, how, op);
    if (how->kind == IQF_LEVEL_SQUELCH)
        return create_op<GainControl<IQF_LEVEL_SQUELCH>>(device, in_spec, how, op);
    if (how->kind == IQF_SIGNAL_SQUELCH)
        return create_op<GainControl<IQF_SIGNAL_SQUELCH>>(device, in_spec, how, op);
    return create_op<GainControl<IQF_STEREO_DECODER>>(device, in_spec, how, op);
}

CUDA_OPERATION(gain_control, create_gain_control)
