#include "models/event_layers.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* One thread block runs the whole network, and the limits keep its memory and its time small. */
enum { MAX_PART_LAYERS = 16, MAX_LAYER_VALUES = 1 << 18, MAX_MULTIPLY_ADDS = 1 << 26 };

typedef struct reader {
    const safetensors *file;
    iqf_event_network *network;
    iqf_conv2d *layers;
    float *parameters;
    int layer_count;
    double multiply_adds;
} reader;

static iqf_status set_shape(reader *r, iqf_conv2d *layer, const tensor *weight, bool is_dense)
{
    const iqf_feature_map in = layer->in;
    if (weight->rank != (is_dense ? 2 : 4) || weight->shape[1] != in.channels)
        return IQF_REFUSE("its weight must have the shape [outputs, %d%s]", in.channels,
                          is_dense ? "" : ", rows, columns");
    const int rows = layer->kernel_rows = is_dense ? 1 : weight->shape[2];
    const int columns = layer->kernel_columns = is_dense ? 1 : weight->shape[3];
    if (rows > in.rows || columns > in.columns)
        return IQF_REFUSE("its kernel is %d by %d, but only %d by %d are left of the view", rows,
                          columns, in.rows, in.columns);
    layer->out = (iqf_feature_map){
        (in.rows - rows) / layer->row_stride + 1, (in.columns - columns) / layer->column_stride + 1,
        weight->shape[0], (int)iqf_round_up(weight->shape[0], CHANNEL_PADDING)};
    if (feature_map_floats(layer->out) > MAX_LAYER_VALUES)
        return IQF_REFUSE("it gives more than the limit of %d values", MAX_LAYER_VALUES);
    r->multiply_adds += (double)feature_map_floats(layer->out) * rows * columns * in.pitch;
    if (r->multiply_adds > MAX_MULTIPLY_ADDS)
        return IQF_REFUSE("it takes the network past the limit of %d multiply-adds",
                          MAX_MULTIPLY_ADDS);
    return IQF_OK;
}

/* The file has PyTorch's [out][in][rows][columns]; the kernels want the output to vary fastest. */
static iqf_status add_parameters(reader *r, iqf_conv2d *layer, const tensor *weight,
                                 const tensor *bias)
{
    if (bias->rank != 1 || bias->shape[0] != layer->out.channels)
        return IQF_REFUSE("its bias must have the shape [%d]", layer->out.channels);
    const size_t taps = (size_t)layer->kernel_rows * layer->kernel_columns;
    const size_t inputs = (size_t)layer->in.channels, pitch = (size_t)layer->out.pitch;
    const size_t count = (1 + taps * layer->in.pitch) * pitch;
    layer->offset = r->network->parameter_count;
    float *all = realloc(r->parameters, (layer->offset + count) * sizeof *all);
    if (!all)
        return IQF_FAIL("out of memory");
    r->network->parameters = r->parameters = all;
    r->network->parameter_count += (int)count;
    float *own = memset(all + layer->offset, 0, count * sizeof *all);
    for (size_t out = 0; out < (size_t)layer->out.channels; out++) {
        own[out] = bias->values[out];
        for (size_t in = 0; in < inputs; in++)
            for (size_t k = 0; k < taps; k++)
                own[(1 + k * layer->in.pitch + in) * pitch + out] =
                    weight->values[(out * inputs + in) * taps + k];
    }
    return IQF_OK;
}

static iqf_status read_parameters(reader *r, iqf_conv2d *layer, const char *name, bool is_dense)
{
    tensor weight, bias;
    IQF_TRY(safetensors_read_part(r->file, name, "weight", &weight));
    iqf_status status = safetensors_read_part(r->file, name, "bias", &bias);
    if (status == IQF_OK) {
        status = set_shape(r, layer, &weight, is_dense);
        if (status == IQF_OK)
            status = add_parameters(r, layer, &weight, &bias);
        free(bias.values);
    }
    free(weight.values);
    return status;
}

/* `layer` arrives with its input's shape. */
static iqf_status read_layer(reader *r, iqf_conv2d *layer, json_t *json, bool is_dense)
{
    const char *type, *name = "", *activation = "none", *expected = is_dense ? "dense" : "conv2d";
    json_t *stride = NULL;
    json_int_t rows = 1, columns = 1;
    json_error_t error;
    if (json_unpack_ex(json, &error, 0, "{s:s, s?s, s?s, s?o !}", "type", &type, "name", &name,
                       "activation", &activation, "stride", &stride) != 0)
        return IQF_REFUSE("%s", error.text);
    if (strcmp(type, expected) != 0)
        return IQF_REFUSE("type is '%.40s', but must be %s", type, expected);
    layer->relu = strcmp(activation, "relu") == 0;
    if (!layer->relu && strcmp(activation, "none") != 0)
        return IQF_REFUSE("activation is '%.40s', but must be relu or none", activation);
    if ((stride && json_unpack(stride, "[I, I !]", &rows, &columns) != 0) ||
        IQF_MIN(rows, columns) < 1 || IQF_MAX(rows, columns) > VIEW_FRAME)
        return IQF_REFUSE("stride must be [ROWS, COLUMNS], each from 1 to %d", VIEW_FRAME);
    layer->row_stride = (int)rows;
    layer->column_stride = (int)columns;
    return read_parameters(r, layer, name, is_dense);
}

static void make_room(int *floats, iqf_feature_map map)
{
    *floats = IQF_MAX(*floats, (int)iqf_round_up(feature_map_floats(map), CHANNEL_PADDING));
}

static bool is_pool(json_t *json)
{
    const char *type;
    return json_unpack(json, "{s:s !}", "type", &type) == 0 && strcmp(type, "pool") == 0;
}

/* `map` arrives as the part's input, and leaves as the output of its last layer before any pool. */
static iqf_status read_part(reader *r, int part, json_t *json, iqf_feature_map *map)
{
    const bool is_head = part == PART_HEAD;
    const int64_t count = (int64_t)json_array_size(json) - !is_head;
    if (count < 1 || count > MAX_PART_LAYERS || !(is_head || is_pool(json_array_get(json, count))))
        return IQF_REFUSE("expected a list of 1 to %d %s", MAX_PART_LAYERS,
                          is_head ? "dense layers" : "conv2d layers and then a pool");
    make_room(is_head ? &r->network->feature_floats : &r->network->buffer_floats[0], *map);
    for (int i = 0; i < count; i++) {
        iqf_conv2d *layer = &r->layers[r->layer_count++];
        layer->in = *map;
        IQF_TRY(
            iqf_within(read_layer(r, layer, json_array_get(json, i), is_head), "layer %d", i + 1));
        *map = layer->out;
        make_room(&r->network->buffer_floats[(i + 1) % 2], *map);
    }
    r->network->first_layer[part + 1] = r->layer_count;
    return IQF_OK;
}

iqf_status event_layers_read(iqf_event_network *network, const safetensors *file, json_t *json,
                             int labels)
{
    static const char *const names[EVENT_PARTS] = {"spectrogram", "traces", "head"};
    json_t *parts[EVENT_PARTS];
    if (json_unpack(json, "{s:o, s:o, s:o !}", names[0], &parts[0], names[1], &parts[1], names[2],
                    &parts[2]) != 0)
        return IQF_REFUSE(
            "expected {\"spectrogram\": LAYERS, \"traces\": LAYERS, \"head\": LAYERS}");
    reader r = {file, network, iqf_calloc((size_t)EVENT_PARTS * MAX_PART_LAYERS, sizeof *r.layers)};
    if (!r.layers)
        return IQF_FAILED;
    network->layers = r.layers;

    iqf_feature_map maps[] = {{SPECTROGRAM_ROWS, SPECTROGRAM_COLUMNS, 1, 1},
                              {1, VIEW_FRAME, TRACE_COUNT, TRACE_COUNT}};
    int features = 2 * labels + EXTENT_FEATURES;
    for (int part = 0; part < PART_HEAD; part++) {
        IQF_TRY(iqf_within(read_part(&r, part, parts[part], &maps[part]), "%s", names[part]));
        features += 2 * maps[part].channels;
    }
    iqf_feature_map head = {1, 1, features, features};
    IQF_TRY(iqf_within(read_part(&r, PART_HEAD, parts[PART_HEAD], &head), "head"));
    if (head.channels != labels || r.layers[r.layer_count - 1].relu)
        return IQF_REFUSE("head: the last layer must have no activation, and an output for each "
                          "of the %d labels",
                          labels);
    return IQF_OK;
}

iqf_status perceptron_read(iqf_perceptron *network, const safetensors *file, const char *name,
                           int inputs)
{
    iqf_event_network whole = {0};
    reader r = {file, &whole};
    iqf_feature_map map = {1, 1, inputs, inputs};
    for (int i = 0; i < PERCEPTRON_LAYERS; i++) {
        iqf_conv2d *layer = &network->layers[i];
        char numbered[64];
        text_format(numbered, sizeof numbered, "%s%d", name, i + 1);
        *layer = (iqf_conv2d){map, .row_stride = 1, .column_stride = 1,
                              .relu = i + 1 < PERCEPTRON_LAYERS};
        const iqf_status status = read_parameters(&r, layer, numbered, true);
        network->parameters = whole.parameters;
        network->parameter_count = whole.parameter_count;
        IQF_TRY(iqf_within(status, "%s", numbered));
        map = layer->out;
        if (map.pitch > (layer->relu ? PERCEPTRON_WIDTH : CHANNEL_PADDING))
            return IQF_REFUSE("%s has too many outputs", numbered);
    }
    return IQF_OK;
}

void event_layers_free(iqf_event_network *network)
{
    free((void *)network->layers);
    free((void *)network->parameters);
}
