// The filter bank. A segment is a matrix of 16 or 64 rows, as in columns.cuh. The kernel that reads
// the samples transforms its columns, and cuFFT its rows. The bins are never put in order, since a
// channel gathers only a few of them.
#include "kernels/cuda/fft/batched_fft.cuh"
#include "kernels/cuda/fft/columns.cuh"
#include "kernels/cuda/filter/silence.cuh"
#include "kernels/ops/bank.h"

namespace
{

// The spectra of some segments, [segment][channel][row][column].
struct Spectra {
    float2 *bins;
    int row_bits, columns, channels;

    __device__ int points() const
    {
        return columns << row_bits;
    }

    __device__ float2 bin(int segment, int channel, int k) const
    {
        const int row = k & ((1 << row_bits) - 1);
        return __ldg(bins + int64_t(segment * channels + channel) * points() +
                     (row * columns + (k >> row_bits)));
    }
};

// One thread a column. Input::start is that of the first segment.
template <int R>
__global__ void __launch_bounds__(block_threads / 2)
    transform_columns(Input input, Spectra spectra, int hop, int threads)
{
    const int thread = blockIdx.x * blockDim.x + threadIdx.x, columns = spectra.columns;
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
    small_fft(x, NoTwiddles{});
    turn_column(x, column, R * columns);
    float2 *out = spectra.bins + (int64_t(job) * R * columns + column);
#pragma unroll
    for (int k = 0; k < R; k++)
        out[k * columns] = x[k];
}

// A job is one channel of one segment, the channel varying fastest. A thread takes one of its
// folded points.
struct Jobs {
    bank_items items;
    bank_tables tables;
    int channels;
    int first_segment, first_channel, threads; // of the batch
    float2 *points;

    struct Point {
        int segment, channel, index;
        int first_item, centre; // of the segment
    };

    __device__ Point point_of(unsigned thread) const
    {
        const unsigned job = first_channel + thread / tables.folded;
        const int segment = first_segment + job / channels, item = bank_first_item(&items, segment);
        return {segment, int(job % channels), int(thread % tables.folded), item,
                bank_centre(&items, segment, item)};
    }
};

// The bins are turned so that the segment's first item comes first. `bin_unit` is the frequency of
// bin 1.
__global__ void fold_bins(Spectra spectra, bool is_real, uint64_t bin_unit, Jobs jobs)
{
    const int thread = blockIdx.x * block_threads + threadIdx.x;
    if (thread >= jobs.threads)
        return;
    const Jobs::Point p = jobs.point_of(thread);
    const bank_channel channel = jobs.tables.channels[p.channel];
    const float4 *weights = reinterpret_cast<const float4 *>(jobs.tables.weights) +
                            int64_t(p.channel) * jobs.tables.bins;
    float2 sum = {};
    for (int j = p.index; j < jobs.tables.bins; j += jobs.tables.folded) {
        const int k = unsigned(channel.first_bin + j) % spectra.points();
        const float4 w = __ldg(weights + j);
        float2 z = float2{w.x, w.y} * spectra.bin(p.segment, channel.source, k);
        if (is_real)
            z = multiply_add(
                {w.z, w.w},
                conjugate(spectra.bin(p.segment, channel.source, k ? spectra.points() - k : 0)), z);
        sum = multiply_add(phasor_of_phase(-(bin_unit * p.centre * j)), z, sum);
    }
    jobs.points[thread] = sum;
}

// A forward transform's bins, backwards, are the inverse's.
__global__ void mix_outputs(Jobs jobs, float2 *out, int64_t out_stride)
{
    const int thread = blockIdx.x * block_threads + threadIdx.x;
    if (thread >= jobs.threads)
        return;
    const Jobs::Point p = jobs.point_of(thread);
    const int item = p.first_item + p.index;
    if (item >= bank_first_item(&jobs.items, p.segment + 1))
        return;
    const uint64_t phase = bank_phase(&jobs.items, &jobs.tables.channels[p.channel], p.segment,
                                      p.centre + p.index * jobs.items.decim);
    out[p.channel * out_stride + item] =
        phasor_of_phase(phase) *
        jobs.points[thread - p.index + (p.index ? jobs.tables.folded - p.index : 0)];
}

// A block takes `share` items of the input channel blockIdx.y.
__global__ void restore_silence(Input input, Jobs jobs, int share, float2 *out, int64_t out_stride)
{
    const int first = blockIdx.x * share, source = blockIdx.y;
    for_silent_windows(input, source, first, min(share, jobs.items.count - first),
                       2 * jobs.items.half_window + 1, jobs.items.decim, [&](int item) {
                           for (int c = 0; c < jobs.channels; c++)
                               if (jobs.tables.channels[c].source == source)
                                   out[c * out_stride + item] = {0, 0};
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
        batch = even_batch(int64_t(shared->segments.most) * bank.count,
                           std::max<int64_t>(batch_points(device) / tables.folded, 1));
        return inverse.set_up(device, tables.folded, batch);
    }

  private:
    struct Forward {
        bank_segments segments;
        Spectra spectra;
        void (*transform_columns)(Input, Spectra, int, int);
        BatchedFft rows;
    };

    // Siblings can share only the spectra that are held at one time.
    iqf_status set_up_forward()
    {
        const int64_t room = batch_points(device, bank.group->members > 1 ? 1 << 22 : 1 << 18);
        const bank_segments s = own.segments = bank_plan_segments(&in_spec, &bank, 1, room);
        const int row_bits = s.points % 64 == 0 && s.points > 1 << 16 ? 6 : 4;
        own.transform_columns = row_bits == 6 ? transform_columns<64> : transform_columns<16>;
        IQF_TRY(own.rows.set_up(device, s.points >> row_bits,
                                int64_t(s.most) * in_spec.channels << row_bits));
        own.spectra = {own.rows.buffer, row_bits, s.points >> row_bits, in_spec.channels};
        bank.group->spectra = &own;
        return IQF_OK;
    }

    iqf_status transform_segments(const iqf_work &work)
    {
        const bank_segments &s = shared->segments;
        const int threads = s.count * in_spec.channels * shared->spectra.columns;
        Input input(in_spec, work);
        input.start = int(s.origin);
        cost_of_bank_forward(cost, &in_spec, &s);
        cost->bytes += 2.0 * sizeof(float2) * s.count * in_spec.channels * s.points; // the rows
        IQF_TRY(launch(shared->transform_columns, blocks_for(threads, block_threads / 2),
                       block_threads / 2, input, shared->spectra, s.hop, threads));
        return shared->rows.run(cost);
    }

    iqf_status cut_channels(Jobs jobs, const iqf_work &work)
    {
        const bank_segments &s = shared->segments;
        const int64_t total = int64_t(s.count) * bank.count;
        for (int64_t first = 0; first < total; first += batch) {
            jobs.first_segment = int(first / bank.count);
            jobs.first_channel = int(first % bank.count);
            jobs.threads = int(std::min(batch, total - first) * tables.folded);
            IQF_TRY(launch(fold_bins, blocks_for(jobs.threads), block_threads, shared->spectra,
                           s.points < s.size, UINT64_MAX / s.size, jobs));
            IQF_TRY(inverse.run(cost));
            IQF_TRY(launch(mix_outputs, blocks_for(jobs.threads), block_threads, jobs,
                           static_cast<float2 *>(work.out), work.out_stride));
            cost->bytes += inverse.round_trip_bytes();
        }
        return IQF_OK;
    }

    iqf_status run(const iqf_work &work) override
    {
        bank_segments &s = shared->segments;
        Jobs jobs = {{}, tables, bank.count, 0, 0, 0, inverse.buffer};
        for (int64_t item = 0, end; item < work.items; item = end) {
            if (bank_move_segments(&s, &bank, &work, item))
                IQF_TRY(transform_segments(work));
            jobs.items = bank_items_of(&s, &bank, &work);
            end = bank_first_item(&jobs.items, s.count);
            cost_of_bank_inverse(cost, &tables, int64_t(s.count) * bank.count,
                                 (end - item) * bank.count);
            IQF_TRY(cut_channels(jobs, work));
        }
        const int share = std::max(block_threads / 32 * bank.window, 1 << 16) / bank.decim;
        return launch(restore_silence, dim3(blocks_for(work.items, share), in_spec.channels),
                      block_threads, Input(in_spec, work), jobs, share,
                      static_cast<float2 *>(work.out), work.out_stride);
    }

    iqf_bank bank;
    bank_tables tables;
    Forward own, *shared;
    BatchedFft inverse;
    int64_t batch; // of jobs
};

} // namespace

CUDA_OPERATION(bank, create_op<Bank>)
