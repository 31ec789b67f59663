#include "bench/trial.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "base/utc.h"
#include "iqflow.h"

enum { CHECKS_A_BLOCK = 32, CHANNEL_STRIDE = 37 };

/* Stages read coefficients from files. This one is in memory, and leaves nothing behind. */
static iqf_status write_coefficients(trial *t)
{
    t->coefficient_file = memfd_create("coefficients", MFD_CLOEXEC);
    bool written = t->coefficient_file >= 0;
    for (int k = 0; written && k < t->data.coefficient_count; k++) {
        char number[TEXT_NUMBER_SIZE];
        text_from_double(number, t->data.coefficients[k]);
        written = dprintf(t->coefficient_file, "%s\n", number) > 0;
    }
    return written ? IQF_OK : IQF_FAIL("cannot store the coefficients: %s", strerror(errno));
}

iqf_status trial_open(trial *t, int64_t samples)
{
    t->coefficient_file = -1;
    IQF_TRY(workload_data_create(&t->data, t->workload, samples));
    return write_coefficients(t);
}

void trial_close(trial *t)
{
    if (t->coefficient_file >= 0)
        close(t->coefficient_file);
    workload_data_free(&t->data);
}

static struct check check_of_event(const workload *w, const iqf_stream *stream,
                                   const iqf_value *event)
{
    if (w->scene)
        return (struct check){event[0].integer, w->scene->signal_of(stream, event),
                              workload_field(stream, event, "offset_hz").real};
    return (struct check){event[0].integer, (int)workload_field(stream, event, "code").integer,
                          event[stream->field_count - 1].real};
}

/* Result i of the block, from whichever channel has its turn. */
static struct check check_of(const workload *w, const iqf_block *block, int64_t i, int turn)
{
    const iqf_stream *stream = block->stream;
    if (stream->kind == IQF_EVENTS)
        return check_of_event(w, stream, block->values + i * stream->field_count);
    if (stream->kind == IQF_FRAMES)
        return (struct check){block->first * stream->bins + i, 0, pow(10, block->data[i] / 10.0)};
    const int channel = turn * CHANNEL_STRIDE % stream->channels;
    const int64_t at = channel * block->stride + i;
    return (struct check){block->first + i, channel,
                          stream->is_complex ? ((const float complex *)block->data)[at]
                                             : block->data[at]};
}

static iqf_status keep_some(void *user, const iqf_block *block)
{
    trial *t = user;
    const int64_t count =
        block->count * (block->stream->kind == IQF_FRAMES ? block->stream->bins : 1);
    const int64_t spacing = iqf_ceil_div(count, CHECKS_A_BLOCK) | 1;
    const int64_t first = t->workload->offsets ? IQF_MAX(BANK_SETTLED - block->first, 0) : 0;
    for (int64_t i = first; i < count && t->check_count < t->workload->checks; i += spacing) {
        t->checks[t->check_count] = check_of(t->workload, block, i, t->check_count);
        t->check_count++;
    }
    return IQF_OK;
}

double trial_error(const trial *t)
{
    double difference = 0, size = 0;
    for (const struct check *c = t->checks; c < t->checks + t->check_count; c++) {
        const double complex expected = t->workload->formula(&t->data, c->index, c->channel);
        difference = hypot(difference, cabs(c->value - expected));
        size = hypot(size, cabs(expected));
    }
    return difference / size;
}

static iqf_status describe_pipeline(const trial *t, iqf_pipeline *p)
{
    const workload *w = t->workload;
    char text[128];
    IQF_TRY(iqf_pipeline_set_input_memory(p, t->data.samples,
                                          t->data.count * iqf_format_bytes(t->data.format)));
    IQF_TRY(iqf_pipeline_set(p, "input", "format", w->format));
    IQF_TRY(iqf_pipeline_set(p, "input", "rate", text_from_double(text, workload_rate_hz(w))));
    IQF_TRY(iqf_pipeline_set(p, "run", "device", t->device));
    IQF_TRY(iqf_pipeline_set(p, "run", "threads", text_from_double(text, t->threads)));
    if (w->file_option)
        text_format(text, sizeof text, "%s=/proc/self/fd/%d", w->file_option, t->coefficient_file);
    else
        text_format(text, sizeof text, "%s", t->options ? t->options : "");
    char *chain = workload_chain(w), *whole = chain ? text_new("%s %s", chain, text) : NULL;
    const iqf_status status = whole ? iqf_pipeline_add_chain(p, whole) : IQF_FAILED;
    free(chain);
    free(whole);
    return status;
}

/* Streamed if `repeats` is 0. */
static iqf_status run_and_report(trial *t, iqf_pipeline *p, int repeats, double *seconds,
                                 json_t **report)
{
    const double start_s = steady_seconds();
    IQF_TRY(describe_pipeline(t, p));
    if (repeats > 0) {
        IQF_TRY(iqf_pipeline_time_resident(p, repeats, seconds));
    } else {
        t->check_count = 0;
        IQF_TRY(iqf_pipeline_add_receiver(p, NULL, keep_some, t));
        IQF_TRY(iqf_pipeline_run(p));
        *seconds = steady_seconds() - start_s;
    }
    char *text;
    IQF_TRY(iqf_pipeline_report(p, &text));
    json_decref(*report);
    *report = json_loads(text, 0, NULL);
    free(text);
    return *report ? IQF_OK : IQF_FAIL("out of memory for a report");
}

iqf_status trial_time_resident(trial *t, int repeats, double *seconds, json_t **report)
{
    iqf_pipeline *p = iqf_pipeline_create();
    const iqf_status status = p ? run_and_report(t, p, repeats, seconds, report) : IQF_FAILED;
    iqf_pipeline_destroy(p);
    return status;
}

iqf_status trial_stream(trial *t, double *seconds, json_t **report)
{
    return trial_time_resident(t, 0, seconds, report);
}
