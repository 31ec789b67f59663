// The classifier in FP32 or TF32: one launch of fp32_layer.cuh for each layer of a batch.
#include "kernels/cuda/survey/between_products.cuh"
#include "kernels/cuda/survey/classify.cuh"
#include "kernels/cuda/survey/fp32_tile.cuh"
#include "kernels/cuda/survey/tf32_tile.cuh"

namespace
{

// Enough for the last convolutions, which have the fewest steps, to fill the card several times.
constexpr int frames_a_processor = 32;

__global__ void __launch_bounds__(block_threads, 2)
    convolve_fp32(const __grid_constant__ Fp32Layer layer, int frames, const float *in, float *out)
{
    __shared__ Fp32Slices slices;
    run_fp32_tile(layer, frames, blockIdx.x, in, out, slices);
}

// Each shape of tile has its own, since together they would spill registers.
template <class Shape>
__global__ void __launch_bounds__(block_threads, 2)
    convolve_tf32(const __grid_constant__ Fp32Layer layer, int frames, const float *in, float *out)
{
    __shared__ Fp32Slices slices;
    const int tile = layer.runs_backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    multiply_tile_in_tf32(Shape{}, layer, frames, tile, in, out, slices);
}

auto kernel_for(const Fp32Layer &layer)
{
    if (!layer.in_tf32)
        return convolve_fp32;
    return with_tile_shape(layer, [](auto shape) { return &convolve_tf32<decltype(shape)>; });
}

class Fp32Classifier : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_classify &parameters)
    {
        network = parameters;
        const bool in_tf32 = network.precision == IQF_TF32;
        unit = in_tf32 ? IQF_UNIT_TENSOR_TF32 : IQF_UNIT_FP32;
        IQF_TRY(describe(in_tf32 ? "network_fused_tf32" : "network_fused_fp32",
                         in_tf32 ? convolve_tf32<Fp32Shape<4, true>> : convolve_fp32));
        layers.reset(new (std::nothrow) Fp32Layer[network.layer_count]());
        if (!layers)
            return IQF_FAIL("out of memory");
        int64_t values[2] = {2 * network.frame, 0}; // of a frame, in each buffer
        for (int i = 0; i < network.layer_count; i++) {
            const iqf_layer &layer = network.layers[i];
            values[(i + 1) % 2] = std::max(values[(i + 1) % 2], layer_output_values(&layer));
            if (!layer.is_pool)
                IQF_TRY(layers[i].set_up(device, layer, network.precision));
            // It starts where the layer before it ended, on what the L2 cache still has.
            layers[i].runs_backwards = i % 2 == 0;
        }
        const int64_t room = std::min<int64_t>(device->limit_bytes / 8, 1 << 30) / sizeof(float);
        max_batch = int(
            std::clamp<int64_t>(room / (values[0] + values[1]), 1,
                                std::min<int64_t>(in_spec.max_items * in_spec.channels,
                                                  frames_a_processor * device->info.processors)));
        IQF_TRY(allocate(activations[0], max_batch * values[0]));
        return allocate(activations[1], max_batch * values[1]);
    }

  private:
    iqf_status run_layer(int i, int frames)
    {
        const iqf_layer &layer = network.layers[i];
        const float *in = activations[i % 2];
        float *out = activations[(i + 1) % 2];
        cost->bytes += double(sizeof(float)) * frames *
                       (layer.in_steps * layer.in_channels + layer_output_values(&layer));
        if (!layer.is_pool)
            return launch(kernel_for(layers[i]), layers[i].tiles(frames), block_threads, layers[i],
                          frames, in, out);
        return launch(pool<float, 1>, blocks_for(int64_t(frames) * layer.in_channels),
                      block_threads, Pending<float>{in}, frames, layer.in_steps, layer.in_channels,
                      out);
    }

    iqf_status run(const iqf_work &work) override
    {
        const int frames = int(work.items) * in_spec.channels, length = network.frame;
        const int share = even_batch(frames, max_batch), count = network.layer_count;
        const ResultQueue results = {nullptr, network.layers[count - 1].out_channels,
                                     work.in_index + work.start, static_cast<iqf_queue *>(work.out),
                                     work.out_stride};
        cost->bytes += cost_of_input(&in_spec, work.items, length, length) +
                       double(sizeof(float2)) * frames * length;
        for (int first = 0; first < frames; first += share) {
            const Batch batch = {Input(in_spec, work), first, std::min(share, frames - first),
                                 in_spec.channels, length};
            cost_of_layers(cost, &network, batch.count, sizeof(float));
            IQF_TRY(launch(normalise<float>, batch.count, block_threads, batch, activations[0]));
            for (int i = 0; i < count; i++)
                IQF_TRY(run_layer(i, batch.count));
            IQF_TRY(launch(decide, blocks_for(batch.count), block_threads, activations[count % 2],
                           batch, results));
        }
        return IQF_OK;
    }

    iqf_classify network;
    std::unique_ptr<Fp32Layer[]> layers;
    int max_batch;
    float *activations[2];
};

} // namespace

iqf_status create_fp32_classify(iqf_device *device, const iqf_input_spec *in_spec,
                                const iqf_classify *network, iqf_op **op)
{
    return create_op<Fp32Classifier>(device, in_spec, network, op);
}
