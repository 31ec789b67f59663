// Complex spectra: one kernel for powers of two from 64 to 4096, and cuFFT after one for the
// rest.
#include "kernels/cuda/fft/batched_fft.cuh"
#include "kernels/cuda/fft/block_fft.cuh"
#include "kernels/cuda/fft/windowed_frames.cuh"
#include "kernels/ops/fft.h"

namespace
{

struct ComplexRows {
    float2 *values; // [frames][channels][bins]
    int size, bins;
    int negative_bins;

    // Writes FFT bin k. The channel is blockIdx.y.
    __device__ void write(int frame, int k, float2 value) const
    {
        const int bin = k + negative_bins - (k + negative_bins < size ? 0 : size);
        if (bin < bins)
            values[(int64_t(frame) * gridDim.y + blockIdx.y) * bins + bin] = value;
    }
};

// N / 16 threads a frame. Those past the last frame repeat it, to keep step at the barriers.
template <int N>
__global__ void __launch_bounds__(block_threads, 3)
    fft_fused(Input input, int hop, const float *window, int frames, ComplexRows rows)
{
    using Fft = BlockFft<N>;
    constexpr int groups = block_threads / Fft::threads;
    __shared__ float2 shared[groups][Fft::shared_points];
    const int t = threadIdx.x % Fft::threads, group = threadIdx.x / Fft::threads;
    const int frame = blockIdx.x * groups + group;
    float2 x[Fft::points];
    input.with_channel(blockIdx.y, [&](auto samples) {
        load_spaced(samples, input.start + min(frame, frames - 1) * hop + t, Fft::threads, 0, true,
                    x);
    });
#pragma unroll
    for (int i = 0; i < Fft::points; i++)
        x[i] = __ldg(window + t + i * Fft::threads) * x[i];
    Fft(shared[group], t)(x);
#pragma unroll
    for (int i = 0; i < Fft::points; i++)
        if (frame < frames)
            rows.write(frame, t + i * Fft::threads, x[i]);
}

class FusedFrames : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    static auto kernel_for(int size)
    {
        return for_size<64, 4096>(size, [](auto n) { return fft_fused<n>; });
    }

    iqf_status set_up(const iqf_fft &parameters)
    {
        fft = parameters;
        IQF_TRY(store(fft.window, parameters.window, fft.size));
        return describe("fft_fused", kernel_for(fft.size));
    }

  private:
    iqf_status run(const iqf_work &work) override
    {
        cost_of_fft(cost, &in_spec, &fft, work.items);
        const ComplexRows rows = {static_cast<float2 *>(work.out), fft.size,
                                  fft_bins(&in_spec, fft.size),
                                  in_spec.format.is_complex ? fft.size / 2 : 0};
        return launch(kernel_for(fft.size),
                      dim3(blocks_for(work.items * fft.size / 16), in_spec.channels), block_threads,
                      Input(in_spec, work), fft.hop, fft.window, int(work.items), rows);
    }

    iqf_fft fft; // its window is on the device
};

// cuFFT writes the rows itself, unless they are half of a complex transform. A complex input's
// window also mixes it, so that the negative frequencies come first.
template <class Point>
class CufftFrames : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_fft &parameters)
    {
        fft = parameters;
        kernel = "fft_cufft";
        occupancy = NAN;
        IQF_TRY(store_table(device, window, fft.size, [&](int64_t n) {
            const int64_t negative_bins = in_spec.format.is_complex ? fft.size / 2 : 0;
            const double angle = 2 * M_PI * double(n * negative_bins % fft.size) / fft.size;
            if constexpr (is_real)
                return fft.window[n];
            else
                return float2{float(fft.window[n] * cos(angle)), float(fft.window[n] * sin(angle))};
        }));
        batch = frames_a_batch(device, in_spec, fft.size);
        return batched.set_up(device, fft.size, int64_t(batch) * in_spec.channels, is_real);
    }

  private:
    static constexpr bool is_real = std::is_same_v<Point, float>;

    // A batch is always whole, so the last moves back to where the output has room for it.
    iqf_status run(const iqf_work &work) override
    {
        cost_of_fft(cost, &in_spec, &fft, work.items);
        const int64_t bins = fft_bins(&in_spec, fft.size), row = bins * in_spec.channels;
        Input input(in_spec, work);
        for (int64_t done = 0; done < work.items; done += batch) {
            const int64_t first = std::min(done, in_spec.max_items - batch);
            const int64_t frames = std::min<int64_t>(batch, work.items - first);
            float2 *out = static_cast<float2 *>(work.out) + first * row;
            input.start = int(work.start + first * fft.hop);
            IQF_TRY(launch(window_frames<Point, Point>,
                           grid_for_frames<Point>(frames * fft.size, in_spec.channels),
                           block_threads, input, fft.hop, window, fft.size, int(frames),
                           FramePitches{int64_t(fft.size) * in_spec.channels, fft.size},
                           reinterpret_cast<Point *>(batched.buffer)));
            const bool is_direct = is_real || bins == fft.size;
            IQF_TRY(batched.run(cost, is_direct ? out : batched.buffer));
            if (!is_direct)
                CUDA_TRY(cudaMemcpy2DAsync, out, bins * sizeof *out, batched.buffer,
                         fft.size * sizeof *out, bins * sizeof *out, frames * in_spec.channels,
                         cudaMemcpyDeviceToDevice, stream());
            cost->bytes += batched.round_trip_bytes() / 2;
        }
        return IQF_OK;
    }

    iqf_fft fft;
    const Point *window;
    BatchedFft batched;
    int batch; // of frames
};

} // namespace

static iqf_status create_fft(iqf_device *device, const iqf_input_spec *in_spec, const iqf_fft *fft,
                             iqf_op **op)
{
    if (FusedFrames::kernel_for(fft->size))
        return create_op<FusedFrames>(device, in_spec, fft, op);
    if (!takes_real_transform(*in_spec, fft->size))
        return create_op<CufftFrames<float2>>(device, in_spec, fft, op);
    return create_op<CufftFrames<float>>(device, in_spec, fft, op);
}

CUDA_OPERATION(fft, create_fft)
