// Complex spectra: one kernel for powers of two from 64 to 4096, and cuFFT after one for the
// rest. A last kernel puts the bins in order, unless cuFFT can leave them so itself.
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

// One thread a point of buffer[channel][batch][size].
__global__ void write_frames(const float2 *buffer, int frames, int batch, ComplexRows rows)
{
    const int point = blockIdx.x * block_threads + threadIdx.x;
    if (point < frames * rows.size)
        rows.write(point / rows.size, point % rows.size,
                   buffer[int64_t(blockIdx.y) * batch * rows.size + point]);
}

class Frames : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_fft &parameters)
    {
        fft = parameters;
        fused = for_size<64, 4096>(fft.size, [](auto n) { return fft_fused<n>; });
        // Alternating the samples' signs puts the negative frequencies first.
        is_shifted = !fused && in_spec.format.is_complex && fft.size % 2 == 0;
        IQF_TRY(store_table(device, fft.window, fft.size, [&](int64_t n) {
            return is_shifted && n % 2 ? -parameters.window[n] : parameters.window[n];
        }));
        if (fused)
            return describe("fft_fused", fused);
        kernel = "fft_cufft";
        occupancy = NAN;
        batch = frames_a_batch(device, in_spec, fft.size);
        return batched.set_up(device, fft.size, int64_t(batch) * in_spec.channels);
    }

  private:
    iqf_status run(const iqf_work &work) override
    {
        cost_of_fft(cost, &in_spec, &fft, work.items);
        Input input(in_spec, work);
        ComplexRows rows = {static_cast<float2 *>(work.out), fft.size, fft_bins(&in_spec, fft.size),
                            in_spec.format.is_complex && !is_shifted ? fft.size / 2 : 0};
        if (fused)
            return launch(fused, dim3(blocks_for(work.items * fft.size / 16), in_spec.channels),
                          block_threads, input, fft.hop, fft.window, int(work.items), rows);

        for (int64_t done = 0; done < work.items; done += batch) {
            const int frames = int(std::min<int64_t>(batch, work.items));
            const int first = int(std::min(done, work.items - frames)), points = frames * fft.size;
            input.start = int(work.start) + first * fft.hop;
            rows.values =
                static_cast<float2 *>(work.out) + int64_t(first) * in_spec.channels * rows.bins;
            IQF_TRY(launch(window_frames,
                           dim3(blocks_for(points, points_a_block), in_spec.channels),
                           block_threads, input, fft.hop, fft.window, fft.size, frames, batch,
                           batched.buffer));
            const bool is_in_order = is_shifted && in_spec.channels == 1 && frames == batch;
            IQF_TRY(batched.run(cost, is_in_order ? rows.values : batched.buffer));
            if (!is_in_order)
                IQF_TRY(launch(write_frames, dim3(blocks_for(points), in_spec.channels),
                               block_threads, batched.buffer, frames, batch, rows));
            cost->bytes += batched.round_trip_bytes() / (is_in_order ? 2 : 1);
        }
        return IQF_OK;
    }

    iqf_fft fft; // its window is on the device
    void (*fused)(Input, int, const float *, int, ComplexRows);
    BatchedFft batched;
    int batch; // of frames. The last of a call overlaps the one before, so as to be whole
    bool is_shifted;
};

} // namespace

CUDA_OPERATION(fft, create_op<Frames>)
