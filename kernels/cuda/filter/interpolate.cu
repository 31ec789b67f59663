// Fractional resampling. No two outputs need share their taps, so a few neighbouring threads take
// one output, and share out its two rows so that their loads are contiguous. A thread
// loads four taps at once, and they are stored so that its samples lie between its neighbours'.
#include "kernels/common/interpolate.h"
#include "kernels/cuda/samples.cuh"

namespace
{

constexpr int fours_a_subtotal = 64; // a float that runs over thousands of terms drifts

// A row has `fours` for each of the lanes. blockIdx.y is the channel.
template <int Lanes>
__global__ void interpolate_polyphase(Input input, item_grid grid, const float4 *taps, int length,
                                      int fours, int items, void *out, int64_t out_stride)
{
    const int lane = threadIdx.x % Lanes;
    const int item = blockIdx.x * (block_threads / Lanes) + threadIdx.x / Lanes;
    const item_place place = item_place_of(&grid, min(item, items - 1));
    const float4 *row = taps + (place.phase * fours * Lanes + lane);
    const int start = input.start + place.sample, end = min(start + length, input.count);

    float2 total = {};
    input.with_channel(blockIdx.y, [&](auto samples) {
#pragma unroll 1
        for (int part = 0; part < fours; part += fours_a_subtotal) {
            float2 sum = {};
#pragma unroll 1
            for (int i = part; i < min(fours, part + fours_a_subtotal); i++) {
                const float4 a = __ldg(row + i * Lanes), b = __ldg(row + (fours + i) * Lanes);
                const int first = start + 4 * Lanes * i;
                float2 x[4];
                load_spaced(samples, first + lane, Lanes, max(end, 0),
                            first >= 0 && first + 4 * Lanes <= end, x);
                sum = multiply_add(fmaf(place.between, b.x - a.x, a.x), x[0], sum);
                sum = multiply_add(fmaf(place.between, b.y - a.y, a.y), x[1], sum);
                sum = multiply_add(fmaf(place.between, b.z - a.z, a.z), x[2], sum);
                sum = multiply_add(fmaf(place.between, b.w - a.w, a.w), x[3], sum);
            }
            total = total + sum;
        }
    });
#pragma unroll
    for (int distance = 1; distance < Lanes; distance *= 2)
        total = total + from_partner(total, distance);
    if (lane == 0 && item < items)
        store_sample(out, blockIdx.y * out_stride + item, input.format.is_complex, total);
}

class Interpolate : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_interpolate &parameters)
    {
        how = parameters;
        lanes = how.length <= 256 ? 4 : 32;
        interpolate = lanes == 4 ? interpolate_polyphase<4> : interpolate_polyphase<32>;
        fours = int(iqf_ceil_div(how.length, 4 * lanes));
        IQF_TRY(store_table(device, taps, int64_t(how.phases + 1) * fours * lanes, [&](int64_t i) {
            const auto tap = [&](int j) {
                const int64_t k = (i / lanes % fours * 4 + j) * lanes + i % lanes;
                return k < how.length ? how.taps[i / lanes / fours * how.length + k] : 0;
            };
            return float4{tap(0), tap(1), tap(2), tap(3)};
        }));
        most_items = items_a_launch(24.0 * how.length * in_spec.channels);
        return describe("interpolate_polyphase", interpolate);
    }

  private:
    iqf_status run(const iqf_work &work) override
    {
        cost_of_interpolate(cost, &in_spec, &how, work.items);
        return launch(interpolate, dim3(blocks_for(work.items * lanes), in_spec.channels),
                      block_threads, Input(in_spec, work), item_grid_of(&how, work.done), taps,
                      how.length, fours, int(work.items), work.out, work.out_stride);
    }

    iqf_interpolate how; // but for its taps
    const float4 *taps;
    int lanes, fours; // threads to an output, and each one's loads from a row
    decltype(&interpolate_polyphase<4>) interpolate;
};

} // namespace

CUDA_OPERATION(interpolate, create_op<Interpolate>)
