// Spectra of 64 to 4096 points in one kernel: unpack, window, transform, power, average and dB.
// Each sample is read once, and nothing but finished rows and a few cut ones is written.
#include "kernels/costs.h"
#include "kernels/cuda/block_fft.cuh"
#include "kernels/cuda/spectrum_rows.cuh"

namespace
{

// N / 16 threads form a worker, which takes a run of frames; blockIdx.y is the channel. A thread
// keeps its 16 window values, its twiddles and its 16 sums in registers for the whole run.
template <int N>
__global__ void __launch_bounds__(block_threads, 2)
    spectrum_fused(Input input, int hop, const float *window, Rows rows)
{
    using Fft = BlockFft<N>;
    constexpr int workers = block_threads / Fft::threads;
    __shared__ float2 shared[workers][Fft::shared_points];
    const int t = threadIdx.x % Fft::threads, team = threadIdx.x / Fft::threads;
    const int worker = blockIdx.x * workers + team, channel = blockIdx.y;
    const Fft fft(shared[team], t);

    float weights[Fft::points], sums[Fft::points] = {};
#pragma unroll
    for (int i = 0; i < Fft::points; i++)
        weights[i] = window[t + i * Fft::threads];

    const int frames = rows.plan.frames, begin = worker * rows.plan.run;
    const int end = min(begin + rows.plan.run, frames);
    // A worker with frames to spare repeats the last one, to keep step at the block's barriers.
    const int stop = begin + min(rows.plan.run, frames - int(blockIdx.x) * workers * rows.plan.run);
    int row_end = min(averaging_row_at(&rows.plan, begin).end, end);

    for (int frame = begin; frame < stop; frame++) {
        float2 x[Fft::points];
        input.with_channel(channel, [&](auto samples) {
            samples += input.start + min(frame, frames - 1) * hop;
            load_spaced(samples, t, Fft::threads, 0, true, x);
            if (frame + 1 < end)
                prefetch_frame<N>(samples + hop, t);
        });
#pragma unroll
        for (int i = 0; i < Fft::points; i++)
            x[i] = {x[i].x * weights[i], x[i].y * weights[i]};

        fft(x);

        if (rows.hold_max) {
#pragma unroll
            for (int i = 0; i < Fft::points; i++)
                sums[i] = fmaxf(sums[i], power_of(x[i]));
        } else {
#pragma unroll
            for (int i = 0; i < Fft::points; i++)
                sums[i] = fmaf(x[i].x, x[i].x, fmaf(x[i].y, x[i].y, sums[i]));
        }

        if (frame + 1 == row_end) {
            rows.deliver(channel, worker, averaging_row_at(&rows.plan, frame), t, Fft::threads,
                         sums);
            row_end = min(row_end + rows.plan.length, end);
#pragma unroll
            for (int i = 0; i < Fft::points; i++)
                sums[i] = 0;
        }
    }
}

auto kernel_for(int size)
{
    return for_size<64, 4096>(size, [](auto n) { return spectrum_fused<n>; });
}

class FusedSpectrum : public SpectrumOp
{
  public:
    using SpectrumOp::SpectrumOp;

    iqf_status set_up(const iqf_spectrum &parameters)
    {
        workers_a_block = block_threads * 16 / parameters.size;
        IQF_TRY(describe("spectrum_fused", kernel_for(parameters.size)));
        return set_up_rows(parameters, resident_blocks * workers_a_block, feed.max_items);
    }

  private:
    int workers_a_block;

    iqf_status run(const iqf_work &work) override
    {
        const Rows rows =
            plan_rows(work.done, int(work.items), work.last, static_cast<float *>(work.out));
        cost_of_spectrum(cost, &feed, &spectrum, work.items, averaging_rows(&rows.plan));
        const dim3 grid(blocks_for(rows.plan.workers, workers_a_block), feed.channels);
        if (work.items > 0)
            IQF_TRY(launch(kernel_for(spectrum.size), grid, block_threads, Input(feed, work),
                           spectrum.hop, spectrum.window, rows));
        return join(rows);
    }
};

} // namespace

iqf_status cuda_spectrum(iqf_device *device, const iqf_feed *feed, const iqf_spectrum *spectrum,
                         iqf_op **op)
{
    if (kernel_for(spectrum->size))
        return create_op<FusedSpectrum>(device, feed, op, *spectrum);
    if (suits_mixed_spectrum(device, spectrum->size))
        return create_mixed_spectrum(device, feed, *spectrum, op);
    return create_cufft_spectrum(device, feed, *spectrum, op);
}
