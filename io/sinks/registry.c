#include "io/core/sink.h"

#include <string.h>

#include "io/core/zmq_link.h"

extern const sink_type samples_npy_sink, samples_sigmf_sink, samples_wav_sink, samples_raw_sink,
    frames_npy_sink, waterfall_sink, frames_csv_sink, events_jsonl_sink, events_csv_sink,
    events_sigmf_sink, events_clips_sink, events_occupancy_sink, samples_zmq_sink, frames_zmq_sink,
    events_zmq_sink, events_daily_sink, events_grape_sink, events_rmob_sink,
    events_transmitters_sink, events_all_txt_sink, events_wsjtx_sink, samples_audio_sink,
    frames_jsonl_sink;

static const sink_type *const sinks[] = {
    &samples_npy_sink,      &samples_sigmf_sink,       &samples_wav_sink,  &samples_raw_sink,
    &frames_npy_sink,       &waterfall_sink,           &frames_csv_sink,   &events_jsonl_sink,
    &events_occupancy_sink, &events_transmitters_sink, /* before the shorter .csv */
    &events_csv_sink,       &events_clips_sink,        &events_sigmf_sink, &samples_zmq_sink,
    &frames_zmq_sink,       &events_zmq_sink,          &events_daily_sink, &events_grape_sink,
    &events_rmob_sink,      &events_all_txt_sink,      &events_wsjtx_sink, &samples_audio_sink,
    &frames_jsonl_sink,
};

bool sink_is_address(const char *target)
{
    return text_starts_with(target, ZMQ_PREFIX) || text_starts_with(target, WSJTX_PREFIX) ||
           text_starts_with(target, AUDIO_PREFIX);
}

static bool matches(const char *target, const char *ending)
{
    if (text_starts_with(target, ZMQ_PREFIX))
        return text_starts_with(ending, ZMQ_PREFIX);
    if (text_ends_with(ending, ":") || sink_is_address(target))
        return text_starts_with(target, ending);
    return strchr(ending, '.') ? text_ends_with(target, ending) : strcmp(target, ending) == 0;
}

iqf_status sink_find(iqf_kind kind, const char *target, const sink_type **type)
{
    name_hint suitable = {.given = target};
    for (size_t i = 0; i < IQF_COUNT(sinks); i++) {
        if (sinks[i]->kind != kind)
            continue;
        for (const char *const *ending = sinks[i]->endings; *ending; ending++) {
            if (matches(target, *ending)) {
                *type = sinks[i];
                return IQF_OK;
            }
            name_hint_offer(&suitable, *ending);
        }
    }
    return IQF_REFUSE("cannot write %s to '%s'; the output must be one of: %s", kind_name(kind),
                      target, suitable.accepted);
}
