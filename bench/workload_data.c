#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "bench/workload.h"

/* Uniform in [-1, 1), from the SplitMix64 hash of `n`. */
static double noise_at(uint64_t n)
{
    n = (n + 1) * 0x9E3779B97F4A7C15;
    n = (n ^ n >> 30) * 0xBF58476D1CE4E5B9;
    n = (n ^ n >> 27) * 0x94D049BB133111EB;
    return (double)((int64_t)(n ^ n >> 31) >> 11) * 0x1p-52;
}

static iqf_status load_network(workload_data *data)
{
    IQF_TRY(model_load_shipped(&data->network));
    const iqf_classify network = {data->network.layers, data->network.layer_count,
                                  data->network.frame};
    for (int i = 0; i < 2; i++) {
        data->activations[i] = iqf_calloc(network_extent_of(&network).activations, sizeof(double));
        if (!data->activations[i])
            return IQF_FAILED;
    }
    return IQF_OK;
}

char *workload_chain(const workload *w)
{
    char *chain = text_new("%s", w->chain), number[TEXT_NUMBER_SIZE];
    for (int c = 0; c < w->offsets && chain; c++) {
        char *before = chain;
        chain = text_new("%s%s%s", before,
                         c ? "," : " offset=", text_from_double(number, bank_offset_hz(w, c)));
        free(before);
    }
    return chain;
}

iqf_status workload_data_create(workload_data *data, const workload *w, int64_t samples)
{
    samples = IQF_MAX(samples, w->offsets ? BANK_LEAST_SAMPLES : w->interval);
    *data =
        (workload_data){.workload = w, .count = samples, .coefficient_count = w->coefficient_count};
    format_parse(w->format, &data->format);
    data->samples = iqf_calloc(samples, iqf_format_bytes(data->format));
    data->coefficients = iqf_calloc(w->coefficient_count, sizeof *data->coefficients);
    if (!data->samples || !data->coefficients)
        return IQF_FAILED;
    if (w->scene)
        return scene_band_generate(data);
#pragma omp parallel for
    for (int64_t i = 0; i < samples << data->format.is_complex; i++) {
        if (data->format.scalar == IQF_I16)
            ((int16_t *)data->samples)[i] =
                (int16_t)(16384 * noise_at(w->offsets ? i % BANK_PERIOD : i));
        else
            ((float *)data->samples)[i] = (float)noise_at(i);
    }
    for (int k = 0; k < w->coefficient_count; k++)
        data->coefficients[k] = noise_at(~(uint64_t)k - 1) / sqrt(w->coefficient_count);
    return w->uses_network ? load_network(data) : IQF_OK;
}

void workload_data_free(workload_data *data)
{
    free(data->samples);
    free(data->coefficients);
    model_free(&data->network);
    free(data->activations[0]);
    free(data->activations[1]);
}

iqf_value workload_field(const iqf_stream *stream, const iqf_value *event, const char *name)
{
    for (int i = 0; i < stream->field_count; i++)
        if (text_equal(stream->fields[i].name, name))
            return event[i];
    return (iqf_value){0};
}

double complex workload_sample(const workload_data *data, int64_t n)
{
    if (n < 0)
        return 0;
    if (data->format.scalar == IQF_F32)
        return ((const float complex *)data->samples)[n];
    if (!data->format.is_complex)
        return ((const int16_t *)data->samples)[n] / 32768.0;
    const int16_t *pair = (const int16_t *)data->samples + 2 * n;
    return (pair[0] + I * (double)pair[1]) / 32768;
}
