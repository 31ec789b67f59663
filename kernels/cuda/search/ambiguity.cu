// Delay-Doppler maps: a kernel correlates each batch at every delay, directly or by FFT, and cuFFT
// transforms each delay across the batches. In each kernel blockIdx.y is the interval.
#include "kernels/cuda/fft/batched_fft.cuh"
#include "kernels/cuda/fft/block_fft.cuh"
#include "kernels/ops/ambiguity.h"

namespace
{

constexpr int terms_a_subtotal = 256; // a float that runs over thousands of terms drifts
constexpr int most_terms_a_launch = 1 << 17;
constexpr int threads = 128; // of a block that correlates

// A launch sums terms `from` to `to` - 1 of each batch into sums[intervals][delays][batches].
struct Correlation {
    Input reference, echo;
    iqf_ambiguity map;
    int from, to;
    float2 *sums;

    __device__ int batch_start(int batch) const
    {
        return (blockIdx.y * map.batches + batch) * map.batch;
    }

    __device__ void add(int delay, int batch, float2 total) const
    {
        float2 &sum = sums[(int64_t(blockIdx.y) * map.delays + delay) * map.batches + batch];
        total = map.window[batch] * total;
        sum = from ? sum + total : total;
    }
};

// One thread for each delay of each batch. Neighbours take neighbouring delays, so they read the
// same reference sample and consecutive echoes.
__global__ void correlate_directly(const __grid_constant__ Correlation c)
{
    const Input &reference = c.reference, &echo = c.echo;
    const int thread = blockIdx.x * threads + threadIdx.x, from = c.from, to = c.to;
    const int delay = thread % c.map.delays, batch = thread / c.map.delays;
    if (batch >= c.map.batches)
        return;
    const int reference_start = reference.start + c.batch_start(batch) + c.map.reference_start;
    const int echo_start = echo.start + c.batch_start(batch) + c.map.echo_start + delay;
    float2 total = {0, 0};
    reference.with_channel(0, [&](auto r) {
        const auto s = static_cast<decltype(r)>(echo.samples);
        for (int first = from; first < to; first += terms_a_subtotal) {
            float2 sum = {0, 0};
#pragma unroll 4
            for (int n = first; n < min(first + terms_a_subtotal, to); n++)
                sum = multiply_add(conjugate(load_or_zero(r, reference_start + n, reference.count)),
                                   load_or_zero(s, echo_start + n, echo.count), sum);
            total = total + sum;
        }
    });
    c.add(delay, batch, total);
}

// The delays that one transform serves.
__host__ __device__ int delays_of(const iqf_ambiguity &map, int size)
{
    return IQF_MIN(map.delays, size / 2);
}

// Points t, t + N / 16, ... of `count` samples from `first`, padded with zeros.
template <int N>
__device__ __forceinline__ void load_padded(const Input &input, int first, int count, int t,
                                            float2 (&x)[16])
{
    const int begin = max(input.start + first, 0),
              end = min(input.start + first + count, input.count);
    input.with_channel(0, [&](auto samples) {
        load_spaced(samples + begin, input.start + first - begin + t, N / 16, max(end - begin, 0),
                    false, x);
    });
}

// N / 16 threads take a run of delays of one batch. They add up the cross-spectra of its pieces,
// and transform the sum back as conj(FFT(conj)).
template <int N>
__global__ void __launch_bounds__(threads, 3)
    correlate_by_fft(const __grid_constant__ Correlation c)
{
    using Fft = BlockFft<N>;
    constexpr int groups = threads / Fft::threads;
    __shared__ float2 shared[groups][Fft::shared_points];
    const int t = threadIdx.x % Fft::threads,
              job = blockIdx.x * groups + threadIdx.x / Fft::threads;
    const int run = delays_of(c.map, N), step = N - run + 1;
    const int batch = job % c.map.batches, first_delay = job / c.map.batches * run;
    const int delays = min(run, c.map.delays - first_delay);
    const Fft fft(shared[threadIdx.x / Fft::threads], t);
    float2 sums[Fft::points] = {};
#pragma unroll 1
    for (int first = c.from; first < c.to; first += step) {
        const int start = c.batch_start(batch) + first, count = min(step, c.to - first);
        float2 r[Fft::points], s[Fft::points];
        load_padded<N>(c.reference, start + c.map.reference_start, count, t, r);
        load_padded<N>(c.echo, start + c.map.echo_start + first_delay, count + delays - 1, t, s);
        fft(r);
        fft(s);
#pragma unroll
        for (int i = 0; i < Fft::points; i++)
            sums[i] = multiply_add(conjugate(s[i]), r[i], sums[i]);
    }
    fft(sums);
#pragma unroll
    for (int i = 0; i < Fft::points / 2; i++)
        if (const int d = t + i * Fft::threads; d < delays)
            c.add(first_delay + d, batch, 1.0f / N * conjugate(sums[i]));
}

// One thread a cell of the map.
__global__ void write_map(const float2 *spectra, iqf_ambiguity map, float *out)
{
    const int cell = blockIdx.x * block_threads + threadIdx.x, bins = 2 * map.side_bins + 1;
    const int delay = cell / bins, shift = cell % bins - map.side_bins;
    if (delay >= map.delays)
        return;
    spectra += int64_t(blockIdx.y) * map.delays * map.batches;
    out += int64_t(blockIdx.y) * map.delays * bins;
    const float2 value = spectra[delay * map.batches + shift + (shift < 0 ? map.batches : 0)];
    out[cell] = 20 * log10f(fmaxf(hypotf(value.x, value.y), sqrtf(IQF_POWER_FLOOR)));
}

class Ambiguity : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_ambiguity &parameters)
    {
        map = parameters;
        IQF_TRY(store(map.window, parameters.window, map.batches));
        const int64_t sums = int64_t(map.delays) * map.batches;
        intervals = even_batch(in_spec.max_items,
                               std::clamp<int64_t>(batch_points(device) / sums, 1, 1024));
        IQF_TRY(fft.set_up(device, map.batches, int64_t(intervals) * map.delays));
        form = {correlate_directly, blocks_for(sums, threads), direct_batch_flops(&map),
                14.0 * map.batch * map.delays};
        consider<256>();
        consider<2048>();
        return describe("ambiguity", form.function, 0, threads);
    }

  private:
    struct Form {
        void (*function)(Correlation);
        unsigned blocks;            // for an interval
        double flops, instructions; // for a batch
    };

    template <int N>
    void consider()
    {
        const int run = delays_of(map, N), runs = blocks_for(map.delays, run);
        const double points = double(N) * runs * (2 * blocks_for(map.batch, N - run + 1) + 1);
        if (90 * points < form.instructions)
            form = {correlate_by_fft<N>, blocks_for(int64_t(runs) * map.batches, threads * 16 / N),
                    points * (5 * std::log2(N) + 4), 90 * points};
    }

    iqf_status run(const iqf_work &work) override
    {
        cost_of_ambiguity(cost, &in_spec, &map, work.items, form.flops);
        const int64_t cells = int64_t(map.delays) * (2 * map.side_bins + 1);
        Correlation c = {Input(in_spec, work.inputs[map.reference]),
                         Input(in_spec, work.inputs[1 - map.reference]),
                         map,
                         0,
                         0,
                         fft.buffer};
        for (int64_t first = 0; first < work.items; first += intervals) {
            const unsigned count = unsigned(std::min<int64_t>(intervals, work.items - first));
            const int terms = int(std::min<int64_t>(
                items_a_launch(form.instructions / map.batch * map.batches * count),
                most_terms_a_launch));
            for (c.from = 0; c.from < map.batch; c.from = c.to) {
                c.to = std::min(c.from + terms, map.batch);
                IQF_TRY(launch(form.function, dim3(form.blocks, count), threads, c));
            }
            IQF_TRY(fft.run(cost));
            IQF_TRY(launch(write_map, dim3(blocks_for(cells), count), block_threads, fft.buffer,
                           map, static_cast<float *>(work.out) + first * cells));
            c.reference.start += count * map.batch * map.batches;
            c.echo.start += count * map.batch * map.batches;
        }
        return IQF_OK;
    }

    iqf_ambiguity map; // its window is on the device
    Form form;
    int intervals; // at one time
    BatchedFft fft;
};

} // namespace

CUDA_OPERATION(ambiguity, create_op<Ambiguity>)
