#include "models/model.h"
#include "pipeline/stages/stage.h"

/* In the order of iqf_precision. */
static const char *const precisions[] = {"fp16", "tf32", "fp32", "auto", NULL};
enum { PRECISION_AUTO = IQF_FP32 + 1 };

typedef struct classify {
    const char *path;
    int precision;

    model model;
} classify;

static const option_spec options[] = {
    {"model", OPTION_FILE, offsetof(classify, path),
     "a safetensors file; by default the shipped model of 16 modulations"},
    {"precision", OPTION_CHOICE, offsetof(classify, precision),
     "of the matrix products, which always sum in FP32; auto is fp16 on tensor cores, else fp32",
     .fallback = "auto", .choices = precisions},
    {0},
};

static iqf_status plan_classify(void *state, const iqf_stream *in, stage_plan *plan)
{
    classify *c = state;
    if (!in->is_complex)
        return IQF_REFUSE("its input is real, but it needs I/Q; put a ddc before it");
    IQF_TRY(c->path ? model_load(&c->model, c->path) : model_load_shipped(&c->model));
    plan->window = plan->hop = plan->events.span = c->model.frame;
    plan->events.record_bytes = sizeof(iqf_verdict);
    plan->events.spacing = 1;
    event_column *columns = plan->events.columns;
    columns[0] = (event_column){"label", offsetof(iqf_verdict, label), &c->model.labels};
    columns[1] = (event_column){"family", offsetof(iqf_verdict, label), &c->model.families};
    columns[2] = (event_column){"confidence", offsetof(iqf_verdict, confidence)};
    return IQF_OK;
}

static iqf_status open_classify(void *state, iqf_device *device, const iqf_feed *feed, iqf_op **op)
{
    const classify *c = state;
    const iqf_device_info *info = &device->info;
    const iqf_precision best = info->has_tensor_fp16 ? IQF_FP16 : IQF_FP32;
    const iqf_precision precision =
        c->precision == PRECISION_AUTO ? best : (iqf_precision)c->precision;
    if ((precision == IQF_FP16 && info->is_host) ||
        (precision == IQF_TF32 && !info->has_tensor_tf32))
        return IQF_REFUSE("precision %s is not supported on %s (%s); use auto or fp32",
                          precisions[precision], device->id, info->name);
    const iqf_classify parameters = {c->model.layers, c->model.layer_count, c->model.frame,
                                     precision};
    return device->kernels->classify(device, feed, &parameters, op);
}

static void release_classify(void *state)
{
    model_free(&((classify *)state)->model);
}

const stage_type classify_stage = {
    .name = "classify",
    .summary = "Name the modulation",
    .help = "Gives an event for each whole frame of each channel (1024 samples for the shipped "
            "model), with its `label`, the label's `family`, and the label's softmax share as "
            "`confidence`. It expects one signal near the centre of the channel, so put a `ddc` "
            "before it.",
    .example = "ddc offset=200k decim=12 | classify",
    .output = IQF_EVENTS,
    .options = options,
    .state_size = sizeof(classify),
    .plan = plan_classify,
    .open = open_classify,
    .release = release_classify,
};
