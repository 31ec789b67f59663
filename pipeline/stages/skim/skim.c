/* A tuner cuts out the bands, the device decodes their slots, and the host turns bits into text. */
#include "pipeline/stages/skim/spots.h"

typedef struct skim {
    tuner tuner;
    dial_list dials;
    double recall_s;
    int64_t depth;

    iqf_skim parameters;
    spot_reader reader;
} skim;

static const option_spec options[] = {
    {"mode", OPTION_TEXT, offsetof(skim, dials.modes), "The modes to decode, separated by commas.",
     .fallback = "ft8,ft4,wspr"},
    {"dial", OPTION_NUMBERS, offsetof(skim, dials.given_hz),
     "The dial frequencies on which to decode those modes. By default each mode is decoded on all "
     "of "
     "its standard ones that the input covers.",
     .unit = "Hz", .min = 0, .max = 1e15},
    {"depth", OPTION_INTEGER, offsetof(skim, depth),
     "How hard to search. Each step takes about four times as long. By default it is 2 on a CPU "
     "and 3 "
     "on a GPU.",
     .min = 1, .max = 3},
    {"recall", OPTION_SECONDS, offsetof(skim, recall_s),
     "For how long a call that was heard may name a hash, or help to decode a later slot. With 0, "
     "each slot stands alone.",
     .fallback = "30m", .min = 0, .max = 86400},
    {0},
};

/* A recording's items hold its longest slot, which keeps its spots in order and its batches full.
 * On a stream they are the shortest, so that no spot waits for another mode's. */
static iqf_status plan_slots(void *state, const iqf_stream *in, stage_plan *plan)
{
    skim *s = state;
    double shortest_s = INFINITY, longest_s = 0;
    for (const dial *d = s->dials.dials; d < s->dials.dials + s->dials.count; d++) {
        shortest_s = fmin(shortest_s, facts_of_mode(d->mode)->slot_s);
        longest_s = fmax(longest_s, facts_of_mode(d->mode)->slot_s);
    }
    const double cycle_s = in->is_recording ? longest_s : shortest_s;
    s->reader.late_s = longest_s - cycle_s;
    stage_follow_slots(plan, in, llround(1e9 * cycle_s), 1);
    plan->slots.before = llround((SKIM_EARLY_S + longest_s - cycle_s) * in->rate_hz);
    plan->window += plan->slots.before + llround(SKIM_LATE_S * in->rate_hz);
    plan->tail = plan->window - 1;
    plan->is_chief_step = true;
    plan->memory_s = s->recall_s;
    s->parameters = (iqf_skim){
        s->dials.bands,           in->rate_hz, cycle_s, plan->hop, plan->window, s->recall_s,
        (int)IQF_MAX(s->depth, 0)};
    plan->out->kind = IQF_EVENTS;
    spot_records_plan((int)(cycle_s / shortest_s), plan->events);
    plan->next = (stage_step){&spot_reader_type, &s->reader};
    return IQF_OK;
}

static iqf_status open_slots(void *state, iqf_device *device, const iqf_input_spec *in_spec,
                             iqf_op **op)
{
    return iqf_create_skim(device, in_spec, &((const skim *)state)->parameters, op);
}

static const stage_type slots_step_type = {.name = "slots",
                                           .inputs = {{"in", READS_SAMPLES}},
                                           .outputs = {{"records", IQF_EVENTS}},
                                           .plan = plan_slots,
                                           .open = open_slots};

static iqf_status plan_skim(void *state, const iqf_stream *in, stage_plan *plan)
{
    skim *s = state;
    IQF_TRY(dials_find(&s->dials, in, &s->tuner));
    s->reader = (spot_reader){&s->dials, in, s->recall_s};
    double widest_hz = 0;
    for (size_t i = 0; i < s->dials.count; i++)
        widest_hz = fmax(widest_hz, skim_width_hz(s->dials.dials[i].mode));
    return tuner_plan(&s->tuner, in, widest_hz, (stage_step){&slots_step_type, s}, plan);
}

static void release_skim(void *state)
{
    skim *s = state;
    tuner_release(&s->tuner);
    dials_free(&s->dials);
    spot_reader_release(&s->reader);
}

const stage_type skim_stage = {
    .name = "skim",
    .summary = "Decode every FT8, FT4 and WSPR station",
    .help = "Gives an event for each message in each slot of UTC, with its text as WSJT-X prints "
            "it, its "
            "sender, and its SNR, DT, frequency, drift and Doppler spread. The output `noise` has "
            "a row "
            "for each band and slot, whether or not anything was decoded. Real samples at up to "
            "192 kS/s "
            "are a receiver's upper-sideband audio, whose dial is `--freq`. An input with no time "
            "starts "
            "at a slot's start. docs/skimming.md gives the outputs, the method and its limits.",
    .example = "skim mode=ft8,ft4 dial=14074k,14080k",
    .inputs = {{"in", READS_SAMPLES}},
    .outputs = {SPOT_OUTPUTS},
    .works_in_bursts = true,
    .shares_input = true,
    .options = options,
    .state_size = sizeof(skim),
    .plan = plan_skim,
    .open = tuner_open,
    .release = release_skim,
};
