// Overlap-save for filters too long for one block's transform. A segment is a matrix of 16 or 64
// rows, as in columns.cuh. The way back takes the same steps in reverse, so the bins never need to
// be put in order, and the two transforms of a row share a kernel with the product between them.
// That makes three passes over a batch of segments. For the longest filters each row is itself such
// a matrix, which makes five. fir_fast.cu says why forward transforms serve both ways.
#include "kernels/cuda/fft/columns.cuh"
#include "kernels/cuda/fft/wide_fft.cuh"
#include "kernels/cuda/filter/fir_segments.cuh"

namespace
{

using Fft = WideFft;

// A job is one segment of one channel for one filter, and they count in the reverse of that order.
struct FirJobs {
    int64_t first; // of the batch
    int filters, channels;
    int step, decim; // outputs a segment, and samples an output

    __device__ int filter(int job) const
    {
        return int((first + job) % filters);
    }
    __device__ int channel(int job) const
    {
        return int((first + job) / filters % channels);
    }
    __device__ int first_output(int job) const
    {
        return int((first + job) / filters / channels) * step;
    }
};

// One thread a column. blockIdx.y is the job.
template <int R>
__global__ void __launch_bounds__(block_threads)
    enter_columns(Input input, FirJobs jobs, float2 *buffer)
{
    const int column = blockIdx.x * block_threads + threadIdx.x, job = blockIdx.y;
    const int columns = gridDim.x * block_threads;
    const int start = input.start + jobs.first_output(job) * jobs.decim + column;
    float2 x[R];
    input.with_channel(jobs.channel(job), [&](auto samples) {
        load_spaced(samples, start, columns, input.count, false, x);
    });
    small_fft(x, NoTwiddles{});
    turn_column(x, column, R * columns);
    buffer = as_base(buffer + (int64_t(job) * R * columns + column));
#pragma unroll
    for (int k = 0; k < R; k++)
        buffer[k * columns] = x[k];
}

// The same step within row blockIdx.y of the job blockIdx.z, on the way there or back.
template <int R, bool IsBack>
__global__ void __launch_bounds__(block_threads) transform_inner_columns(float2 *buffer)
{
    const int column = blockIdx.x * block_threads + threadIdx.x;
    buffer += int64_t(blockIdx.z * gridDim.y + blockIdx.y) * R * Fft::size + column;
    float2 x[R];
#pragma unroll
    for (int k = 0; k < R; k++)
        x[k] = buffer[k * Fft::size];
    if (IsBack)
        turn_column(x, column, R * Fft::size);
    small_fft(x, NoTwiddles{});
    if (!IsBack)
        turn_column(x, column, R * Fft::size);
#pragma unroll
    for (int k = 0; k < R; k++)
        buffer[k * Fft::size] = x[k];
}

// One block a row. Without responses it stops after the first transform, which is how they are
// made.
__global__ void __launch_bounds__(block_threads, 2)
    fir_long_rows(FirJobs jobs, const float2 *responses, float2 *buffer)
{
    __shared__ Fft::Shared shared;
    const int t = threadIdx.x, job = blockIdx.y;
    float2 *row = buffer + (int64_t(job) * gridDim.x + blockIdx.x) * Fft::size + t, x[Fft::points];
#pragma unroll
    for (int i = 0; i < Fft::points; i++)
        x[i] = row[i * Fft::threads];
    const Fft fft(shared, t);
    fft.to_swapped(x, false);
    if (responses) {
        responses += (int64_t(jobs.filter(job)) * gridDim.x + blockIdx.x) * Fft::size + t;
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
    const int columns = gridDim.x * block_threads;
    buffer = as_base(buffer + (int64_t(job) * R * columns + column));
    float2 x[R];
#pragma unroll
    for (int k = 0; k < R; k++)
        x[k] = buffer[k * columns];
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

// A block takes `step` outputs. blockIdx.y is the filter and blockIdx.z the channel.
__global__ void restore_segments(Input input, int length, int step, FirOutput out)
{
    const int first = blockIdx.x * step;
    restore_silence(input, out, length, blockIdx.z, blockIdx.y, first,
                    min(step, out.count - first));
}

struct Shape {
    int rows, inner_rows;
    double point_time;

    int64_t size() const
    {
        return int64_t(rows) * inner_rows * Fft::size;
    }

    double time_of(const iqf_input_spec &in_spec, const iqf_fir &fir) const
    {
        if (size() < fir.length + 16)
            return INFINITY;
        return point_time * size() / std::min<int64_t>(step_of(fir, size()), in_spec.max_items);
    }
};

// The largest is overrated, for the memory that it takes and the rounding that it spreads.
Shape shape_for(const iqf_input_spec &in_spec, const iqf_fir &fir)
{
    return std::min(
        {Shape{16, 1, 450}, {64, 1, 550}, {16, 16, 750}, {64, 16, 850}, {64, 64, 1250}},
        [&](Shape a, Shape b) { return a.time_of(in_spec, fir) < b.time_of(in_spec, fir); });
}

class LongFir : public FirOp
{
  public:
    using FirOp::FirOp;

    iqf_status set_up(const iqf_fir &parameters)
    {
        IQF_TRY(keep(parameters));
        IQF_TRY(describe("fir_long", fir_long_rows));
        shape = shape_for(in_spec, fir);
        segment = shape.size();
        batch = even_batch(segments_for(in_spec.max_items) * in_spec.channels * fir.filters,
                           std::max<int64_t>(batch_points(device) / segment, 1));
        IQF_TRY(allocate(buffer, batch * segment));
        IQF_TRY(allocate(responses, fir.filters * segment));
        const float2 *taps; // the conjugates, over the size
        IQF_TRY(store_table(device, taps, int64_t(fir.filters) * fir.length, [&](int64_t k) {
            const float *h = parameters.taps;
            return fir.complex_taps ? float2{h[2 * k] / segment, -h[2 * k + 1] / segment}
                                    : float2{h[k] / segment, 0};
        }));
        return transform(Input(taps, fir.length), {0, 1, fir.filters, 0, 1}, fir.filters, nullptr,
                         responses);
    }

  private:
    int64_t segments_for(int64_t items) const
    {
        return iqf_ceil_div(items, step_of(fir, segment));
    }

    dim3 by_column(unsigned jobs) const
    {
        return dim3(shape.inner_rows * Fft::size / block_threads, jobs);
    }

    template <bool IsBack>
    iqf_status transform_inner(unsigned count, float2 *points)
    {
        if (shape.inner_rows == 1)
            return IQF_OK;
        return launch(shape.inner_rows == 16 ? transform_inner_columns<16, IsBack>
                                             : transform_inner_columns<64, IsBack>,
                      dim3(Fft::size / block_threads, shape.rows, count), block_threads, points);
    }

    // Up to the kernel that takes the rows.
    iqf_status transform(const Input &input, const FirJobs &jobs, unsigned count,
                         const float2 *factors, float2 *points)
    {
        IQF_TRY(launch(shape.rows == 16 ? enter_columns<16> : enter_columns<64>, by_column(count),
                       block_threads, input, jobs, points));
        IQF_TRY(transform_inner<false>(count, points));
        return launch(fir_long_rows, dim3(shape.rows * shape.inner_rows, count), block_threads,
                      jobs, factors, points);
    }

    iqf_status run(const iqf_work &work) override
    {
        const Input input(in_spec, work);
        const FirOutput out(in_spec, fir, work);
        const int step = step_of(fir, segment), buffer_passes = shape.inner_rows == 1 ? 4 : 8;
        const int64_t segments = segments_for(work.items);
        const int64_t total = segments * in_spec.channels * fir.filters;
        cost_of_fast_fir(cost, &in_spec, &fir, work.items, segment, segments, fir.filters);
        cost->bytes += double(sizeof(float2)) * buffer_passes * segment * total;
        for (FirJobs jobs = {0, fir.filters, in_spec.channels, step, fir.decim}; jobs.first < total;
             jobs.first += batch) {
            const unsigned count = unsigned(std::min(batch, total - jobs.first));
            IQF_TRY(transform(input, jobs, count, responses, buffer));
            IQF_TRY(transform_inner<true>(count, buffer));
            IQF_TRY(launch(shape.rows == 16 ? leave_columns<16> : leave_columns<64>,
                           by_column(count), block_threads, buffer, jobs, out));
        }
        return launch(restore_segments, dim3(unsigned(segments), fir.filters, in_spec.channels),
                      block_threads, input, fir.length, step, out);
    }

    Shape shape;
    int64_t batch;              // of jobs
    float2 *buffer, *responses; // [batch][segment] and [filters][segment]
};

double time_of(const iqf_input_spec &in_spec, const iqf_fir &fir)
{
    const Shape shape = shape_for(in_spec, fir);
    if (fir.method == IQF_FIR_AUTO &&
        sizeof(float2) * shape.size() * fir.filters > most_response_bytes)
        return INFINITY;
    return shape.time_of(in_spec, fir);
}

} // namespace

FirForm long_fir()
{
    return {true, true, time_of, create_fir<LongFir>};
}
