#include "pipeline/runtime/job.h"

#include <math.h>
#include <omp.h>

#include "kernels/loader/open_device.h"
#include "pipeline/output/destinations.h"
#include "pipeline/telemetry/ceilings.h"

enum {
    CPU_BLOCK = 1 << 18,         /* for two threads: its edges then stay in the last-level cache */
    GPU_BLOCK = 1 << 22,         /* launches then cost a few per cent of the upload's time */
    LARGEST_GPU_BLOCK = 1 << 25, /* beyond which pinning its buffers slows the start too much */
    IN_PLACE_BLOCK = 1 << 28,    /* with nothing to upload, its kernels outlast a receiver's call */
    MAX_AUTO_EDGE_BYTES = 1 << 30,
    MAX_READING_THREADS = 14,
};

iqf_status job_list_files_read(const job *j, const graph_spec *r, text_list *files)
{
    const text_list *lists[] = {&j->input.info.files, &r->files};
    for (size_t list = 0; list < IQF_COUNT(lists); list++)
        for (size_t i = 0; i < lists[list]->count; i++)
            IQF_TRY(text_list_add(files, lists[list]->items[i]));
    for (const node_spec *stage = r->stages; stage < r->stages + r->stage_count; stage++) {
        for (const option_spec *spec = stage->type->options; spec && spec->name; spec++) {
            const char *path = settings_get(&stage->options, spec->name);
            if (path && option_names_file(spec, path))
                IQF_TRY(text_list_add(files, path));
        }
    }
    return IQF_OK;
}

static iqf_status plan_outputs(job *j, const graph_spec *r, const atomic_bool *stop)
{
    const run_options *options = &j->options;
    outputs *o = &j->outputs;
    IQF_TRY(outputs_plan(o, r, &j->graph, &j->input, options, stop));
    IQF_TRY(job_list_files_read(j, r, &o->read));
    IQF_TRY(destinations_check(&o->files, &o->read, options->out_dir,
                               options->overwrite || options->keep_earlier));
    return o->uses_standard_output ? destinations_check_standard_output(&o->files, &o->read)
                                   : IQF_OK;
}

static iqf_status open_device(job *j, const graph_spec *r)
{
    const run_options *options = &j->options;
    char holder[24] = "cpu";
    if (r->is_in_place && r->gpu >= 0)
        text_format(holder, sizeof holder, "cuda:%d", r->gpu);
    if (r->is_in_place && !text_equal(options->device, "auto") &&
        !text_equal(options->device, holder) &&
        !(r->gpu >= 0 && text_equal(options->device, "cuda")))
        return IQF_REFUSE("device is '%.80s', but the input is in the memory of %s",
                          options->device, holder);
    /* A GPU takes longer to start than it could save on a plain conversion. */
    const bool converting =
        r->stage_count == 0 && text_equal(options->device, "auto") && !r->is_in_place;
    const device_request request = {
        .name = r->is_in_place ? holder
                : converting   ? "cpu"
                               : options->device,
        .threads = (int)IQF_MAX(options->threads, 0),
        .limit_bytes = isnan(options->memory_bytes) ? 0 : (size_t)options->memory_bytes,
        .guarded = options->guard,
        .is_small = options->small_gpu};
    if (converting)
        iqf_log(IQF_LOG_NOTE, "device: cpu, since there is no stage to run");
    return device_open(&request, &j->device);
}

/* At least GPU_BLOCK, and enough for two of any slow item to each multiprocessor. */
static int64_t gpu_block(const job *j)
{
    double samples = GPU_BLOCK;
    for (const node *n = j->graph.nodes; n < j->graph.nodes + j->graph.count; n++)
        if (n->plan.has_slow_items && !j->input.info.is_live)
            samples =
                fmax(samples, 2.0 * j->device->info.processors * (double)n->plan.hop *
                                  n->in->step_samples * j->input.info.channels / n->in->channels);
    return (int64_t)fmin(samples, LARGEST_GPU_BLOCK);
}

/* Operations need memory too, so the edges get half at most. A block is halved only while that
 * helps: a long window's history costs the same with any block. */
static int64_t choose_block(job *j)
{
    const iqf_device *device = j->device;
    const int64_t samples =
        device->info.is_host
            ? IQF_MIN((int64_t)CPU_BLOCK * iqf_ceil_div(device->threads, 2), GPU_BLOCK)
        : j->graph.borrows_input ? IN_PLACE_BLOCK
                                 : gpu_block(j);
    const size_t budget = IQF_MIN(device->limit_bytes / 2, MAX_AUTO_EDGE_BYTES);
    int64_t block = IQF_MIN(samples / j->input.info.channels, j->input.length);
    for (; block > 1; block /= 2) {
        const size_t bytes = graph_size(&j->graph, block, RING_BUFFERS);
        if (bytes <= budget || graph_size(&j->graph, block / 2, RING_BUFFERS) > bytes / 10 * 9)
            break;
    }
    return block;
}

static iqf_status size_graph(job *j, bool resident)
{
    const int64_t length = j->input.length, asked = j->options.block;
    if (resident && (length > MAX_BLOCK || j->input.info.break_count > 0))
        return IQF_REFUSE(
            "a resident input must be unbroken, with a known length of at most %d samples",
            MAX_BLOCK);
    if (resident)
        graph_size(&j->graph, length, 0);
    else
        graph_size(&j->graph, asked > 0 ? IQF_MIN(asked, length) : choose_block(j), RING_BUFFERS);
    return IQF_OK;
}

/* Some cores are left for the threads that enqueue and write. */
static int reading_threads(const job *j)
{
    const int threads = j->options.threads > 0 ? (int)j->options.threads : omp_get_max_threads();
    return IQF_MIN(threads * 7 / 8, MAX_READING_THREADS);
}

static iqf_status check_in_place(const job *j, const graph_spec *r, bool resident)
{
    const size_t bytes = iqf_format_bytes(j->input.info.format);
    if (resident || j->options.record)
        return IQF_REFUSE(
            "an input in a device's memory can be neither recorded nor timed as resident");
    if ((uintptr_t)r->memory % (bytes & -bytes) != 0)
        return IQF_REFUSE("the input's address must be a multiple of %zu bytes", bytes & -bytes);
    return IQF_OK;
}

iqf_status job_prepare(job *j, const graph_spec *r, bool resident, const atomic_bool *stop)
{
    iqf_stream stream;
    IQF_TRY(iqf_within(options_parse(run_option_table, &r->run_options, &j->options), "run"));
    IQF_TRY(input_open(&j->input, r, reading_threads(j)));
    IQF_TRY(input_select(&j->input, &stream));
    if (r->stage_count == 0 && (resident || (r->output_count == 0 && !j->options.record)))
        return IQF_REFUSE("there is nothing to do; give a chain of stages, or -o FILE to convert");
    IQF_TRY(graph_plan(&j->graph, r, &j->input, &stream));
    if (r->is_in_place)
        IQF_TRY(check_in_place(j, r, resident));
    j->graph.borrows_input = r->is_in_place;
    j->input.timeline.reach = graph_reach(&j->graph);
    if (!resident)
        IQF_TRY(plan_outputs(j, r, stop));
    if (j->options.telemetry)
        IQF_TRY(telemetry_bind(&j->telemetry, j->options.telemetry));
    for (size_t i = 0; i < r->endpoints.count; i++)
        IQF_TRY(telemetry_bind(&j->telemetry, r->endpoints.items[i]));
    if (!resident)
        display_plan(&j->display, &j->graph, &j->telemetry);
    j->outputs.on_block = display_send_events;
    j->outputs.block_user = &j->display;
    j->has_viewer = r->endpoints.count > 0;

    IQF_TRY(open_device(j, r));
    if (j->telemetry.link.socket || j->options.report)
        IQF_TRY(job_find_ceilings(j));
    IQF_TRY(size_graph(j, resident));
    const iqf_device_info *info = &j->device->info;
    const bool maps =
        j->options.mapped == MAPPED_AUTO ? info->is_integrated : j->options.mapped == MAPPED_ON;
    IQF_TRY(graph_open(&j->graph, j->device, maps && !info->is_host));
    if (r->is_in_place)
        edge_borrow(graph_input_edge(&j->graph), r->memory, j->input.timeline.first,
                    j->input.info.samples);
    IQF_TRY(outputs_allocate(&j->outputs));
    IQF_TRY(display_open(&j->display, j->device));
    return meters_create(&j->meters, &j->graph);
}

void job_free(job *j)
{
    if (j->device) /* the caller may be another thread than the one that opened it */
        j->device->api->attach(j->device);
    meters_free(&j->meters);
    display_free(&j->display);
    telemetry_close(&j->telemetry);
    outputs_free(&j->outputs);
    graph_free(&j->graph);
    device_close(j->device);
    input_close(&j->input);
    *j = (job){0};
}

iqf_status job_find_ceilings(job *j)
{
    if (!j->has_ceilings)
        IQF_TRY(ceilings_find(j->device, false, &j->ceilings));
    j->has_ceilings = true;
    return IQF_OK;
}
