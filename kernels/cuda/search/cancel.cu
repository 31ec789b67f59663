// The clutter canceller. A block takes a strip, a knot or a segment, with transforms in shared
// memory or, if they are too long for that, in global memory of its own.
#include "kernels/cuda/backend.cuh"
#include "kernels/radar/cancel.h"

namespace
{

constexpr int threads = 512;
constexpr int orders_a_launch = 512; // one block works through them, a few microseconds each

__device__ cooperative_fft fft_in(complex32 *scratch, int size)
{
    extern __shared__ float4 shared[];
    complex32 *points = scratch ? scratch + size_t(blockIdx.x) * 2 * CANCEL_ROWS * size
                                : reinterpret_cast<complex32 *>(shared);
    return {points, points + CANCEL_ROWS * size};
}

__global__ void __launch_bounds__(threads)
    correlate(canceller c, cancel_call call, int first_task, complex32 *scratch)
{
    cooperative_fft fft = fft_in(scratch, c.how.size);
    correlate_strip(&c, &call, first_task + blockIdx.x, &fft);
}

// A thread for each point of each fit's two spectra, which fill whole blocks.
__global__ void sum_spectra(canceller c)
{
    const int thread = blockIdx.x * block_threads + threadIdx.x, points = 2 * c.how.size;
    add_strips(&c, thread / points, thread % points);
}

// A block for each fit, in these two.
__global__ void __launch_bounds__(threads) begin_equations(canceller c)
{
    set_up_equations(&c, blockIdx.x);
}

__global__ void __launch_bounds__(threads) solve_equations(canceller c, int from, int to)
{
    const toeplitz equations = equations_of(&c, blockIdx.x);
    toeplitz_advance(&equations, from, to);
}

__global__ void __launch_bounds__(threads)
    respond(canceller c, cancel_round round, int fits, complex32 *scratch)
{
    cooperative_fft fft = fft_in(scratch, c.how.size);
    for (int fit = blockIdx.x; fit < fits; fit += gridDim.x)
        find_response(&c, &round, fit, &fft);
}

__global__ void __launch_bounds__(threads)
    subtract(canceller c, cancel_call call, complex32 *scratch)
{
    cooperative_fft fft = fft_in(scratch, c.how.size);
    for (int task = blockIdx.x; task < call.round.segments; task += gridDim.x)
        subtract_segment(&c, &call, task, &fft);
}

class Cancel : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_cancel &how)
    {
        ring = cancel_ring_for(&how, &in_spec);
        c = {how, ring.slots};
        char *memory;
        IQF_TRY(allocate(memory, canceller_lay_out(&c, nullptr)));
        canceller_lay_out(&c, memory);
        IQF_TRY(store_table(device, c.twiddles, how.size / 2,
                            [&](int64_t k) { return cancel_twiddle(k, how.size); }));
        const int64_t points = 2 * CANCEL_ROWS * how.size;
        if (points * sizeof(complex32) < device->info.block_shared_bytes)
            shared_bytes = points * sizeof(complex32);
        IQF_TRY(allow_all_shared(respond));
        IQF_TRY(allow_all_shared(subtract));
        IQF_TRY(describe("cancel", correlate, shared_bytes, threads));
        most_blocks = int(std::clamp<int64_t>(batch_points(device) / points, 1, resident_blocks));
        return shared_bytes ? IQF_OK : allocate(scratch, most_blocks * points);
    }

  private:
    unsigned blocks(int tasks) const
    {
        return unsigned(std::min(tasks, most_blocks));
    }

    iqf_status fit_knots(const cancel_call &call, int fits)
    {
        const int strips = fits * c.how.strips, taps = c.how.taps;
        for (int first = 0; first < strips; first += most_blocks)
            IQF_TRY(launch_with_shared(shared_bytes, correlate, blocks(strips - first), threads, c,
                                       call, first, scratch));
        IQF_TRY(launch(sum_spectra, blocks_for(fits * 2 * c.how.size), block_threads, c));
        IQF_TRY(launch(begin_equations, fits, threads, c));
        for (int from = 1; from < taps; from += orders_a_launch)
            IQF_TRY(launch(solve_equations, fits, std::min<int>(iqf_round_up(taps, 32), threads), c,
                           from, std::min(from + orders_a_launch, taps)));
        return launch_with_shared(shared_bytes, respond, blocks(fits), threads, c, call.round, fits,
                                  scratch);
    }

    iqf_status run(const iqf_work &work) override
    {
        cancel_call call = cancel_call_of(&c.how, &in_spec, &work);
        cancel_round &round = call.round;
        while (round.to < work.items) {
            round = cancel_next_round(&c.how, &ring, &work, round.to);
            cost_of_cancel(cost, &in_spec, &c.how, &round);
            if (round.knots > round.known)
                IQF_TRY(fit_knots(call, round.knots - round.known));
            IQF_TRY(launch_with_shared(shared_bytes, subtract, blocks(round.segments), threads, c,
                                       call, scratch));
        }
        return IQF_OK;
    }

    canceller c;
    cancel_ring ring;
    complex32 *scratch = nullptr;
    size_t shared_bytes = 0;
    int most_blocks;
};

} // namespace

CUDA_OPERATION(cancel, create_op<Cancel>)
