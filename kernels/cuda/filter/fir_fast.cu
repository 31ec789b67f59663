// Filters by overlap-save, in one kernel: load, transform, multiply, transform back and store.
//
// Of the circular correlation of N samples with L taps, the first N - L + 1 values are the
// filter's:
//
//     y = IFFT(X G) = conj(FFT(conj(X) R)),   with R = FFT(conj taps) / N
//
// so both directions use the one forward transform.
#include "kernels/cuda/fft/wide_fft.cuh"
#include "kernels/cuda/filter/fir_segments.cuh"

namespace
{

using Fft = WideFft;
constexpr int size = Fft::size;
static_assert(Fft::threads == block_threads);

// One block a filter. The responses stay in the transform's own order.
__global__ void find_responses(const float *taps, int length, bool complex_taps, float2 *responses)
{
    __shared__ Fft::Shared shared;
    float2 x[Fft::points];
#pragma unroll
    for (int i = 0; i < Fft::points; i++) {
        const int k = threadIdx.x + i * Fft::threads;
        const float *tap = taps + (int64_t(blockIdx.x) * length + k) * (complex_taps ? 2 : 1);
        x[i] = k < length ? float2{tap[0] / size, complex_taps ? -tap[1] / size : 0} : float2{0, 0};
    }
    Fft(shared, threadIdx.x).to_swapped(x, false);
#pragma unroll
    for (int i = 0; i < Fft::points; i++)
        responses[int64_t(blockIdx.x) * size + threadIdx.x + i * Fft::threads] = x[i];
}

// Stores the outputs that decimation keeps of a segment's, which the block has shared. `place` is
// that of the thread's first.
__device__ __forceinline__ void store_shared(const Fft &fft, const FirOutput &out, int first,
                                             int count, int64_t place)
{
    const auto point = [&](int m) { return conjugate(fft.shared_point(m * out.decim)); };
    if (out.steps || !out.is_complex) {
#pragma unroll 1
        for (int m = threadIdx.x; m < count; m += Fft::threads)
            out.mix_and_store(blockIdx.z, blockIdx.y, first + m, point(m));
        return;
    }
    float2 *next = static_cast<float2 *>(out.values) + place;
#pragma unroll 4
    for (int m = threadIdx.x; m < count; m += Fft::threads, next += Fft::threads)
        *next = point(m);
}

// A segment gives `step` outputs, and blockIdx.x strides over the segments so that the twiddles are
// made once. blockIdx.y is the filter and blockIdx.z the channel. A plain filter has complex
// outputs and neither decimates nor mixes, so it stores straight from its registers. So does a
// filter with real outputs that does not decimate.
template <bool IsPlain>
__global__ void __launch_bounds__(block_threads, 2)
    fir_overlap_save(Input input, const float2 *responses, int length, int step, FirOutput out)
{
    __shared__ Fft::Shared shared;
    const int t = threadIdx.x, filter = blockIdx.y, channel = blockIdx.z;
    const Fft fft(shared, t);
    const float2 *response = as_base(responses + int64_t(filter) * size + t);
    bool may_be_silent = length * block_threads < size; // too many probes to take in passing

    for (int first = blockIdx.x * step; first < out.count; first += gridDim.x * step) {
        const int start = input.start + first * out.decim;
        const int64_t next = start + int64_t(gridDim.x) * step * out.decim;
        float2 x[Fft::points];
        input.with_channel(channel, [&](auto samples) {
            load_spaced(samples, start + t, Fft::threads, input.count,
                        start >= 0 && start + size <= input.count, x);
            if (const int probe = (t + 1) * length - 1; probe < size)
                may_be_silent |= is_zero(load_or_zero(samples, start + probe, input.count));
            if (next >= 0 && next + size <= input.count)
                prefetch_frame(samples + next, size, t);
        });
        fft.to_swapped(x, !IsPlain);
#pragma unroll
        for (int i = 0; i < Fft::points; i++)
            x[i] = conjugate(x[i]) * __ldg(response + i * Fft::threads);
        fft.to_plain(x);

        const int count = min(step, out.count - first);
        const int64_t place = (int64_t(channel) * out.filters + filter) * out.stride + first + t;
        if constexpr (IsPlain) {
            float2 *plain = as_base(static_cast<float2 *>(out.values) + place);
#pragma unroll
            for (int i = 0; i < Fft::points; i++)
                if (i * Fft::threads < count - t)
                    __stcs(plain + i * Fft::threads, conjugate(x[i]));
        } else if (!out.is_complex && out.decim == 1) {
            float *real = as_base(static_cast<float *>(out.values) + place);
#pragma unroll
            for (int i = 0; i < Fft::points; i++)
                if (i * Fft::threads < count - t)
                    real[i * Fft::threads] = x[i].x;
        } else {
            fft.share(x);
            store_shared(fft, out, first, count, place);
        }
    }
    if (__syncthreads_or(may_be_silent))
        for (int first = blockIdx.x * step; first < out.count; first += gridDim.x * step)
            restore_silence(input, out, length, channel, filter, first,
                            min(step, out.count - first));
}

bool is_plain(const iqf_input_spec &in_spec, const iqf_fir &fir)
{
    return fir.decim == 1 && !fir.steps && iqf_fir_gives_complex(&in_spec, &fir);
}

class FastFir : public FirOp
{
  public:
    using FirOp::FirOp;

    iqf_status set_up(const iqf_fir &parameters)
    {
        IQF_TRY(keep(parameters));
        segment = size;
        function = is_plain(in_spec, fir) ? fir_overlap_save<true> : fir_overlap_save<false>;
        IQF_TRY(describe("fir_overlap_save", function));
        IQF_TRY(store(fir.taps, parameters.taps,
                      int64_t(fir.filters) * fir.length << fir.complex_taps));
        IQF_TRY(allocate(responses, int64_t(fir.filters) * size));
        return launch(find_responses, fir.filters, block_threads, fir.taps, fir.length,
                      fir.complex_taps, responses);
    }

  private:
    iqf_status run(const iqf_work &work) override
    {
        const int64_t segments = iqf_ceil_div(work.items, step_of(fir, size));
        cost_of_fast_fir(cost, &in_spec, &fir, work.items, size, segments, fir.filters);
        const dim3 grid = fir.filters * in_spec.channels > 1 ? resident_grid(segments)
                                                             : blocks_in_waves(segments);
        return launch(function, grid, block_threads, Input(in_spec, work), responses, fir.length,
                      step_of(fir, size), FirOutput(in_spec, fir, work));
    }

    void (*function)(Input, const float2 *, int, int, FirOutput);
    float2 *responses; // [filters][size]
};

double time_of(const iqf_input_spec &in_spec, const iqf_fir &fir)
{
    if (fir.length > size - 256)
        return INFINITY;
    return (is_plain(in_spec, fir) ? 160.0 : 215.0) * size /
           double(std::min<int64_t>(step_of(fir, size), in_spec.max_items));
}

} // namespace

FirForm fast_fir()
{
    return {true, true, time_of, create_fir<FastFir>};
}
