#include "pipeline/slot.h"

#include "base/utc.h"
#include "kernels/device.h"

iqf_status slot_create(slot *s, job *j, int index)
{
    const edge *e = &j->graph.nodes[0].edge;
    s->index = index;
    if (!j->device->info.is_host)
        IQF_TRY(device_allocate_staging(j->device, e->max_count * e->element_bytes, &s->staging));
    for (int i = 0; i < TRANSFER_MARKS; i++)
        IQF_TRY(j->device->kernels->mark_create(j->device, &s->marks[i]));
    return pass_create(&s->pass, &j->graph);
}

void slot_destroy(slot *s, const job *j)
{
    for (int i = 0; i < TRANSFER_MARKS; i++)
        if (s->marks[i])
            j->device->kernels->mark_destroy(s->marks[i]);
    pass_destroy(&s->pass, &j->graph);
}

iqf_status slot_read(slot *s, job *j, const atomic_bool *stop)
{
    edge *e = &j->graph.nodes[0].edge;
    span *block = &s->pass.steps[0].span;
    *block = edge_next(e);
    char *to = s->staging ? s->staging : edge_at(e, block->position);
    const double start_s = steady_seconds();
    iqf_status status = IQF_OK;
    j->device->kernels->range_begin("read");
    for (s->pass.last = false; block->count == 0 && !s->pass.last;) {
        s->pass.last = *stop;
        if (!s->pass.last)
            status = input_read(&j->input, to, e->max_count, &block->count, &s->pass.last);
        if (status != IQF_OK) {
            block->count = 0;
            s->pass.last = true;
        }
    }
    j->device->kernels->range_end();
    edge_append(e, block);
    s->read_at_s = steady_seconds();
    s->record = (block_record){.busy_s[READING] = s->read_at_s - start_s};
    return status;
}

static iqf_status upload(slot *s, const job *j)
{
    iqf_device *device = j->device;
    const edge *e = &j->graph.nodes[0].edge;
    const span *block = &s->pass.steps[0].span;
    const iqf_copy copy = {edge_at(e, block->position), s->staging, block->count * e->element_bytes,
                           1};
    IQF_TRY(device->kernels->mark_place(device, IQF_LANE_UPLOAD, s->marks[UPLOAD_BEGIN]));
    if (s->staging) {
        IQF_TRY(device->kernels->copy(device, IQF_LANE_UPLOAD, &copy));
        s->record.upload_bytes = (int64_t)copy.width;
    }
    IQF_TRY(device->kernels->mark_place(device, IQF_LANE_UPLOAD, s->marks[UPLOAD_END]));
    return device->kernels->lane_await(device, IQF_LANE_COMPUTE, s->marks[UPLOAD_END]);
}

static iqf_status download(slot *s, job *j)
{
    iqf_device *device = j->device;
    IQF_TRY(device->kernels->lane_await(device, IQF_LANE_DOWNLOAD, pass_end(&s->pass, &j->graph)));
    IQF_TRY(device->kernels->mark_place(device, IQF_LANE_DOWNLOAD, s->marks[DOWNLOAD_BEGIN]));
    IQF_TRY(outputs_download(&j->outputs, &s->pass, s->index, &s->record.download_bytes));
    return device->kernels->mark_place(device, IQF_LANE_DOWNLOAD, s->marks[DOWNLOAD_END]);
}

iqf_status slot_enqueue(slot *s, job *j)
{
    IQF_TRY(upload(s, j));
    IQF_TRY(pass_enqueue(&s->pass, &j->graph));
    return download(s, j);
}

iqf_status slot_write(slot *s, job *j)
{
    const iqf_kernels *kernels = j->device->kernels;
    iqf_mark **marks = s->marks;
    block_record *record = &s->record;
    IQF_TRY(kernels->host_await(marks[DOWNLOAD_END]));
    IQF_TRY(
        kernels->mark_interval(marks[UPLOAD_BEGIN], marks[UPLOAD_END], &record->busy_s[UPLOAD]));
    IQF_TRY(kernels->mark_interval(marks[DOWNLOAD_BEGIN], marks[DOWNLOAD_END],
                                   &record->busy_s[DOWNLOAD]));

    const double start_s = steady_seconds();
    kernels->range_begin("write");
    const iqf_status status =
        outputs_write(&j->outputs, &s->pass, s->index, &record->download_bytes);
    kernels->range_end();
    const double end_s = steady_seconds();
    record->busy_s[WRITING] = end_s - start_s;
    record->latency_s = end_s - s->read_at_s;
    return status;
}
