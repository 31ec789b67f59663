/* The CPU as a device. Work runs as it is enqueued, so every stream is always drained. */
#include "kernels/cpu/cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/utc.h"
#include "kernels/cpu/cpu_api.h"
#include "kernels/cpu/thread_pool.h"

struct iqf_device_event {
    double seconds;
};

static void read_model_name(char *name, size_t size)
{
    text_format(name, size, "CPU");
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return;
    for (char line[256]; fgets(line, sizeof line, file);) {
        const char *value = strstr(line, ": ");
        if (value && text_starts_with(line, "model name")) {
            text_format(name, size, "%.*s", (int)strcspn(value + 2, "\n"), value + 2);
            break;
        }
    }
    fclose(file);
}

/* For testing, IQFLOW_CPU_LANES narrows the vectors to those of a lesser processor. */
static iqf_status choose_vectors(const vector_kernels **vectors)
{
    const char *given = getenv("IQFLOW_CPU_LANES");
    double lanes = WIDEST_VECTOR;
    if (given && *given &&
        !(text_to_number(given, &lanes) && (lanes == 4 || lanes == 8 || lanes == 16)))
        return IQF_REFUSE("IQFLOW_CPU_LANES is '%.80s', but must be 4, 8 or 16", given);
    *vectors = vector_kernels_within((int)lanes);
    return IQF_OK;
}

static iqf_status open_cpu(iqf_device *device)
{
    iqf_device_info *info = &device->info;
    read_model_name(info->name, sizeof info->name);
    info->processors = device->threads;
    info->memory_bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    info->free_bytes = info->memory_bytes; /* the page cache yields when asked */
    info->is_host = true;
    cpu_backend *backend = device->backend = iqf_calloc(1, sizeof *backend);
    if (!backend)
        return IQF_FAILED;
    IQF_TRY(choose_vectors(&backend->vectors));
    backend->pool = thread_pool_create(device->threads);
    return backend->pool ? IQF_OK : IQF_FAILED;
}

static void close_cpu(iqf_device *device)
{
    if (device->backend)
        thread_pool_destroy(cpu_backend_of(device)->pool);
    free(device->backend);
}

static iqf_status attach(iqf_device *device)
{
    return IQF_OK;
}

static iqf_status allocate(iqf_device *device, size_t bytes, bool staging, void **memory)
{
    if (posix_memalign(memory, 64, bytes) != 0)
        return IQF_FAIL("out of memory: could not allocate %zu bytes", bytes);
    return IQF_OK;
}

static void release(iqf_device *device, void *memory, bool staging)
{
    free(memory);
}

static iqf_status copy_rows(iqf_device *device, iqf_device_stream stream, const iqf_copy *copy)
{
    for (size_t row = 0; row < copy->rows; row++)
        memcpy((char *)copy->to + row * copy->to_pitch,
               (const char *)copy->from + row * copy->from_pitch, copy->width);
    return IQF_OK;
}

static iqf_status fill(iqf_device *device, void *memory, int byte, size_t bytes)
{
    memset(memory, byte, bytes);
    return IQF_OK;
}

static iqf_status synchronize(iqf_device *device, iqf_device_stream stream)
{
    return IQF_OK;
}

static iqf_status event_create(iqf_device *device, iqf_device_event **event)
{
    *event = iqf_calloc(1, sizeof **event);
    return *event ? IQF_OK : IQF_FAILED;
}

static void event_destroy(iqf_device_event *event)
{
    free(event);
}

static iqf_status event_record(iqf_device *device, iqf_device_stream stream,
                               iqf_device_event *event)
{
    event->seconds = steady_seconds();
    return IQF_OK;
}

static iqf_status stream_wait_event(iqf_device *device, iqf_device_stream stream,
                                    iqf_device_event *event)
{
    return IQF_OK;
}

static iqf_status event_synchronize(iqf_device_event *event)
{
    return IQF_OK;
}

static iqf_status event_elapsed(iqf_device_event *from, iqf_device_event *to, double *seconds)
{
    *seconds = to->seconds - from->seconds;
    return IQF_OK;
}

static void range_begin(const char *name)
{
}

static void range_end(void)
{
}

const iqf_op_entry *cpu_operations;

const iqf_device_api cpu_api = {
    .version = IQFLOW_VERSION,
    .open = open_cpu,
    .close = close_cpu,
    .attach = attach,
    .measure = cpu_measure,
    .contention = cpu_contention,
    .allocate = allocate,
    .release = release,
    .copy = copy_rows,
    .fill = fill,
    .synchronize = synchronize,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .stream_wait_event = stream_wait_event,
    .event_synchronize = event_synchronize,
    .event_elapsed = event_elapsed,
    .range_begin = range_begin,
    .range_end = range_end,
    .operations = &cpu_operations,
};
