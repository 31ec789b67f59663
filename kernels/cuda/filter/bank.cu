// The filter bank. A segment is a matrix of 16 or 64 rows, as in columns.cuh. The kernel that reads
// the samples transforms its columns, and cuFFT its rows. That leaves the bins out of order, which
// costs little while the channels gather only some of them. If they gather all, there is one row.
// One more kernel takes each channel the rest of the way, unless its transform is too long for
// that.
#include "kernels/cuda/fft/batched_fft.cuh"
#include "kernels/cuda/fft/columns.cuh"
#include "kernels/cuda/fft/mixed_fft.cuh"
#include "kernels/cuda/filter/silence.cuh"
#include "kernels/ops/bank.h"

namespace
{

// The spectra of some segments, [segment][channel][row][column].
struct Spectra {
    float2 *bins;
    int row_bits, columns, channels;
    bool is_real;
    uint64_t bin_unit; // the frequency of bin 1

    __device__ int points() const
    {
        return columns << row_bits;
    }

    __device__ const float2 *of(int segment, int channel) const
    {
        return bins + int64_t(segment * channels + channel) * points();
    }

    __device__ int place_of(int k) const
    {
        return (k & ((1 << row_bits) - 1)) * columns + (k >> row_bits);
    }
};

// One thread a column. Input::start is that of the first segment.
template <int R, bool Transforms = true>
__global__ void __launch_bounds__(block_threads / 2)
    transform_columns(Input input, Spectra spectra, int hop, int threads)
{
    const int thread = blockIdx.x * blockDim.x + threadIdx.x, columns = spectra.points() / R;
    if (thread >= threads)
        return;
    const int job = thread / columns, column = thread % columns;
    const int start = input.start + job / spectra.channels * hop;
    float2 x[R];
    input.with_channel(job % spectra.channels, [&](auto samples) {
        constexpr int width = is_real_sample<std::decay_t<decltype(*samples)>> ? 2 : 1;
        const bool is_inside = start >= 0 && start + width * R * columns <= input.count;
        load_spaced(samples, start + width * column, width * columns, input.count, is_inside, x);
        if constexpr (width == 2) {
            float2 odd[R];
            load_spaced(samples, start + 2 * column + 1, 2 * columns, input.count, is_inside, odd);
#pragma unroll
            for (int r = 0; r < R; r++)
                x[r].y = odd[r].x;
        }
    });
    if constexpr (Transforms) {
        small_fft(x, NoTwiddles{});
        turn_column(x, column, R * columns);
    }
    float2 *out = spectra.bins + (int64_t(job) * R * columns + column);
#pragma unroll
    for (int k = 0; k < R; k++)
        out[k * columns] = x[k];
}

// A job is one channel of one segment, the channel varying fastest.
struct Jobs {
    bank_items items;
    bank_tables tables;
    Spectra spectra;
    int channels;
    int first_segment, first_channel, count; // of the batch
    float2 *out;
    int64_t out_stride;
};

class Job
{
  public:
    __device__ Job(const Jobs &jobs, unsigned number)
        : jobs(jobs), segment(jobs.first_segment + (jobs.first_channel + number) / jobs.channels),
          channel((jobs.first_channel + number) % jobs.channels),
          first_item(bank_first_item(&jobs.items, segment)),
          centre(bank_centre(&jobs.items, segment, first_item)), cut(jobs.tables.channels[channel])
    {
    }

    // The bins are turned so that the segment's first item comes first.
    __device__ float2 folded_point(int index) const
    {
        const Spectra &spectra = jobs.spectra;
        const float2 *bins = spectra.of(segment, cut.source);
        const float4 *weights = reinterpret_cast<const float4 *>(jobs.tables.weights) +
                                int64_t(channel) * jobs.tables.bins;
        float2 sum = {};
        for (int j = index; j < jobs.tables.bins; j += jobs.tables.folded) {
            int k = cut.first_bin + j;
            while (k >= spectra.points())
                k -= spectra.points();
            const float4 w = __ldg(weights + j);
            float2 z = float2{w.x, w.y} * __ldg(bins + spectra.place_of(k));
            if (spectra.is_real)
                z = multiply_add(
                    {w.z, w.w},
                    conjugate(__ldg(bins + spectra.place_of(k ? spectra.points() - k : 0))), z);
            sum = multiply_add(phasor_of_phase(-(spectra.bin_unit * centre * j)), z, sum);
        }
        return sum;
    }

    __device__ int outputs() const
    {
        return bank_first_item(&jobs.items, segment + 1) - first_item;
    }

    // A forward transform's bins, backwards, are the inverse's.
    __device__ int bin_of(int output) const
    {
        return output ? jobs.tables.folded - output : 0;
    }

    __device__ void mix_and_store(int output, float2 value) const
    {
        const uint64_t phase =
            bank_phase(&jobs.items, &cut, segment, centre + output * jobs.items.decim);
        jobs.out[channel * jobs.out_stride + first_item + output] = phasor_of_phase(phase) * value;
    }

  private:
    const Jobs &jobs;
    int segment, channel, first_item, centre;
    bank_channel cut;
};

// A block takes as many jobs as it has frames, and a warp a piece of one at a time.
__global__ void __launch_bounds__(MixedFft::most_threads, 2)
    cut_fused(const __grid_constant__ Jobs jobs, const __grid_constant__ MixedFft fft)
{
    extern __shared__ float2 frames[];
    constexpr int piece = 128;
    const int first = blockIdx.x * fft.frames, pieces = (fft.size + piece - 1) / piece;
    const auto for_pieces = [&](auto use) {
#pragma unroll 1
        for (int i = threadIdx.x / 32; i < min(fft.frames, jobs.count - first) * pieces;
             i += fft.threads / 32)
            use(Job(jobs, first + i / pieces), frames + i / pieces * fft.pitch,
                i % pieces * piece + threadIdx.x % 32, i % pieces * piece + piece);
    };
    for_pieces([&](const Job &job, float2 *frame, int n, int end) {
        for (; n < min(end, fft.size); n += 32)
            frame[__ldg(fft.sample_places + n)] = job.folded_point(n);
    });
    fft.transform<16>(frames);
    for_pieces([&](const Job &job, const float2 *frame, int m, int end) {
        for (end = min(end, job.outputs()); m < end; m += 32)
            job.mix_and_store(m, frame[__ldg(fft.bin_places + job.bin_of(m))]);
    });
}

// In these two, a thread takes one of a job's folded points.
__global__ void fold_bins(const __grid_constant__ Jobs jobs, float2 *points)
{
    const unsigned thread = blockIdx.x * block_threads + threadIdx.x, size = jobs.tables.folded;
    if (thread < jobs.count * size)
        points[thread] = Job(jobs, thread / size).folded_point(thread % size);
}

__global__ void mix_outputs(const __grid_constant__ Jobs jobs, const float2 *points)
{
    const unsigned thread = blockIdx.x * block_threads + threadIdx.x, size = jobs.tables.folded;
    if (thread >= jobs.count * size)
        return;
    const Job job(jobs, thread / size);
    if (const int m = thread % size; m < job.outputs())
        job.mix_and_store(m, points[thread - m + job.bin_of(m)]);
}

// A block takes `share` items of the input channel blockIdx.y.
__global__ void restore_silence(Input input, Jobs jobs, int share)
{
    const int first = blockIdx.x * share, source = blockIdx.y;
    for_silent_windows(input, source, first, min(share, jobs.items.count - first),
                       2 * jobs.items.half_window + 1, jobs.items.decim, [&](int item) {
                           for (int c = 0; c < jobs.channels; c++)
                               if (jobs.tables.channels[c].source == source)
                                   jobs.out[c * jobs.out_stride + item] = {0, 0};
                       });
}

class Bank : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_bank &parameters)
    {
        bank = parameters;
        if (!bank.group->spectra)
            IQF_TRY(set_up_forward());
        shared = static_cast<Forward *>(bank.group->spectra);
        IQF_TRY(describe("bank", shared->transform_columns, 0, block_threads / 2));
        IQF_TRY(bank_store_tables(device, &bank, &shared->segments, &tables));
        const int64_t most_jobs = int64_t(shared->segments.most) * bank.count;
        const int frames = std::clamp(2048 / tables.folded, 1, 64);
        is_fused = mixed.plan(device, tables.folded, frames, 16);
        if (is_fused) {
            batch = std::min<int64_t>(most_jobs, 1 << 30);
            IQF_TRY(allow_all_shared(cut_fused));
            return mixed.store(device);
        }
        batch = even_batch(most_jobs, std::max<int64_t>(batch_points(device) / tables.folded, 1));
        return inverse.set_up(device, tables.folded, batch);
    }

  private:
    struct Forward {
        bank_segments segments;
        Spectra spectra;
        void (*transform_columns)(Input, Spectra, int, int);
        int column_points;
        BatchedFft rows;
    };

    // Siblings can share only the spectra that are held at one time.
    iqf_status set_up_forward()
    {
        const int64_t room = batch_points(device, bank.group->members > 1 ? 1 << 22 : 1 << 18);
        const bank_segments s = own.segments = bank_plan_segments(&in_spec, &bank, 1, room);
        const bool is_dense = bank.count >= int64_t(bank.decim) * in_spec.channels / 8 + 64;
        const int row_bits = is_dense ? 0 : s.points % 64 == 0 && s.points > 1 << 16 ? 6 : 4;
        own.column_points = row_bits == 6 ? 64 : 16;
        own.transform_columns = is_dense        ? transform_columns<16, false>
                                : row_bits == 6 ? transform_columns<64>
                                                : transform_columns<16>;
        IQF_TRY(own.rows.set_up(device, s.points >> row_bits,
                                int64_t(s.most) * in_spec.channels << row_bits));
        own.spectra = {own.rows.buffer,  row_bits,          s.points >> row_bits,
                       in_spec.channels, s.points < s.size, UINT64_MAX / s.size};
        bank.group->spectra = &own;
        return IQF_OK;
    }

    iqf_status transform_segments(const iqf_work &work)
    {
        const bank_segments &s = shared->segments;
        const int threads = s.count * in_spec.channels * (s.points / shared->column_points);
        Input input(in_spec, work);
        input.start = int(s.origin);
        cost_of_bank_forward(cost, &in_spec, &s);
        cost->bytes += 2.0 * sizeof(float2) * s.count * in_spec.channels * s.points; // the rows
        IQF_TRY(launch(shared->transform_columns, blocks_for(threads, block_threads / 2),
                       block_threads / 2, input, shared->spectra, s.hop, threads));
        return shared->rows.run(cost);
    }

    iqf_status cut_channels(Jobs jobs)
    {
        const bank_segments &s = shared->segments;
        const int64_t total = int64_t(s.count) * bank.count;
        for (int64_t first = 0; first < total; first += batch) {
            jobs.first_segment = int(first / bank.count);
            jobs.first_channel = int(first % bank.count);
            jobs.count = int(std::min(batch, total - first));
            if (is_fused) {
                IQF_TRY(launch_with_shared(mixed.shared_bytes(), cut_fused,
                                           blocks_for(jobs.count, mixed.frames), mixed.threads,
                                           jobs, mixed));
                continue;
            }
            const unsigned blocks = blocks_for(int64_t(jobs.count) * tables.folded);
            IQF_TRY(launch(fold_bins, blocks, block_threads, jobs, inverse.buffer));
            IQF_TRY(inverse.run(cost));
            IQF_TRY(launch(mix_outputs, blocks, block_threads, jobs, inverse.buffer));
            cost->bytes += inverse.round_trip_bytes();
        }
        return IQF_OK;
    }

    iqf_status run(const iqf_work &work) override
    {
        bank_segments &s = shared->segments;
        Jobs jobs = {{},
                     tables,
                     shared->spectra,
                     bank.count,
                     0,
                     0,
                     0,
                     static_cast<float2 *>(work.out),
                     work.out_stride};
        for (int64_t item = 0, end; item < work.items; item = end) {
            if (bank_move_segments(&s, &bank, &work, item))
                IQF_TRY(transform_segments(work));
            jobs.items = bank_items_of(&s, &bank, &work);
            end = bank_first_item(&jobs.items, s.count);
            cost_of_bank_inverse(cost, &tables, int64_t(s.count) * bank.count,
                                 (end - item) * bank.count);
            IQF_TRY(cut_channels(jobs));
        }
        const int share = std::max(block_threads / 32 * bank.window, 1 << 16) / bank.decim;
        return launch(restore_silence, dim3(blocks_for(work.items, share), in_spec.channels),
                      block_threads, Input(in_spec, work), jobs, share);
    }

    iqf_bank bank;
    bank_tables tables;
    Forward own, *shared;
    bool is_fused;
    MixedFft mixed;
    BatchedFft inverse;
    int64_t batch; // of jobs
};

} // namespace

CUDA_OPERATION(bank, create_op<Bank>)
