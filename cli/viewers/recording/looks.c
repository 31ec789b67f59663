#include "cli/viewers/recording/looks.h"

#include <math.h>

#include "cli/viewers/actions/audio_chain.h"

enum { MOST_ROWS = 2048, MOST_COLUMNS = 4096, LEAST_SIZE = 16, MOST_SIZE = 16384 };
enum { BACKGROUND_NICENESS = 19 };

#define GPU_SAMPLES 0x1p28      /* from which a GPU makes up for the time that it takes to start */
#define SHOWN_SAMPLES 0x1p19    /* of a selection's envelope */
#define NAMED_SAMPLES 0x1p25    /* of the input, that the classifier is shown */
#define DETECTED_SAMPLES 0x1p16 /* that decimation leaves for it, at least */
#define NAMING_MARGIN 4

/* The user's command writes a file, where the page's run writes to the page. */
static answered stream(const recording *of, const request *r, const form *f, child_job *job,
                       double samples, const char *ending)
{
    const char *device = samples < GPU_SAMPLES ? "cpu" : arguments_value(of->arguments, "device");
    run_line_end_chain(&job->line);
    job->shown = run_line_text(&job->line, ending);
    run_line_add_flag(&job->line, "output", "-");
    if (device)
        run_line_add_flag(&job->line, "device", device);
    return recording_reply(r, f, job);
}

/* A view of few samples blurs time and frequency by as many pixels each, unless `sharpness` says
 * otherwise in octaves. One of many has a bin for each column. */
static double choose_size(form *f, double samples, double bins_in_view, double rows)
{
    const double columns = form_number(f, "columns", 1, MOST_COLUMNS);
    const double balanced = sqrt(samples * bins_in_view * columns / rows);
    const double bins = fmin(balanced, columns) * exp2(form_number(f, "sharpness", -8, 8));
    const double size = exp2(round(log2(bins / bins_in_view)));
    return fmax(fmin(fmin(size, MOST_SIZE), exp2(floor(log2(samples / 2)))), LEAST_SIZE);
}

answered look_at_spectra(void *user, const request *r)
{
    static const char *const holds[] = {"max", "mean", NULL};
    const recording *of = user;
    form f = {r->body};
    child_job job = {.niceness = form_is_set(&f, "background") ? BACKGROUND_NICENESS : 0};
    const double input_samples = recording_start_job(of, &f, INFINITY, &job);
    /* A transform of the whole band costs less than halving the band first. */
    const bool is_narrow = recording_decim(of, &f, 1, input_samples / 256) > 2;
    const double decim =
        is_narrow ? recording_add_band(of, &f, 1, input_samples / 256, &job.line) : 1;
    const double samples = input_samples / decim,
                 rows = floor(form_number(&f, "rows", 1, MOST_ROWS));
    const double share = form_number(&f, "bandwidth_hz", 1e-6, INFINITY) * decim / of->rate_hz;
    const double size = choose_size(&f, samples, fmin(share, 1), rows);
    const double hop = fmin(fmax(exp2(ceil(log2(samples / rows))), fmax(size / 16, 1)), size / 2);
    const char *hold = holds[form_choice(&f, "hold", holds)];
    char overlap[32] = "";
    if (hop < size / 2)
        snprintf(overlap, sizeof overlap, " overlap=%g", 1 - hop / size);
    run_line_add_stage(&job.line, "spectrum size=%.0f%s average=%.0f hold=%s", size, overlap,
                       ceil(samples / hop / rows), hold);
    return stream(of, r, &f, &job, input_samples, rows > 1 ? "-o view.png" : "-o spectrum.png");
}

answered look_at_samples(void *user, const request *r)
{
    const recording *of = user;
    form f = {r->body};
    child_job job = {0};
    const double most_decim = form_number(&f, "duration_s", 0, INFINITY) * of->rate_hz / 1024;
    const double most_s = SHOWN_SAMPLES * recording_decim(of, &f, 1, most_decim) / of->rate_hz;
    const double samples = recording_start_job(of, &f, most_s, &job);
    recording_add_band(of, &f, 1, most_decim, &job.line);
    return stream(of, r, &f, &job, samples, "-o selection.npy");
}

answered look_for_signals(void *user, const request *r)
{
    form f = {r->body};
    child_job job = {.niceness = BACKGROUND_NICENESS};
    const double samples = recording_start_job(user, &f, INFINITY, &job);
    run_line_add_stage(&job.line, "detect | classify");
    return stream(user, r, &f, &job, 16 * samples, "-o signals.csv"); /* it is that much slower */
}

answered look_for_name(void *user, const request *r)
{
    const recording *of = user;
    form f = {r->body};
    child_job job = {0};
    const double samples = recording_start_job(of, &f, NAMED_SAMPLES / of->rate_hz, &job);
    if (recording_decim(of, &f, NAMING_MARGIN, samples / DETECTED_SAMPLES) > 2)
        recording_add_band(of, &f, NAMING_MARGIN, samples / DETECTED_SAMPLES, &job.line);
    run_line_add_stage(&job.line, "detect | classify");
    return stream(of, r, &f, &job, samples, "");
}

answered look_for_audio(void *user, const request *r)
{
    const recording *of = user;
    form f = {r->body};
    child_job job = {0};
    recording_start_job(of, &f, INFINITY, &job);
    audio_chain_add(&job.line, &f, of->rate_hz);
    run_line_end_chain(&job.line);
    job.shown = run_line_text(&job.line, "-o audio:");
    audio_chain_stream(&job.line, of->rate_hz);
    return recording_reply(r, &f, &job);
}
