// Groups convolutions by the shared memory that the card has, and makes their tables.
#include <cstring>

#include "kernels/cuda/convolutions.cuh"

namespace
{

// Two tiles of rows share each fetch of the weights from the L2 cache.
constexpr int wanted_rows = 2 * tile_rows;

// A layer's input in shared memory, and how the layer reads it. Eight rows of a product are read at
// once, and must lie in different banks. So steps are dealt into `stride` planes, which makes the
// rows consecutive, and each is padded to an odd number of 16 bytes.
struct Image {
    int steps, channels, taps, stride, dilation;
    int frames;
    int base = 0;

    Image(const iqf_layer &layer, bool is_unfolded, int frames)
        : steps(layer.in_steps), channels(layer.in_channels), taps(layer.taps),
          stride(layer.stride), dilation(layer.dilation), frames(frames)
    {
        if (is_unfolded) {
            steps = layer.out_steps;
            channels = iqf_round_up(taps * channels, step_depth);
            taps = stride = 1;
        }
    }

    int pitch() const
    {
        return 2 * channels + 16;
    }
    int rows() const
    {
        return int(iqf_ceil_div(steps, stride));
    }
    int64_t bytes() const
    {
        return int64_t(stride) * frames * rows() * pitch();
    }

    int place(int64_t frame, int64_t step) const
    {
        return int(base + ((step % stride * frames + frame) * rows() + step / stride) * pitch());
    }
};

// Some layers, for some frames a block.
struct Grouping {
    const iqf_layer *layers;
    int count;
    bool is_first;
    int frames;

    Image input_of(int i) const
    {
        return {layers[i], is_first && i == 0, frames};
    }

    // A layer's input and output lie at opposite ends. The last one's output is in global memory.
    int64_t shared_bytes() const
    {
        int64_t bytes = input_of(0).bytes();
        for (int i = 1; i < count; i++)
            bytes = std::max(bytes, input_of(i - 1).bytes() + input_of(i).bytes());
        return bytes;
    }

    Image placed_input_of(int i) const
    {
        Image image = input_of(i);
        image.base = i % 2 ? int(shared_bytes() - image.bytes()) : 0;
        return image;
    }
};

// The longest run of layers that fits with enough rows, or else the first alone, or else none.
Grouping choose(const iqf_layer *layers, int count, bool is_first, int64_t room)
{
    int suitable = 0;
    while (suitable < std::min(count, most_fused_layers) && !layers[suitable].is_pool &&
           layers[suitable].in_steps > 1 && layers[suitable].out_channels % step_depth == 0)
        suitable++;
    Grouping g = {layers, suitable, is_first, 1};
    for (; g.count > 0; g.count--) {
        const int steps = layers[g.count - 1].out_steps;
        g.frames = std::clamp(wanted_rows / steps, 1, most_fused_frames);
        while (g.frames > 1 && g.shared_bytes() > room)
            g.frames--;
        const bool has_rows = g.frames * steps >= tile_rows * 3 / 4 || g.count == 1;
        if (g.shared_bytes() <= room && has_rows)
            break;
    }
    return g;
}

// Word `word` of the 16 bytes that a lane holds for half of a tile's columns in one step.
uint32_t weight_pair(const iqf_layer &layer, int column_tile, int step, int half, int lane,
                     int word)
{
    const int product = 2 * half + word / 2, column = lane / 4,
              depth = layer.taps * layer.in_channels;
    const int channel = column_tile * tile_columns + column / 2 * 8 + 2 * product + column % 2;
    const int k = step * step_depth + word % 2 * 8 + lane % 4 * 2;
    uint32_t bits = 0;
    if (channel < layer.out_channels && k < depth) {
        const float *weights = layer.weights + int64_t(channel) * depth + k;
        const __half pair[] = {__float2half(weights[0]), __float2half(weights[1])};
        memcpy(&bits, pair, sizeof bits);
    }
    return bits;
}

iqf_status plan_layer(iqf_device *device, const Grouping &g, int index, FusedLayer &fused)
{
    const iqf_layer &layer = g.layers[index];
    const Image in = g.placed_input_of(index);
    const int steps = layer.out_steps, rows = g.frames * steps;
    fused.row_tiles = int(iqf_ceil_div(rows, tile_rows));
    fused.column_tiles = int(iqf_ceil_div(layer.out_channels, tile_columns));
    const int depth = in.taps * in.channels;
    fused.steps = iqf_round_up(depth / step_depth, 2);
    fused.channels = layer.out_channels;
    fused.lowest = layer.relu ? 0 : -INFINITY;

    IQF_TRY(store_table(device, fused.weights,
                        (fused.column_tiles * fused.steps + spare_steps) * 64, [&](int i) {
                            const auto word = [&](int w) {
                                return weight_pair(layer, i / 64 / fused.steps,
                                                   i / 64 % fused.steps, i / 32 % 2, i % 32, w);
                            };
                            return uint4{word(0), word(1), word(2), word(3)};
                        }));
    IQF_TRY(store_table(device, fused.bias, fused.column_tiles * tile_columns,
                        [&](int c) { return c < layer.out_channels ? layer.bias[c] : 0; }));
    IQF_TRY(store_table(device, fused.step_offsets, fused.steps + spare_steps, [&](int step) {
        const int k = step * step_depth % depth;
        return in.place(0, k / in.channels * in.dilation) - in.base + k % in.channels * 2;
    }));
    IQF_TRY(store_table(device, fused.in_rows, fused.row_tiles * tile_rows, [&](int row) {
        return in.place(row % rows / steps, row % rows % steps * in.stride);
    }));
    return store_table(device, fused.out_rows, fused.row_tiles * tile_rows, [&](int row) {
        return row >= rows ? -1
               : index + 1 == g.count
                   ? row * layer.out_channels * 2
                   : g.placed_input_of(index + 1).place(row / steps, row % steps);
    });
}

// Takes as many of these layers as go well together, if any.
iqf_status plan_group(iqf_device *device, const iqf_layer *layers, int count, bool is_first,
                      FusedGroup &group)
{
    // Room for two blocks lets one work while the other waits, unless that leaves each too little.
    const int64_t half = device->info.shared_bytes / 2 - 1024,
                  most = device->info.block_shared_bytes;
    const Grouping g = choose(layers, count, is_first, half >= 64 << 10 ? half : most);
    group = {};
    group.layer_count = g.count;
    if (g.count == 0)
        return IQF_OK;
    const iqf_layer &first = layers[0], &last = layers[g.count - 1];
    group.frames = g.frames;
    group.in_bytes = g.frames * first.in_steps * first.in_channels * 2;
    group.out_bytes = g.frames * last.out_steps * last.out_channels * 2;
    group.shared_bytes = int(g.shared_bytes());
    for (int i = 0; i < g.count; i++)
        IQF_TRY(plan_layer(device, g, i, group.layers[i]));

    const Image in = g.placed_input_of(0);
    group.unfolded = {first.in_steps, first.out_steps, first.taps,
                      first.stride,   first.dilation,  in.pitch()};
    if (is_first)
        return IQF_OK;
    return store_table(device, group.places, group.in_bytes / 16, [&](int i) {
        const int row = i * 8 / in.channels;
        return in.place(row / in.steps, row % in.steps) + i * 8 % in.channels * 2;
    });
}

} // namespace

iqf_status plan_fused_front(iqf_device *device, iqf_classify &network,
                            std::unique_ptr<FusedGroup[]> &groups, int &count)
{
    groups.reset(new (std::nothrow) FusedGroup[network.layer_count]);
    if (!groups)
        return IQF_FAIL("out of memory");
    for (count = 0;; count++) {
        IQF_TRY(
            plan_group(device, network.layers, network.layer_count - 1, count == 0, groups[count]));
        if (groups[count].layer_count == 0)
            return IQF_OK;
        network.layers += groups[count].layer_count;
        network.layer_count -= groups[count].layer_count;
    }
}
