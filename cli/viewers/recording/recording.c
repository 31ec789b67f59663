#include "cli/viewers/recording/recording.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define PASSBAND 0.8 /* of a designed filter's output rate */
#define MOST_DECIM 0x1p24

static bool is_live(const char *input)
{
    static const char *const prefixes[] = {"soapy:", "rtltcp:", "zmq:"};
    struct stat about;
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(input, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return strcmp(input, "-") == 0 ||
           (stat(input, &about) == 0 && !S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode));
}

iqf_pipeline *recording_pipeline(const recording *r)
{
    const arguments *a = r->arguments;
    iqf_pipeline *pipeline = iqf_pipeline_create();
    iqf_status status = pipeline ? arguments_apply_inputs(a, pipeline) : IQF_FAILED;
    if (status == IQF_OK)
        return pipeline;
    iqf_pipeline_destroy(pipeline);
    return NULL;
}

int recording_open(recording *r, const arguments *a)
{
    *r = (recording){a};
    for (int i = 0; i < a->word_count; i++)
        if (is_live(a->words[i]))
            return console_refuse("'%s' is not a recording; watch it with iqflow run INPUT --view",
                                  a->words[i]);
    const char *folder = arguments_value(a, "out-dir");
    struct stat about;
    if (folder && stat(folder, &about) == 0 && !S_ISDIR(about.st_mode))
        return console_refuse("out-dir is '%s', which is not a folder", folder);
    char *text = NULL;
    int code;
    iqf_pipeline *pipeline = recording_pipeline(r);
    r->info = console_parse(pipeline ? iqf_pipeline_describe_input(pipeline, &text) : IQF_FAILED,
                            &text, &code);
    iqf_pipeline_destroy(pipeline);
    if (!r->info)
        return code;
    r->rate_hz = member_number(r->info, "rate_hz");
    r->duration_s = member_number(r->info, "duration_s");
    r->channels = (int)member_number(r->info, "channels");
    r->is_complex = *member_text(r->info, "format") == 'c';
    if (isnan(r->rate_hz))
        return console_refuse(
            "the sample rate of '%s' is unknown; give --rate, such as --rate 2.4M", a->words[0]);
    return r->duration_s > 0 ? IQF_OK
                             : console_refuse("'%s' has no samples, or no end", a->words[0]);
}

/* A time with no more decimals than it takes to name its sample. */
static double time_of(const recording *r, double sample)
{
    const double scale = pow(10, ceil(log10(4 * r->rate_hz)));
    return round(sample / r->rate_hz * scale) / scale;
}

double recording_start_job(const recording *r, form *f, double most_s, child_job *job)
{
    const arguments *a = r->arguments;
    const double whole = round(r->duration_s * r->rate_hz);
    const double first =
        fmin(round(form_number(f, "time_s", 0, r->duration_s) * r->rate_hz), whole - 1);
    const double asked_s = fmin(form_number(f, "duration_s", 0, INFINITY), most_s);
    const double count = fmin(fmax(round(asked_s * r->rate_hz), 1), whole - first);
    run_line *line = &job->line;
    run_line_start(line);
    for (int i = 0; i < a->word_count; i++)
        run_line_add(line, "%s%s", *a->words[i] == '-' ? "./" : "", a->words[i]);
    run_line_add_input_flags(line, a, (const char *const[]){NULL});
    if (first > 0)
        run_line_add_number(line, "skip", time_of(r, first));
    if (first + count < whole)
        run_line_add_number(line, "duration", time_of(r, count));
    if (r->channels > 1)
        run_line_add_stage(line, "select channels=%d",
                           (int)form_number(f, "channel", 0, r->channels - 1));
    return count;
}

/* One that divides the rate suits a WAV file, and one of small factors is quick. */
double recording_decim(const recording *r, form *f, double margin, double most_decim)
{
    const double width_hz = margin * form_number(f, "bandwidth_hz", 1e-6, INFINITY);
    const double most =
        fmax(fmin(PASSBAND * r->rate_hz / width_hz, fmin(most_decim, MOST_DECIM)), 1);
    double best = exp2(floor(log2(most))), best_divisor = 0;
    for (int64_t twos = 1; (double)twos <= most; twos *= 2)
        for (int64_t threes = twos; (double)threes <= most; threes *= 3)
            for (int64_t decim = threes; (double)decim <= most; decim *= 5)
                if (fmod(r->rate_hz, (double)decim) == 0)
                    best_divisor = fmax(best_divisor, (double)decim);
    return best_divisor > most / 2 ? best_divisor : best;
}

double recording_add_band(const recording *r, form *f, double margin, double most_decim,
                          run_line *line)
{
    const double offset_hz = form_number(f, "offset_hz", -r->rate_hz / 2, r->rate_hz / 2);
    const double width_hz = margin * form_number(f, "bandwidth_hz", 1e-6, INFINITY);
    if (width_hz > PASSBAND * r->rate_hz / (r->is_complex ? 1 : 2))
        return 1;
    const double decim = recording_decim(r, f, margin, most_decim);
    /* The filter follows the band, unless that would make it longer than the samples. */
    const double passband_hz = fmax(width_hz, PASSBAND * r->rate_hz / decim / 4);
    const double step_hz = pow(10, floor(log10(passband_hz)) - 3);
    const double cutoff_hz = 0.45 / PASSBAND * passband_hz;
    run_line_add_stage(line, "ddc offset=%.12g decim=%.0f cutoff=%.12g centred=true",
                       step_hz * (double)(int64_t)(offset_hz / step_hz), decim,
                       step_hz * floor(cutoff_hz / step_hz));
    return decim;
}

answered recording_reply(const request *r, const form *f, child_job *job)
{
    if (!*f->fault)
        return child_run_reply(r, job);
    child_job_discard(job);
    return reply_fault(r, f);
}
