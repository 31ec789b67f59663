#include "pipeline/input/input_options.h"

#include <stdlib.h>
#include <string.h>

const option_spec input_option_table[] = {
    {"format", OPTION_TEXT, offsetof(input_options, format),
     "The input's sample format, such as cu8, cs8, cs16, cf32, rs8 or ci16_be."},
    {"rate", OPTION_NUMBER, offsetof(input_options, rate_hz), "The input's sample rate.",
     .unit = "Hz", .min = MIN_RATE_HZ, .max = MAX_RATE_HZ},
    {"freq", OPTION_NUMBER, offsetof(input_options, freq_hz), "The input's centre frequency.",
     .unit = "Hz", .min = -1e12, .max = 1e12},
    {"utc", OPTION_TEXT, offsetof(input_options, utc),
     "The time of the first sample, such as 2026-03-01T12:00:00Z. With now, a pipe is live and "
     "follows this computer's clock."},
    {"channels", OPTION_INTEGER, offsetof(input_options, channels),
     "The number of channels in the input, interleaved sample by sample.", .min = 1,
     .max = MAX_CHANNELS},
    {"full-scale", OPTION_NUMBER, offsetof(input_options, full_scale),
     "The stored value that stands for 1, such as 2048 for 12 bits held in 16.", .min = 1e-6,
     .max = 1e12},
    {"swap-iq", OPTION_SWITCH, offsetof(input_options, swap_iq),
     "Exchange I and Q, which mirrors the spectrum."},
    {"recording", OPTION_TEXT, offsetof(input_options, recording),
     "The recording to read from a SigMF archive, or the channel to read from a Digital RF "
     "folder."},
    {"align", OPTION_SWITCH, offsetof(input_options, align),
     "Take the files as simultaneous channels on one time grid, and not as parts in a row."},
    {"skip", OPTION_SECONDS, offsetof(input_options, skip_s), "Start this far into the input.",
     .fallback = "0", .min = 0, .max = 1e9},
    {"duration", OPTION_SECONDS, offsetof(input_options, duration_s),
     "Stop after this much of the input.", .min = 1e-12, .max = 1e9},
    {"realtime", OPTION_SWITCH, offsetof(input_options, realtime),
     "Play a recording at its true pace, as a radio would."},
    {"loop", OPTION_SWITCH, offsetof(input_options, loop), "Play a recording over and over."},
    {"stall", OPTION_SECONDS, offsetof(input_options, live.stall_s),
     "The run fails if a live input gives no samples for this long. With 0 it waits for ever.",
     .fallback = "5", .min = 0, .max = 1e9},
    {"reconnect", OPTION_SWITCH, offsetof(input_options, live.reconnect),
     "Open a live input again after a stall or a failure."},
    {"resync", OPTION_SECONDS, offsetof(input_options, live.resync_s),
     "A live input's time is corrected when it has drifted this far from the computer's clock.",
     .fallback = "20ms", .min = 1e-3, .max = 1e6},
    {"buffer", OPTION_SECONDS, offsetof(input_options, live.buffer_s),
     "The stages may fall this far behind a live input before samples are dropped. By default it "
     "is 1 s or more.",
     .min = 1e-6, .max = 1e6},
    {"latency", OPTION_SECONDS, offsetof(input_options, live.latency_s),
     "Live samples are gathered for this long to make a block.", .fallback = "5ms", .min = 0,
     .max = 0.1},

    /* From here on they are for radios. */
    {"gain", OPTION_TEXT, offsetof(input_options, live.radio.gain),
     "The radio's gain: a number in dB, auto, or a value for each amplifier, as in LNA=24,VGA=20."},
    {"antenna", OPTION_TEXT, offsetof(input_options, live.radio.antenna),
     "The name of the radio's antenna port."},
    {"bandwidth", OPTION_NUMBER, offsetof(input_options, live.radio.bandwidth_hz),
     "The width of the radio's analogue filter.", .unit = "Hz", .min = 1, .max = 1e12},
    {"ppm", OPTION_NUMBER, offsetof(input_options, live.radio.ppm),
     "The error of the radio's clock in parts per million, which is positive if it runs fast.",
     .min = -1000, .max = 1000},
    {"shift", OPTION_NUMBER, offsetof(input_options, live.radio.shift_hz),
     "Tune the radio this far above the centre frequency, as 125M does for an upconverter.",
     .unit = "Hz", .fallback = "0", .min = -1e12, .max = 1e12},
    {"rx", OPTION_NUMBERS, offsetof(input_options, live.radio.rx),
     "The radio's channels to read, as in 0,1.", .min = 0, .max = 1024},
    {"clock-source", OPTION_TEXT, offsetof(input_options, live.radio.clock_source),
     "The radio's frequency reference, such as external or gpsdo."},
    {"time-source", OPTION_TEXT, offsetof(input_options, live.radio.time_source),
     "The source of the pulse at which the radio's time is set to UTC, such as external or gpsdo."},
    {"settings", OPTION_TEXT, offsetof(input_options, live.radio.settings),
     "Pass these settings to the radio's driver, as in biastee=true."},
    {"stream-args", OPTION_TEXT, offsetof(input_options, live.radio.stream_args),
     "Pass these arguments to the driver's stream, as in buffers=32."},
    {"tunable", OPTION_SWITCH, offsetof(input_options, live.is_tunable),
     "Let the page of --view change the radio's frequency and gain during the run."},
    {"sweep", OPTION_TEXT, offsetof(input_options, live.radio.sweep.range),
     "Step the radio over this range of frequencies, as in 88M:108M."},
    {"dwell", OPTION_SECONDS, offsetof(input_options, live.radio.sweep.dwell_s),
     "The time to keep at each step of a sweep.", .fallback = "100ms", .min = 1e-6, .max = 1e6},
    {"settle", OPTION_SECONDS, offsetof(input_options, live.radio.sweep.settle_s),
     "The time to discard after a retune or a step of a sweep, beyond what the driver had "
     "buffered.",
     .fallback = "100ms", .min = 0, .max = 1e6},
    {0},
};

static bool describes_file(const char *key)
{
    static const char *const keys[] = {"format",   "rate",       "freq",     "utc",
                                       "channels", "full-scale", "recording"};
    for (size_t i = 0; i < IQF_COUNT(keys); i++)
        if (text_equal(key, keys[i]))
            return true;
    return false;
}

iqf_status input_options_parse(const settings *given, input_options *options)
{
    settings common = {iqf_calloc(given->count, sizeof(setting))}; /* which borrows its texts */
    if (!common.items)
        return IQF_FAILED;
    for (size_t i = 0; i < given->count; i++)
        if (!describes_file(given->items[i].key))
            common.items[common.count++] = given->items[i];
    const iqf_status status = options_parse(input_option_table, &common, options);
    free(common.items);
    if (status != IQF_OK || options->align)
        return status;
    options_release(input_option_table, options);
    return options_parse(input_option_table, given, options);
}

/* Entry `index` of a list with commas, without the spaces round it, for free(). */
static char *list_entry(const char *list, size_t index)
{
    for (size_t i = 0; i < index; i++)
        list = strchr(list, ',') + 1;
    list += strspn(list, " ");
    size_t length = strcspn(list, ",");
    while (length > 0 && list[length - 1] == ' ')
        length--;
    return text_new("%.*s", (int)length, list);
}

static iqf_status take_entry(const setting *s, size_t index, size_t count, settings *own)
{
    size_t entries = 1;
    for (const char *c = s->value; *c; c++)
        entries += *c == ',';
    if (entries != 1 && entries != count)
        return IQF_REFUSE(
            "%s has %zu values for %zu aligned files; give one for all, or one for each", s->key,
            entries, count);
    char *value = list_entry(s->value, entries == 1 ? 0 : index);
    if (!value)
        return IQF_FAILED;
    const iqf_status status = *value ? settings_put(own, s->key, value, s->origin) : IQF_OK;
    free(value);
    return status;
}

iqf_status input_options_of_file(const settings *given, size_t index, size_t count, settings *own)
{
    for (size_t i = 0; i < given->count; i++)
        if (describes_file(given->items[i].key))
            IQF_TRY(take_entry(&given->items[i], index, count, own));
    return IQF_OK;
}

iqf_status input_options_check_no_radio(const settings *given, const char *input)
{
    for (const option_spec *spec = options_find(input_option_table, "gain"); spec->name; spec++)
        if (settings_get(given, spec->name))
            return IQF_REFUSE("%s is for a radio, which '%s' is not", spec->name, input);
    return IQF_OK;
}
