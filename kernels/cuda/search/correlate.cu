// Normalised correlation with a short template in direct form, and a search for the peaks among
// its scores, in one kernel. Every score is summed in the same order wherever it falls in a block,
// so equal stretches of input give equal scores.
#include "kernels/cuda/search/correlate.cuh"

namespace
{

// Scores a thread. It is odd, so that threads this many samples apart read different banks.
constexpr int tile = 7;
constexpr int scores_a_block = tile * block_threads;

// A block's other scores are its items' neighbours.
__host__ __device__ int items_a_block(int length)
{
    return scores_a_block - 2 * (length - 1);
}

// A block stages its samples and the taps in shared memory. Each thread slides a window of `tile`
// registers along the samples: step k replaces the oldest, at index k mod tile.
template <class Tap>
__global__ void __launch_bounds__(block_threads)
    correlate_direct(Input input, const Tap *conjugates, int length, float threshold, int items,
                     int64_t first_index, iqf_queue *queue, int64_t room)
{
    __shared__ float2 staged[scores_a_block + block_threads];
    __shared__ Tap taps[LEAST_SCREENED_LENGTH];
    __shared__ float scores[scores_a_block];
    const int first = blockIdx.x * items_a_block(length), channel = blockIdx.y;
    const int begin = input.start + first, reach = length - 1;
    const bool is_inside = begin >= 0 && begin + scores_a_block + block_threads <= input.count;
    float2 fresh[tile + 1];
    input.with_channel(channel, [&](auto samples) {
        load_spaced(samples, begin + threadIdx.x, block_threads, input.count, is_inside, fresh);
    });
#pragma unroll
    for (int m = 0; m <= tile; m++)
        staged[m * block_threads + threadIdx.x] = fresh[m];
    if (threadIdx.x < length)
        taps[threadIdx.x] = conjugates[threadIdx.x];
    __syncthreads();

    const float2 *own = staged + threadIdx.x * tile;
    float2 x[tile], sum[tile] = {};
    float power[tile], energy[tile] = {};
#pragma unroll
    for (int m = 0; m < tile; m++) {
        x[m] = own[m];
        power[m] = power_of(x[m]);
    }
    for (int k = 0; k < length; k += tile) {
#pragma unroll
        for (int q = 0; q < tile; q++) {
            if (k + q >= length)
                break;
            const Tap tap = taps[k + q];
#pragma unroll
            for (int m = 0; m < tile; m++) {
                sum[m] = multiply_add(tap, x[(m + q) % tile], sum[m]);
                energy[m] += power[(m + q) % tile];
            }
            x[q] = own[k + q + tile];
            power[q] = power_of(x[q]);
        }
    }

    // A score that is plainly under the threshold matters to no match, which spares its roots.
    const float bar = threshold * threshold * (1 - SUM_ERROR - ENERGY_ERROR);
    unsigned candidates = 0;
#pragma unroll
    for (int m = 0; m < tile; m++) {
        const int i = threadIdx.x * tile + m;
        float score = PEAKS_NO_SCORE;
        if (power_of(sum[m]) >= bar * energy[m] ||
            !(energy[m] < MOST_ENERGY && energy[m] > LEAST_ENERGY))
            if (begin + i >= 0 && begin + i + length <= input.count) {
                score = peaks_score(sum[m].x, sum[m].y, energy[m]);
                candidates |= 1 << m;
            }
        scores[i] = score;
    }
    __syncthreads();
    for (; candidates; candidates &= candidates - 1) {
        const int i = threadIdx.x * tile + __ffs(candidates) - 1;
        if (unsigned(i - reach) < min(items_a_block(length), items - first) &&
            peaks_is_match(scores + i, reach, threshold))
            if (iqf_match *match = queue_push<iqf_match>(queue, room))
                *match = {first_index + first + i, channel, scores[i]};
    }
}

template <class Tap>
class Correlate : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_correlate &parameters)
    {
        length = parameters.length;
        threshold = parameters.threshold;
        IQF_TRY(store_table(device, conjugates, length, [&](int64_t k) {
            if constexpr (std::is_same_v<Tap, float>)
                return parameters.pattern[2 * k];
            else
                return float2{parameters.pattern[2 * k], -parameters.pattern[2 * k + 1]};
        }));
        return describe("correlate_direct", correlate_direct<Tap>);
    }

  private:
    iqf_status run(const iqf_work &work) override
    {
        cost_of_correlate(cost, &in_spec, length, peaks_score_count(work.items, length),
                          std::is_same_v<Tap, float> ? 5 : 9);
        return launch(correlate_direct<Tap>,
                      dim3(blocks_for(work.items, items_a_block(length)), in_spec.channels),
                      block_threads, Input(in_spec, work), conjugates, length, threshold,
                      int(work.items), work.in_index + work.start,
                      static_cast<iqf_queue *>(work.out), work.out_stride);
    }

    const Tap *conjugates;
    int length;
    float threshold;
};

} // namespace

static iqf_status create_correlate(iqf_device *device, const iqf_input_spec *in_spec,
                                   const iqf_correlate *correlate, iqf_op **op)
{
    if (correlate->length >= LEAST_SCREENED_LENGTH)
        return create_screened_correlate(device, in_spec, correlate, op);
    for (int k = 0; k < correlate->length; k++)
        if (correlate->pattern[2 * k + 1] != 0)
            return create_op<Correlate<float2>>(device, in_spec, correlate, op);
    return create_op<Correlate<float>>(device, in_spec, correlate, op);
}

CUDA_OPERATION(correlate, create_correlate)
