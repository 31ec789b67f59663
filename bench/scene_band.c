/* A workload's input from the scene generator. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "bench/workload.h"
#include "iqflow.h"

static int64_t generated_samples(const workload_data *data)
{
    return IQF_MIN(data->count, data->workload->scene->period);
}

/* Real samples are the scene's real part. */
static iqf_status keep_samples(void *user, const iqf_block *block)
{
    const workload_data *data = user;
    const int parts = 1 + data->format.is_complex;
    const int64_t count = IQF_MIN(block->count, generated_samples(data) - block->first);
    int16_t *kept = (int16_t *)data->samples + block->first * parts;
    for (int64_t i = 0; i < count * parts; i++)
        kept[i] = (int16_t)lrint(32767 * fmax(fmin(block->data[i * 2 / parts], 1), -1));
    return IQF_OK;
}

static iqf_status run_scene(iqf_pipeline *p, int file, workload_data *data)
{
    const workload_scene *scene = data->workload->scene;
    const double duration_us = ceil((double)generated_samples(data) / scene->rate_hz * 1e6);
    char path[48];
    text_format(path, sizeof path, "scene:/proc/self/fd/%d", file);
    if (file < 0 ||
        dprintf(file, "rate: %d\nduration: %lldus\nsignals:\n", (int)scene->rate_hz,
                (long long)duration_us) < 0 ||
        !scene->write_signals(file))
        return IQF_FAIL("cannot store the scene: %s", strerror(errno));
    IQF_TRY(iqf_pipeline_set_input(p, path));
    IQF_TRY(iqf_pipeline_set(p, "run", "device", "cpu"));
    IQF_TRY(iqf_pipeline_add_receiver(p, NULL, keep_samples, data));
    return iqf_pipeline_run(p);
}

iqf_status scene_band_generate(workload_data *data)
{
    iqf_pipeline *p = iqf_pipeline_create();
    const int file = memfd_create("scene", MFD_CLOEXEC);
    const iqf_status status = p ? run_scene(p, file, data) : IQF_FAILED;
    iqf_pipeline_destroy(p);
    if (file >= 0)
        close(file);
    int16_t *values = data->samples;
    const int64_t parts = 1 + data->format.is_complex, period = data->workload->scene->period;
    for (int64_t i = period * parts; i < data->count * parts; i++)
        values[i] = values[i - period * parts];
    return status;
}
