#include "pipeline/stages/skim/spots.h"

#include <stdlib.h>
#include <string.h>

enum { SPOTS, NOISE, LEAST_CLOCK_SPOTS = 5 };

#define CLOCK_TOLERANCE_S 1.5 /* stations' own DTs are mostly between 0 and 1 */

enum record_column {
    SLOT,
    BITS,
    IS_SPOT = BITS + 3,
    IS_ASSISTED,
    WAS_HURRIED,
    MARGIN,
    DT,
    DRIFT,
    W50,
    POWER,
    DENSITY,
    PRESENT,
    VALID,
    RECORD_COLUMNS
};

#define INTEGER(member)                                                                            \
    {                                                                                              \
#member, offsetof(iqf_spot, member), .is_integer = true                                    \
    }
#define REAL(member)                                                                               \
    {                                                                                              \
#member, offsetof(iqf_spot, member)                                                        \
    }

void spot_records_plan(int slots, event_plan *events)
{
    *events = (event_plan){sizeof(iqf_spot),
                           .spacing = 1,
                           .per_item = (int64_t)slots * (MOST_SPOTS + 1),
                           .has_extents = true,
                           .counts_cost = true,
                           .columns = {INTEGER(slot),
                                       INTEGER(bits[0]),
                                       INTEGER(bits[1]),
                                       INTEGER(bits[2]),
                                       INTEGER(is_spot),
                                       INTEGER(is_assisted),
                                       INTEGER(was_hurried),
                                       REAL(margin_bits),
                                       REAL(dt_s),
                                       REAL(drift_hz_min),
                                       REAL(w50_hz),
                                       REAL(power),
                                       REAL(noise_density),
                                       REAL(present_share),
                                       {"valid", .is_valid_share = true}}};
}

typedef struct own_field {
    iqf_field field;
    field_role role;
} own_field;

/* clang-format off */
static const own_field spot_fields[] = {
    {{"dial_hz", IQF_FIELD_DOUBLE}},
    {{"mode", IQF_FIELD_TEXT}, ROLE_MODE}, {{"message", IQF_FIELD_TEXT}, ROLE_LABEL},
    {{"snr2500_db", IQF_FIELD_DOUBLE}}, {{"dt_s", IQF_FIELD_DOUBLE}}, {{"audio_hz", IQF_FIELD_DOUBLE}},
    {{"call", IQF_FIELD_TEXT}}, {{"locator", IQF_FIELD_TEXT}}, {{"power_dbm", IQF_FIELD_DOUBLE}},
    {{"drift_hz_min", IQF_FIELD_DOUBLE}}, {{"w50_hz", IQF_FIELD_DOUBLE}},
    {{"n0_dbfs_hz", IQF_FIELD_DOUBLE}}, {{"assisted", IQF_FIELD_BOOLEAN}},
    {{"margin_bits", IQF_FIELD_DOUBLE}},
    {{"valid_fraction", IQF_FIELD_FLOAT}, ROLE_VALID_SHARE}, {{NULL}}};
static const own_field noise_fields[] = {
    {{"dial_hz", IQF_FIELD_DOUBLE}},
    {{"mode", IQF_FIELD_TEXT}}, {{"n0_dbfs_hz", IQF_FIELD_DOUBLE}}, {{"spots", IQF_FIELD_INTEGER}},
    {{"median_dt_s", IQF_FIELD_DOUBLE}}, {{"hurried", IQF_FIELD_BOOLEAN}},
    {{"valid_fraction", IQF_FIELD_FLOAT}, ROLE_VALID_SHARE}, {{NULL}}};
/* clang-format on */

static const iqf_value *columns_of(const spot_reader *r, const iqf_value *record)
{
    return record + r->in->field_count - RECORD_COLUMNS;
}

static size_t channel_of(const spot_reader *r, const iqf_value *record)
{
    const int field = host_find_field(r->in, "channel");
    return field < 0 ? 0 : (size_t)record[field].integer;
}

static double audio_hz_of(const spot_reader *r, const iqf_value *record)
{
    const size_t channel = channel_of(r, record);
    return record[host_find_field(r->in, "offset_hz")].real - r->in->offset_hz[channel] +
           r->dials->dials[channel].centre_audio_hz;
}

static iqf_value rounded(double value, double parts)
{
    return (iqf_value){.real = round(value * parts) / parts + 0.0};
}

static iqf_value text_or_null(const char *text)
{
    return (iqf_value){.text = *text ? text : NULL};
}

/* The record's common fields, moved to this audio frequency and to the stage's own channels.
 * Returns where the others go. */
static iqf_value *place_event(const spot_reader *r, const spot_table *table,
                              const iqf_value *record, double audio_hz, iqf_value *values)
{
    const size_t channel = channel_of(r, record);
    const dial *d = &r->dials->dials[channel];
    const double offset_hz = r->in->offset_hz[channel] - d->centre_audio_hz + audio_hz;
    const double slot_s = facts_of_mode(d->mode)->slot_s;
    const int utc = host_find_field(r->in, "utc");
    const int64_t slot_ns = columns_of(r, record)[SLOT].integer * llround(1e9 * slot_s);
    const double time_s = record[host_find_field(r->in, "time_s")].real;
    const double early_s = utc >= 0 && record[utc].integer != IQF_UTC_UNKNOWN
                               ? 1e-9 * (double)(slot_ns - record[utc].integer)
                               : -remainder(time_s, slot_s);
    const int64_t later = /* than the channel's sample, but not before the input */
        IQF_MAX(llround(early_s * r->in->input_rate_hz),
                -record[host_find_field(r->in, "sample")].integer);
    for (int f = 0; f < table->common; f++) {
        const char *name = table->fields[f].name;
        values[f] = table->sources[f] < 0 ? (iqf_value){.real = NAN} : record[table->sources[f]];
        if (text_equal(name, "channel")) {
            values[f].integer = d->source;
        } else if (text_equal(name, "sample")) {
            values[f].integer += later;
        } else if (text_equal(name, "time_s")) {
            values[f] = rounded(time_s + (double)later / r->in->input_rate_hz, 1e9);
        } else if (text_equal(name, "duration_s")) {
            values[f].real = slot_s;
        } else if (text_equal(name, "utc") && values[f].integer != IQF_UTC_UNKNOWN) {
            values[f].integer = slot_ns;
        } else if (text_equal(name, "offset_hz")) {
            values[f] = rounded(offset_hz, 1000);
        } else if (text_equal(name, "freq_hz")) {
            const double hz = values[f].real + audio_hz - audio_hz_of(r, record);
            values[f] = rounded(isnan(hz) ? d->hz + audio_hz : hz, 1000);
        }
    }
    return values + table->common;
}

static iqf_value density_of(const spot_reader *r, const iqf_value *columns)
{
    return rounded(
        10 * log10(fmax(stage_level_gain(r->in) * columns[DENSITY].real, IQF_POWER_FLOOR)), 100);
}

static iqf_value valid_share_of(const iqf_value *columns)
{
    return (iqf_value){.real = fmin(columns[PRESENT].real, columns[VALID].real)};
}

static bool read_message(const spot_reader *r, const iqf_value *record, message_text *message)
{
    const size_t channel = channel_of(r, record);
    bit_string bits = {0};
    for (int i = 0; i < 3; i++)
        bits.words[i / 2] |= (uint64_t)(uint32_t)columns_of(r, record)[BITS + i].integer
                             << i % 2 * 32;
    return message_of_bits(r->dials->dials[channel].mode, &bits, &r->books[channel], message);
}

static iqf_status give_spot(const spot_reader *r, const iqf_value *record, const message_text *m,
                            const host_output *output)
{
    const iqf_mode mode = r->dials->dials[channel_of(r, record)].mode;
    const mode_facts *facts = facts_of_mode(mode);
    const iqf_value *columns = columns_of(r, record);
    const iqf_value audio_hz =
        rounded(audio_hz_of(r, record) + facts->stated_tone / facts->symbol_s, 100);
    const iqf_value own[] = {
        {.real = r->dials->dials[channel_of(r, record)].hz},
        {.text = facts->name},
        {.text = m->text},
        rounded(10 * log10(columns[POWER].real / columns[DENSITY].real / 2500), 10),
        rounded(columns[DT].real, 1000),
        audio_hz,
        text_or_null(m->call),
        text_or_null(m->locator),
        {.real = m->power_dbm},
        rounded(columns[DRIFT].real, 100),
        rounded(columns[W50].real, 1000),
        density_of(r, columns),
        columns[IS_ASSISTED],
        rounded(columns[MARGIN].real, 10),
        valid_share_of(columns)};
    iqf_value values[MOST_SPOT_FIELDS];
    memcpy(place_event(r, &r->tables[SPOTS], record, audio_hz.real, values), own, sizeof own);
    return output->give(output, (host_event){values, .output = SPOTS});
}

/* FT4's slots are too short to show which way a large error goes. */
static void tell_of_slot(spot_reader *r, const iqf_value *record, iqf_mode mode, int spots)
{
    const iqf_value *columns = columns_of(r, record);
    const char *id = record[host_find_field(r->in, "stage")].text;
    const double error_s = columns[DT].real;
    if (spots >= LEAST_CLOCK_SPOTS && fabs(error_s) > CLOCK_TOLERANCE_S &&
        (r->told_clock_s == 0 ||
         (mode != IQF_FT4 && fabs(error_s - r->told_clock_s) > CLOCK_TOLERANCE_S))) {
        iqf_log(
            IQF_LOG_WARNING,
            "stage %s: the input's clock is about %.1f s %s, by the median DT of %d %s stations; "
            "they are decoded all the same",
            id, fabs(error_s), error_s > 0 ? "fast" : "slow", spots, facts_of_mode(mode)->name);
        r->told_clock_s = error_s;
    }
    if (columns[WAS_HURRIED].integer && !r->has_told_of_hurry)
        iqf_log(IQF_LOG_WARNING,
                "stage %s: to keep up with the radio, it is searching some slots less deeply; "
                "their rows "
                "of noise are marked as hurried",
                id);
    r->has_told_of_hurry |= columns[WAS_HURRIED].integer;
}

/* Every call of a slot can name a hash in that slot, whichever was decoded first. */
static void learn_calls(spot_reader *r, const iqf_value *last)
{
    const size_t channel = channel_of(r, last);
    const int64_t slot = columns_of(r, last)[SLOT].integer;
    const double slot_s = facts_of_mode(r->dials->dials[channel].mode)->slot_s;
    call_book_keep(&r->books[channel], slot - (int64_t)(r->recall_s / slot_s), slot);
    for (int i = 0; i < r->held_count; i++) {
        message_text m;
        if (!read_message(r, r->held[i], &m) || columns_of(r, r->held[i])[IS_ASSISTED].integer)
            continue;
        for (size_t k = 0; k < IQF_COUNT(m.spelled) && *m.spelled[k]; k++)
            call_book_add(&r->books[channel], m.spelled[k], slot);
    }
}

static iqf_status end_slot(spot_reader *r, const iqf_value *record, const host_output *output)
{
    const iqf_value *columns = columns_of(r, record);
    const iqf_mode mode = r->dials->dials[channel_of(r, record)].mode;
    learn_calls(r, record);
    int spots = 0;
    for (int i = 0; i < r->held_count; i++) {
        message_text m;
        for (int f = 0; f < r->in->field_count;
             f++) /* a held record's text is gone, and was this */
            if (r->in->fields[f].type == IQF_FIELD_TEXT)
                r->held[i][f] = record[f];
        if (!read_message(r, r->held[i], &m))
            continue;
        IQF_TRY(give_spot(r, r->held[i], &m, output));
        spots++;
    }
    r->held_count = 0;
    tell_of_slot(r, record, mode, spots);
    const iqf_value own[] = {{.real = r->dials->dials[channel_of(r, record)].hz},
                             {.text = facts_of_mode(mode)->name},
                             density_of(r, columns),
                             {.integer = spots},
                             rounded(spots ? columns[DT].real : NAN, 100),
                             columns[WAS_HURRIED],
                             valid_share_of(columns)};
    iqf_value values[MOST_SPOT_FIELDS];
    memcpy(place_event(r, &r->tables[NOISE], record, 0, values), own, sizeof own);
    return output->give(output, (host_event){values, .output = NOISE});
}

static iqf_status take_record(void *state, int input, host_event event, const host_output *output)
{
    spot_reader *r = state;
    if (!columns_of(r, event.values)[IS_SPOT].integer)
        return end_slot(r, event.values, output);
    if (r->held_count < MOST_SPOTS)
        memcpy(r->held[r->held_count++], event.values, r->in->field_count * sizeof *event.values);
    return IQF_OK;
}

static void add_field(spot_table *table, iqf_field field, field_role role, int source)
{
    const int f = table->roles.count++;
    table->fields[f] = field;
    table->of_field[f] = role;
    table->sources[f] = source;
}

static void lay_out(const spot_reader *r, spot_table *table, const own_field *own, iqf_stream *out)
{
    const iqf_stream *in = r->in;
    table->roles = (event_roles){table->of_field, .has_several_bands = true, .late_s = r->late_s};
    static const char *const keys[][5] = {[SPOTS] = {"channel", "dial_hz", "mode", "message"},
                                          [NOISE] = {"channel", "dial_hz", "mode"}};
    const bool has_one_channel = r->stage_input->channels == 1;
    table->roles.key_fields = keys[table - r->tables] + has_one_channel;
    table->roles.series_fields = 3 - has_one_channel;
    for (int f = 0; f < in->field_count - RECORD_COLUMNS; f++) {
        if (!text_equal(in->fields[f].name, "channel") || !has_one_channel)
            add_field(table, in->fields[f], ROLE_NONE, f);
        if (text_equal(in->fields[f].name, "offset_hz") && host_find_field(in, "freq_hz") < 0 &&
            !isnan(r->dials->dials->hz))
            add_field(table, (iqf_field){"freq_hz", IQF_FIELD_DOUBLE}, ROLE_NONE, -1);
    }
    for (table->common = table->roles.count; own->field.name; own++)
        add_field(table, own->field, own->role, -1);
    out->channels = r->stage_input->channels;
    out->offset_hz = r->stage_input->offset_hz;
    out->fields = table->fields;
    out->field_count = table->roles.count;
    out->roles = &table->roles;
}

static iqf_status plan_reader(void *state, const iqf_stream *in, stage_plan *plan)
{
    static const host_stage on_host = {take_record};
    spot_reader *r = state;
    r->in = in;
    r->books = iqf_calloc(r->dials->count, sizeof *r->books);
    r->held = iqf_calloc(MOST_SPOTS, sizeof *r->held);
    lay_out(r, &r->tables[SPOTS], spot_fields, &plan->out[SPOTS]);
    lay_out(r, &r->tables[NOISE], noise_fields, &plan->out[NOISE]);
    plan->host = &on_host;
    return r->books && r->held ? IQF_OK : IQF_FAILED;
}

const stage_type spot_reader_type = {.name = "spots",
                                     .inputs = {{"records", READS_EVENTS}},
                                     .outputs = {SPOT_OUTPUTS},
                                     .plan = plan_reader};

void spot_reader_release(spot_reader *reader)
{
    free(reader->books);
    free(reader->held);
}
