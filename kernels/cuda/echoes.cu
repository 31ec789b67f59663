// Finds echoes, a block for each slab.
#include "kernels/cuda/team_op.cuh"
#include "kernels/studies/echoes.h"

namespace
{

__global__ void __launch_bounds__(team_threads)
    find_echoes(const __grid_constant__ iqf_echoes how, const __grid_constant__ iqf_feed feed,
                const __grid_constant__ iqf_work work, TeamMemory memory)
{
    for (int64_t task = blockIdx.x; task < work.items * feed.channels; task += gridDim.x)
        echoes_task(&how, &feed, &work, task, memory.mine(), nullptr);
}

class EchoFinder : public TeamOp
{
  public:
    using TeamOp::TeamOp;

    iqf_status set_up(const iqf_echoes &parameters)
    {
        echo_window sizes;
        how = parameters;
        return reserve("find_echoes", find_echoes, echo_lay_out(&sizes, nullptr, &how));
    }

  private:
    iqf_status run(const iqf_work &work) override
    {
        return launch(find_echoes, teams_for(work.items * feed.channels), team_threads, how, feed,
                      work, memory);
    }

    iqf_echoes how;
};

} // namespace

iqf_status cuda_echoes(iqf_device *device, const iqf_feed *feed, const iqf_echoes *how, iqf_op **op)
{
    return create_op<EchoFinder>(device, feed, op, *how);
}
