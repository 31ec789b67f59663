/* Channel sounding, an interval at a time. The threads share the rows of each step that
 * kernels/ops/sound.h describes. */
#include <stdlib.h>
#include <string.h>

#include "base/simd.h"
#include "kernels/cpu/fft.h"
#include "kernels/propagation/sound_pedestal.h"
#include "kernels/propagation/sound_results.h"
#include "kernels/propagation/sound_slip.h"
#include "kernels/propagation/sound_tones.h"

/* Flattening compiles the shared text into each of a function's builds. */
#define VECTOR_CODE SIMD_CLONES __attribute__((flatten))

enum { OF_POINTS, OF_CELLS, OF_PERIODS, TRANSFORM_COUNT };

typedef struct sound_op {
    cpu_op base;
    iqf_sound s;
    cpu_fft transforms[TRANSFORM_COUNT];
    int64_t pitch; /* of the scratch's three parts */
    complex32 *probes, *spectra, *responses, *dopplers;
    sample_sums *sums;
    complex32 dc;
    sound_trial *trials;
    steady_tones tones;
    float *parts;
    slip_trial *slips;
    sounding found;
    sound_view view;
    sound_outputs out;
    int64_t interval; /* in progress */
} sound_op;

static void transform(const sound_op *op, int which, float *in, void *out)
{
    cpu_fft_run(&op->transforms[which], in, in, out);
}

/* It spoils the first and the last part of the scratch. */
VECTOR_CODE static void transform_period(const sound_op *op, const iqf_work *work, int period,
                                         float carrier, float *scratch, complex32 *spectrum)
{
    const iqf_sound *s = &op->s;
    const iqf_input_spec *in_spec = &op->base.in_spec;
    const sample_source source =
        source_of(work, in_spec->format, (int)(op->interval % in_spec->channels));
    const int window = window_of_interval(s, work, in_spec->channels, op->interval);
    for (int n = 0; n < s->size; n += s->tile)
        resample_tile(s, &source, window, op->dc, carrier, period * s->size + n,
                      (resampling_space *)(scratch + 2 * op->pitch), (complex32 *)scratch + n);
    transform(op, OF_POINTS, scratch, spectrum);
}

VECTOR_CODE static void sum_samples(const void *self, const iqf_work *work, int64_t period,
                                    float *scratch)
{
    const sound_op *op = self;
    const iqf_input_spec *in_spec = &op->base.in_spec;
    const sample_source source =
        source_of(work, in_spec->format, (int)(op->interval % in_spec->channels));
    const int window = window_of_interval(&op->s, work, in_spec->channels, op->interval);
    op->sums[period] = sum_period(&op->s, &source, window, (int)period);
}

static void transform_probe(const void *self, const iqf_work *work, int64_t row, float *scratch)
{
    const sound_op *op = self;
    transform_period(op, work, period_of_probe(&op->s, (int)row),
                     carrier_of_probe(&op->s, (int)row), scratch, op->probes + row * op->s.size);
}

VECTOR_CODE static void try_carrier(const void *self, const iqf_work *work, int64_t trial,
                                    float *scratch)
{
    const sound_op *op = self;
    const iqf_sound s = op->s;
    complex32 *responses = (complex32 *)(scratch + 2 * op->pitch);
    for (int probe = 0; probe < s.probes; probe++) {
        for (int n = 0; n < s.size; n++)
            ((complex32 *)scratch)[n] = trial_point(&s, op->probes, (int)trial, probe, n);
        transform(op, OF_POINTS, scratch, responses + (int64_t)probe * s.size);
    }
    op->trials[trial] = judge_trial(&s, responses, (int)trial);
}

static void find_spectrum(const void *self, const iqf_work *work, int64_t period, float *scratch)
{
    const sound_op *op = self;
    transform_period(op, work, (int)period, op->found.carrier, scratch,
                     op->spectra + period * op->s.size);
}

VECTOR_CODE static void average_bins(const void *self, const iqf_work *work, int64_t tile,
                                     float *scratch)
{
    const sound_op *op = self;
    const int width = IQF_MIN(AVERAGED_WIDTH, op->s.size);
    average_power(op->spectra + tile * width, op->s.size, op->s.periods, width,
                  op->view.profile + tile * width);
}

static void clean_spectrum(const void *self, const iqf_work *work, int64_t period, float *scratch)
{
    const sound_op *op = self;
    subtract_tones(&op->s, &op->tones, op->spectra + period * op->s.size);
}

VECTOR_CODE static void find_response(const void *self, const iqf_work *work, int64_t period,
                                      float *scratch)
{
    const sound_op *op = self;
    const iqf_sound s = op->s;
    filter_period(&s, op->spectra + period * s.size, op->found.slip, (int)period,
                  (complex32 *)scratch);
    complex32 *response = op->responses + period * cell_count(&s);
    transform(op, OF_CELLS, scratch, response);
    pedestal_space space;
    if (s.is_balanced)
        remove_pedestal(&s, response, &space);
}

VECTOR_CODE static void average_cells(const void *self, const iqf_work *work, int64_t tile,
                                      float *scratch)
{
    const sound_op *op = self;
    const int cells = cell_count(&op->s), width = IQF_MIN(AVERAGED_WIDTH, cells);
    average_power(op->responses + tile * width, cells, op->s.periods, width,
                  op->view.profile + tile * width);
}

VECTOR_CODE static void average_part(const void *self, const iqf_work *work, int64_t part,
                                     float *scratch)
{
    const sound_op *op = self;
    const int cells = cell_count(&op->s), width = IQF_MIN(AVERAGED_WIDTH, cells);
    const int first = first_period_of_part(&op->s, (int)part);
    const int count = first_period_of_part(&op->s, (int)part + 1) - first;
    for (int n = 0; n < cells; n += width)
        average_power(response_of(&op->view, first) + n, cells, count, width,
                      op->parts + part * cells + n);
}

VECTOR_CODE static void try_slip(const void *self, const iqf_work *work, int64_t trial,
                                 float *scratch)
{
    const sound_op *op = self;
    op->slips[trial] = judge_slip(&op->s, op->parts, (int)trial);
}

static void write_level(const void *self, const iqf_work *work, int64_t delay, float *scratch)
{
    const sound_op *op = self;
    op->out.profile[op->interval * op->s.delays + delay] = profile_level(&op->view, (int)delay);
}

static void transform_path(const void *self, const iqf_work *work, int64_t path, float *scratch)
{
    const sound_op *op = self;
    complex32 *spectrum = (complex32 *)(scratch + op->pitch);
    fill_path_series(&op->view, (int)path, (complex32 *)scratch);
    transform(op, OF_PERIODS, scratch, spectrum);
    memcpy(op->dopplers + path * op->s.periods, spectrum, op->s.periods * sizeof *spectrum);
}

static void write_shifts(const void *self, const iqf_work *work, int64_t delay, float *scratch)
{
    const sound_op *op = self;
    const iqf_sound *s = &op->s;
    complex32 *spectrum = (complex32 *)(scratch + op->pitch);
    fill_delay_series(&op->view, (int)delay, (complex32 *)scratch);
    transform(op, OF_PERIODS, scratch, spectrum);
    const int bins = 2 * s->side_bins + 1;
    float *out = op->out.scattering + (op->interval * s->delays + delay) * bins;
    for (int column = 0; column < bins; column++)
        out[column] = scattering_level(s, spectrum, column);
}

static void find_spectra(sound_op *op, const iqf_work *work, double flops)
{
    const iqf_sound *s = &op->s;
    cpu_op_run(&op->base, work, s->periods, flops, find_spectrum);
    cpu_op_run(&op->base, work, iqf_ceil_div(s->size, AVERAGED_WIDTH), flops, average_bins);
    find_tones(s, op->spectra, op->view.profile, &op->tones);
    if (op->tones.count > 0)
        cpu_op_run(&op->base, work, s->periods, flops, clean_spectrum);
}

static void find_responses(sound_op *op, const iqf_work *work, double flops)
{
    const iqf_sound *s = &op->s;
    cpu_op_run(&op->base, work, s->periods, flops, find_response);
    cpu_op_run(&op->base, work, iqf_ceil_div(cell_count(s), AVERAGED_WIDTH), flops, average_cells);
}

static void remove_slip(sound_op *op, const iqf_work *work, double flops)
{
    cpu_op_run(&op->base, work, op->s.parts, flops, average_part);
    cpu_op_run(&op->base, work, sound_slips(&op->s), flops, try_slip);
    slip_space space;
    find_slip(&op->view, op->slips, &space);
    if (op->found.slip != 0)
        find_responses(op, work, flops);
}

static void sound_interval(sound_op *op, const iqf_work *work, double flops)
{
    const iqf_sound *s = &op->s;
    cpu_op_run(&op->base, work, s->periods, flops, sum_samples);
    op->dc = dc_of(s, op->sums);
    cpu_op_run(&op->base, work, (int64_t)2 * s->probes, flops, transform_probe);
    cpu_op_run(&op->base, work, sound_trials(s), flops, try_carrier);
    op->found.carrier = best_carrier(s, op->trials);
    op->found.slip = 0;
    find_spectra(op, work, flops);
    find_responses(op, work, flops);
    remove_slip(op, work, flops);
    fit_space space;
    study_interval(&op->view, op->out.spread != NULL, &space);
    if (op->out.profile)
        cpu_op_run(&op->base, work, s->delays, flops, write_level);
    if (op->out.scattering)
        cpu_op_run(&op->base, work, s->delays, flops, write_shifts);
    if (op->out.spread || op->out.paths) {
        cpu_op_run(&op->base, work, op->found.count, 0, transform_path);
        report_interval(&op->view, op->dopplers, work, &op->out, op->base.in_spec.channels,
                        op->interval);
    }
}

static iqf_status process(iqf_op *self, const iqf_work *work, iqf_cost *cost)
{
    sound_op *op = (sound_op *)self;
    const int64_t intervals = work->items * op->base.in_spec.channels;
    cost_of_sound(cost, &op->base.in_spec, &op->s, work->items);
    op->out = sound_outputs_of(work);
    for (op->interval = 0; op->interval < intervals; op->interval++)
        sound_interval(op, work, cost->flops / (double)intervals);
    return IQF_OK;
}

static void destroy(iqf_op *self)
{
    sound_op *op = (sound_op *)self;
    for (int i = 0; i < TRANSFORM_COUNT; i++)
        cpu_fft_release(&op->transforms[i]);
    free(op);
}

static iqf_status plan_transforms(sound_op *op)
{
    const iqf_sound *s = &op->s;
    const int sizes[TRANSFORM_COUNT] = {s->size, cell_count(s), s->periods};
    const int64_t last_part = IQF_MAX((int64_t)2 * s->probes * s->size, (int64_t)2 * SOUND_SPAN);
    op->pitch = fft_pitch(IQF_MAX(cell_count(s), s->periods));
    IQF_TRY(cpu_op_reserve(&op->base, INT64_MAX, 2 * op->pitch + last_part));
    for (int i = 0; i < TRANSFORM_COUNT; i++)
        IQF_TRY(cpu_fft_plan(&op->transforms[i], &op->base, sizes[i]));
    return IQF_OK;
}

static iqf_status create_sound(iqf_device *device, const iqf_input_spec *in_spec,
                               const iqf_sound *s, iqf_op **created)
{
    sound_op *op = cpu_op_create(sizeof *op, device, in_spec, "sound", process, created);
    if (!op)
        return IQF_FAILED;
    op->base.op.destroy = destroy;
    IQF_TRY(sound_store(device, s, &op->s));
    const size_t cells = cell_count(s),
                 series_bytes = sizeof(complex32) * SOUND_MAX_PATHS * s->periods;
    IQF_TRY(iqf_device_allocate(device, sizeof(complex32) * 2 * s->probes * s->size, &op->probes));
    IQF_TRY(iqf_device_allocate(device, sizeof(sample_sums) * s->periods, &op->sums));
    IQF_TRY(iqf_device_allocate(device, sizeof(sound_trial) * sound_trials(s), &op->trials));
    IQF_TRY(iqf_device_allocate(device, sizeof(complex32) * s->periods * cells, &op->responses));
    IQF_TRY(iqf_device_allocate(device, series_bytes, &op->dopplers));
    IQF_TRY(iqf_device_allocate(device, sizeof(complex32) * s->periods * s->size, &op->spectra));
    IQF_TRY(iqf_device_allocate(device, sizeof(float) * s->parts * cells, &op->parts));
    IQF_TRY(iqf_device_allocate(device, sizeof(slip_trial) * sound_slips(s), &op->slips));
    op->view = (sound_view){&op->s, op->responses, .found = &op->found};
    IQF_TRY(iqf_device_allocate(device, sizeof(float) * 3 * cells, &op->view.profile));
    IQF_TRY(iqf_device_allocate(device, series_bytes, &op->view.gains));
    return plan_transforms(op);
}

CPU_OPERATION(sound, create_sound)
