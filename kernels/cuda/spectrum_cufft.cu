// Spectra of any size: a kernel that unpacks and windows, batched cuFFT, and a kernel that sums.
#include <cufft.h>

#include "kernels/costs.h"
#include "kernels/cuda/spectrum_rows.cuh"

namespace
{

// Points in one batch: enough to fill a large card, and only 32 MiB of a small one.
constexpr int64_t batch_points = 1 << 22;

iqf_status checked(cufftResult result, const char *what)
{
    if (result == CUFFT_SUCCESS)
        return IQF_OK;
    return IQF_FAIL("cuFFT error %d in %s%s", int(result), what,
                    result == CUFFT_ALLOC_FAILED ? ": out of memory" : "");
}
using ::checked;

// One thread a point of buffer[channel][batch][size]. The plan's batch is fixed, so frames that
// are not needed are zeroed: left alone, transforming them again and again would overflow.
__global__ void window_frames(Input input, int hop, const float *window, int size, int frames,
                              int batch, float2 *buffer)
{
    const int point = blockIdx.x * block_threads + threadIdx.x, channel = blockIdx.y;
    if (point >= batch * size)
        return;
    const int frame = point / size, n = point % size;
    float2 x = {0, 0};
    if (frame < frames)
        input.with_channel(
            channel, [&](auto samples) { x = load(samples + input.start + frame * hop + n); });
    buffer[int64_t(channel) * batch * size + point] = {x.x * window[n], x.y * window[n]};
}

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
        for (; frame < min(span.end, end); frame++)
            sum[0] = rows.merged(sum[0], power_of(bin[frame * rows.size]));
        rows.deliver(channel, worker, span, k, 0, sum);
    }
}

class CufftSpectrum : public SpectrumOp
{
  public:
    using SpectrumOp::SpectrumOp;

    ~CufftSpectrum() override
    {
        if (has_plan)
            cufftDestroy(plan);
    }

    iqf_status set_up(const iqf_spectrum &parameters)
    {
        long long size = parameters.size;
        batch = int(std::clamp<int64_t>(batch_points / (size * feed.channels), 1, feed.max_items));
        IQF_TRY(describe("spectrum_cufft", sum_frames));
        occupancy = NAN; // the main kernel is cuFFT's
        IQF_TRY(set_up_rows(parameters, int(resident_blocks * block_threads / size), batch));
        IQF_TRY(allocate(buffer, size * batch * feed.channels));

        size_t work_bytes;
        char *work_area;
        CUDA_TRY(cufftCreate, &plan);
        has_plan = true;
        CUDA_TRY(cufftSetAutoAllocation, plan, false); // so that it counts against the memory limit
        CUDA_TRY(cufftMakePlanMany64, plan, 1, &size, nullptr, 1, 0, nullptr, 1, 0, CUFFT_C2C,
                 int64_t(batch) * feed.channels, &work_bytes);
        IQF_TRY(allocate(work_area, work_bytes));
        CUDA_TRY(cufftSetWorkArea, plan, work_area);
        CUDA_TRY(cufftSetStream, plan, stream());
        return IQF_OK;
    }

  private:
    iqf_status sum_batch(const Input &input, const Rows &rows)
    {
        const int points = batch * spectrum.size;
        IQF_TRY(launch(window_frames, dim3(blocks_for(points), feed.channels), block_threads, input,
                       spectrum.hop, spectrum.window, spectrum.size, rows.plan.frames, batch,
                       buffer));
        CUDA_TRY(cufftExecC2C, plan, buffer, buffer, CUFFT_FORWARD);
        cost->launches++;
        cost->bytes += 4.0 * sizeof(float2) * points * feed.channels; // twice written, twice read
        const dim3 grid(blocks_for(int64_t(rows.plan.workers) * rows.bins), feed.channels);
        return launch(sum_frames, grid, block_threads, buffer, batch, rows);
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

    cufftHandle plan;
    bool has_plan = false;
    int batch; // frames of each channel
    float2 *buffer;
};

} // namespace

iqf_status create_cufft_spectrum(iqf_device *device, const iqf_feed *feed,
                                 const iqf_spectrum &spectrum, iqf_op **op)
{
    return create_op<CufftSpectrum>(device, feed, op, spectrum);
}
