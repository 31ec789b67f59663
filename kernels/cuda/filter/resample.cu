// Polyphase resampling with very long rows of taps, where a call has too few outputs for
// resample_tiled.cu. Outputs that lie `up` apart use the same row of taps, on windows that lie
// `down` apart. A warp takes four such outputs, so that each tap it loads
// serves four multiply-adds. Its lanes share out the row, so that their loads are contiguous.
#include "kernels/cuda/filter/resample.cuh"

namespace
{

constexpr int longest_tiled = 4096;
constexpr int outputs_a_group = 4, lanes = 32;
constexpr int terms_a_subtotal = 256; // a float that runs over thousands of terms drifts

// Item 0 has the row `phase`. blockIdx.y is the channel.
template <class Tap>
__global__ void resample_polyphase(Input input, iqf_resample r, int phase, int items, void *out,
                                   int64_t out_stride)
{
    const int lane = threadIdx.x % lanes;
    const int group = blockIdx.x * (block_threads / lanes) + threadIdx.x / lanes;
    const int first = group / r.up * outputs_a_group * r.up + group % r.up;
    const int64_t position = phase + int64_t(first) * r.down;
    const Tap *taps = reinterpret_cast<const Tap *>(r.taps) + position % r.up * r.length;
    const int start = input.start + int(position / r.up);

    float2 total[outputs_a_group] = {};
    for (int part = lane; part < r.length && first < items; part += lanes * terms_a_subtotal) {
        const int end = min(r.length, part + lanes * terms_a_subtotal);
        float2 sum[outputs_a_group] = {};
        input.with_channel(blockIdx.y, [&](auto samples) {
#pragma unroll 2
            for (int k = part; k < end; k += lanes) {
                const Tap tap = __ldg(taps + k);
#pragma unroll
                for (int m = 0; m < outputs_a_group; m++)
                    sum[m] = multiply_add(
                        tap, load_or_zero(samples, start + m * r.down + k, input.count), sum[m]);
            }
        });
#pragma unroll
        for (int m = 0; m < outputs_a_group; m++)
            total[m] = total[m] + sum[m];
    }
#pragma unroll
    for (int m = 0; m < outputs_a_group; m++) {
        for (int distance = 1; distance < lanes; distance *= 2)
            total[m] = total[m] + from_partner(total[m], distance);
        if (lane == 0 && first + m * r.up < items)
            store_sample(out, blockIdx.y * out_stride + first + m * r.up,
                         input.format.is_complex || r.complex_taps, total[m]);
    }
}

class Resample : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_resample &parameters)
    {
        resample = parameters;
        function = resample.complex_taps ? resample_polyphase<float2> : resample_polyphase<float>;
        IQF_TRY(store(resample.taps, parameters.taps,
                      int64_t(resample.up) * resample.length << resample.complex_taps));
        most_items = items_a_launch(16.0 * resample.length * in_spec.channels);
        return describe("resample_polyphase", function);
    }

  private:
    iqf_status run(const iqf_work &work) override
    {
        cost_of_resample(cost, &in_spec, &resample, work.items);
        const int64_t up = resample.up;
        const int64_t groups =
            std::min(iqf_ceil_div(work.items, outputs_a_group * up) * up, work.items);
        return launch(function, dim3(blocks_for(groups * lanes), in_spec.channels), block_threads,
                      Input(in_spec, work), resample, int(work.done % up * resample.down % up),
                      int(work.items), work.out, work.out_stride);
    }

    iqf_resample resample; // its taps are on the device
    void (*function)(Input, iqf_resample, int, int, void *, int64_t);
};

} // namespace

static iqf_status create_resample(iqf_device *device, const iqf_input_spec *in_spec,
                                  const iqf_resample *resample, iqf_op **op)
{
    if (std::max(resample->length, resample->down / resample->up) <= longest_tiled)
        return create_tiled_resample(device, in_spec, resample, op);
    return create_op<Resample>(device, in_spec, resample, op);
}

CUDA_OPERATION(resample, create_resample)
