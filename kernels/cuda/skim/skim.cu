// The skimmer. Each step is a kernel, whose blocks take its jobs in order until none is left.
#include "kernels/cuda/backend.cuh"
#include "kernels/skim/skimmer.h"

namespace
{

constexpr int own_depth = 3;
constexpr int most_tasks = 32; // of a batch, which fill a large card
constexpr int decoding_threads = 128;

// Most find no candidate, and the rest take milliseconds.
constexpr int decoding_jobs_a_block = 24;

template <skim_step Step>
using Space = std::conditional_t<
    Step == STEP_DECODE, decode_space,
    std::conditional_t<
        Step == STEP_SUBTRACT, fit_space,
        std::conditional_t<Step == STEP_SEARCH || Step == STEP_FLOOR, search_space, char>>>;

constexpr int threads_of(skim_step step)
{
    return step == STEP_DECODE ? decoding_threads : step == STEP_TRANSFORM ? 1024 : block_threads;
}

struct Jobs {
    int first, end;
    int *taken; // beyond the first of each block
    skim_scratch *scratch;
};

template <skim_step Step, int Threads = threads_of(Step)>
__global__ void __launch_bounds__(Threads, Step == STEP_DECODE ? 5 : 1)
    run_jobs(const __grid_constant__ skim_batch batch, Jobs jobs)
{
    __shared__ Space<Step> space;
    __shared__ int next;
    for (int job = jobs.first + blockIdx.x; job < jobs.end; job = next) {
        run_job(&batch, Step, job, jobs.scratch + blockIdx.x, nullptr, &space);
        ONE_THREAD ()
            next = jobs.first + gridDim.x + atomicAdd(jobs.taken, 1);
    }
}

template <int... Steps>
auto kernel_of(skim_step step, std::integer_sequence<int, Steps...>)
{
    void (*const kernels[])(skim_batch, Jobs) = {run_jobs<skim_step(Steps)>...};
    return kernels[step];
}

class Skim : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_skim &skim)
    {
        IQF_TRY(describe("skim", run_jobs<STEP_DECODE>, 0, decoding_threads));
        blocks = int(std::clamp<int64_t>(device->limit_bytes / 8 / sizeof(skim_scratch), 1,
                                         resident_blocks));
        IQF_TRY(allocate(jobs.scratch, blocks));
        IQF_TRY(allocate(jobs.taken, 1));
        steps.op = this;
        steps.run_step = [](void *self, const skim_batch *batch, skim_step step) {
            return static_cast<Skim *>(self)->run_step(*batch, step);
        };
        return skimmer_plan(&steps, device, &in_spec, &skim, own_depth, most_tasks);
    }

  private:
    iqf_status run_step(const skim_batch &batch, skim_step step)
    {
        const int count = batch.tasks * jobs_of_step(&batch, step);
        const int share =
            even_batch(count, step == STEP_DECODE ? decoding_jobs_a_block * blocks : count);
        for (jobs.first = 0; jobs.first < count; jobs.first = jobs.end) {
            jobs.end = std::min(jobs.first + share, count);
            CUDA_TRY(cudaMemsetAsync, jobs.taken, 0, sizeof *jobs.taken, stream());
            IQF_TRY(launch(kernel_of(step, std::make_integer_sequence<int, STEP_COUNT>{}),
                           std::min(blocks, jobs.end - jobs.first), threads_of(step), batch, jobs));
        }
        return IQF_OK;
    }

    iqf_status run(const iqf_work &work) override
    {
        return skimmer_run(&steps, &work);
    }

    skimmer steps = {};
    Jobs jobs = {};
    int blocks;
};

} // namespace

CUDA_OPERATION(skim, create_op<Skim>)
