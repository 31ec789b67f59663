// Overlap-save through cuFFT, for filters too long for fir_long.cu. fir_fast.cu says why forward
// transforms serve both ways. In each kernel blockIdx.y is the job.
#include "kernels/cuda/fft/batched_fft.cuh"
#include "kernels/cuda/filter/fir_segments.cuh"

namespace
{

constexpr int points = 8; // a thread, a block apart
constexpr int points_a_block = points * block_threads;

__device__ int first_point()
{
    return blockIdx.x * points_a_block + threadIdx.x;
}

__device__ int64_t first_point_of(int job)
{
    return int64_t(job) * gridDim.x * points_a_block + first_point();
}

__global__ void load_segments(Input input, FirJobs jobs, float2 *buffer)
{
    const int start = input.start + jobs.first_output(blockIdx.y) * jobs.decim + first_point();
    float2 x[points];
    input.with_channel(jobs.channel(blockIdx.y), [&](auto samples) {
        load_spaced(samples, start, block_threads, input.count, false, x);
    });
#pragma unroll
    for (int i = 0; i < points; i++)
        buffer[first_point_of(blockIdx.y) + i * block_threads] = x[i];
}

__global__ void multiply_spectra(FirJobs jobs, const float2 *__restrict__ responses,
                                 float2 *__restrict__ buffer)
{
    responses += first_point_of(jobs.filter(blockIdx.y));
    buffer += first_point_of(blockIdx.y);
#pragma unroll
    for (int i = 0; i < points_a_block; i += block_threads)
        buffer[i] = conjugate(buffer[i]) * responses[i];
}

// Here a point is an output.
__global__ void store_outputs(const float2 *buffer, int64_t size, FirJobs jobs, FirOutput out)
{
    const int job = blockIdx.y, channel = jobs.channel(job), filter = jobs.filter(job);
    const int first = jobs.first_output(job), count = min(jobs.step, out.count - first);
#pragma unroll
    for (int i = 0; i < points; i++)
        if (const int m = first_point() + i * block_threads; m < count)
            out.mix_and_store(channel, filter, first + m,
                              conjugate(__ldg(buffer + job * size + m * out.decim)));
}

// The overlap is at most a quarter, unless a call is too short to fill that.
int64_t size_for(const iqf_input_spec &in_spec, const iqf_fir &fir)
{
    const int64_t wanted =
        fir.length - 1 +
        std::min(3 * (fir.length - int64_t(1)), in_spec.max_items * fir.decim + 16);
    int64_t size = points_a_block;
    while (size < wanted)
        size *= 2;
    return size;
}

class CufftFir : public BatchedFir
{
  public:
    using BatchedFir::BatchedFir;

    iqf_status set_up(const iqf_fir &parameters)
    {
        IQF_TRY(keep(parameters, size_for(in_spec, parameters)));
        IQF_TRY(describe("fir_cufft", multiply_spectra));
        buffer_passes = 8;
        IQF_TRY(fft.set_up(device, int(segment), batch));
        IQF_TRY(allocate(responses, fir.filters * segment));
        const float2 *taps;
        IQF_TRY(store_taps(parameters.taps, taps));
        for (FirJobs jobs = {0, 1, fir.filters, 0, 1}; jobs.first < fir.filters;
             jobs.first += batch) {
            const unsigned count = unsigned(std::min(batch, fir.filters - jobs.first));
            IQF_TRY(transform(Input(taps, fir.length), jobs, count));
            CUDA_TRY(cudaMemcpyAsync, responses + jobs.first * segment, fft.buffer,
                     count * segment * sizeof(float2), cudaMemcpyDeviceToDevice, stream());
        }
        return IQF_OK;
    }

  private:
    iqf_status transform(const Input &input, const FirJobs &jobs, unsigned count)
    {
        IQF_TRY(launch(load_segments, dim3(blocks_for(segment, points_a_block), count),
                       block_threads, input, jobs, fft.buffer));
        return fft.run(cost);
    }

    iqf_status run_batch(const iqf_work &work, const FirJobs &jobs, unsigned count) override
    {
        IQF_TRY(transform(Input(in_spec, work), jobs, count));
        IQF_TRY(launch(multiply_spectra, dim3(blocks_for(segment, points_a_block), count),
                       block_threads, jobs, responses, fft.buffer));
        IQF_TRY(fft.run(cost));
        return launch(store_outputs, dim3(blocks_for(jobs.step, points_a_block), count),
                      block_threads, fft.buffer, segment, jobs, FirOutput(in_spec, fir, work));
    }

    BatchedFft fft;
    float2 *responses; // [filters][segment]
};

double time_of(const iqf_input_spec &in_spec, const iqf_fir &fir)
{
    const int64_t size = size_for(in_spec, fir);
    if (fir.length <= longest_column_fir ||
        (fir.method == IQF_FIR_AUTO && sizeof(float2) * size * fir.filters > most_response_bytes))
        return INFINITY;
    return 1100.0 * size / double(std::min<int64_t>(step_of(fir, size), in_spec.max_items));
}

} // namespace

FirForm cufft_fir()
{
    return {true, true, time_of, create_fir<CufftFir>};
}
