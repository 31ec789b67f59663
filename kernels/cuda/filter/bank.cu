// The filter bank. A segment is a matrix of 16 or 64 rows, as in columns.cuh. The kernel that reads
// the samples transforms its columns, and cuFFT its rows. That leaves the bins out of order, which
// costs little while the channels gather only some of them. If they gather most, a kernel sorts
// them. One more takes each channel the rest of the way, unless its transform is too long for that.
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

// A block transposes 32 columns of one spectrum.
template <int R>
__global__ void sort_bins(Spectra spectra, float2 *sorted)
{
    __shared__ float2 tile[32][R + 1];
    const int across = (spectra.columns + 31) / 32, left = blockIdx.x % across * 32;
    const int width = min(32, spectra.columns - left), column = threadIdx.x % 32;
    const int64_t first = int64_t(blockIdx.x / across) * spectra.points();
#pragma unroll
    for (int i = 0; i < R; i += block_threads / 32)
        if (const int row = i + threadIdx.x / 32; column < width)
            tile[column][row] = spectra.bins[first + row * spectra.columns + left + column];
    __syncthreads();
    for (int k = threadIdx.x; k < width * R; k += block_threads)
        sorted[first + left * R + k] = tile[k / R][k % R];
}

// A job is one channel of one segment. The channel varies fastest, unless the channels' weights
// far outnumber a segment's bins. Then a block's jobs had better share those in the L1 cache.
struct Jobs {
    bank_items items;
    bank_tables tables;
    Spectra spectra;
    int channels;
    bool by_segment;
    float2 *out;
    int64_t out_stride;
    int in_a_row;                       // of the channels, or the segments if those vary fastest
    int first_row, first_column, count; // of the batch
};

// A lane takes points 32 apart, and turns its phasors from each to the next.
struct alignas(16) Job {
    const float2 *bins;
    const float4 *weights;
    float2 *out;
    int first_bin, outputs;
    uint64_t bin_step; // which makes the segment's first item the first output
    uint64_t first_phase, output_step;
    float2 bin_turn, output_turn;

    Job() = default;

    __device__ Job(const Jobs &jobs, unsigned number)
    {
        const int row = jobs.first_row + (jobs.first_column + number) / jobs.in_a_row;
        const int column = (jobs.first_column + number) % jobs.in_a_row;
        const int segment = jobs.by_segment ? column : row;
        const int64_t channel = jobs.by_segment ? row : column;
        const int item = bank_first_item(&jobs.items, segment);
        const int centre = bank_centre(&jobs.items, segment, item);
        const bank_channel cut = jobs.tables.channels[channel];
        bins = jobs.spectra.of(segment, cut.source);
        weights =
            reinterpret_cast<const float4 *>(jobs.tables.weights) + channel * jobs.tables.bins;
        out = jobs.out + channel * jobs.out_stride + item;
        first_bin = cut.first_bin;
        outputs = bank_first_item(&jobs.items, segment + 1) - item;
        bin_step = -(jobs.spectra.bin_unit * centre);
        first_phase = bank_phase(&jobs.items, &cut, segment, centre);
        output_step = (cut.step - cut.bin_step) * jobs.items.decim;
        bin_turn = phasor_of_phase(32 * bin_step);
        output_turn = phasor_of_phase(32 * output_step);
    }

    template <int Count>
    __device__ __forceinline__ void add_bins(const Jobs &jobs, int index, float2 *sums) const
    {
        const Spectra &spectra = jobs.spectra;
        const int points = spectra.points(), end = jobs.tables.bins;
        float2 z[Count];
#pragma unroll
        for (int i = 0; i < Count; i++) {
            const int j = min(index + 32 * i, end - 1);
            unsigned k = first_bin + j; // below three times the points
            k = min(k, min(k - points, k - 2 * points));
            const float4 w = __ldg(weights + j);
            z[i] = float2{w.x, w.y} * __ldg(bins + spectra.place_of(k));
            if (spectra.is_real)
                z[i] = multiply_add({w.z, w.w},
                                    conjugate(__ldg(bins + spectra.place_of(k ? points - k : 0))),
                                    z[i]);
        }
        float2 w = phasor_of_phase(bin_step * index);
#pragma unroll
        for (int i = 0; i < Count; i++, w = w * bin_turn)
            if (index + 32 * i < end)
                sums[i] = multiply_add(w, z[i], sums[i]);
    }

    template <int Count>
    __device__ __forceinline__ void fold(const Jobs &jobs, int index, float2 (&sums)[Count]) const
    {
        constexpr int half = (Count + 1) / 2;
#pragma unroll 1
        for (; index + 32 * half < jobs.tables.bins; index += jobs.tables.folded)
            add_bins<Count>(jobs, index, sums);
#pragma unroll 1
        for (; index < jobs.tables.bins; index += jobs.tables.folded)
            add_bins<half>(jobs, index, sums);
    }

    // bin_at(k) gives the bins of a forward transform, which backwards are the inverse's.
    template <int Count, class BinAt>
    __device__ __forceinline__ void mix_and_store(int size, int index, BinAt bin_at) const
    {
        float2 w = phasor_of_phase(first_phase + output_step * index);
#pragma unroll
        for (int i = 0; i < Count; i++, w = w * output_turn)
            if (const int m = index + 32 * i; m < outputs)
                out[m] = w * bin_at(m ? size - m : 0);
    }
};

// A block takes as many jobs as it has frames, and a warp a piece of one at a time. The jobs lie in
// front of the frames.
__global__ void __launch_bounds__(MixedFft::most_threads, 2)
    cut_fused(const __grid_constant__ Jobs jobs, const __grid_constant__ MixedFft fft)
{
    extern __shared__ Job own_jobs[];
    float2 *frames = reinterpret_cast<float2 *>(own_jobs + fft.frames);
    constexpr int count = 4, piece = 32 * count;
    const int first = blockIdx.x * fft.frames, taken = min(fft.frames, jobs.count - first);
    for (int i = threadIdx.x; i < taken; i += fft.threads)
        own_jobs[i] = Job(jobs, first + i);
    __syncthreads();
    const int pieces = (fft.size + piece - 1) / piece;
    const auto for_pieces = [&](auto use) {
#pragma unroll 1
        for (int i = threadIdx.x / 32; i < taken * pieces; i += fft.threads / 32) {
            const int frame = pieces == 1 ? i : i / pieces;
            use(own_jobs[frame], frames + frame * fft.pitch,
                (i - frame * pieces) * piece + threadIdx.x % 32);
        }
    };
    for_pieces([&](const Job job, float2 *frame, int index) {
        float2 sums[count] = {};
        job.fold(jobs, index, sums);
#pragma unroll
        for (int i = 0; i < count; i++)
            if (index + 32 * i < fft.size)
                frame[__ldg(fft.sample_places + index + 32 * i)] = sums[i];
    });
    fft.transform<16>(frames);
    for_pieces([&](const Job job, const float2 *frame, int index) {
        job.mix_and_store<count>(fft.size, index,
                                 [&](int k) { return frame[__ldg(fft.bin_places + k)]; });
    });
}

// In these two, a thread takes one of a job's folded points.
__global__ void fold_bins(const __grid_constant__ Jobs jobs, float2 *points)
{
    const unsigned thread = blockIdx.x * block_threads + threadIdx.x, size = jobs.tables.folded;
    if (thread >= jobs.count * size)
        return;
    float2 sum[1] = {};
    Job(jobs, thread / size).fold(jobs, thread % size, sum);
    points[thread] = sum[0];
}

__global__ void mix_outputs(const __grid_constant__ Jobs jobs, const float2 *points)
{
    const unsigned thread = blockIdx.x * block_threads + threadIdx.x, size = jobs.tables.folded;
    if (thread >= jobs.count * size)
        return;
    points += thread / size * size;
    Job(jobs, thread / size).mix_and_store<1>(size, thread % size, [&](int k) {
        return points[k];
    });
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
        is_fused = mixed.plan(device, tables.folded, frames, 16) &&
                   fused_bytes() <= device->info.block_shared_bytes;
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
        Spectra gathered; // those, or the same in order
        BatchedFft rows;
    };

    size_t fused_bytes() const
    {
        return mixed.frames * sizeof(Job) + mixed.shared_bytes();
    }

    // Siblings can share only the spectra that are held at one time.
    iqf_status set_up_forward()
    {
        const int64_t room = batch_points(device, bank.group->members > 1 ? 1 << 22 : 1 << 18);
        const bank_segments s = own.segments = bank_plan_segments(&in_spec, &bank, 1, room);
        const int row_bits = s.points % 64 == 0 && s.points > 1 << 16 ? 6 : 4;
        own.transform_columns = row_bits == 6 ? transform_columns<64> : transform_columns<16>;
        IQF_TRY(own.rows.set_up(device, s.points >> row_bits,
                                int64_t(s.most) * in_spec.channels << row_bits));
        own.spectra = {own.rows.buffer,  row_bits,          s.points >> row_bits,
                       in_spec.channels, s.points < s.size, UINT64_MAX / s.size};
        own.gathered = own.spectra;
        bank.group->spectra = &own;
        if (bank.count < int64_t(bank.decim) * in_spec.channels / 6 + 16)
            return IQF_OK;
        own.gathered.row_bits = 0;
        own.gathered.columns = s.points;
        return allocate(own.gathered.bins, int64_t(s.most) * in_spec.channels * s.points);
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
        IQF_TRY(shared->rows.run(cost));
        if (shared->gathered.row_bits)
            return IQF_OK;
        cost->bytes += 2.0 * sizeof(float2) * s.count * in_spec.channels * s.points;
        return launch(shared->spectra.row_bits == 6 ? sort_bins<64> : sort_bins<16>,
                      blocks_for(shared->spectra.columns, 32) * s.count * in_spec.channels,
                      block_threads, shared->spectra, shared->gathered.bins);
    }

    iqf_status cut_channels(Jobs jobs)
    {
        const bank_segments &s = shared->segments;
        const int64_t total = int64_t(s.count) * bank.count;
        jobs.in_a_row = jobs.by_segment ? s.count : bank.count;
        for (int64_t first = 0; first < total; first += batch) {
            jobs.first_row = int(first / jobs.in_a_row);
            jobs.first_column = int(first % jobs.in_a_row);
            jobs.count = int(std::min(batch, total - first));
            if (is_fused) {
                IQF_TRY(launch_with_shared(fused_bytes(), cut_fused,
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
                     shared->gathered,
                     bank.count,
                     int64_t(bank.count) * tables.bins > 2 * int64_t(s.points) * in_spec.channels,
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
