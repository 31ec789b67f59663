#include "pipeline/input/input.h"

#include <math.h>
#include <stdlib.h>

#include "base/json_values.h"
#include "base/utc.h"
#include "io/formats/sigmf/sigmf_meta.h"
#include "io/formats/sigmf/sigmf_notes.h"
#include "io/sources/files/playlist.h"
#include "io/sources/memory.h"
#include "pipeline/input/aligned/aligned.h"
#include "pipeline/input/replay.h"

static bool is_now(const input_options *o)
{
    return o->utc && text_equal(o->utc, "now");
}

static iqf_status take_options(input *in, const input_options *given)
{
    iqf_format format;
    int64_t utc_ns = IQF_UTC_UNKNOWN;
    if (given->format && !format_parse(given->format, &format))
        return IQF_REFUSE("format is '%.80s', but must be a name such as cu8, cs8, cs16, cf32, rs8 "
                          "or ci16_be",
                          given->format);
    if (given->utc && !is_now(given) && !utc_parse(given->utc, &utc_ns))
        return IQF_REFUSE("utc is '%.80s', but must be a time such as 2026-03-01T12:00:00Z, or now",
                          given->utc);
    input_info *info = &in->info;
    *info = input_info_unknown();
    if (given->format)
        input_learn_format(info, format, "--format");
    input_learn_channels(info, (int)given->channels, "--channels");
    input_learn_rate(info, given->rate_hz, "--rate");
    input_learn_freq(info, given->freq_hz, "--freq");
    input_learn_utc(info, utc_ns, "--utc");
    info->recording = given->recording;
    return IQF_OK;
}

static bool copies_to_sigmf(const graph_spec *r)
{
    for (const node_spec *out = r->outputs; out < r->outputs + r->output_count; out++)
        if (out->from->stage == FROM_INPUT && out->target &&
            (text_ends_with(out->target, SIGMF_META) || text_ends_with(out->target, SIGMF_DATA)))
            return true;
    return false;
}

static iqf_status check_live_pipe(const input *in, const graph_spec *r)
{
    if (r->inputs.count > 1 || r->memory || in->options.realtime || in->options.loop ||
        !text_equal(source_find(in->name)->name, "pipe"))
        return IQF_REFUSE("utc is now, which needs a pipe that samples come through as they are "
                          "received; give a recording the time of its first sample");
    return IQF_OK;
}

static iqf_status open_source(input *in, const graph_spec *r)
{
    const memory_reader memory = {r->memory, r->memory_bytes, r->is_in_place};
    const playlist files = {&r->inputs};
    const aligned channels = {r};
    const input_options *o = &in->options;
    const receiver_type *receiver =
        r->inputs.count == 1 && !o->align ? receiver_find(in->name) : NULL;
    if (o->align && r->memory)
        return IQF_REFUSE("align needs recordings in files, and not samples in memory");
    if (!receiver || !receiver->tune)
        IQF_TRY(input_options_check_no_radio(&r->input_options, in->name));
    if (r->is_in_place && (o->realtime || o->loop))
        return IQF_REFUSE(
            "realtime and loop need an input that is read, and not one in a device's memory");
    if (receiver && o->loop)
        return IQF_REFUSE("loop needs a recording, but '%s' is live", in->name);
    const bool is_live_pipe = !receiver && is_now(o);
    IQF_TRY(is_live_pipe ? check_live_pipe(in, r) : IQF_OK);
    const replay player = {r, in->threads, o->realtime, o->loop, is_live_pipe};
    const live_reader live = {receiver       ? receiver
                              : is_live_pipe ? &live_pipe_receiver
                                             : &replay_receiver,
                              receiver ? NULL : &player, &o->live};
    in->is_replay = !receiver && (o->realtime || o->loop || is_live_pipe);
    in->may_have_gaps = in->may_have_segments = receiver || in->is_replay;
    if (receiver || in->is_replay)
        return source_open(&in->source, &live_source, &live, in->name, in->threads, &in->info);
    if (r->memory)
        return source_open(&in->source, &memory_source, &memory, in->name, in->threads, &in->info);
    if (o->align)
        return source_open(&in->source, &aligned_source, &channels, in->name, in->threads,
                           &in->info);
    if (r->inputs.count > 1)
        return source_open(&in->source, &playlist_source, &files, in->name, in->threads, &in->info);
    return source_open(&in->source, source_find(in->name), NULL, in->name, in->threads, &in->info);
}

static iqf_status open_input(input *in, const graph_spec *r, int threads, bool is_played)
{
    if (r->inputs.count == 0)
        return IQF_REFUSE("there is no input; name a recording, or - for standard input");
    input_options *given = &in->options;
    IQF_TRY(iqf_within(input_options_parse(&r->input_options, given), "input"));
    IQF_TRY(iqf_within(take_options(in, given), "input"));
    if (is_played) {
        given->realtime = given->loop = false;
        given->duration_s = NAN;
        given->utc = is_now(given) ? NULL : given->utc;
    }
    for (int i = 0; i < r->stage_count; i++)
        given->live.must_bear_bursts |= r->stages[i].type->works_in_bursts;
    in->name = r->inputs.items[0];
    in->name_count = r->inputs.count;
    in->threads = threads;
    in->info.needs_annotations = copies_to_sigmf(r);
    IQF_TRY(open_source(in, r));

    input_info *info = &in->info;
    if (!isnan(given->full_scale))
        info->full_scale = given->full_scale;
    if (given->swap_iq && !info->format.is_complex)
        return IQF_REFUSE("swap-iq needs I and Q, but '%s' is real", in->name);
    IQF_TRY(iqf_within(timeline_settle(info), "'%s'", in->name));
    sigmf_notes_settle(info);
    in->may_have_gaps |= info->may_have_fill || info->fill_count > 0;
    for (const input_break *b = info->breaks; b && b < info->breaks + info->break_count; b++) {
        in->may_have_gaps |= b->lost > 0;
        in->may_have_segments |= timeline_is_border(b);
    }
    return IQF_OK;
}

iqf_status input_open(input *in, const graph_spec *r, int threads)
{
    return open_input(in, r, threads, false);
}

iqf_status input_open_recording(input *in, const graph_spec *r, int threads)
{
    return open_input(in, r, threads, true);
}

void input_close(input *in)
{
    source_close(&in->source);
    options_release(input_option_table, &in->options);
    input_info_release(&in->info);
    *in = (input){0};
}

static int64_t samples_in(double seconds, double rate_hz)
{
    return (int64_t)fmin(round(seconds * rate_hz), (double)MAX_SAMPLE_INDEX / 2);
}

iqf_status input_check_timing(const input *in)
{
    const input_info *info = &in->info;
    if (!info->rate_from)
        return IQF_REFUSE("the sample rate of '%s' is unknown; give --rate, such as --rate 2.4M",
                          in->name);
    if (!in->is_replay && info->utc_from && text_ends_with(info->utc_from, UTC_FROM_LOCAL))
        iqf_log(IQF_LOG_NOTE,
                "'%s' has a local time, taken in this computer's zone; if it was "
                "recorded in another, give --utc or set TZ",
                in->name);
    return IQF_OK;
}

void input_check_stamps(const char *name, const input_info *info)
{
    enum { SAME_TIME_NS = 1000 };
    if (!input_is_flag(info->utc_from) || isnan(info->gps_week_s))
        return;
    char utc[UTC_TEXT_SIZE];
    const int64_t stamped_ns = utc_of_gps_week(info->gps_week_s, info->utc_ns);
    if (llabs(stamped_ns - info->utc_ns) > SAME_TIME_NS)
        iqf_log(IQF_LOG_WARNING,
                "--utc replaces the GPS stamps of '%s'; to keep their time, give --utc %s", name,
                utc_format(utc, stamped_ns));
}

const char *input_advise_channels(const input *in)
{
    const input_info *info = &in->info;
    if (info->channels > 1 || input_is_flag(info->channels_from))
        return NULL;
    if (in->name_count > 1)
        return "if the files were recorded at the same time, give --align";
    if (text_equal(info->channels_from, "default"))
        return "if its samples are those of two channels in turn, give --channels 2";
    if (text_starts_with(info->channels_from, "WAV") && info->format.is_complex &&
        isnan(info->gps_week_s))
        return "if its tracks are not I and Q, give --channels 2 or a real --format such as rs16";
    return info->is_live ? NULL : "name a second recording and give --align";
}

/* Finds the centre at sample `first`, and whether it changes before `stop`. */
static void find_tuning(const input_info *info, int64_t first, int64_t stop, iqf_stream *stream)
{
    stream->input_freq_hz = info->freq_hz;
    stream->is_retuned = info->sweep_hops > 1;
    int64_t lost = 0;
    for (size_t i = 0; i < info->break_count; i++) {
        const input_break *b = &info->breaks[i];
        lost = IQF_MIN(lost + b->lost, MAX_SAMPLE_INDEX);
        if (b->is_retuned && b->at + lost <= first)
            stream->input_freq_hz = b->freq_hz;
        else if (b->is_retuned && b->at + lost < stop)
            stream->is_retuned = true;
    }
}

iqf_status input_select(input *in, iqf_stream *stream)
{
    static const double centred[MAX_CHANNELS];
    const input_info *info = &in->info;
    IQF_TRY(input_check_timing(in));
    if (!in->is_replay)
        input_check_stamps(in->name, info);
    const int64_t first = samples_in(in->options.skip_s, info->rate_hz);
    const int64_t whole = info->samples < 0 ? INT64_MAX : info->samples + input_lost_samples(info);
    const int64_t stop =
        isnan(in->options.duration_s)
            ? whole
            : IQF_MIN(whole, first + samples_in(in->options.duration_s, info->rate_hz));
    if (first >= whole)
        return IQF_REFUSE("skip is %.10g s, but '%s' is only %.10g s long", in->options.skip_s,
                          in->name, (double)whole / info->rate_hz);
    if (stop == first)
        return IQF_REFUSE("duration is %.10g s, which is less than one sample",
                          in->options.duration_s);
    in->length = stop == INT64_MAX ? stop : stop - first;
    in->timeline = (timeline){in->name, &in->source, info, first, stop};
    in->timeline.position = in->is_replay ? first : 0; /* a replay does its own skipping */
    timeline_start(&in->timeline);
    validator_start(&in->validator, &in->source, info, in->threads);
    *stream = (iqf_stream){.kind = IQF_SAMPLES,
                           .channels = info->channels,
                           .is_complex = info->format.is_complex,
                           .rate_hz = info->rate_hz,
                           .offset_hz = info->offset_hz ? info->offset_hz : centred,
                           .input_rate_hz = info->rate_hz,
                           .input_utc_ns = info->utc_ns,
                           .step_samples = 1,
                           .is_recording = info->samples >= 0 && !info->is_live,
                           .was_real = info->was_real && info->format.is_complex};
    find_tuning(info, first, stop, stream);
    stream->is_retuned |= in->options.live.is_tunable;
    return IQF_OK;
}

json_t *input_describe_recording(const char *name, const input_info *info)
{
    char format[FORMAT_NAME_SIZE], utc[UTC_TEXT_SIZE];
    const bool counted = info->samples >= 0;
    const int64_t lost = input_lost_samples(info);
    json_int_t gaps = (json_int_t)info->fill_count, segments = 1, filled = 0;
    for (size_t i = 0; i < info->fill_count; i++)
        filled = IQF_MIN(filled + info->fills[i].count, MAX_SAMPLE_INDEX);
    for (size_t i = 0; i < info->break_count; i++) {
        gaps += info->breaks[i].lost > 0 || info->breaks[i].is_adrift;
        segments += timeline_is_border(&info->breaks[i]);
    }
    /* clang-format off */
    return json_pack(
        "{s:o, s:s, s:i, s:o, s:o, s:o, s:o, s:s?, s:o, s:o, s:I, s:I, s:I, s:{s:s?, s:s?, s:s?, s:s?, s:s?, s:s?}}",
        "input", json_text_or_null(name),
        "format", format_name(format, info->format),
        "channels", info->channels,
        "samples", counted ? json_integer(IQF_MAX(info->samples - filled, 0)) : json_null(),
        "duration_s", json_number_or_null(counted ? (double)(info->samples + lost) / info->rate_hz : NAN),
        "rate_hz", json_number_or_null(info->rate_hz),
        "freq_hz", json_number_or_null(info->freq_hz),
        "utc", info->utc_from ? utc_format(utc, info->utc_ns) : NULL,
        "gps_week_s", json_number_or_null(info->gps_week_s),
        "full_scale", json_number_or_null(info->full_scale > 0 ? info->full_scale : NAN),
        "segments", segments,
        "gaps", gaps,
        "lost_samples", lost + filled,
        "from",
            "format", info->format_from,
            "channels", info->channels_from,
            "samples", counted ? info->samples_from : NULL,
            "rate_hz", info->rate_from,
            "freq_hz", info->freq_from,
            "utc", info->utc_from);
    /* clang-format on */
}

json_t *input_describe(const input *in)
{
    json_t *all = input_describe_recording(in->name, &in->info);
    if (in->source.type == &aligned_source &&
        json_object_set_new(all, "recordings", aligned_describe(in->source.state)) != 0) {
        json_decref(all);
        return NULL;
    }
    return all;
}
