// Mending by moving sums. One kernel sums each whole tile of the input. In a second, a block builds
// the window before its tile from those. From sample to sample the sums then change by what enters
// the window less what leaves it, and a scan of those changes gives every window of the tile.
#include "kernels/costs.h"
#include "kernels/cuda/samples.cuh"
#include "kernels/mending.h"

namespace
{

constexpr int run_length = 8; // consecutive samples a thread
constexpr int tile = run_length * block_threads;

__device__ moments from_below(moments value, int distance)
{
    return {__shfl_up_sync(whole_warp, value.a, distance),
            __shfl_up_sync(whole_warp, value.b, distance),
            __shfl_up_sync(whole_warp, value.c, distance)};
}

// The sum of `value` over the threads up to this one, and in `total` over the whole block.
__device__ __forceinline__ moments scan(moments value, moments &total)
{
    __shared__ moments warps[block_threads / 32];
    for (int distance = 1; distance < 32; distance *= 2)
        if (const moments below = from_below(value, distance); threadIdx.x % 32 >= distance)
            value = moments_plus(value, below);
    __syncthreads();
    if (threadIdx.x % 32 == 31)
        warps[threadIdx.x / 32] = value;
    __syncthreads();
    total = {};
    for (int warp = 0; warp < block_threads / 32; warp++) {
        if (warp == threadIdx.x / 32)
            value = moments_plus(value, total);
        total = moments_plus(total, warps[warp]);
    }
    return value;
}

// This thread's share of the sums over `count` samples. The channel is blockIdx.y.
template <iqf_mending Kind>
__device__ moments share_of(const Input &input, int first, int count)
{
    moments sum = {};
    input.with_channel(blockIdx.y, [&](auto samples) {
#pragma unroll 4
        for (int n = threadIdx.x; n < count; n += block_threads) {
            const float2 x = load_or_zero(samples, input.start + first + n, input.count);
            sum = moments_plus(sum, moments_of(Kind, x.x, x.y));
        }
    });
    return sum;
}

template <iqf_mending Kind>
__global__ void sum_tiles(Input input, moments *totals)
{
    moments total;
    scan(share_of<Kind>(input, blockIdx.x * tile, tile), total);
    if (threadIdx.x == 0)
        totals[int64_t(blockIdx.x) * gridDim.y + blockIdx.y] = total;
}

// `earlier` counts the stream's samples before item 0, up to the window's length.
template <iqf_mending Kind>
__global__ void __launch_bounds__(block_threads, 2)
    mend_tiles(Input input, iqf_mend mend, const moments *totals, int earlier, int items,
               float *out, int64_t out_stride)
{
    const int whole = (mend.length - 1) / tile,
              first = blockIdx.x * tile + threadIdx.x * run_length;
    moments sums = share_of<Kind>(input, (blockIdx.x + whole) * tile, (mend.length - 1) % tile);
    for (int i = threadIdx.x; i < whole; i += block_threads)
        sums = moments_plus(sums, totals[int64_t(blockIdx.x + i) * gridDim.y + blockIdx.y]);
    scan(sums, sums);

    float2 leaving[run_length], entering[run_length];
    input.with_channel(blockIdx.y, [&](auto samples) {
        load_spaced(samples, input.start + first, 1, input.count, false, leaving);
        load_spaced(samples, input.start + first + mend.length - 1, 1, input.count, false,
                    entering);
    });
    const auto moments_at = [](float2 x) { return moments_of(Kind, x.x, x.y); };
    moments change = {}, unused;
#pragma unroll
    for (int i = 0; i < run_length; i++)
        change =
            moments_plus(change, moments_minus(moments_at(entering[i]), moments_at(leaving[i])));
    sums = moments_plus(sums, moments_minus(scan(change, unused), change));

#pragma unroll
    for (int i = 0; i < run_length; i++) {
        float2 y = entering[i];
        sums = moments_plus(sums, moments_at(y));
        mend_sample(Kind, mend.threshold, sums, min(earlier + first + i + 1, mend.length), &y.x,
                    &y.y);
        sums = moments_minus(sums, moments_at(leaving[i]));
        if (first + i < items)
            store_sample(out, blockIdx.y * out_stride + first + i, input.format.is_complex, y);
    }
}

template <iqf_mending Kind>
class Mend : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_mend &parameters)
    {
        mend = parameters;
        IQF_TRY(allocate(totals, int64_t(tiles_under(feed.max_items)) * feed.channels));
        return describe("mend", mend_tiles<Kind>);
    }

  private:
    unsigned tiles_under(int64_t items) const
    {
        return blocks_for(items, tile) - 1 + (mend.length - 1) / tile;
    }

    iqf_status run(const iqf_work &work) override
    {
        cost_of_mend(cost, &feed, &mend, work.items);
        const Input input(feed, work);
        if (mend.length > tile)
            IQF_TRY(launch(sum_tiles<Kind>, dim3(tiles_under(work.items), feed.channels),
                           block_threads, input, totals));
        return launch(mend_tiles<Kind>, dim3(blocks_for(work.items, tile), feed.channels),
                      block_threads, input, mend, totals,
                      int(std::min<int64_t>(work.done, mend.length)), int(work.items),
                      static_cast<float *>(work.out), work.out_stride);
    }

    iqf_mend mend;
    moments *totals; // [tiles][channels]
};

} // namespace

iqf_status cuda_mend(iqf_device *device, const iqf_feed *feed, const iqf_mend *mend, iqf_op **op)
{
    if (mend->kind == IQF_REMOVE_DC)
        return create_op<Mend<IQF_REMOVE_DC>>(device, feed, op, *mend);
    if (mend->kind == IQF_BALANCE_IQ)
        return create_op<Mend<IQF_BALANCE_IQ>>(device, feed, op, *mend);
    return create_op<Mend<IQF_BLANK>>(device, feed, op, *mend);
}
