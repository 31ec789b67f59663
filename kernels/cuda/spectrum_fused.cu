// Spectra of 64 to 4096 points in one kernel: unpack, window, transform, power, average and dB.
// Each sample is read once, and nothing but finished rows and a few cut ones is written.
#include "kernels/costs.h"
#include "kernels/cuda/spectrum_rows.cuh"
#include "kernels/cuda/wide_fft.cuh"

namespace
{

// N / 16 threads form a worker, which takes a run of frames; blockIdx.y is the channel. A thread
// keeps its 16 window values, its twiddles and its 16 sums in registers for the whole run.
template <class Fft, int V>
__global__ void __launch_bounds__(block_threads, V == 2 ? 3 : 2)
    spectrum_fused(Input input, int hop, const float *window, Rows rows)
{
    constexpr int workers = block_threads / Fft::threads;
    __shared__ typename Fft::Shared shared[workers];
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

    const auto start_of = [&](int frame) { return input.start + min(frame, frames - 1) * hop; };
    Lookahead<Fft::threads> ahead;
    if (V == 1)
        input.with_channel(channel,
                           [&](auto samples) { ahead.request(samples + start_of(begin), t); });

    for (int frame = begin; frame < stop; frame++) {
        float2 x[Fft::points];
        input.with_channel(channel, [&](auto samples) {
            if (V == 1) {
                ahead.take(samples + start_of(frame), t, x);
                if (frame + 1 < end)
                    ahead.request(samples + start_of(frame + 1), t);
            } else {
                load_spaced(samples + start_of(frame), t, Fft::threads, 0, true, x);
                if (frame + 1 < end)
                    prefetch_frame<Fft::size>(samples + start_of(frame + 1), t);
            }
        });
#pragma unroll
        for (int i = 0; i < Fft::points; i++)
            x[i] = (V == 2 ? __ldg(window + t + i * Fft::threads) : weights[i]) * x[i];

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
            rows.deliver(channel, worker, averaging_row_at(&rows.plan, frame), Fft::first_bin(t),
                         Fft::threads, sums);
            row_end = min(row_end + rows.plan.length, end);
#pragma unroll
            for (int i = 0; i < Fft::points; i++)
                sums[i] = 0;
        }
    }
}

// The wide transform's order scatters the stores of a row, which only long rows make up for.
auto kernel_for(const iqf_spectrum &spectrum)
{
    const int v = tune("T_V", 1);
    if (spectrum.size == SwappingFft::size && spectrum.average >= 16 && v < 3)
        return v == 0   ? spectrum_fused<SwappingFft, 0>
               : v == 1 ? spectrum_fused<SwappingFft, 1>
                        : spectrum_fused<SwappingFft, 2>;
    return for_size<64, 4096>(spectrum.size, [](auto n) { return spectrum_fused<BlockFft<n>, 0>; });
}

class FusedSpectrum : public SpectrumOp
{
  public:
    using SpectrumOp::SpectrumOp;

    iqf_status set_up(const iqf_spectrum &parameters)
    {
        workers_a_block = block_threads * 16 / parameters.size;
        IQF_TRY(describe("spectrum_fused", kernel_for(parameters)));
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
            IQF_TRY(launch(kernel_for(spectrum), grid, block_threads, Input(feed, work),
                           spectrum.hop, spectrum.window, rows));
        return join(rows);
    }
};

} // namespace

iqf_status cuda_spectrum(iqf_device *device, const iqf_feed *feed, const iqf_spectrum *spectrum,
                         iqf_op **op)
{
    if (kernel_for(*spectrum))
        return create_op<FusedSpectrum>(device, feed, op, *spectrum);
    if (suits_mixed_spectrum(device, spectrum->size))
        return create_mixed_spectrum(device, feed, *spectrum, op);
    return create_cufft_spectrum(device, feed, *spectrum, op);
}
