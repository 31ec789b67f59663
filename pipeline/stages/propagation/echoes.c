#include <math.h>

#include "kernels/ops/echoes.h"
#include "pipeline/stages/propagation/tuner.h"
#include "pipeline/stages/survey/signal_clip.h"

enum { TILE_S = 8, BACKGROUND_S = 21, LEAST_FRAME = 32 };

#define FRAME_S 0.064
#define CLIP_LEAD_S 0.25
#define LEAST_GUARD_HZ 60.0

typedef struct echoes {
    tuner tuner;
    double offset_hz, freq_hz, width_hz, threshold_db, hang_s, longest_s, clip_s;
    int64_t room;

    iqf_echoes parameters;
} echoes;

static const option_spec options[] = {
    {"offset", OPTION_NUMBER, offsetof(echoes, offset_hz),
     "The transmitter's offset from the centre of the stage's input. By default it is 0.",
     .unit = "Hz", .min = -1e12, .max = 1e12},
    {"freq", OPTION_NUMBER, offsetof(echoes, freq_hz),
     "The transmitter's radio frequency, as an alternative to offset.", .unit = "Hz", .min = 0,
     .max = 1e15},
    {"width", OPTION_NUMBER, offsetof(echoes, width_hz),
     "The width of the band that is searched for echoes. The band outside it is used to recognise "
     "impulses.",
     .unit = "Hz", .fallback = "1k", .min = 50, .max = 10e3},
    {"threshold", OPTION_NUMBER, offsetof(echoes, threshold_db),
     "How far an echo must exceed the mean noise in a bin 23 Hz wide.", .unit = "dB",
     .fallback = "13", .min = 10, .max = 100},
    {"hang", OPTION_SECONDS, offsetof(echoes, hang_s),
     "The longest fade that does not end an echo.", .fallback = "0.5s", .min = 0.2, .max = 5},
    {"longest", OPTION_SECONDS, offsetof(echoes, longest_s),
     "The longest time for which an echo is followed. An event comes this long after its onset, "
     "plus up to 9 s.",
     .fallback = "20s", .min = 3, .max = 120},
    {"clip", OPTION_SECONDS, offsetof(echoes, clip_s),
     "The longest clip to keep of a meteor, from 0.25 s before its onset, with a warning if one is "
     "shortened. By default a clip runs to 0.25 s after the echo's end.",
     .min = 0.5, .max = 120},
    {"room", OPTION_INTEGER, offsetof(echoes, room),
     "The room on the device for the short clips of one block. The others are cut one by one, "
     "which is slower.",
     "samples", "2097152", 1, 1 << 26},
    {0},
};

static const text_list meteor_kinds = {(char *[]){"underdense", "overdense"}, 2};
static const text_list kinds = {(char *[]){"underdense", "overdense", "aircraft", "interference"},
                                4};

static iqf_status plan_bands(const echoes *e, double rate_hz, iqf_echoes *how)
{
    double low_hz, high_hz;
    tuner_usable(&e->tuner, 0, rate_hz, &low_hz, &high_hz);
    if (low_hz >= 0 || high_hz <= 0)
        return IQF_REFUSE("the transmitter is at the very edge of the input's band; retune");
    if (fmax(-low_hz, high_hz) < e->width_hz / 2 + LEAST_GUARD_HZ)
        return IQF_REFUSE("width is %g Hz, but here can be %.0f Hz at most, to leave a band for "
                          "telling impulses",
                          e->width_hz, 2 * (fmax(-low_hz, high_hz) - LEAST_GUARD_HZ));
    how->usable_low = (float)(low_hz / rate_hz);
    how->usable_high = (float)(high_hz / rate_hz);
    how->low = (float)(fmax(-e->width_hz / 2, low_hz) / rate_hz);
    how->high = (float)(fmin(e->width_hz / 2, high_hz) / rate_hz);
    return IQF_OK;
}

static iqf_status plan_search(void *state, const iqf_stream *in, stage_plan *plan)
{
    echoes *e = state;
    iqf_echoes *how = &e->parameters;
    const double rate_hz = in->rate_hz;
    if (FRAME_S * rate_hz < LEAST_FRAME)
        return IQF_REFUSE("the rate is %g Hz, but must be at least %g Hz", rate_hz,
                          LEAST_FRAME / FRAME_S);
    const int hop = (int)lround(FRAME_S / 4 * rate_hz), second = (int)lround(rate_hz / hop);
    *how =
        (iqf_echoes){.length = 4 * hop,
                     .hop = hop,
                     .lead = (BACKGROUND_S - TILE_S) * second,
                     .tile = TILE_S * second,
                     .second = second,
                     .hang = (int)lround(e->hang_s * rate_hz / hop),
                     .longest = (int)lround(e->longest_s * rate_hz / hop),
                     .threshold = (float)pow(10, e->threshold_db / 10),
                     .clip_lead = (int)lround(CLIP_LEAD_S * rate_hz),
                     .clip_most = isnan(e->clip_s) ? INT32_MAX : (int)lround(e->clip_s * rate_hz),
                     .clip_room = (int)e->room,
                     .rate_hz = (float)rate_hz,
                     .hop_s = (float)(hop / rate_hz),
                     .exact_rate_hz = rate_hz};
    how->frames = how->lead + how->tile + how->longest + second;
    IQF_TRY(plan_bands(e, rate_hz, how));

    plan->hop = (int64_t)how->tile * hop;
    plan->lead = (int64_t)how->lead * hop + how->length / 2;
    plan->window = (int64_t)(how->frames - 1) * hop + how->length;
    plan->tail = plan->window - plan->lead - 1;
    signal_clip_plan(plan, e->room, how->clip_lead / rate_hz);
    plan->events->record_bytes = sizeof(iqf_echo);
    plan->events->per_item = IQF_TILE_ECHOES;
    plan->events->meteor_kinds = &meteor_kinds;
    event_column *columns = plan->events->columns;
    columns[0] = (event_column){"kind", offsetof(iqf_echo, kind), &kinds, .role = ROLE_KIND};
    columns[1] = (event_column){"snr2500_db", offsetof(iqf_echo, snr2500_db)};
    columns[2] = (event_column){"doppler_hz", offsetof(iqf_echo, doppler_hz)};
    columns[3] = (event_column){"slope_hz_s", offsetof(iqf_echo, slope_hz_s)};
    columns[4] = (event_column){"valid_fraction", .is_valid_share = true};
    return IQF_OK;
}

static iqf_status open_search(void *state, iqf_device *device, const iqf_input_spec *in_spec,
                              iqf_op **op)
{
    return iqf_create_echoes(device, in_spec, &((const echoes *)state)->parameters, op);
}

static const stage_type search_step_type = {.name = "echoes",
                                            .inputs = {{"in", READS_SAMPLES}},
                                            .outputs = {{"events", IQF_EVENTS}},
                                            .plan = plan_search,
                                            .open = open_search};

static iqf_status plan_echoes(void *state, const iqf_stream *in, stage_plan *plan)
{
    echoes *e = state;
    const bool is_absolute = !isnan(e->freq_hz);
    if (is_absolute && !isnan(e->offset_hz))
        return IQF_REFUSE("give either offset or freq, but not both");
    if (is_absolute && isnan(in->input_freq_hz))
        return IQF_REFUSE("the input's centre frequency is unknown; give --freq%s, or use offset",
                          in->is_complex ? "" : ", which is 0 for direct sampling");
    for (int c = 0; c < in->channels; c++) {
        const double offset_hz = is_absolute ? e->freq_hz - in->input_freq_hz - in->offset_hz[c]
                                 : isnan(e->offset_hz) ? 0
                                                       : e->offset_hz;
        IQF_TRY(tuner_add(&e->tuner, in, (tuning){c, offset_hz}));
    }
    return tuner_plan(&e->tuner, in, fmax(1.6 * e->width_hz, 800),
                      (stage_step){&search_step_type, e}, plan);
}

static void release_echoes(void *state)
{
    tuner_release(state);
}

const stage_type echoes_stage = {
    .name = "echoes",
    .summary = "Count meteor and aircraft echoes",
    .help = "Gives an event at the onset of each echo of a distant carrier, with its `duration_s`, "
            "its peak `snr2500_db`, its `doppler_hz` and `slope_hz_s`, and its `kind`: "
            "`underdense`, `overdense` (over 1 s), `aircraft` (one event every 8 s) or "
            "`interference`. An output that ends in `.sigmf` takes each meteor's samples, and "
            "`rmob:FOLDER` their hourly counts. docs/echoes.md gives the method and its limits.",
    .example = "echoes width=500",
    .inputs = {{"in", READS_SAMPLES}},
    .outputs = {{"events", IQF_EVENTS}},
    .shares_input = true,
    .options = options,
    .state_size = sizeof(echoes),
    .plan = plan_echoes,
    .open = tuner_open,
    .release = release_echoes,
};
