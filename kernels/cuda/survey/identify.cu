// Names signals. Only the device knows how many there are, so fixed grids stride over them.
//
// The frame network takes so many registers that few warps fit beside it, and the steps before and
// after it wait on memory. So each of the three is a kernel of its own, with the signals' frames in
// global memory between them. Any signals beyond that memory's room are taken all the way by the
// network's kernel, one to a block.
#include "kernels/cuda/survey/block_layers.cuh"
#include "kernels/cuda/survey/convolve_front.cuh"
#include "kernels/survey/identify.h"

namespace
{

template <class T>
struct Plan {
    iqf_identify identify;
    iqf_format format;
    int sample_bytes, labels;
    iqf_cost frame_cost, event_cost;

    FusedFront front;
    const BlockLayer<T> *layers; // those after the groups
    int layer_count;

    int room; // for signals, in each of these three
    complex32 *frames;
    float *logits, *powers;

    // For each block.
    float *event_memory;
    T *activations; // two buffers
    int64_t buffer_values;

    int *next_signal; // that count_all_votes has not begun
};

template <class T>
__device__ vote_space vote_space_of(const Plan<T> &plan, int64_t place, void *shared)
{
    const iqf_identify *identify = &plan.identify;
    return {plan.frames + place * frame_room(identify),
            plan.logits + place * (identify->votes + 1) * plan.labels,
            plan.powers + place * identify->votes,
            plan.event_memory +
                int64_t(blockIdx.x) * event_network_floats(&identify->event_network),
            plan.labels,
            plan.sample_bytes,
            static_cast<identify_space *>(shared)};
}

template <class T>
__device__ extraction extraction_of_signal(const Plan<T> &plan, const iqf_work &work, int i)
{
    return extraction_of(&work, plan.format, plan.identify.rate_hz, &signals_of(work.events)[i]);
}

template <class T>
__device__ void finish_signal(const Plan<T> &plan, const iqf_work &work, int i, const extraction &e,
                              const vote_space &b)
{
    count_votes(&plan.identify, &work, i, &e, &b);
    if (threadIdx.x == 0)
        count_identification(&plan.identify, &work, &e, plan.sample_bytes, &plan.frame_cost,
                             &plan.event_cost);
}

template <class T>
__device__ void run_network(const Plan<T> &plan, const vote_space &b, int frames, void *shared)
{
    T *in = plan.activations + 2 * blockIdx.x * plan.buffer_values, *out = in + plan.buffer_values;
    const auto swap = [&] {
        T *spare = in;
        in = out;
        out = spare;
        __syncthreads();
    };
#pragma unroll 8
    for (int i = threadIdx.x; i < 2 * frames * plan.identify.network.frame; i += block_threads)
        out[i] = T(reinterpret_cast<const float *>(b.frames)[i]);
    swap();
    if constexpr (std::is_same_v<T, __half>) {
        char *space = static_cast<char *>(shared);
        const int length = plan.identify.network.frame;
        const auto place = [&](int slot, int frame) {
            const __half2 *samples = reinterpret_cast<__half2 *>(in) + frame * length;
            const auto prepare = [=] { return [=](int n) { return samples[n]; }; };
            place_samples<ManyWarps>(plan.front.groups[0], slot, length, prepare, space);
        };
        convolve_front<ManyWarps>(
            plan.front, frames, place, [&](int i) { return i % 2 ? in : out; }, space);
        if (plan.front.group_count % 2)
            swap();
        __syncthreads();
    }
    const BlockLayer<T> *last = plan.layers + plan.layer_count - 1;
    for (const BlockLayer<T> *layer = plan.layers; layer < last; layer++, swap()) {
        if (layer->shape.is_pool)
            block_pool(layer->shape, frames, in, out);
        else
            block_layer(*layer, frames, in, out, shared);
    }
    block_layer(*last, frames, in, b.logits, shared);
}

template <class T>
__global__ void __launch_bounds__(block_threads, 4)
    extract_frames(const __grid_constant__ Plan<T> plan, const __grid_constant__ iqf_work work)
{
    __shared__ identify_space space;
    const bool is_first = blockIdx.x + threadIdx.x == 0;
    const int count = min(pass_queue_on(&work, is_first), plan.room), votes = plan.identify.votes;
    if (is_first)
        *plan.next_signal = 0;
    for (int task = blockIdx.x; task < count * votes; task += gridDim.x) {
        const extraction e = extraction_of_signal(plan, work, task / votes);
        const vote_space b = vote_space_of(plan, task / votes, &space);
        if (task % votes < frames_to_take(&plan.identify, &e))
            take_frame(&plan.identify, &e, task % votes, &b);
        if (threadIdx.x == 0)
            count_fp64(static_cast<iqf_queue *>(work.out), PLANNING_FLOPS);
    }
}

template <class T>
__global__ void __launch_bounds__(block_threads, 2)
    identify_signals(const __grid_constant__ Plan<T> plan, const __grid_constant__ iqf_work work,
                     bool is_overflow)
{
    extern __shared__ uint4 shared[];
    const int all = pass_queue_on(&work, false), count = is_overflow ? all : min(all, plan.room);
    for (int i = (is_overflow ? plan.room : 0) + blockIdx.x; i < count; i += gridDim.x) {
        const extraction e = extraction_of_signal(plan, work, i);
        const vote_space b = vote_space_of(plan, is_overflow ? blockIdx.x : i, shared);
        const int frames = frames_to_take(&plan.identify, &e);
        for (int f = 0; is_overflow && f < frames; f++)
            take_frame(&plan.identify, &e, f, &b);
        run_network(plan, b, frames, shared);
        if (is_overflow)
            finish_signal(plan, work, i, e, b);
        else if (threadIdx.x == 0)
            count_fp64(static_cast<iqf_queue *>(work.out), PLANNING_FLOPS);
    }
}

// Some signals need a long search for their symbol rate, so each block takes the next when it can.
template <class T>
__global__ void __launch_bounds__(block_threads, 3)
    count_all_votes(const __grid_constant__ Plan<T> plan, const __grid_constant__ iqf_work work)
{
    __shared__ identify_space space;
    __shared__ int taken;
    const int count = min(pass_queue_on(&work, false), plan.room);
    for (;;) {
        ONE_THREAD ()
            taken = atomicAdd(plan.next_signal, 1);
        const int i = taken;
        if (i >= count)
            return;
        finish_signal(plan, work, i, extraction_of_signal(plan, work, i),
                      vote_space_of(plan, i, &space));
    }
}

template <class T>
class Identifier : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_identify &identify)
    {
        constexpr const char *names[] = {"identify_fp16", "identify_tf32", "identify_fp32"};
        iqf_classify network = identify.network;
        plan = {identify, in_spec.format, int(iqf_format_bytes(in_spec.format)),
                network.layers[network.layer_count - 1].out_channels};
        cost_of_layers(&plan.frame_cost, &network, 1, sizeof(T));
        plan.event_cost = cost_of_event_layers(&identify.event_network);
        plan.frame_cost.bytes = plan.event_cost.bytes =
            0; // activations and weights never leave the caches
        if (network.precision == IQF_TF32)
            unit = IQF_UNIT_TENSOR_TF32;
        if (network.precision == IQF_FP16 && device->info.has_tensor_fp16)
            IQF_TRY(fuse_convolutions(network));
        IQF_TRY(store_layers(network));
        if (identify.event_network.layers)
            IQF_TRY(store_event_network(identify.event_network));
        IQF_TRY(store(plan.identify.labels, identify.labels, plan.labels));
        IQF_TRY(describe("extract_frames", extract_frames<T>));
        extracting_blocks = resident_blocks;
        IQF_TRY(describe("count_all_votes", count_all_votes<T>));
        counting_blocks = resident_blocks;
        IQF_TRY(describe(names[network.precision], identify_signals<T>, shared_bytes));
        network_blocks = resident_blocks;
        const int64_t values = identify.votes * network_extent_of(&network).activations;
        plan.buffer_values = iqf_round_up(std::max(plan.buffer_values, values), 64);
        return allocate_spaces(identify);
    }

  private:
    // How many things of these bytes fit a share of the device's memory, up to `wanted`.
    int fitting(int64_t bytes, int64_t wanted) const
    {
        return int(
            std::clamp<int64_t>(device->limit_bytes / 20 / std::max<int64_t>(bytes, 1), 1, wanted));
    }

    iqf_status allocate_spaces(const iqf_identify &identify)
    {
        constexpr int signals_a_tile = 4; // that begin in it, in a full band of long ones
        const int64_t event_floats = event_network_floats(&identify.event_network);
        const int64_t logits = int64_t(identify.votes + 1) * plan.labels;
        plan.room =
            fitting(frame_room(&identify) * sizeof(complex32) + logits * sizeof(float),
                    resident_blocks + signals_a_tile * in_spec.max_items * in_spec.channels);
        counting_blocks = fitting(event_floats * sizeof(float), counting_blocks);
        network_blocks = fitting(2 * plan.buffer_values * sizeof(T),
                                 std::min({network_blocks, counting_blocks, plan.room}));
        IQF_TRY(allocate(plan.frames, plan.room * frame_room(&identify)));
        IQF_TRY(allocate(plan.logits, plan.room * logits));
        IQF_TRY(allocate(plan.powers, int64_t(plan.room) * identify.votes));
        IQF_TRY(allocate(plan.next_signal, 1));
        if (event_floats)
            IQF_TRY(allocate(plan.event_memory, counting_blocks * event_floats));
        return allocate(plan.activations, 2 * network_blocks * plan.buffer_values);
    }

    // Takes the layers that it fuses off the front of the network.
    iqf_status fuse_convolutions(iqf_classify &network)
    {
        IQF_TRY(plan_fused_front(device, ManyWarps{}, network, plan.front));
        if (const FusedFront &front = plan.front; front.group_count) {
            const int votes = plan.identify.votes;
            plan.buffer_values =
                std::max({plan.buffer_values, front.passed_values(votes),
                          int64_t(front.written_frames(votes)) * front.values_a_frame});
            shared_bytes = std::max<size_t>(shared_bytes, front.shared_bytes);
            unit = IQF_UNIT_TENSOR_FP16;
        }
        return IQF_OK;
    }

    iqf_status store_layers(const iqf_classify &network)
    {
        const std::unique_ptr<BlockLayer<T>[]> layers(new (std::nothrow)
                                                          BlockLayer<T>[network.layer_count]());
        if (!layers)
            return IQF_FAIL("out of memory");
        for (int i = 0; i < network.layer_count; i++) {
            layers[i].shape = network.layers[i];
            if (network.precision != IQF_FP16 && network.layers[i].in_steps > 1 &&
                !network.layers[i].is_pool)
                IQF_TRY(layers[i].fp32.set_up(device, network.layers[i], network.precision));
            else if (!network.layers[i].is_pool)
                IQF_TRY(store_layer(device, network.layers[i], layers[i].weights, layers[i].bias));
        }
        plan.layer_count = network.layer_count;
        return store(plan.layers, layers.get(), network.layer_count);
    }

    iqf_status store_event_network(const iqf_event_network &network)
    {
        iqf_event_network &stored = plan.identify.event_network;
        IQF_TRY(store(stored.layers, network.layers, network.first_layer[EVENT_PARTS]));
        return store(stored.parameters, network.parameters, network.parameter_count);
    }

    iqf_status run(const iqf_work &work) override
    {
        const auto run_network = [&](bool is_overflow) {
            return launch_with_shared(shared_bytes, identify_signals<T>, network_blocks,
                                      block_threads, plan, work, is_overflow);
        };
        IQF_TRY(launch(extract_frames<T>, extracting_blocks, block_threads, plan, work));
        IQF_TRY(run_network(false));
        IQF_TRY(launch(count_all_votes<T>, counting_blocks, block_threads, plan, work));
        return run_network(true);
    }

    Plan<T> plan;
    size_t shared_bytes =
        std::max({sizeof(identify_space), sizeof(OperandTiles), sizeof(Fp32Slices)});
    int extracting_blocks, network_blocks, counting_blocks;
};

} // namespace

static iqf_status create_identify(iqf_device *device, const iqf_input_spec *in_spec,
                                  const iqf_identify *identify, iqf_op **op)
{
    if (identify->network.precision == IQF_FP16)
        return create_op<Identifier<__half>>(device, in_spec, identify, op);
    return create_op<Identifier<float>>(device, in_spec, identify, op);
}

CUDA_OPERATION(identify, create_identify)
