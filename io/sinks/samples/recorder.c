#include "io/sinks/samples/recorder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/utc.h"
#include "io/formats/bare_samples.h"
#include "io/formats/sigmf/sigmf_notes.h"
#include "io/sinks/sigmf_output.h"

static void forget_names(recorder *r)
{
    free(r->meta_path);
    free(r->data_path);
    r->meta_path = r->data_path = NULL;
}

static iqf_status make_names(recorder *r, const char *suffix)
{
    forget_names(r);
    r->meta_path = text_new("%s%s" SIGMF_META, r->stem, suffix);
    r->data_path = text_new("%s%s" SIGMF_DATA, r->stem, suffix);
    return r->meta_path && r->data_path ? IQF_OK : IQF_FAILED;
}

iqf_status recorder_plan(recorder *r, const char *path, double period_s, const input_info *input,
                         text_list *files)
{
    if (input->format.scalar == IQF_I24)
        return IQF_REFUSE("SigMF has no 24-bit format to record in; convert with -o instead");
    if (!isnan(period_s) && !input->utc_from)
        return IQF_REFUSE("rotate names its files by the time, which is unknown; give --utc");
    r->input = input;
    r->period_ns = isnan(period_s) ? 0 : llround(1e9 * period_s);
    r->stem = sigmf_pair_path(path, SIGMF_META);
    if (!r->stem)
        return IQF_FAILED;
    r->stem[strlen(r->stem) - strlen(SIGMF_META)] = '\0';
    IQF_TRY(
        make_names(r, r->period_ns ? "_TIME" : "")); /* the latter only has its folder checked */
    IQF_TRY(text_list_add(files, r->meta_path));
    IQF_TRY(text_list_add(files, r->data_path));
    forget_names(r);
    return IQF_OK;
}

/* STEM_20260301T120000Z. A name that is taken gets a number, so that no recording is replaced. */
static iqf_status name_by_time(recorder *r, int64_t utc_ns)
{
    char suffix[64];
    const size_t length = utc_format_as(suffix, sizeof suffix, "_" UTC_STAMP, utc_ns);
    for (int number = 2;; number++) {
        IQF_TRY(make_names(r, suffix));
        if (access(r->meta_path, F_OK) != 0 && access(r->data_path, F_OK) != 0)
            return IQF_OK;
        text_format(suffix + length, sizeof suffix - length, "_%d", number);
    }
}

static iqf_status start_recording(recorder *r, const sigmf_capture *first)
{
    const input_info *in = r->input;
    const sigmf_head head = {in->format,     in->channels,  in->rate_hz,
                             in->full_scale, in->offset_hz, .was_real = in->was_real,
                             .input = in};
    IQF_TRY(r->period_ns
                ? name_by_time(r, first->utc_ns == IQF_UTC_UNKNOWN ? in->utc_ns : first->utc_ns)
                : make_names(r, ""));
    r->stored = 0;
    IQF_TRY(output_open(&r->data, r->data_path));
    IQF_TRY(output_open(&r->meta, r->meta_path));
    return sigmf_output_begin(&r->meta, &head, first);
}

iqf_status recorder_finish(recorder *r)
{
    failure first = {0};
    if (r->data.path)
        failure_note(&first, output_close(&r->data));
    if (r->meta.path)
        failure_note(&first, output_close(&r->meta));
    forget_names(r);
    return failure_raise(&first);
}

/* Opens a recording, or adds a capture if these samples do not follow on. A capture is written
 * before its samples, so whenever the program dies, every sample on disk is described rightly. */
static iqf_status describe(recorder *r, const stretch_record *next, int64_t utc_ns, json_t *notes)
{
    const bool is_same_segment = r->data.path && next->segment == r->segment;
    const bool is_corrected = is_same_segment && next->origin_ns != r->origin_ns;
    if (is_same_segment && !is_corrected && next->index == r->next_index &&
        (notes == r->notes || json_equal(notes, r->notes)))
        return IQF_OK;
    r->notes = notes;
    const sigmf_capture capture = {r->data.path ? r->stored : 0,
                                   next->index,
                                   0,
                                   next->freq_hz,
                                   utc_ns,
                                   next->is_adrift,
                                   is_corrected,
                                   notes};
    if (!r->data.path)
        return start_recording(r, &capture);
    IQF_TRY(sigmf_output_capture(&r->meta, &capture));
    return output_commit(&r->meta);
}

/* Ends the recording if a new period has begun, and gives how many of the samples are in this one.
 */
static iqf_status enter_period(recorder *r, int64_t segment, int64_t utc_ns, int64_t *count)
{
    if (!r->period_ns || utc_ns == IQF_UTC_UNKNOWN)
        return IQF_OK;
    int64_t period = iqf_floor_div(utc_ns, r->period_ns);
    if (r->data.path && segment == r->segment) /* a correction does not go back to the last one */
        period = IQF_MAX(period, r->period);
    const double left_s = 1e-9 * (double)((period + 1) * r->period_ns - utc_ns);
    *count = (int64_t)fmax(fmin((double)*count, ceil((left_s - 1e-9) * r->input->rate_hz)), 1);
    const bool is_new = period != r->period;
    r->period = period;
    return is_new ? recorder_finish(r) : IQF_OK;
}

iqf_status recorder_write(recorder *r, stretch_record next)
{
    while (r->stem && next.count > 0) {
        const int64_t utc_ns = utc_after(next.origin_ns, (double)next.index, r->input->rate_hz);
        const int64_t frame_bytes = bare_samples_frame_bytes(r->input);
        int64_t notes_end;
        json_t *notes = sigmf_notes_at(r->input, next.index, &notes_end);
        int64_t count = IQF_MIN(next.count, notes_end - next.index);
        IQF_TRY(enter_period(r, next.segment, utc_ns, &count));
        IQF_TRY(describe(r, &next, utc_ns, notes));
        output_write(&r->data, next.samples, count * frame_bytes);
        IQF_TRY(output_commit(&r->data));
        next.samples += count * frame_bytes;
        next.count -= count;
        next.is_adrift = false;
        r->next_index = next.index += count;
        r->segment = next.segment;
        r->origin_ns = next.origin_ns;
        r->stored += count;
    }
    return IQF_OK;
}

void recorder_free(recorder *r)
{
    output_abandon(&r->data);
    output_abandon(&r->meta);
    forget_names(r);
    free(r->stem);
}
