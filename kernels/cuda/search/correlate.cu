// Normalised correlation with a short template in direct form, then a search for the peaks among
// its scores. Every score is summed in the same order wherever it falls in a block, so equal
// stretches of input give equal scores.
#include "kernels/cuda/search/correlate.cuh"

namespace
{

// Scores a thread. It is odd, so that threads this many samples apart read different banks.
constexpr int tile = 7;
constexpr int scores_a_block = tile * block_threads;

// A block stages its samples and the pattern in shared memory. Each thread slides a window of
// `tile` registers along the samples: step k replaces the oldest, at index k mod tile.
__global__ void __launch_bounds__(block_threads)
    correlate_direct(Input input, const float2 *pattern, int length, int count, float *scores,
                     int64_t stride)
{
    __shared__ float2 staged[scores_a_block + LEAST_SCREENED_LENGTH], taps[LEAST_SCREENED_LENGTH];
    const int first = blockIdx.x * scores_a_block, channel = blockIdx.y;
    input.with_channel(channel, [&](auto samples) {
#pragma unroll 4
        for (int i = threadIdx.x; i < scores_a_block + length; i += block_threads)
            staged[i] = load_or_zero(samples, input.start + first + i, input.count);
    });
    if (threadIdx.x < length)
        taps[threadIdx.x] = conjugate(pattern[threadIdx.x]);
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
            const float2 tap = taps[k + q];
#pragma unroll
            for (int m = 0; m < tile; m++) {
                sum[m] = multiply_add(tap, x[(m + q) % tile], sum[m]);
                energy[m] += power[(m + q) % tile];
            }
            x[q] = own[k + q + tile];
            power[q] = power_of(x[q]);
        }
    }

#pragma unroll
    for (int m = 0; m < tile; m++) {
        const int i = first + threadIdx.x * tile + m, start = input.start + i;
        const bool whole = start >= 0 && start + length <= input.count;
        if (i < count)
            scores[channel * stride + i] =
                whole ? peaks_score(sum[m].x, sum[m].y, energy[m]) : PEAKS_NO_SCORE;
    }
}

// One thread a score. `scores` points at that of item 0, whose span starts at `first_index`.
__global__ void find_matches(const float *scores, int64_t stride, int items, int reach,
                             float threshold, int64_t first_index, iqf_queue *queue, int64_t room)
{
    const int i = blockIdx.x * block_threads + threadIdx.x, channel = blockIdx.y;
    const float *score = scores + channel * stride + i;
    if (i < items && peaks_is_match(score, reach, threshold))
        if (iqf_match *match = queue_push<iqf_match>(queue, room))
            *match = {first_index + i, channel, *score};
}

class Correlate : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_correlate &parameters)
    {
        length = parameters.length;
        threshold = parameters.threshold;
        stride = peaks_score_count(in_spec.max_items, length);
        IQF_TRY(store(pattern, reinterpret_cast<const float2 *>(parameters.pattern), length));
        IQF_TRY(allocate(scores, stride * in_spec.channels));
        return describe("correlate_direct", correlate_direct);
    }

  private:
    iqf_status run(const iqf_work &work) override
    {
        const int count = int(peaks_score_count(work.items, length)), reach = length - 1;
        cost_of_correlate(cost, &in_spec, length, count, 9);
        IQF_TRY(launch(correlate_direct, dim3(blocks_for(count, scores_a_block), in_spec.channels),
                       block_threads, Input(in_spec, work), pattern, length, count, scores,
                       stride));
        return launch(find_matches, dim3(blocks_for(work.items), in_spec.channels), block_threads,
                      scores + reach, stride, int(work.items), reach, threshold,
                      work.in_index + work.start + reach, static_cast<iqf_queue *>(work.out),
                      work.out_stride);
    }

    const float2 *pattern;
    int length;
    float threshold;
    float *scores; // [channels][stride]
    int64_t stride;
};

} // namespace

static iqf_status create_correlate(iqf_device *device, const iqf_input_spec *in_spec,
                                   const iqf_correlate *correlate, iqf_op **op)
{
    if (correlate->length >= LEAST_SCREENED_LENGTH)
        return create_screened_correlate(device, in_spec, correlate, op);
    return create_op<Correlate>(device, in_spec, correlate, op);
}

CUDA_OPERATION(correlate, create_correlate)
