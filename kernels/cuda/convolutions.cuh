// Consecutive FP16 convolutions in one kernel, with the activations between them in shared memory.
//
// A layer is a matrix product whose rows are the output steps of a few frames, and whose depth runs
// over taps and input channels. Nothing is unfolded: a row's operands are read where they lie. All
// the geometry is in tables that convolutions_plan.cu makes, so the kernel only adds offsets.
#pragma once

#include <cuda_fp16.h>

#include "kernels/cuda/backend.cuh"

// A warp's share of a product, and how deep one tensor-core step goes.
constexpr int tile_rows = 64, tile_columns = 32, step_depth = 16;

constexpr int most_fused_layers = 8;
constexpr int most_fused_frames = 16; // a block reads and writes whole sets of them

// Offsets are in bytes.
struct FusedLayer {
    // [column tiles][steps][2][lanes], as the lanes hold them. Columns are dealt out so that a
    // lane's sums are eight consecutive channels. Like `step_offsets`, it has spare steps to read
    // ahead into.
    const uint4 *weights;
    const float *bias;       // padded to whole tiles
    const int *in_rows;      // of each row's first operand, in shared memory
    const int *step_offsets; // from there to each step's
    const int *out_rows;     // in shared memory, or the last layer's in the output; -1 for padding
    int row_tiles, column_tiles, channels;
    int steps; // made even with one of zero weights
    float lowest;
};

constexpr int spare_steps = 2;

struct FusedGroup {
    FusedLayer layers[most_fused_layers];
    int layer_count;
    int frames;                            // a block
    int in_bytes, out_bytes, shared_bytes; // of a block

    // Where each 16 bytes of the input go. The I/Q of the first layer are too narrow to be read in
    // place, so for that this is null, and `unfolded` says how to lay each window out as a row.
    const int *places;
    struct {
        int in_steps, out_steps, taps, stride, dilation, pitch;
    } unfolded;
};

// Groups as many of a network's first layers as go well together, and takes them off its front.
// Both sides of a group are [frame][time][channel], with bias and activation applied.
iqf_status plan_fused_front(iqf_device *device, iqf_classify &network,
                            std::unique_ptr<FusedGroup[]> &groups, int &count);

// A layer that is not fused keeps its own order.
template <class T>
iqf_status store_layer(iqf_device *device, const iqf_layer &layer, const T *&weights,
                       const float *&bias)
{
    IQF_TRY(store_table(device, weights,
                        int64_t(layer.out_channels) * layer.taps * layer.in_channels,
                        [&](int64_t i) { return T(layer.weights[i]); }));
    return iqf_device_store(device, layer.bias, layer.out_channels * sizeof(float), &bias);
}
