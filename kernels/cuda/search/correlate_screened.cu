// Correlation with a long template, as screening.h describes it. The kernel that bounds the scores
// lists the runs of 32 positions that can reach the threshold. The next two give each of those runs
// to a warp, which scores the positions that need it, and then looks for a match among them.
#include "kernels/cuda/moving_sums.cuh"
#include "kernels/cuda/search/correlate.cuh"

namespace
{

static_assert(long_tile == SCREEN_TILE);

constexpr int run_positions = 32, warps = block_threads / 32;

struct Energy {
    using Moments = Sums<float, 1>;

    static __device__ Moments moments_of(float2 x)
    {
        return {{power_of(x)}};
    }
};

struct Run {
    int first, channel;
};

struct RunList {
    Run *runs;
    int *count;

    // Calls use(run) with a whole warp, for those from `first` to before `end`.
    template <class Use>
    __device__ __forceinline__ void for_each(int first, int end, Use use) const
    {
        end = min(end, *count);
        for (int i = first + blockIdx.x * warps + threadIdx.x / 32; i < end; i += gridDim.x * warps)
            use(runs[i]);
    }
};

// blockIdx.x is the tile, and blockIdx.y the channel.
__global__ void __launch_bounds__(block_threads, 4)
    bound_scores(Input input, Windows windows, screening s, const Energy::Moments *totals,
                 RunList list)
{
    const int first = windows.first_of_thread<long_run>(), channel = blockIdx.y, tile = blockIdx.x;
    const int64_t place = channel * s.stride + first;
    float powers[long_run];
#pragma unroll
    for (int i = 0; i < long_run; i += 2) {
        const float4 two = __ldg(reinterpret_cast<const float4 *>(s.sums + 2 * (place + i)));
        powers[i] = power_of({two.x, two.y});
        powers[i + 1] = power_of({two.z, two.w});
    }
    float near = 0;
    for (int t = max(tile - s.error_tiles, 0) + threadIdx.x % 32;
         t <= tile + s.error_tiles && t < s.tiles; t += 32)
        near += totals[int64_t(t) * gridDim.y + channel].of[0];
    const float error = screening_error(sum_of_warp(near));

    float uppers[long_run], floor = 0, ceiling = PEAKS_NO_SCORE;
    sum_windows<Energy, long_run>(
        input, windows, totals + gridDim.y, [&](int i, float2, Energy::Moments energy) {
            const score_bounds bounds = screening_bounds(powers[i], energy.of[0], error);
            const bool is_whole = first + i >= s.first_whole && first + i < s.end_whole;
            uppers[i] = is_whole ? bounds.upper : PEAKS_NO_SCORE;
            floor = fmaxf(floor, is_whole ? bounds.lower : 0);
            ceiling = fmaxf(ceiling, uppers[i]);
        });
#pragma unroll
    for (int i = 0; i < long_run; i += 4)
        *reinterpret_cast<float4 *>(s.scores + place + i) = {uppers[i], uppers[i + 1],
                                                             uppers[i + 2], uppers[i + 3]};
    for (int distance = 1; distance < run_positions / long_run; distance *= 2) {
        floor = fmaxf(floor, from_partner(floor, distance));
        ceiling = fmaxf(ceiling, from_partner(ceiling, distance));
    }
    if (first % run_positions == 0 && ceiling >= s.threshold) {
        list.runs[atomicAdd(list.count, 1)] = {first, channel};
        // Floats that are not negative are in the order of their bits.
        atomicMax(reinterpret_cast<int *>(screening_floors(&s, channel) + (first >> s.cell_bits)),
                  __float_as_int(floor));
    }
}

// The whole warp calls this. The order of the sums is the same for every window.
__device__ float direct_score(const Input &input, int channel, int position, const float2 *pattern,
                              int length)
{
    constexpr int terms = 32 * 256; // in a subtotal
    Sums<float, 3> total = {};
    for (int part = threadIdx.x % 32; part < length; part += terms) {
        float2 sum = {};
        float energy = 0;
        input.with_channel(channel, [&](auto samples) {
            samples += input.start + position;
#pragma unroll 8
            for (int k = part; k < min(length, part + terms); k += 32) {
                const float2 x = load(samples + k);
                sum = multiply_add(conjugate(__ldg(pattern + k)), x, sum);
                energy += power_of(x);
            }
        });
        total = total + Sums<float, 3>{{sum.x, sum.y, energy}};
    }
    total = sum_of_warp(total);
    return peaks_score(total.of[0], total.of[1], total.of[2]);
}

__global__ void score_runs(Input input, screening s, const float2 *pattern, RunList list, int first,
                           int end)
{
    const int lane = threadIdx.x % 32;
    list.for_each(first, end, [&](Run run) {
        float *score = s.scores + run.channel * s.stride + run.first + lane;
        const float bar = screening_bar(&s, run.channel, run.first, run.first + run_positions - 1);
        const float upper = *score;
        for (unsigned lanes = __ballot_sync(whole_warp, upper > 0 && upper >= bar); lanes;
             lanes &= lanes - 1) {
            const int which = __ffs(lanes) - 1;
            const float exact =
                direct_score(input, run.channel, run.first + which, pattern, s.length);
            if (lane == which)
                *score = exact;
        }
    });
}

// peaks_is_match, by a whole warp, for a score that reaches the threshold.
__device__ bool is_peak(const float *score, int reach)
{
    constexpr int at_once = 4;
    const float own = *score;
    for (int done = 0; done < reach; done += 32 * at_once) {
        bool is_beaten = false;
#pragma unroll
        for (int i = 0; i < at_once; i++) {
            const int distance = min(done + 32 * i + int(threadIdx.x % 32) + 1, reach);
            is_beaten |= (score[-distance] >= own) | (score[distance] > own);
        }
        if (__any_sync(whole_warp, is_beaten))
            return false;
    }
    return true;
}

// A run is shorter than the template, so only the first of its highest scores can be a match.
__global__ void search_runs(screening s, RunList list, int64_t first_index, iqf_queue *queue,
                            int64_t room)
{
    const int lane = threadIdx.x % 32, reach = s.length - 1;
    list.for_each(0, INT32_MAX, [&](Run run) {
        const float *scores = s.scores + run.channel * s.stride;
        const float own = scores[run.first + lane];
        float best = own;
        for (int distance = 1; distance < 32; distance *= 2)
            best = fmaxf(best, from_partner(best, distance));
        const int position = run.first + __ffs(__ballot_sync(whole_warp, own == best)) - 1;
        const float floor = screening_floors(&s, run.channel)[run.first >> s.cell_bits];
        if (best >= fmaxf(s.threshold, floor) && position >= reach && position < s.count - reach &&
            is_peak(scores + position, reach) && lane == 0)
            if (iqf_match *match = queue_push<iqf_match>(queue, room))
                *match = {first_index + position, run.channel, best};
    });
}

class ScreenedCorrelate : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    ~ScreenedCorrelate() override
    {
        if (filter)
            filter->destroy(filter);
    }

    iqf_status set_up(const iqf_correlate &parameters)
    {
        IQF_TRY(describe("correlate_screened", score_runs));
        IQF_TRY(screening_plan(&s, device, &in_spec, &parameters, &filter));
        occupancy = filter->occupancy;
        IQF_TRY(store(pattern, reinterpret_cast<const float2 *>(parameters.pattern), s.length));
        IQF_TRY(allocate(totals, screening_most_tiles(&s) * in_spec.channels));
        IQF_TRY(allocate(list.runs, s.stride / run_positions * in_spec.channels));
        return allocate(list.count, 1);
    }

  private:
    iqf_status run(const iqf_work &work) override
    {
        const Input input(in_spec, work);
        const int channels = in_spec.channels;
        IQF_TRY(screening_begin(&s, filter, &in_spec, &work, cost));
        CUDA_TRY(cudaMemsetAsync, s.floors, 0, screening_floor_bytes(&s, channels), stream());
        CUDA_TRY(cudaMemsetAsync, list.count, 0, sizeof(int), stream());
        IQF_TRY(launch(sum_tiles<Energy>, dim3(blocks_for(s.tiles, summed_tiles), channels),
                       block_threads, input, 0, s.tiles, totals));
        IQF_TRY(launch(bound_scores, dim3(blocks_for(s.count, long_tile), channels), block_threads,
                       input, Windows(0, s.length, long_tile), s, totals, list));

        // Where scores tie, all are needed. Most of these launches find nothing to do.
        const int64_t runs = iqf_ceil_div(s.count, run_positions) * channels;
        const int64_t share = std::min(runs, items_a_launch(12.0 * run_positions * s.length));
        const auto blocks = [&](int64_t count) {
            return std::min<unsigned>(blocks_for(count, warps), resident_blocks);
        };
        for (int64_t first = 0; first < runs; first += share)
            IQF_TRY(launch(score_runs, blocks(share), block_threads, input, s, pattern, list,
                           int(first), int(first + share)));
        return launch(search_runs, blocks(runs), block_threads, s, list, work.in_index + work.start,
                      static_cast<iqf_queue *>(work.out), work.out_stride);
    }

    screening s;
    iqf_op *filter = nullptr;
    const float2 *pattern;
    Energy::Moments *totals; // [tiles][channels]
    RunList list;
};

} // namespace

iqf_status create_screened_correlate(iqf_device *device, const iqf_input_spec *in_spec,
                                     const iqf_correlate *parameters, iqf_op **op)
{
    return create_op<ScreenedCorrelate>(device, in_spec, parameters, op);
}
