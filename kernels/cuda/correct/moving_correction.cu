// Correction by moving sums.
//
// Tiles lie on a grid of the stream's own indices. The order of every sum, and so its rounding, is
// then the same wherever a block of input ends.
#include "kernels/cuda/moving_sums.cuh"
#include "kernels/ops/moving_correction.h"

namespace
{

// Each kind of correction gives a sample's moments, and corrects a sample by their sums over the
// `count` samples that end with it.
struct RemoveDc { // an offset far above the signal must cancel before anything is rounded
    using Moments = Sums<FloatFloat, 2>;

    static __device__ Moments moments_of(float2 x)
    {
        return {{widened(x.x), widened(x.y)}};
    }

    static __device__ float2 corrected(float2 x, Moments sums, float count, float)
    {
        return __fdividef(1, count) * float2{fmaf(x.x, count, -sums.of[0].high) - sums.of[0].low,
                                             fmaf(x.y, count, -sums.of[1].high) - sums.of[1].low};
    }
};

// Every integer format holds multiples of 2^-15, which is the last place of the float 384. Their
// sums are then exact in 32 bits, at an eighth of the instructions.
struct RemoveDcOfIntegers {
    using Moments = Sums<int, 2>;
    static constexpr int longest = 1 << 15;

    static __device__ Moments moments_of(float2 x)
    {
        constexpr int bits_of_384 = 0x43C00000;
        return {{__float_as_int(x.x + 384) - bits_of_384, __float_as_int(x.y + 384) - bits_of_384}};
    }

    static __device__ float2 corrected(float2 x, Moments sums, int count, float)
    {
        const Moments own = moments_of(x);
        return __fdividef(0x1p-15f, count) *
               float2{float(own.of[0] * count - sums.of[0]), float(own.of[1] * count - sums.of[1])};
    }
};

struct BalanceIq {
    using Moments = Sums<float, 3>;

    static __device__ Moments moments_of(float2 x)
    {
        return {{x.x * x.x, x.y * x.y, x.x * x.y}};
    }

    static __device__ float2 corrected(float2 x, Moments sums, float, float)
    {
        return {x.x, balanced_q(sums.of[0], sums.of[1], sums.of[2], x.x, x.y)};
    }
};

struct Blank {
    using Moments = Sums<float, 2>; // the power, and the samples that are not silence

    static __device__ Moments moments_of(float2 x)
    {
        constexpr float most = 0x1p100f; // keeps the longest window's sum finite
        const float power = power_of(x);
        return {{power > most ? most : power, x.x != 0 || x.y != 0 ? 1.0f : 0.0f}};
    }

    static __device__ float2 corrected(float2 x, Moments sums, float, float threshold)
    {
        return moments_of(x).of[0] * sums.of[1] > threshold * sums.of[0] ? float2{0, 0} : x;
    }
};

// Stores each thread's run by way of shared memory, so that a warp writes whole lines.
template <int Run>
__device__ __forceinline__ void store_runs(const float2 (&y)[Run], int first, int items,
                                           bool is_complex, float *out, int64_t out_stride)
{
    __shared__ float2 runs[block_threads][Run | 1];
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < Run; i++)
        runs[threadIdx.x][i] = y[i];
    __syncwarp();
    const int begin = first - lane * Run;
    const int64_t place = blockIdx.y * out_stride + (begin + lane);
    const auto own = runs + (threadIdx.x - lane + lane / Run);
    if (is_complex && begin >= 0 && begin + 32 * Run <= items) {
        float2 *line = as_base(reinterpret_cast<float2 *>(out) + place);
#pragma unroll
        for (int i = 0; i < 32 * Run; i += 32)
            line[i] = own[i / Run][lane % Run];
        return;
    }
#pragma unroll 1
    for (int i = 0; i < 32 * Run; i += 32)
        if (unsigned(begin + lane + i) < unsigned(items))
            store_sample(out, place + i, is_complex, own[i / Run][lane % Run]);
}

// `earlier` counts the stream's samples before item 0, up to the window's length.
template <class Kind, int Run>
__global__ void __launch_bounds__(block_threads, 3)
    correct_tiles(Input input, Windows windows, int items, int earlier, float threshold,
                  const typename Kind::Moments *totals, float *out, int64_t out_stride)
{
    const int first = windows.first_of_thread<Run>();
    float2 y[Run];
    sum_windows<Kind, Run>(input, windows, totals, [&](int i, float2 x, auto sums) {
        y[i] = Kind::corrected(x, sums, min(earlier + first + i + 1, windows.length), threshold);
    });
    store_runs(y, first, items, input.format.is_complex, out, out_stride);
}

template <class Kind>
class MovingCorrection : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_moving_correction &parameters)
    {
        correction = parameters;
        const bool is_long = correction.length >= long_run;
        function = is_long ? correct_tiles<Kind, long_run> : correct_tiles<Kind, 1>;
        tile = is_long ? long_tile : block_threads;
        const int64_t most_tiles = blocks_for(in_spec.max_items, tile) + 1;
        IQF_TRY(allocate(totals, totals_for(most_tiles) * in_spec.channels));
        return describe("moving_correction", function);
    }

  private:
    int totals_for(int64_t tiles) const
    {
        return int(middle_tiles(correction.length + 1, long_tile, tiles));
    }

    iqf_status run(const iqf_work &work) override
    {
        const Input input(in_spec, work);
        const Windows windows(-int((work.in_index + work.start) & (tile - 1)), correction.length,
                              tile);
        const unsigned count = blocks_for(work.items - windows.first, tile);
        const int middle = totals_for(count);
        cost_of_moving_correction(cost, &in_spec, &correction, work.items, int64_t(middle) * tile);
        if (middle > 0)
            IQF_TRY(launch(sum_tiles<Kind>,
                           dim3(blocks_for(middle, summed_tiles), in_spec.channels), block_threads,
                           input, windows.first + tile, middle, totals));
        return launch(function, dim3(count, in_spec.channels), block_threads, input, windows,
                      int(work.items), int(std::min<int64_t>(work.done, correction.length)),
                      float(correction.threshold), totals, static_cast<float *>(work.out),
                      work.out_stride);
    }

    iqf_moving_correction correction;
    int tile;
    decltype(&correct_tiles<Kind, 1>) function;
    typename Kind::Moments *totals; // [middle tiles][channels]
};

} // namespace

static iqf_status create_moving_correction(iqf_device *device, const iqf_input_spec *in_spec,
                                           const iqf_moving_correction *correction, iqf_op **op)
{
    if (correction->kind == IQF_REMOVE_DC && !iqf_scalar_is_float(in_spec->format.scalar) &&
        correction->length <= RemoveDcOfIntegers::longest)
        return create_op<MovingCorrection<RemoveDcOfIntegers>>(device, in_spec, correction, op);
    if (correction->kind == IQF_REMOVE_DC)
        return create_op<MovingCorrection<RemoveDc>>(device, in_spec, correction, op);
    if (correction->kind == IQF_BALANCE_IQ)
        return create_op<MovingCorrection<BalanceIq>>(device, in_spec, correction, op);
    return create_op<MovingCorrection<Blank>>(device, in_spec, correction, op);
}

CUDA_OPERATION(moving_correction, create_moving_correction)
