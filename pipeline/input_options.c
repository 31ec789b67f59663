#include "pipeline/input_options.h"

const option_spec input_option_table[] = {
    {"format", OPTION_TEXT, offsetof(input_options, format),
     "the sample format, such as cu8, cs8, cs16, cf32, rs8 or ci16_be"},
    {"rate", OPTION_NUMBER, offsetof(input_options, rate_hz), "samples a second", .unit = "Hz",
     .min = MIN_RATE_HZ, .max = MAX_RATE_HZ},
    {"freq", OPTION_NUMBER, offsetof(input_options, freq_hz), "the centre frequency", .unit = "Hz",
     .min = -1e12, .max = 1e12},
    {"utc", OPTION_TEXT, offsetof(input_options, utc),
     "the time of the first sample, such as 2026-03-01T12:00:00Z"},
    {"channels", OPTION_INTEGER, offsetof(input_options, channels),
     "channels, interleaved sample by sample", .min = 1, .max = MAX_CHANNELS},
    {"full-scale", OPTION_NUMBER, offsetof(input_options, full_scale),
     "the stored value that stands for 1, such as 2048 for 12 bits held in 16", .min = 1e-6,
     .max = 1e12},
    {"swap-iq", OPTION_SWITCH, offsetof(input_options, swap_iq),
     "exchange I and Q, which mirrors the spectrum"},
    {"recording", OPTION_TEXT, offsetof(input_options, recording),
     "which recording of a SigMF archive to read"},
    {"skip", OPTION_SECONDS, offsetof(input_options, skip_s), "start this far into the input",
     .fallback = "0", .min = 0, .max = 1e9},
    {"duration", OPTION_SECONDS, offsetof(input_options, duration_s),
     "stop after this much of the input", .min = 1e-12, .max = 1e9},
    {"realtime", OPTION_SWITCH, offsetof(input_options, realtime),
     "play a recording at its true pace, as a radio would"},
    {"loop", OPTION_SWITCH, offsetof(input_options, loop), "play a recording over and over"},
    {"stall", OPTION_SECONDS, offsetof(input_options, live.stall_s),
     "how long a live input may give nothing; 0 for ever", .fallback = "5", .min = 0, .max = 1e9},
    {"reconnect", OPTION_SWITCH, offsetof(input_options, live.reconnect),
     "after a stall or a failure, open a live input again"},
    {"resync", OPTION_SECONDS, offsetof(input_options, live.resync_s),
     "how far a live input's time may drift from this computer's before it is corrected",
     .fallback = "20ms", .min = 1e-3, .max = 1e6},
    {"buffer", OPTION_SECONDS, offsetof(input_options, live.buffer_s),
     "how far behind a live input the stages may fall; by default 1 s or more", .min = 1e-6,
     .max = 1e6},
    {"latency", OPTION_SECONDS, offsetof(input_options, live.latency_s),
     "how long live samples are gathered for a block", .fallback = "5ms", .min = 0, .max = 0.1},

    /* From here on they are for radios. */
    {"gain", OPTION_TEXT, offsetof(input_options, live.radio.gain),
     "in dB, or auto, or by element as in LNA=24,VGA=20"},
    {"antenna", OPTION_TEXT, offsetof(input_options, live.radio.antenna), "the radio's input"},
    {"bandwidth", OPTION_NUMBER, offsetof(input_options, live.radio.bandwidth_hz),
     "of the radio's filter", .unit = "Hz", .min = 1, .max = 1e12},
    {"ppm", OPTION_NUMBER, offsetof(input_options, live.radio.ppm),
     "by how much the radio's clock is fast", .min = -1000, .max = 1000},
    {"shift", OPTION_NUMBER, offsetof(input_options, live.radio.shift_hz),
     "tune this much above freq: 125M for an upconverter", .unit = "Hz", .fallback = "0",
     .min = -1e12, .max = 1e12},
    {"rx", OPTION_NUMBERS, offsetof(input_options, live.radio.rx),
     "which of the radio's channels, as in 0,1", .min = 0, .max = 1024},
    {"settings", OPTION_TEXT, offsetof(input_options, live.radio.settings),
     "the driver's own, as in biastee=true"},
    {"stream-args", OPTION_TEXT, offsetof(input_options, live.radio.stream_args),
     "the driver's own for its stream, as in buffers=32"},
    {"sweep", OPTION_TEXT, offsetof(input_options, live.radio.sweep.range),
     "step the radio over a range, as in 88M:108M"},
    {"dwell", OPTION_SECONDS, offsetof(input_options, live.radio.sweep.dwell_s),
     "at each step of a sweep", .fallback = "100ms", .min = 1e-6, .max = 1e6},
    {"settle", OPTION_SECONDS, offsetof(input_options, live.radio.sweep.settle_s),
     "what to discard after each step", .fallback = "100ms", .min = 0, .max = 1e6},
    {0},
};

iqf_status input_options_check_no_radio(const settings *given, const char *input)
{
    for (const option_spec *spec = options_find(input_option_table, "gain"); spec->name; spec++)
        if (settings_get(given, spec->name))
            return IQF_REFUSE("%s is for a radio, which '%s' is not", spec->name, input);
    return IQF_OK;
}
