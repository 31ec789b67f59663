// Signals in a spectrogram. One kernel makes the cells, and then a block takes one tile of one
// channel through each step of kernels/survey.
#include "kernels/cuda/fft/block_fft.cuh"
#include "kernels/survey/detect.h"

namespace
{

constexpr int frames_a_worker = 8; // to repay its twiddles
constexpr int blocks_a_tile = 64;  // that share the emitting of its events
constexpr int largest_block_fft = 4096;
constexpr int most_threads = 1024;

template <int N>
constexpr int workers_a_block = block_threads / BlockFft<N>::threads;

// N / 16 threads form a worker, which takes a run of frames; blockIdx.x is the task.
template <int N>
__global__ void __launch_bounds__(block_threads, 2)
    detect_transform(const __grid_constant__ survey s, const __grid_constant__ tile_batch batch,
                     Input input)
{
    using Fft = BlockFft<N>;
    __shared__ float2 shared[workers_a_block<N>][Fft::shared_points];
    const int t = threadIdx.x % Fft::threads, group = threadIdx.x / Fft::threads;
    const int first = (blockIdx.y * workers_a_block<N> + group) * frames_a_worker;
    const int64_t number = batch.work.done + batch.first + blockIdx.x / s.channels;
    const tile view = tile_of(&s, &batch, blockIdx.x);
    const Fft fft(shared[group], t);
    if (view.frames == 0)
        return;

    for (int frame = first; frame < first + frames_a_worker; frame++) {
        float2 x[Fft::points];
        input.with_channel(blockIdx.x % s.channels, [&](auto samples) {
            load_spaced(samples, frame_start(&s, &batch.work, number, frame) + t, Fft::threads, 0,
                        true, x);
        });
#pragma unroll
        for (int i = 0; i < Fft::points; i++)
            x[i] = __ldg(s.options.window + t + i * Fft::threads) * x[i];
        fft(x);
        float *row = row_of(&view, view.cells, frame);
#pragma unroll
        for (int i = 0; i < Fft::points; i++)
            if (const int k = (t + i * Fft::threads + s.dc_bin) % N; k < s.bins)
                row[k] = power_of(x[i]);
        if (t < 2)
            view.state->near_dc[frame][1 + t] = {x[0].x, x[0].y};
        if (t == Fft::threads - 1)
            view.state->near_dc[frame][0] = {x[Fft::points - 1].x, x[Fft::points - 1].y};
    }
}

// For larger sizes. Each block has its own two `buffers`, and strides over all the frames.
__global__ void __launch_bounds__(most_threads)
    detect_transform_long(const __grid_constant__ survey s,
                          const __grid_constant__ tile_batch batch, complex32 *buffers)
{
    complex32 *points = buffers + 2 * int64_t(blockIdx.x) * s.options.size;
    cooperative_fft fft = {points, points + s.options.size};
    for (int i = blockIdx.x; i < batch.count * s.channels * IQF_TILE_FRAMES; i += gridDim.x) {
        const int task = i / IQF_TILE_FRAMES, t = i % IQF_TILE_FRAMES;
        const int64_t number = batch.work.done + batch.first + task / s.channels;
        if (const tile view = tile_of(&s, &batch, task); t < view.frames)
            transform_frame(&view, t, frame_start(&s, &batch.work, number, t), &fft);
    }
}

template <tile_step Step>
__global__ void __launch_bounds__(most_threads)
    detect_tiles(const __grid_constant__ survey s, const __grid_constant__ tile_batch batch,
                 int first_round, int rounds)
{
    for (int round = first_round; round < first_round + rounds; round++)
        take_tile_step(&s, &batch, blockIdx.x, Step, round, nullptr);
}

// What must go from each tile to the next, in two warps for each channel.
__global__ void __launch_bounds__(MOST_LANES)
    detect_follow_noise(const __grid_constant__ survey s, const __grid_constant__ tile_batch batch)
{
    if (blockIdx.y == 0)
        follow_floor_parts(&s, &batch, blockIdx.x);
    else if (threadIdx.x == 0)
        follow_rises(&s, &batch, blockIdx.x);
}

// A thread for each bin of each channel.
__global__ void __launch_bounds__(block_threads)
    detect_follow_floor(const __grid_constant__ survey s, const __grid_constant__ tile_batch batch)
{
    follow_floor(&s, &batch, blockIdx.x, blockIdx.y * blockDim.x, blockDim.x);
}

// Each block has its own part of `spaces`, and strides over the shares of all the tiles.
__global__ void __launch_bounds__(block_threads)
    detect_events(const __grid_constant__ survey s, const __grid_constant__ tile_batch batch,
                  float *spaces)
{
    __shared__ event_space event;
    float *space = spaces + int64_t(blockIdx.x) * event_floats(&s.options);
    const int shares = tiles_to_emit(&s, &batch) * s.channels * blocks_a_tile;
    for (int i = blockIdx.x; i < shares; i += gridDim.x)
        emit_events(&s, &batch, i / blocks_a_tile, i % blocks_a_tile, blocks_a_tile, &event, space);
}

class Detector : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_detect &detect)
    {
        IQF_TRY(describe("detect_tiles", detect_tiles<SEGMENT>));
        const double room = std::min(device->limit_bytes / 4.0, 8e6 * resident_blocks);
        s = survey_plan(&in_spec, &detect, room);
        IQF_TRY(survey_allocate(&s, device));
        const double event_bytes = event_floats(&detect) * sizeof(float);
        striding_blocks =
            int(std::clamp<double>(std::min(room / 8, 2e8) / event_bytes, 1, resident_blocks));
        return allocate(spaces, int64_t(striding_blocks) * event_floats(&detect));
    }

  private:
    iqf_status transform(const tile_batch &batch)
    {
        const int size = s.options.size;
        if (size > largest_block_fft)
            return launch(detect_transform_long, striding_blocks, most_threads, s, batch,
                          reinterpret_cast<complex32 *>(spaces));
        const auto function =
            for_size<256, largest_block_fft>(size, [](auto n) { return detect_transform<n>; });
        const dim3 grid(batch.count * s.channels,
                        IQF_TILE_FRAMES / frames_a_worker / (block_threads * 16 / size));
        return launch(function, grid, block_threads, s, batch, Input(in_spec, batch.work));
    }

    iqf_status run_batch(const tile_batch &batch)
    {
        const int tasks = batch.count * s.channels, group = std::min(s.bins, block_threads);
        const bool is_long = s.options.size > largest_block_fft;
        const int rounds = is_long ? 1 : ROUNDS; // which keeps launches short
        // Few tiles each get more threads. The floor's sums must not depend on how many there are.
        int threads = most_threads;
        while (!is_long && threads > block_threads &&
               int64_t(tasks) * threads > resident_blocks * block_threads)
            threads /= 2;
        const int floor_threads = is_long ? most_threads : 2 * block_threads;
        IQF_TRY(transform(batch));
        IQF_TRY(launch(detect_tiles<ESTIMATE_FLOOR>, tasks, floor_threads, s, batch, 0, 1));
        IQF_TRY(launch(detect_follow_noise, dim3(s.channels, 2), MOST_LANES, s, batch));
        IQF_TRY(launch(detect_follow_floor, dim3(s.channels, s.bins / group), group, s, batch));
        for (int first = 0; first < ROUNDS; first += rounds)
            IQF_TRY(launch(detect_tiles<SEGMENT>, tasks, threads, s, batch, first, rounds));
        for (const auto step :
             {detect_tiles<GROUP_BOXES>, detect_tiles<LINK_DETECTIONS>, detect_tiles<AGE_TRACKS>})
            IQF_TRY(launch(step, tasks, threads, s, batch, 0, 1));
        return launch(detect_events, striding_blocks, block_threads, s, batch, spaces);
    }

    iqf_status run(const iqf_work &work) override
    {
        const int items = int(work.items), share = even_batch(items, s.batch);
        IQF_TRY(survey_start(&s, device, &work));
        cost_of_survey(cost, &s, &in_spec, items);
        for (int first = 0; first < items; first += share)
            IQF_TRY(run_batch({work, first, std::min(share, items - first)}));
        return IQF_OK;
    }

    survey s;
    int striding_blocks;
    float *spaces; // for each striding block: room for an event, or for a long transform
};

} // namespace

CUDA_OPERATION(detect, create_op<Detector>)
