#include "cli/viewers/actions/audio_chain.h"

#include <math.h>

enum { NFM, WFM, AM, USB, LSB, CW, RAW };
static const char *const mode_names[] = {"nfm", "wfm", "am", "usb", "lsb", "cw", "raw", NULL};

static const struct {
    double rate_hz, least_width_hz, most_width_hz;
} modes[] = {
    [NFM] = {48e3, 2e3, 43e3}, [WFM] = {240e3, 50e3, 216e3}, [AM] = {48e3, 1e3, 43e3},
    [USB] = {12e3, 200, 5e3},  [LSB] = {12e3, 200, 5e3},     [CW] = {12e3, 50, 1e3},
};

/* FM's level is set by its deviation, so its AGC has little to add, and leaves pauses quiet. */
static void add_demodulator(run_line *line, form *f, int mode, double width_hz)
{
    const bool squelches = form_is_set(f, "squelch");
    if (squelches && mode < USB)
        run_line_add_stage(line, "squelch");
    if (mode == NFM)
        run_line_add_stage(line,
                           "demod mode=fm deviation=%g | dcblock length=480 | fir cutoff=4k | "
                           "agc gain=12",
                           width_hz / 5);
    else if (mode == WFM)
        run_line_add_stage(line,
                           "demod mode=stereo deemphasis=%gus | resample rate=48k | dcblock "
                           "length=4800 | agc gain=6 decay=20",
                           form_number(f, "deemphasis_us", 25, 100));
    else if (mode == AM)
        run_line_add_stage(line, "demod mode=am | agc decay=20");
    else
        run_line_add_stage(line, "demod mode=%s bandwidth=%g | %sresample rate=48k | agc",
                           mode_names[mode], width_hz, squelches ? "squelch | " : "");
}

void audio_chain_add(run_line *line, form *f, double rate_hz)
{
    const int mode = form_choice(f, "mode", mode_names);
    if (mode == RAW) {
        run_line_add_stage(line, "%sagc", rate_hz == 48e3 ? "" : "resample rate=48k | ");
        return;
    }
    const double offset_hz = form_number(f, "offset_hz", -rate_hz / 2, rate_hz / 2);
    const double width_hz =
        round(form_number(f, "width_hz", modes[mode].least_width_hz, modes[mode].most_width_hz));
    char cutoff[32] = "";
    if (mode < USB)
        snprintf(cutoff, sizeof cutoff, " cutoff=%g", fmin(width_hz / 2, floor(0.45 * rate_hz)));
    run_line_add_stage(line, "ddc offset=%lld rate=%gk%s", (long long)offset_hz,
                       modes[mode].rate_hz / 1e3, cutoff);
    add_demodulator(line, f, mode, width_hz);
}

void audio_chain_stream(run_line *line, double rate_hz)
{
    run_line_add_flag(line, "output", "-");
    run_line_add_flag(line, "out-format", "rs16");
    run_line_add_flag(line, "device", "cpu");
    run_line_add_number(line, "block", fmin(ceil(rate_hz / 50), 1 << 18));
}
