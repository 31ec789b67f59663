// Direct-form filters with decimation and mixing.
//
// With decimation D, a filter is the sum of D polyphase branches that do not decimate:
//
//     y[m] = sum over p < D of  sum over q of  taps[q D + p] * x[(m + q) D + p]
//
// A thread takes one branch p for `tile` consecutive outputs m, and slides a register window along
// that branch's samples, so each sample it loads serves `tile` multiply-adds. Neighbouring threads
// take neighbouring branches. Their loads are then contiguous, and no shared memory is needed.
#include "kernels/costs.h"
#include "kernels/cuda/fir_output.cuh"

namespace
{

constexpr int tile = 8;

// A float that runs over thousands of terms drifts when they all round the same way.
constexpr int steps_a_subtotal = 32;

// How many times as fast this kernel gets through its FLOPs as the overlap-save one does.
constexpr double direct_advantage = 0.55;

struct Filter {
    const void *taps;
    int length, decim;
    int lanes; // threads that share a tile's branches: a power of two, up to a warp
};

// Adds up this thread's branches. Output 0 of the tile has its window at sample `start`.
template <class Tap, class Sample>
__device__ __forceinline__ void sum_branches(const Filter &filter, const Tap *taps,
                                             const Sample *samples, int count, int start, int lane,
                                             float2 (&total)[tile])
{
    const int decim = filter.decim;
    float2 sum[tile] = {};
    int steps = 0;
    for (int branch = lane; branch < min(decim, filter.length); branch += filter.lanes) {
        float2 x[2 * tile - 1];
#pragma unroll
        for (int i = 0; i < tile - 1; i++)
            x[i] = load_or_zero(samples, start + branch + i * decim, count);

        for (int k = branch; k < filter.length; k += tile * decim) {
            Tap h[tile];
#pragma unroll
            for (int q = 0; q < tile; q++) {
                if (k + q * decim < filter.length) {
                    h[q] = __ldg(taps + k + q * decim);
                    x[tile - 1 + q] =
                        load_or_zero(samples, start + k + (tile - 1 + q) * decim, count);
                }
            }
#pragma unroll
            for (int q = 0; q < tile; q++) {
                if (k + q * decim >= filter.length)
                    break;
#pragma unroll
                for (int m = 0; m < tile; m++)
                    sum[m] = multiply_add(h[q], x[m + q], sum[m]);
            }
#pragma unroll
            for (int i = 0; i < tile - 1; i++)
                x[i] = x[tile + i];
            if (++steps % steps_a_subtotal == 0) {
#pragma unroll
                for (int m = 0; m < tile; m++) {
                    total[m] = total[m] + sum[m];
                    sum[m] = {0, 0};
                }
            }
        }
    }
#pragma unroll
    for (int m = 0; m < tile; m++)
        total[m] = total[m] + sum[m];
}

__device__ float2 from_partner(float2 value, int distance)
{
    return {__shfl_xor_sync(whole_warp, value.x, distance),
            __shfl_xor_sync(whole_warp, value.y, distance)};
}

// Sums y over the lanes. In each round two partners swap halves of what they hold and each adds up
// one half, so the work halves as well. Afterwards y[0 .. held) are the tile's outputs from
// `first`.
__device__ __forceinline__ void sum_lanes(float2 (&y)[tile], int lane, int lanes, int &first,
                                          int &held)
{
    first = 0;
    held = tile;
#pragma unroll
    for (int distance = 1; distance < tile; distance *= 2) {
        if (distance >= lanes)
            break;
        const int half = tile / 2 / distance;
        const bool upper = lane & distance;
#pragma unroll
        for (int m = 0; m < half; m++)
            y[m] =
                (upper ? y[half + m] : y[m]) + from_partner(upper ? y[m] : y[half + m], distance);
        first += upper ? half : 0;
        held = half;
    }
    for (int distance = tile; distance < lanes; distance *= 2)
        y[0] = y[0] + from_partner(y[0], distance);
    if (lane >= tile)
        held = 0;
}

// blockIdx.x runs over the filters first, so that they share each stretch of input in the cache.
// blockIdx.y is the input channel.
template <class Tap>
__global__ void __launch_bounds__(block_threads, 2)
    fir_polyphase(Input input, Filter filter, FirOutput out)
{
    const int which = blockIdx.x % out.filters, channel = blockIdx.y;
    const int lane = threadIdx.x % filter.lanes, tiles_a_block = block_threads / filter.lanes;
    const int base = (blockIdx.x / out.filters * tiles_a_block + threadIdx.x / filter.lanes) * tile;
    const Tap *taps = static_cast<const Tap *>(filter.taps) + int64_t(which) * filter.length;

    float2 y[tile] = {};
    if (base < out.count)
        input.with_channel(channel, [&](auto samples) {
            sum_branches(filter, taps, samples, input.count, input.start + base * filter.decim,
                         lane, y);
        });
    int first, held;
    sum_lanes(y, lane, filter.lanes, first, held);

#pragma unroll
    for (int i = 0; i < tile; i++)
        if (i < held && base + first + i < out.count)
            out.store(channel, which, base + first + i, y[i]);
}

// As many lanes as there are branches, less any that would mostly stand idle in the last round.
int lanes_for(int branches)
{
    int lanes = 32;
    while (lanes > branches ||
           (lanes > 4 && 4 * branches < 3 * lanes * iqf_ceil_div(branches, lanes)))
        lanes /= 2;
    return lanes;
}

class Fir : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_fir &parameters)
    {
        fir = parameters;
        function = fir.complex_taps ? fir_polyphase<float2> : fir_polyphase<float>;
        const int64_t tap_count = int64_t(fir.filters) * fir.length;
        IQF_TRY(store(fir.taps, parameters.taps, tap_count * (fir.complex_taps ? 2 : 1)));
        if (fir.steps)
            IQF_TRY(store(fir.steps, parameters.steps, fir.filters));
        return describe("fir_polyphase", function);
    }

  private:
    iqf_status run(const iqf_work &work) override
    {
        cost_of_fir(cost, &feed, &fir, work.items);
        const Filter filter = {fir.taps, fir.length, fir.decim,
                               lanes_for(std::min(fir.decim, fir.length))};
        const unsigned blocks = blocks_for(work.items, block_threads / filter.lanes * tile);
        return launch(function, dim3(blocks * fir.filters, feed.channels), block_threads,
                      Input(feed, work), filter, FirOutput(feed, fir, work));
    }

    iqf_fir fir; // its taps and steps are on the device
    void (*function)(Input, Filter, FirOutput);
};

} // namespace

iqf_status cuda_fir(iqf_device *device, const iqf_feed *feed, const iqf_fir *fir, iqf_op **op)
{
    if (fir->method == IQF_FIR_FFT && fir->length > longest_fast_fir)
        return IQF_REFUSE("method is fft, which on a GPU takes up to %d taps, but there are %d",
                          longest_fast_fir, fir->length);
    if (fir->length <= longest_fast_fir &&
        fir_prefers_fast(feed, fir, fast_fir_size, fir->filters, direct_advantage))
        return create_fast_fir(device, feed, *fir, op);
    return create_op<Fir>(device, feed, op, *fir);
}
