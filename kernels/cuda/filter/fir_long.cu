// Overlap-save for filters too long for one block's transform. A segment is a matrix of 16 or 64
// rows, as in columns.cuh. The way back takes the same steps in reverse, so the bins never need to
// be put in order, and the two transforms of a row share a kernel with the product between them.
// That makes three passes over a batch of segments. fir_fast.cu says why forward transforms serve
// both ways.
#include "kernels/cuda/fft/columns.cuh"
#include "kernels/cuda/fft/wide_fft.cuh"
#include "kernels/cuda/filter/fir_segments.cuh"

namespace
{

using Fft = WideFft;
constexpr int columns = Fft::size;

// One thread a column. blockIdx.y is the job.
template <int R>
__global__ void __launch_bounds__(block_threads)
    enter_columns(Input input, FirJobs jobs, float2 *buffer)
{
    const int column = blockIdx.x * block_threads + threadIdx.x, job = blockIdx.y;
    const int start = input.start + jobs.first_output(job) * jobs.decim + column;
    float2 x[R];
    input.with_channel(jobs.channel(job), [&](auto samples) {
        load_spaced(samples, start, columns, input.count, false, x);
    });
    small_fft(x, NoTwiddles{});
    turn_column(x, column, R * columns);
#pragma unroll
    for (int k = 0; k < R; k++)
        buffer[(int64_t(job) * R + k) * columns + column] = x[k];
}

// One block a row. Without responses it stops after the first transform, which is how they are
// made.
__global__ void __launch_bounds__(block_threads, 2)
    fir_long_rows(FirJobs jobs, const float2 *responses, float2 *buffer)
{
    __shared__ Fft::Shared shared;
    const int t = threadIdx.x, job = blockIdx.y;
    float2 *row = buffer + (int64_t(job) * gridDim.x + blockIdx.x) * columns + t, x[Fft::points];
#pragma unroll
    for (int i = 0; i < Fft::points; i++)
        x[i] = row[i * Fft::threads];
    const Fft fft(shared, t);
    fft.to_swapped(x, false);
    if (responses) {
        responses += (int64_t(jobs.filter(job)) * gridDim.x + blockIdx.x) * columns + t;
#pragma unroll
        for (int i = 0; i < Fft::points; i++)
            x[i] = conjugate(x[i]) * __ldg(responses + i * Fft::threads);
        fft.to_plain(x);
    }
#pragma unroll
    for (int i = 0; i < Fft::points; i++)
        row[i * Fft::threads] = x[i];
}

// Not inlined: a copy for each of a column's points would be most of the kernel.
__device__ __noinline__ void store_if_kept(const FirOutput &out, int channel, int filter, int first,
                                           unsigned n, float2 y)
{
    if (n % out.decim == 0)
        out.mix_and_store(channel, filter, first + n / out.decim, y);
}

template <int R>
__global__ void __launch_bounds__(block_threads)
    leave_columns(const float2 *buffer, FirJobs jobs, const __grid_constant__ FirOutput out)
{
    const int column = blockIdx.x * block_threads + threadIdx.x, job = blockIdx.y;
    float2 x[R];
#pragma unroll
    for (int k = 0; k < R; k++)
        x[k] = buffer[(int64_t(job) * R + k) * columns + column];
    turn_column(x, column, R * columns);
    small_fft(x, NoTwiddles{});

    const int first = jobs.first_output(job), channel = jobs.channel(job),
              filter = jobs.filter(job);
    const int last = (min(jobs.step, out.count - first) - 1) * out.decim;
    if (out.decim == 1 && !out.steps) {
#pragma unroll
        for (int r = 0; r < R; r++)
            if (r * columns + column <= last)
                out.store(channel, filter, first + r * columns + column, conjugate(x[r]));
    } else {
#pragma unroll
        for (int r = 0; r < R; r++)
            if (r * columns + column <= last)
                store_if_kept(out, channel, filter, first, r * columns + column, conjugate(x[r]));
    }
}

int rows_for(const iqf_fir &fir)
{
    return fir.length <= 4 * columns + 1 ? 16 : 64;
}

class LongFir : public BatchedFir
{
  public:
    using BatchedFir::BatchedFir;

    iqf_status set_up(const iqf_fir &parameters)
    {
        rows = rows_for(parameters);
        IQF_TRY(keep(parameters, rows * columns));
        IQF_TRY(describe("fir_long", fir_long_rows));
        buffer_passes = 4;
        enter = rows == 16 ? enter_columns<16> : enter_columns<64>;
        leave = rows == 16 ? leave_columns<16> : leave_columns<64>;
        IQF_TRY(allocate(buffer, batch * segment));
        IQF_TRY(allocate(responses, fir.filters * segment));
        const float2 *taps;
        IQF_TRY(store_taps(parameters.taps, taps));
        const FirJobs jobs = {0, 1, fir.filters, 0, 1};
        IQF_TRY(launch(enter, dim3(columns / block_threads, fir.filters), block_threads,
                       Input(taps, fir.length), jobs, responses));
        return launch(fir_long_rows, dim3(rows, fir.filters), block_threads, jobs, nullptr,
                      responses);
    }

  private:
    iqf_status run_batch(const iqf_work &work, const FirJobs &jobs, unsigned count) override
    {
        const dim3 by_column(columns / block_threads, count);
        IQF_TRY(launch(enter, by_column, block_threads, Input(in_spec, work), jobs, buffer));
        IQF_TRY(launch(fir_long_rows, dim3(rows, count), block_threads, jobs, responses, buffer));
        return launch(leave, by_column, block_threads, buffer, jobs, FirOutput(in_spec, fir, work));
    }

    int rows;
    void (*enter)(Input, FirJobs, float2 *);
    void (*leave)(const float2 *, FirJobs, FirOutput);
    float2 *buffer, *responses; // [batch][segment] and [filters][segment]
};

double time_of(const iqf_input_spec &in_spec, const iqf_fir &fir)
{
    if (fir.length > longest_column_fir)
        return INFINITY;
    if (fir.method == IQF_FIR_AUTO &&
        sizeof(float2) * rows_for(fir) * columns * fir.filters > most_response_bytes)
        return INFINITY;
    return (rows_for(fir) == 16 ? 450.0 : 550.0) * rows_for(fir) * columns /
           double(std::min<int64_t>(step_of(fir, rows_for(fir) * columns), in_spec.max_items));
}

} // namespace

FirForm long_fir()
{
    return {true, true, time_of, create_fir<LongFir>};
}
