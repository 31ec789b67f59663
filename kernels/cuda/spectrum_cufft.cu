// Spectra of any size: a kernel that unpacks and windows, batched cuFFT, and a kernel that sums.
#include "kernels/costs.h"
#include "kernels/cuda/batched_fft.cuh"
#include "kernels/cuda/spectrum_rows.cuh"
#include "kernels/cuda/windowed_frames.cuh"

namespace
{

// One thread for each bin of each worker, walking down that worker's run of frames.
__global__ void sum_frames(const float2 *buffer, int batch, Rows rows)
{
    const int thread = blockIdx.x * block_threads + threadIdx.x, channel = blockIdx.y;
    const int worker = thread / rows.bins, k = thread % rows.bins;
    const float2 *bin = buffer + int64_t(channel) * batch * rows.size + k;
    const int end = min((worker + 1) * rows.plan.run, rows.plan.frames);
    for (int frame = worker * rows.plan.run; frame < end;) {
        const row_span span = averaging_row_at(&rows.plan, frame);
        float sum[1] = {};
#pragma unroll 8
        for (; frame < min(span.end, end); frame++)
            sum[0] = rows.merged(sum[0], power_of(bin[frame * rows.size]));
        rows.deliver(channel, worker, span, k, 0, sum);
    }
}

class CufftSpectrum : public SpectrumOp
{
  public:
    using SpectrumOp::SpectrumOp;

    iqf_status set_up(const iqf_spectrum &parameters)
    {
        const int size = parameters.size;
        batch = frames_a_batch(device, feed, size);
        IQF_TRY(describe("spectrum_cufft", sum_frames));
        occupancy = NAN; // the main kernel is cuFFT's
        IQF_TRY(set_up_rows(parameters, int(resident_blocks * block_threads / size), batch));
        return fft.set_up(device, size, int64_t(batch) * feed.channels);
    }

  private:
    iqf_status sum_batch(const Input &input, const Rows &rows)
    {
        const int points = rows.plan.frames * spectrum.size;
        IQF_TRY(launch(window_frames, dim3(blocks_for(points, points_a_block), feed.channels),
                       block_threads, input, spectrum.hop, spectrum.window, spectrum.size,
                       rows.plan.frames, batch, fft.buffer));
        IQF_TRY(fft.run(cost));
        cost->bytes += fft.round_trip_bytes();
        const dim3 grid(blocks_for(int64_t(rows.plan.workers) * rows.bins), feed.channels);
        return launch(sum_frames, grid, block_threads, fft.buffer, batch, rows);
    }

    iqf_status run(const iqf_work &work) override
    {
        Input input(feed, work);
        float *out = static_cast<float *>(work.out);
        int64_t first = 0, row_count = 0;
        do {
            const int frames = int(std::min<int64_t>(batch, work.items - first));
            const bool last = work.last && first + frames == work.items;
            const Rows rows = plan_rows(work.done + first, frames, last, out);
            if (frames > 0)
                IQF_TRY(sum_batch(input, rows));
            IQF_TRY(join(rows));
            row_count += averaging_rows(&rows.plan);
            out += int64_t(averaging_rows(&rows.plan)) * feed.channels * rows.bins;
            input.start += frames * spectrum.hop;
            first += frames;
        } while (first < work.items);
        cost_of_spectrum(cost, &feed, &spectrum, work.items, row_count);
        return IQF_OK;
    }

    BatchedFft fft;
    int batch; // frames of each channel
};

} // namespace

iqf_status create_cufft_spectrum(iqf_device *device, const iqf_feed *feed,
                                 const iqf_spectrum &spectrum, iqf_op **op)
{
    return create_op<CufftSpectrum>(device, feed, op, spectrum);
}
