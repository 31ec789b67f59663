// The classifier in FP16. On tensor cores, its leading convolutions run fused
// (convolutions.cuh), and so do its dense layers if nothing else is left (dense_head.cuh). Every
// other layer is an unfolding kernel and one cuBLAS product for a whole batch.
#include <cuda_fp16.h>

#include "kernels/cuda/blas.cuh"
#include "kernels/cuda/survey/between_products.cuh"
#include "kernels/cuda/survey/classify.cuh"
#include "kernels/cuda/survey/convolve_front.cuh"
#include "kernels/cuda/survey/dense_head.cuh"

namespace
{

constexpr int64_t scratch_bytes = 256 << 20; // sets the batch

// A block takes a few frames at a time through all the groups. It has two buffers of its own for
// what passes between them, which can so stay in the L2 cache.
struct Turns {
    int frames;
    __half *buffers;
    int64_t buffer_values;
};

// It normalises the frames as it takes them, and asks early for those of its next turn.
__global__ void __launch_bounds__(FewWarps::threads, 2)
    convolve_fused(const __grid_constant__ FusedFront front, Batch batch, Turns turns, __half *out)
{
    extern __shared__ uint4 activations[];
    __shared__ float shares[FewWarps::threads / 32];
    static_assert(sizeof shares <= spare_shared_bytes);
    char *shared = reinterpret_cast<char *>(activations);
    const int stride = gridDim.x * turns.frames;
#pragma unroll 1
    for (int first = blockIdx.x * turns.frames; first < batch.count; first += stride) {
        const auto place = [&](int slot, int frame) {
            batch.with_frame(first + frame, [&](auto samples) {
                const auto prepare = [&] {
                    const float gain = gain_of(samples, batch.length, shares);
                    return [=](int n) { return __float22half2_rn(gain * load(samples + n)); };
                };
                place_samples<FewWarps>(front.groups[0], slot, batch.length, prepare, shared);
                if (const int n = threadIdx.x * 64 / sizeof *samples;
                    n < batch.length && first + frame + stride < batch.count)
                    prefetch(samples + (stride / batch.channels * batch.length + n));
            });
        };
        const auto output_of = [&](int i) {
            return i + 1 < front.group_count
                       ? turns.buffers + (2 * blockIdx.x + i % 2) * turns.buffer_values
                       : out + int64_t(first) * front.values_a_frame;
        };
        convolve_front<FewWarps>(front, min(turns.frames, batch.count - first), place, output_of,
                                 shared);
    }
}

__global__ void __launch_bounds__(block_threads)
    decide_fused(const __grid_constant__ DenseHead head, const __half *in, Batch batch,
                 ResultQueue results)
{
    extern __shared__ uint4 activations[];
    const int first = blockIdx.x * head_side, frames = min(head_side, batch.count - first);
    const float *sums = run_dense_head(head, in + int64_t(first) * head.channels, frames,
                                       reinterpret_cast<char *>(activations));
    if (threadIdx.x < frames)
        results.push(batch, first + threadIdx.x, sums);
}

class Classifier : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_classify &parameters)
    {
        kernel = "network_gemm_fp16";
        occupancy = NAN; // the main kernels are cuBLAS's
        network = parameters;
        labels = network.layers[network.layer_count - 1].out_channels;
        stored.reset(new (std::nothrow) Stored[network.layer_count]());
        if (!stored)
            return IQF_FAIL("out of memory");
        if (device->info.has_tensor_fp16) {
            unit = IQF_UNIT_TENSOR_FP16;
            IQF_TRY(fuse());
        }
        for (int i = 0; i < network.layer_count; i++)
            if (!network.layers[i].is_pool)
                IQF_TRY(store_layer(device, network.layers[i], stored[i].weights, stored[i].bias));

        network_extent extent = network_extent_of(&network);
        extent.activations =
            std::max<int64_t>(head.layer_count ? 0 : extent.activations, front.values_a_frame);
        const int64_t frame_bytes = (2 * extent.activations + extent.unfolded) * sizeof(__half);
        max_batch = int(
            std::clamp<int64_t>(scratch_bytes / frame_bytes, 1,
                                std::min<int64_t>(in_spec.max_items * in_spec.channels, 65535)));
        IQF_TRY(allocate(activations[0], (max_batch + turns.frames) * extent.activations));
        if (front.group_count > 1)
            IQF_TRY(allocate(turns.buffers, 2 * blocks_for_front(max_batch) * turns.buffer_values));
        if (head.layer_count)
            return IQF_OK;
        IQF_TRY(allocate(activations[1], max_batch * extent.activations));
        IQF_TRY(allocate(unfolded, max_batch * extent.unfolded));
        IQF_TRY(allocate(logits, int64_t(max_batch) * labels));
        IQF_TRY(blas_of(device, &blas));
        return rehearse(extent);
    }

  private:
    struct Stored {
        const __half *weights;
        const float *bias;
    };

    // Takes the layers that it fuses off the front of the network.
    iqf_status fuse()
    {
        IQF_TRY(allow_all_shared(convolve_fused));
        IQF_TRY(allow_all_shared(decide_fused));
        const iqf_layer *layer = network.layers;
        IQF_TRY(plan_fused_front(device, FewWarps{}, network, front));
        if (front.group_count == 0)
            return IQF_OK;
        IQF_TRY(plan_dense_head(device, network, head));
        network.layers += head.layer_count;
        network.layer_count -= head.layer_count;
        for (; layer < network.layers; layer++) {
            if (layer->is_pool)
                continue;
            fused_flops += 2.0 * layer_unfolded_values(layer) * layer->out_channels;
            fused_weight_bytes += 2.0 * layer->out_channels * layer->taps * layer->in_channels;
        }
        for (const FusedGroup &group : front.groups)
            turns.frames = std::max(turns.frames, group.frames);
        turns.frames = front.written_frames(turns.frames);
        turns.buffer_values = front.passed_values(turns.frames);
        return describe("network_fused_fp16", convolve_fused, front.shared_bytes,
                        FewWarps::threads);
    }

    unsigned blocks_for_front(int frames) const
    {
        const int64_t room = std::min<int64_t>(scratch_bytes, device->limit_bytes / 8);
        const int64_t fitting = room / (2 * sizeof(__half) * turns.buffer_values + 1);
        return std::min<unsigned>(blocks_for(frames, turns.frames),
                                  std::clamp<int64_t>(fitting, 1, resident_blocks));
    }

    // cuBLAS loads each kernel on first use, which would hold the first block up for a long time.
    iqf_status rehearse(const network_extent &extent)
    {
        CUDA_TRY(cudaMemsetAsync, activations[0], 0,
                 max_batch * extent.activations * sizeof(__half), stream());
        IQF_TRY(run_layers(max_batch));
        CUDA_TRY(cudaStreamSynchronize, stream());
        return IQF_OK;
    }

    iqf_status launch_unfold(const Pending<__half> &in, const iqf_layer &layer, int frames)
    {
        constexpr int widest = 16 / sizeof(__half);
        const int channels = layer.in_channels;
        const int width = channels % widest == 0 ? widest : channels % 2 == 0 ? 2 : 1;
        const auto function = width == widest ? unfold<__half, widest>
                              : width == 2    ? unfold<__half, 2>
                                              : unfold<__half, 1>;
        const dim3 grid(blocks_for(layer_unfolded_values(&layer) / width), frames);
        return launch(function, grid, block_threads, in, layer, unfolded);
    }

    // From the samples to the input of the layers that are not fused.
    iqf_status run_front(const Batch &batch)
    {
        if (front.group_count == 0) {
            cost->bytes += 2.0 * sizeof(__half) * batch.count * batch.length;
            return launch(normalise<__half>, batch.count, block_threads, batch, activations[0]);
        }
        cost->flops += batch.count * fused_flops;
        cost->bytes +=
            fused_weight_bytes + double(sizeof(__half)) * batch.count * front.values_a_frame;
        return launch_with_shared(front.shared_bytes, convolve_fused, blocks_for_front(batch.count),
                                  FewWarps::threads, front, batch, turns, activations[0]);
    }

    // From there to the logits, less their bias.
    iqf_status run_layers(int frames)
    {
        Pending<__half> in = {activations[0], nullptr, 0};
        for (int i = 0; i < network.layer_count; i++) {
            const iqf_layer &layer = network.layers[i];
            __half *out = activations[(i + 1) % 2];
            if (layer.is_pool) {
                const int width = layer.in_channels % 4 == 0 ? 4 : 1;
                IQF_TRY(launch(width == 4 ? pool<__half, 4> : pool<__half, 1>,
                               blocks_for(int64_t(frames) * layer.in_channels / width),
                               block_threads, in, frames, layer.in_steps, layer.in_channels, out));
            } else {
                const bool last = i + 1 == network.layer_count;
                IQF_TRY(launch_unfold(in, layer, frames));
                IQF_TRY(multiply(blas, {unfolded, stored[i].weights, last ? (void *)logits : out,
                                        frames * layer.out_steps, layer.out_channels,
                                        layer.taps * layer.in_channels, network.precision, last}));
                cost->launches++;
            }
            cost->bytes += double(sizeof(__half)) * frames *
                           (layer.in_steps * layer.in_channels + 2 * layer_unfolded_values(&layer) +
                            layer_output_values(&layer));
            in = {out, stored[i].bias, layer.relu ? 0 : -INFINITY};
        }
        cost_of_layers(cost, &network, frames, sizeof(__half));
        return IQF_OK;
    }

    // From the front's output to the results.
    iqf_status run_back(const Batch &batch, const iqf_work &work)
    {
        const float *bias = head.layer_count ? head.layers[head.layer_count - 1].bias
                                             : stored[network.layer_count - 1].bias;
        const ResultQueue results = {bias, labels, work.in_index + work.start,
                                     static_cast<iqf_queue *>(work.out), work.out_stride};
        if (head.layer_count) {
            cost->bytes += double(sizeof(__half)) * batch.count * head.channels;
            return launch_with_shared(2 * head.buffer_bytes, decide_fused,
                                      blocks_for(batch.count, head_side), block_threads, head,
                                      activations[0], batch, results);
        }
        IQF_TRY(run_layers(batch.count));
        return launch(decide, blocks_for(batch.count), block_threads, logits, batch, results);
    }

    iqf_status run(const iqf_work &work) override
    {
        const int frames = int(work.items) * in_spec.channels, length = network.frame;
        const int even_share = even_batch(frames, max_batch);
        cost->bytes += cost_of_input(&in_spec, work.items, length, length);
        for (int first = 0; first < frames; first += even_share) {
            const Batch batch = {Input(in_spec, work), first, std::min(even_share, frames - first),
                                 in_spec.channels, length};
            IQF_TRY(run_front(batch));
            IQF_TRY(run_back(batch, work));
        }
        return IQF_OK;
    }

    FusedFront front = {};
    Turns turns = {};
    DenseHead head = {};
    double fused_flops = 0, fused_weight_bytes = 0; // the first for a frame
    iqf_classify network;                           // the layers after those
    std::unique_ptr<Stored[]> stored;
    cublasHandle_t blas;
    int labels, max_batch;
    __half *activations[2], *unfolded;
    float *logits;
};

} // namespace

static iqf_status create_classify(iqf_device *device, const iqf_input_spec *in_spec,
                                  const iqf_classify *network, iqf_op **op)
{
    if (network->precision == IQF_FP16)
        return create_op<Classifier>(device, in_spec, network, op);
    return create_fp32_classify(device, in_spec, network, op);
}

CUDA_OPERATION(classify, create_classify)
