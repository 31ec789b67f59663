// Spectra of any size: a kernel that unpacks and windows, batched cuFFT, and a kernel that sums.
// cuFFT takes two passes over memory for a long frame. Where it can, the first kernel spares it
// one, by doing the step of columns.cuh on the way.
#include "kernels/cuda/fft/batched_fft.cuh"
#include "kernels/cuda/fft/columns.cuh"
#include "kernels/cuda/fft/windowed_frames.cuh"
#include "kernels/cuda/spectral/spectrum_rows.cuh"

namespace
{

// Like window_frames, with one thread for each column of each frame.
template <int R>
__global__ void __launch_bounds__(block_threads)
    window_columns(Input input, int hop, const float *window, unsigned size, int frames, int batch,
                   float2 *buffer)
{
    const unsigned columns = size / R, thread = blockIdx.x * block_threads + threadIdx.x;
    const int frame = thread / columns, column = thread % columns;
    if (frame >= frames)
        return;
    float2 x[R];
    input.with_channel(blockIdx.y, [&](auto samples) {
        load_spaced(samples, input.start + frame * hop + column, columns, 0, true, x);
    });
#pragma unroll
    for (int r = 0; r < R; r++)
        x[r] = __ldg(window + column + r * columns) * x[r];
    small_fft(x, NoTwiddles{});
    turn_column(x, column, size);
    buffer = as_base(buffer + (int64_t(blockIdx.y) * batch + frame) * size + column);
#pragma unroll
    for (int k = 0; k < R; k++)
        buffer[k * columns] = x[k];
}

// The rows of that step, or 1 without it. It scatters the bins, which only an average makes up for.
int split_for(const iqf_spectrum &spectrum)
{
    constexpr int longest_in_one_pass = 8192;
    if (spectrum.size <= longest_in_one_pass || spectrum.size % 16 != 0 || spectrum.average < 4)
        return 1;
    return spectrum.size > 16 * longest_in_one_pass && spectrum.size % 64 == 0 ? 64 : 16;
}

// One thread for each point of each worker, walking down that worker's run of frames. It loads
// several at once, wherever the rows end, to keep DRAM busy.
__global__ void sum_frames(const float2 *buffer, int batch, int pitch, int split, Rows rows)
{
    constexpr int at_once = 16;
    const int thread = blockIdx.x * block_threads + threadIdx.x, channel = blockIdx.y;
    const int worker = thread / rows.bins, point = thread % rows.bins, columns = rows.bins / split;
    const int k = point / columns + point % columns * split;
    if (worker >= rows.plan.workers)
        return;
    const float2 *bin = buffer + int64_t(channel) * batch * pitch + point;
    const int begin = worker * rows.plan.run, end = min(begin + rows.plan.run, rows.plan.frames);
    row_span span = averaging_row_at(&rows.plan, begin);
    float sum[1] = {};
    for (int first = begin; first < end; first += at_once) {
        float powers[at_once];
#pragma unroll
        for (int i = 0; i < at_once; i++)
            powers[i] = power_of(__ldcs(bin + min(first + i, end - 1) * pitch));
#pragma unroll
        for (int i = 0; i < at_once; i++) {
            sum[0] = rows.merged(sum[0], powers[i]);
            if (first + i + 1 != min(span.end, end))
                continue;
            rows.deliver(channel, worker, span, k, 0, sum);
            span = {span.row + 1, span.end, span.end + rows.plan.length};
            sum[0] = 0;
        }
    }
}

class CufftSpectrum : public SpectrumOp
{
  public:
    using SpectrumOp::SpectrumOp;

    iqf_status set_up(const iqf_spectrum &parameters)
    {
        const int size = parameters.size;
        batch = frames_a_batch(device, in_spec, size);
        IQF_TRY(describe("spectrum_cufft", sum_frames));
        occupancy = NAN; // the main kernel is cuFFT's
        const int bins = in_spec.format.is_complex ? size : size / 2 + 1;
        IQF_TRY(set_up_rows(parameters, resident_blocks * block_threads / bins, batch));
        IQF_TRY(store(window, parameters.window, size));
        split = in_spec.format.is_complex ? split_for(parameters) : 1;
        is_real = takes_real_transform(in_spec, size);
        const int64_t frames = int64_t(batch) * in_spec.channels;
        IQF_TRY(fft.set_up(device, size / split, frames * split, is_real));
        spectra = fft.buffer;
        return is_real ? allocate(spectra, frames * bins) : IQF_OK;
    }

  private:
    template <class Point>
    iqf_status fill_whole(const Input &input, const Rows &rows)
    {
        const int64_t pitch = rows.size;
        return launch(window_frames<Point, float>,
                      grid_for_frames<Point>(rows.plan.frames * rows.size, in_spec.channels),
                      block_threads, input, spectrum.hop, window, rows.size, rows.plan.frames,
                      FramePitches{pitch, batch * pitch}, reinterpret_cast<Point *>(fft.buffer));
    }

    iqf_status fill_buffer(const Input &input, const Rows &rows)
    {
        if (split == 1)
            return is_real ? fill_whole<float>(input, rows) : fill_whole<float2>(input, rows);
        return launch(split == 64 ? window_columns<64> : window_columns<16>,
                      dim3(blocks_for(rows.plan.frames * rows.size / split), in_spec.channels),
                      block_threads, input, spectrum.hop, window, rows.size, rows.plan.frames,
                      batch, fft.buffer);
    }

    iqf_status sum_batch(const Input &input, const Rows &rows)
    {
        IQF_TRY(fill_buffer(input, rows));
        IQF_TRY(fft.run(cost, spectra));
        cost->bytes += fft.round_trip_bytes();
        const dim3 grid(blocks_for(int64_t(rows.plan.workers) * rows.bins), in_spec.channels);
        return launch(sum_frames, grid, block_threads, spectra, batch,
                      is_real ? rows.bins : rows.size, split, rows);
    }

    iqf_status run(const iqf_work &work) override
    {
        Input input(in_spec, work);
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
            out += int64_t(averaging_rows(&rows.plan)) * in_spec.channels * rows.bins;
            input.start += frames * spectrum.hop;
            first += frames;
        } while (first < work.items);
        cost_of_spectrum(cost, &in_spec, &spectrum, work.items, row_count);
        return IQF_OK;
    }

    BatchedFft fft;
    bool is_real;
    float2 *spectra;
    const float *window;
    int split;
    int batch; // frames of each channel
};

} // namespace

iqf_status create_cufft_spectrum(iqf_device *device, const iqf_input_spec *in_spec,
                                 const iqf_spectrum &spectrum, iqf_op **op)
{
    return create_op<CufftSpectrum>(device, in_spec, &spectrum, op);
}
