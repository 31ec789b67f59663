// A model of a radio channel, in one kernel with a block for each tile of each channel. A thread
// keeps its samples in registers. Neighbouring paths with one Doppler shift are turned together.
#include "kernels/cuda/samples.cuh"
#include "kernels/propagation/channel_model.h"

namespace
{

constexpr int samples_a_thread = 8, threads = CHANNEL_TILE / samples_a_thread;

// Sample j of a thread is number threadIdx.x + j * threads of the tile.
using Samples = float2[samples_a_thread];

__device__ float2 pair_of(complex32 z)
{
    return {z.re, z.im};
}

// `window` is where that of the tile's first sample starts.
__device__ __forceinline__ void delay_path(const Input &input, const iqf_path &path, int window,
                                           Samples &x)
{
    static_assert(CHANNEL_TAPS <= threads);
    __shared__ float2 staged[CHANNEL_TILE + threads];
    const int first = window + path.start, t = threadIdx.x;
    const bool is_whole = path.length == 1;
    float2 beyond = {};
    input.with_channel(blockIdx.y, [&](auto samples) {
        load_spaced(samples, first + t, threads, input.count,
                    first >= 0 && first + CHANNEL_TILE <= input.count, x);
        if (!is_whole)
            beyond = load_or_zero(samples, first + CHANNEL_TILE + t, input.count);
    });
    if (is_whole)
        return;
    __syncthreads();
    staged[CHANNEL_TILE + t] = beyond;
#pragma unroll
    for (int j = 0; j < samples_a_thread; j++) {
        staged[t + j * threads] = x[j];
        x[j] = {};
    }
    __syncthreads();
#pragma unroll 4
    for (int k = 0; k < CHANNEL_TAPS; k++) {
        const float tap = __ldg(path.taps + k);
#pragma unroll
        for (int j = 0; j < samples_a_thread; j++)
            x[j] = multiply_add(tap, staged[t + j * threads + k], x[j]);
    }
}

__device__ __forceinline__ void fade_path(const iqf_channel &model, const channel_tile &tile,
                                          int path, Samples &x)
{
    __shared__ fade_space space;
    const fade_stretches s = draw_stretches(&model, &tile, path, &space);
#pragma unroll
    for (int j = 0; j < samples_a_thread; j++) {
        const uint64_t place = s.start + (threadIdx.x + j * threads) * s.step;
        const float u = 0x1p-32f * float(uint32_t(place >> (KNOT_BITS - 32))) - 0.5f;
        x[j] = pair_of(fade_at(space.terms[place >> KNOT_BITS], u)) * x[j];
    }
}

// Without a drift, the tone turns by the same angle from each sample of a thread to its next.
__device__ __forceinline__ void shift(const sweep &tone, Samples &x)
{
    if (tone.curve) {
#pragma unroll
        for (int j = 0; j < samples_a_thread; j++)
            x[j] = pair_of(sweep_at(&tone, threadIdx.x + j * threads)) * x[j];
        return;
    }
    const float2 turn = conjugate(phasor_of_phase(tone.slope * threads));
    float2 w = conjugate(phasor_of_phase(tone.phase + tone.slope * threadIdx.x));
#pragma unroll
    for (int j = 0; j < samples_a_thread; j++, w = w * turn)
        x[j] = w * x[j];
}

// blockIdx.y is the channel. A block asks early for the samples of the one that will follow it.
__global__ void __launch_bounds__(threads, 12)
    pass_tiles(const __grid_constant__ iqf_channel model, const __grid_constant__ iqf_work work,
               Input input, int resident_blocks)
{
    const channel_tile tile = channel_tile_of(&model, &work, blockIdx.y, blockIdx.x);
    input.with_channel(blockIdx.y, [&](auto samples) {
        const int next = input.start + model.lead + tile.item + resident_blocks * CHANNEL_TILE;
        if (next >= 0 && next + CHANNEL_TILE <= input.count)
            prefetch_frame(samples + next, CHANNEL_TILE, threadIdx.x);
    });
    Samples sums = {}, group = {};
    if (model.noise_rms > 0) {
#pragma unroll
        for (int j = 0; j < samples_a_thread; j++)
            sums[j] = pair_of(noise_at(&model, &tile, threadIdx.x + j * threads));
    }
#pragma unroll 1
    for (int p = 0; p < model.path_count; p++) {
        const iqf_path &path = model.paths[p];
        Samples x;
        delay_path(input, path, input.start + tile.item, x);
        if (path.knot_step)
            fade_path(model, tile, p, x);
        const float2 gain = {path.gain[0], path.gain[1]};
#pragma unroll
        for (int j = 0; j < samples_a_thread; j++)
            group[j] = multiply_add(gain, x[j], group[j]);
        if (p + 1 < model.path_count && model.paths[p + 1].step == path.step)
            continue;
        if (path_turns(&model, &path))
            shift(sweep_of(&model, &path, tile.n), group);
#pragma unroll
        for (int j = 0; j < samples_a_thread; j++) {
            sums[j] = sums[j] + group[j];
            group[j] = {};
        }
    }
    if (input.format.is_complex && tile.item >= 0 && tile.item + CHANNEL_TILE <= work.items) {
        float2 *out = as_base(static_cast<float2 *>(work.out) + blockIdx.y * work.out_stride +
                              (tile.item + threadIdx.x));
#pragma unroll
        for (int j = 0; j < samples_a_thread; j++)
            out[j * threads] = sums[j];
        return;
    }
#pragma unroll
    for (int j = 0; j < samples_a_thread; j++)
        if (const int item = tile.item + threadIdx.x + j * threads;
            unsigned(item) < unsigned(work.items))
            store_sample(work.out, blockIdx.y * work.out_stride + item, input.format.is_complex,
                         sums[j]);
}

class Channel : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_channel &parameters)
    {
        model = parameters;
        sample_flops = channel_flops(&parameters);
        IQF_TRY(store(model.paths, parameters.paths, model.path_count));
        return describe("channel", pass_tiles, 0, threads);
    }

  private:
    iqf_status run(const iqf_work &work) override
    {
        cost_of_channel(cost, &in_spec, &model, sample_flops, work.items);
        const unsigned tiles = unsigned(channel_tiles(&model, &work));
        return launch(pass_tiles, dim3(tiles, in_spec.channels), threads, model, work,
                      Input(in_spec, work), resident_blocks);
    }

    iqf_channel model; // its paths are on the device
    double sample_flops;
};

} // namespace

CUDA_OPERATION(channel, create_op<Channel>)
