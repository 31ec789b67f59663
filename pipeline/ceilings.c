#include "pipeline/ceilings.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json_values.h"
#include "base/text.h"
#include "kernels/device.h"

json_t *ceilings_record(const iqf_ceilings *c)
{
    /* clang-format off */
    return json_pack("{s:o, s:o, s:o, s:o, s:o}",
        "memory_gbs", json_number_or_null(c->memory_gbs),
        "upload_gbs", json_number_or_null(c->upload_gbs),
        "fp32_gflops", json_number_or_null(c->fp32_gflops),
        "tf32_gflops", json_number_or_null(c->tf32_gflops),
        "fp16_gflops", json_number_or_null(c->fp16_gflops));
    /* clang-format on */
}

static bool cache_folder(char folder[PATH_MAX])
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (cache && cache[0] == '/')
        return text_format(folder, PATH_MAX, "%s/iqflow", cache) < PATH_MAX;
    return home && text_format(folder, PATH_MAX, "%s/.cache/iqflow", home) < PATH_MAX;
}

/* One file for each kind of device, size of it and release, so runs never have to merge. */
static void cache_path(const char *folder, const iqf_device *device, char path[PATH_MAX])
{
    char name[sizeof device->info.name];
    text_format(name, sizeof name, "%s", device->info.name);
    for (char *c = name; *c; c++)
        if (!(*c >= '0' && *c <= '9') && !((*c | 0x20) >= 'a' && (*c | 0x20) <= 'z'))
            *c = '_';
    text_format(path, PATH_MAX, "%s/ceilings-%s-%s-x%d.json", folder, IQFLOW_VERSION, name,
                device->info.processors);
}

static double positive_or_nan(const json_t *record, const char *key)
{
    const double value = json_number_value(json_object_get(record, key));
    return value > 0 ? value : NAN;
}

bool ceilings_from_record(const json_t *record, iqf_ceilings *c)
{
    *c = (iqf_ceilings){
        positive_or_nan(record, "memory_gbs"), positive_or_nan(record, "upload_gbs"),
        positive_or_nan(record, "fp32_gflops"), positive_or_nan(record, "tf32_gflops"),
        positive_or_nan(record, "fp16_gflops")};
    return !isnan(c->memory_gbs) && !isnan(c->fp32_gflops);
}

static bool load(const char *path, iqf_ceilings *c)
{
    json_t *record = json_load_file(path, 0, NULL);
    const bool is_usable = ceilings_from_record(record, c);
    json_decref(record);
    return is_usable;
}

/* Without a cache they are merely measured each time, so a failure here is no error. */
static void store(const char *folder, const char *path, const iqf_ceilings *ceilings)
{
    char draft[PATH_MAX];
    text_format(draft, sizeof draft, "%s.%ld", path, (long)gettid());
    json_t *record = ceilings_record(ceilings);
    if (record && folder_create(folder) == IQF_OK &&
        (json_dump_file(record, draft, JSON_INDENT(2)) != 0 || rename(draft, path) != 0))
        unlink(draft);
    json_decref(record);
}

/* On a second handle, whose buffers are released at once and never count against the run's. */
static iqf_status measure(const iqf_device *device, iqf_ceilings *ceilings)
{
    iqf_device *probe;
    IQF_TRY(device_open(&(device_request){device->id, device->threads}, &probe));
    const iqf_status status = probe->kernels->measure(probe, ceilings);
    device_close(probe);
    return iqf_within(status, "measuring the ceilings of %s", device->id);
}

iqf_status ceilings_find(const iqf_device *device, bool measure_again, iqf_ceilings *ceilings)
{
    char folder[PATH_MAX], path[PATH_MAX];
    if (!cache_folder(folder))
        return measure(device, ceilings);
    cache_path(folder, device, path);
    if (!measure_again && load(path, ceilings))
        return IQF_OK;
    IQF_TRY(measure(device, ceilings));
    store(folder, path, ceilings);
    return IQF_OK;
}
