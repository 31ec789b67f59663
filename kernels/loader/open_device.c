#include "kernels/loader/open_device.h"

#include <dlfcn.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/resources.h"
#include "base/text.h"
#include "kernels/cpu/cpu_api.h"
#include "kernels/device/memory.h"
#include "kernels/loader/gpu_limits.h"

/* The module stays loaded: the CUDA runtime inside it cannot be unloaded safely. */
static iqf_status load_cuda(const iqf_device_api **api)
{
    /* Asking for the driver first spares a machine without one from loading cuBLAS. */
    if (!dlopen("libcuda.so.1", RTLD_LAZY))
        return IQF_REFUSE("no NVIDIA driver was found");
    char *path = path_of_resource("libiqflow_cuda.so");
    if (!path)
        return IQF_FAILED;
    void *module = dlopen(path, RTLD_NOW);
    free(path);
    if (!module)
        return IQF_REFUSE("the CUDA module, which is built only where nvcc and a GPU are found or "
                          "scripts/build is used, did not load: %s",
                          dlerror());
    __typeof__(&iqf_cuda_module) table = (__typeof__(table))dlsym(module, "iqf_cuda_module");
    *api = table ? table(error_buffer) : NULL;
    if (!*api || strcmp((*api)->version, IQFLOW_VERSION) != 0)
        return IQF_REFUSE("the CUDA module does not belong to iqflow %s", IQFLOW_VERSION);
    return IQF_OK;
}

iqf_status device_count_gpus(int *count)
{
    const iqf_device_api *api;
    *count = 0;
    IQF_TRY(load_cuda(&api));
    return api->count(count);
}

/* CUDA counts only the unused memory of a GPU that shares the host's, though the page cache yields
 * when asked. An eighth is left for the host's own buffers. */
static void count_page_cache(iqf_device_info *info)
{
    FILE *file = fopen("/proc/meminfo", "re");
    char line[128];
    while (file && fgets(line, sizeof line, file)) {
        if (!text_starts_with(line, "MemAvailable:"))
            continue;
        const size_t available = strtoull(strchr(line, ':') + 1, NULL, 10) << 10;
        info->free_bytes = IQF_MAX(info->free_bytes, available - available / 8);
    }
    if (file)
        fclose(file);
}

static iqf_status open_table(const iqf_device_api *api, int index, const device_request *request,
                             iqf_device **opened)
{
    iqf_device *device = iqf_calloc(1, sizeof *device);
    if (!device)
        return IQF_FAILED;
    device->api = api;
    device->index = index;
    device->threads = request->threads > 0 ? request->threads : omp_get_max_threads();
    device->guarded = request->guarded;
    iqf_status status = api->open(device);
    if (device->info.is_integrated)
        count_page_cache(&device->info);
    if (status == IQF_OK && !device->info.is_host)
        status = gpu_limits_apply(&device->info);
    if (status != IQF_OK) {
        device_close(device);
        return status;
    }
    if (request->is_small && !device->info.is_host) {
        device->info.processors = 2;
        device->info.shared_bytes = device->info.block_shared_bytes = 64 << 10;
    }
    text_format(device->id, sizeof device->id, device->info.is_host ? "cpu" : "cuda:%d", index);
    device->limit_bytes = request->limit_bytes ? request->limit_bytes : device->info.free_bytes;
    *opened = device;
    return IQF_OK;
}

static iqf_status open_gpu(int index, const device_request *request, iqf_device **device)
{
    const iqf_device_api *api;
    int count;
    IQF_TRY(load_cuda(&api));
    IQF_TRY(api->count(&count));
    if (index >= count)
        return IQF_REFUSE("there is no GPU %d; this machine has %d", index, count);
    return open_table(api, index, request, device);
}

static iqf_status open_best(const device_request *request, iqf_device **device)
{
    if (open_gpu(0, request, device) == IQF_OK) {
        iqf_log(IQF_LOG_NOTE, "device: %s (%s)", (*device)->id, (*device)->info.name);
        return IQF_OK;
    }
    iqf_log(IQF_LOG_NOTE, "device: cpu, since %s", iqf_last_error());
    return open_table(&cpu_api, 0, request, device);
}

iqf_status device_open(const device_request *request, iqf_device **device)
{
    const char *name = request->name;
    if (text_equal(name, "auto"))
        return open_best(request, device);
    if (text_equal(name, "cpu"))
        return open_table(&cpu_api, 0, request, device);
    double index = 0;
    const bool numbered = text_starts_with(name, "cuda:") && text_to_number(name + 5, &index) &&
                          index >= 0 && index < 1024 && index == floor(index);
    if (!numbered && !text_equal(name, "cuda"))
        return IQF_REFUSE("device is '%.80s', but must be auto, cpu, cuda or cuda:N", name);
    return iqf_within(open_gpu((int)index, request, device), "no usable GPU for device '%s'", name);
}

void device_close(iqf_device *device)
{
    if (!device)
        return;
    device_release_memory(device);
    device->api->close(device);
    free(device);
}
