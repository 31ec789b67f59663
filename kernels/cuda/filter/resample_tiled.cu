// Polyphase resampling as a product of matrices. Outputs that lie a *period* apart have the same
// taps, so each period is a row of samples, and each of its outputs a column of taps.
//
// A block takes 64 rows and 32 columns, and stages the samples under them in shared memory. A warp
// takes a *band* of 8 columns, whose windows nearly coincide, and a lane takes two rows. The taps
// are padded with zeros to the band's span, so each sample that a lane reads serves 8 outputs.
//
// Periods lie on a grid of the stream's own indices, so the rounding does not move with the blocks.
#include "kernels/cuda/filter/resample.cuh"

namespace
{

constexpr int band = 8, bands = 4, columns = band * bands, threads = 32 * bands;
constexpr int lane_rows = 2, rows = 32 * lane_rows;
constexpr int depth = 32; // samples of each row that are staged at once
constexpr int unrolled = 4;

template <class Tap>
struct alignas(16) BandTaps {
    Tap of[band];
};

struct Periods {
    int outputs, samples; // of each
    int up, down;
    int span;  // of a band, in samples
    int first; // item of period 0, which is not above zero
    int start; // of that item's window
    int items;
    int across; // tiles in a period

    // From the start of its period's first window to that of a column's band, or a little less.
    __host__ __device__ int band_start(int column) const
    {
        return int(int64_t(column - column % band) * down / up) & -unrolled;
    }
};

// blockIdx.y is the channel.
template <class Tap>
__global__ void __launch_bounds__(threads, 4)
    resample_tiled(Input input, Periods periods, const BandTaps<Tap> *__restrict__ taps, void *out,
                   int64_t out_stride)
{
    static_assert(depth == columns && depth == 32);
    __shared__ float2 staged[rows][depth + 1];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int top = blockIdx.x / periods.across * rows,
              left = blockIdx.x % periods.across * columns;
    const int begin = periods.band_start(left), own = periods.band_start(left + warp * band);
    const int end = periods.band_start(left + columns - 1) + periods.span;
    const int64_t origin = periods.start + int64_t(top) * periods.samples;
    const bool is_inside =
        origin + begin >= 0 && origin + (rows - 1) * periods.samples + end + depth <= input.count;
    taps += int64_t(left / band + warp) * periods.span - own;

    float2 total[lane_rows][band] = {};
    for (int chunk = begin; chunk < end; chunk += depth) {
        float2 fresh[rows / bands];
        input.with_channel(blockIdx.y, [&](auto samples) {
            load_spaced(samples, int(origin) + warp * periods.samples + chunk + lane,
                        bands * periods.samples, input.count, is_inside, fresh);
        });
        __syncthreads();
#pragma unroll
        for (int i = 0; i < rows / bands; i++)
            staged[warp + i * bands][lane] = fresh[i];
        __syncthreads();

        float2 sums[lane_rows][band] = {};
#pragma unroll 1
        for (int n = max(chunk, own); n < min(chunk + depth, own + periods.span); n += unrolled) {
#pragma unroll
            for (int k = 0; k < unrolled; k++) {
                const BandTaps<Tap> h = taps[n + k];
#pragma unroll
                for (int r = 0; r < lane_rows; r++) {
                    const float2 x = staged[lane + 32 * r][n + k - chunk];
#pragma unroll
                    for (int c = 0; c < band; c++)
                        sums[r][c] = multiply_add(h.of[c], x, sums[r][c]);
                }
            }
        }
#pragma unroll
        for (int i = 0; i < lane_rows * band; i++)
            total[i / band][i % band] = total[i / band][i % band] + sums[i / band][i % band];
    }

    __syncthreads();
#pragma unroll
    for (int i = 0; i < lane_rows * band; i++)
        staged[lane + i / band * 32][warp * band + i % band] = total[i / band][i % band];
    __syncthreads();
    const bool is_complex = input.format.is_complex || std::is_same_v<Tap, float2>;
    if (left + lane >= periods.outputs)
        return;
#pragma unroll 4
    for (int row = warp; row < rows; row += bands)
        if (const int item = periods.first + (top + row) * periods.outputs + left + lane;
            unsigned(item) < unsigned(periods.items))
            store_sample(out, blockIdx.y * out_stride + item, is_complex, staged[row][lane]);
}

template <class Tap>
class TiledResample : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_resample &parameters)
    {
        resample = parameters;
        const int up = resample.up, down = resample.down, length = resample.length;
        int repeats = 1;
        while (8 * (up * repeats) < 7 * iqf_round_up(up * repeats, columns)) // to fill the tiles
            repeats++;
        periods = {up * repeats, down * repeats, up, down};
        periods.across = int(blocks_for(periods.outputs, columns));
        const auto delay_of = [&](int column) {
            return int(int64_t(column) * down / up) - periods.band_start(column);
        };
        for (int column = 0; column < periods.outputs; column++)
            periods.span = std::max(periods.span, delay_of(column) + length);
        periods.span = int(iqf_round_up(periods.span, unrolled));

        const Tap *phases = reinterpret_cast<const Tap *>(resample.taps);
        IQF_TRY(store_table(device, taps, int64_t(periods.across) * bands * periods.span,
                            [&](int64_t i) {
                                BandTaps<Tap> h = {};
                                for (int c = 0; c < band; c++) {
                                    const int column = int(i / periods.span) * band + c;
                                    if (const int k = int(i % periods.span) - delay_of(column);
                                        k >= 0 && k < length)
                                        h.of[c] = phases[int64_t(column) * down % up * length + k];
                                }
                                return h;
                            }));
        most_items = items_a_launch(8.0 * periods.span * in_spec.channels);
        return describe("resample_tiled", resample_tiled<Tap>, 0, threads);
    }

  private:
    iqf_status run(const iqf_work &work) override
    {
        cost_of_resample(cost, &in_spec, &resample, work.items);
        const int64_t earlier = work.done % periods.outputs;
        periods.first = -int(earlier);
        periods.start = int(work.start - earlier * resample.down / resample.up);
        periods.items = int(work.items);
        const unsigned down = blocks_for(work.items + earlier, rows * periods.outputs);
        return launch(resample_tiled<Tap>, dim3(down * periods.across, in_spec.channels), threads,
                      Input(in_spec, work), periods, taps, work.out, work.out_stride);
    }

    iqf_resample resample;
    Periods periods;
    const BandTaps<Tap> *taps; // [bands of a period][span]
};

} // namespace

iqf_status create_tiled_resample(iqf_device *device, const iqf_input_spec *in_spec,
                                 const iqf_resample *resample, iqf_op **op)
{
    if (resample->complex_taps)
        return create_op<TiledResample<float2>>(device, in_spec, resample, op);
    return create_op<TiledResample<float>>(device, in_spec, resample, op);
}
