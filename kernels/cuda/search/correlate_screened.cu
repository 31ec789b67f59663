// Correlation with a long template, as screening.h describes it. The kernel that bounds the scores
// notes the highest for each run of 32 positions, and keeps and lists those runs that can reach the
// threshold. The next lists the positions in those that must be scored, and a third scores them.
// The last gives each listed run to a warp, which looks for a match in it.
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

struct Place {
    int position, channel;
};

struct List {
    Place *places;
    int *count;

    // Calls use(place) with a whole group of threads, for those from `first` to before `end`.
    template <int Threads, class Use>
    __device__ __forceinline__ void for_each(int first, int end, Use use) const
    {
        constexpr int groups = block_threads / Threads;
        end = min(end, *count);
        for (int i = first + blockIdx.x * groups + threadIdx.x / Threads; i < end;
             i += gridDim.x * groups)
            use(places[i]);
    }
};

// Each by its first position.
struct RunList : List {
    float *ceilings; // of every run, listed or not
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
    const int last_near = min(tile + s.error_tiles, s.tiles - 1);
#pragma unroll 16
    for (int t = max(tile - s.error_tiles, 0) + threadIdx.x % 32; t <= last_near; t += 32)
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
    for (int distance = 1; distance < run_positions / long_run; distance *= 2) {
        floor = fmaxf(floor, from_partner(floor, distance));
        ceiling = fmaxf(ceiling, from_partner(ceiling, distance));
    }
    if (first % run_positions == 0)
        list.ceilings[place / run_positions] = ceiling;
    if (ceiling < s.threshold)
        return;
#pragma unroll
    for (int i = 0; i < long_run; i += 4)
        *reinterpret_cast<float4 *>(s.scores + place + i) = {uppers[i], uppers[i + 1],
                                                             uppers[i + 2], uppers[i + 3]};
    if (first % run_positions == 0) {
        list.places[atomicAdd(list.count, 1)] = {first, channel};
        // Floats that are not negative are in the order of their bits.
        atomicMax(reinterpret_cast<int *>(screening_floors(&s, channel) + (first >> s.cell_bits)),
                  __float_as_int(floor));
    }
}

__global__ void list_candidates(screening s, RunList runs, List candidates)
{
    const int lane = threadIdx.x % 32;
    runs.for_each<32>(0, INT32_MAX, [&](Place run) {
        const float upper = s.scores[run.channel * s.stride + run.position + lane];
        if (upper > 0 &&
            upper >= screening_bar(&s, run.channel, run.position, run.position + run_positions - 1))
            candidates.places[atomicAdd(candidates.count, 1)] = {run.position + lane, run.channel};
    });
}

// A warp or a block takes a position. The order of the sums is the same for every window.
template <int Threads>
__global__ void score_candidates(Input input, screening s, const float2 *pattern, List candidates,
                                 int first, int end)
{
    constexpr int terms = Threads * 256; // in a subtotal
    candidates.for_each<Threads>(first, end, [&](Place place) {
        Sums<float, 3> total = {};
#pragma unroll 1
        for (int part = threadIdx.x % Threads; part < s.length; part += terms) {
            float2 sum = {};
            float energy = 0;
            input.with_channel(place.channel, [&](auto samples) {
                samples += input.start + place.position;
#pragma unroll 8
                for (int k = part; k < min(s.length, part + terms); k += Threads) {
                    const float2 x = load(samples + k);
                    sum = multiply_add(conjugate(__ldg(pattern + k)), x, sum);
                    energy += power_of(x);
                }
            });
            total = total + Sums<float, 3>{{sum.x, sum.y, energy}};
        }
        total = Threads == 32 ? sum_of_warp(total) : exchange(total, total, total, Threads);
        if (threadIdx.x % Threads == 0)
            s.scores[place.channel * s.stride + place.position] =
                peaks_score(total.of[0], total.of[1], total.of[2]);
        if (Threads > 32)
            __syncthreads();
    });
}

// peaks_is_match, by a whole warp, for a score that reaches the threshold. It looks only into the
// runs whose ceiling is as high.
__device__ bool is_peak(const float *scores, const float *ceilings, int position, int reach)
{
    const float own = scores[position];
    const int lane = threadIdx.x % 32, last = (position + reach) / run_positions;
    for (int first = (position - reach) / run_positions; first <= last; first += 32) {
        const bool is_high = first + lane <= last && ceilings[first + lane] >= own;
        for (unsigned runs = __ballot_sync(whole_warp, is_high); runs; runs &= runs - 1) {
            const int i = (first + __ffs(runs) - 1) * run_positions + lane;
            if (__any_sync(whole_warp, abs(i - position) <= reach &&
                                           (i < position ? scores[i] >= own : scores[i] > own)))
                return false;
        }
    }
    return true;
}

// A run is shorter than the template, so only the first of its highest scores can be a match.
__global__ void search_runs(screening s, RunList list, int64_t first_index, iqf_queue *queue,
                            int64_t room)
{
    const int lane = threadIdx.x % 32, reach = s.length - 1;
    list.for_each<32>(0, INT32_MAX, [&](Place run) {
        const float *scores = s.scores + run.channel * s.stride;
        const float own = scores[run.position + lane];
        float best = own;
        for (int distance = 1; distance < 32; distance *= 2)
            best = fmaxf(best, from_partner(best, distance));
        const int position = run.position + __ffs(__ballot_sync(whole_warp, own == best)) - 1;
        const float floor = screening_floors(&s, run.channel)[run.position >> s.cell_bits];
        if (best >= fmaxf(s.threshold, floor) && position >= reach && position < s.count - reach &&
            is_peak(scores, list.ceilings + run.channel * s.stride / run_positions, position,
                    reach) &&
            lane == 0)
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
        score = parameters.length < 8192 ? score_candidates<32> : score_candidates<block_threads>;
        IQF_TRY(describe("correlate_screened", score));
        IQF_TRY(screening_plan(&s, device, &in_spec, &parameters, &filter));
        occupancy = filter->occupancy;
        IQF_TRY(store(pattern, reinterpret_cast<const float2 *>(parameters.pattern), s.length));
        IQF_TRY(allocate(totals, screening_most_tiles(&s) * in_spec.channels));
        IQF_TRY(allocate(list.places, s.stride / run_positions * in_spec.channels));
        IQF_TRY(allocate(list.ceilings, s.stride / run_positions * in_spec.channels));
        IQF_TRY(allocate(list.count, 2));
        candidates = {reinterpret_cast<Place *>(s.sums), list.count + 1}; // once those are spent
        return IQF_OK;
    }

  private:
    // Where scores tie, every position is a candidate, and the launches must allow for that. Most
    // of them find nothing to do. If they are many, it is quicker to wait for the count.
    iqf_status score_all(const Input &input)
    {
        constexpr int most_idle_launches = 32;
        int count = s.count * in_spec.channels;
        const int64_t share = std::min<int64_t>(count, items_a_launch(12.0 * s.length));
        if (count > most_idle_launches * share) {
            CUDA_TRY(cudaMemcpyAsync, &count, candidates.count, sizeof count,
                     cudaMemcpyDeviceToHost, stream());
            CUDA_TRY(cudaStreamSynchronize, stream());
        }
        for (int64_t first = 0; first < count; first += share)
            IQF_TRY(launch(score, unsigned(std::min<int64_t>(share, resident_blocks)),
                           block_threads, input, s, pattern, candidates, int(first),
                           int(first + share)));
        return IQF_OK;
    }

    iqf_status run(const iqf_work &work) override
    {
        const Input input(in_spec, work);
        const int channels = in_spec.channels;
        IQF_TRY(screening_begin(&s, filter, &in_spec, &work, cost));
        CUDA_TRY(cudaMemsetAsync, s.floors, 0, screening_floor_bytes(&s, channels), stream());
        CUDA_TRY(cudaMemsetAsync, list.count, 0, 2 * sizeof(int), stream());
        IQF_TRY(launch(sum_tiles<Energy>, dim3(blocks_for(s.tiles, summed_tiles), channels),
                       block_threads, input, 0, s.tiles, totals));
        IQF_TRY(launch(bound_scores, dim3(blocks_for(s.count, long_tile), channels), block_threads,
                       input, Windows(0, s.length, long_tile), s, totals, list));
        const int64_t runs = iqf_ceil_div(s.count, run_positions) * channels;
        const unsigned blocks = std::min<unsigned>(blocks_for(runs, warps), resident_blocks);
        IQF_TRY(launch(list_candidates, blocks, block_threads, s, list, candidates));
        IQF_TRY(score_all(input));
        return launch(search_runs, blocks, block_threads, s, list, work.in_index + work.start,
                      static_cast<iqf_queue *>(work.out), work.out_stride);
    }

    screening s;
    iqf_op *filter = nullptr;
    const float2 *pattern;
    Energy::Moments *totals; // [tiles][channels]
    RunList list;
    List candidates;
    decltype(&score_candidates<32>) score;
};

} // namespace

iqf_status create_screened_correlate(iqf_device *device, const iqf_input_spec *in_spec,
                                     const iqf_correlate *parameters, iqf_op **op)
{
    return create_op<ScreenedCorrelate>(device, in_spec, parameters, op);
}
