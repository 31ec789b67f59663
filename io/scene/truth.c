#include "io/scene/truth.h"

#include <math.h>

#include "io/scene/random.h"

/* Leaves out a value that is NaN. Returns false when memory runs out. */
static bool put_number(json_t *object, const char *key, double value)
{
    return isnan(value) || json_object_set_new(object, key, json_real(value)) == 0;
}

static bool put_remarks(json_t *note, const remark *remarks)
{
    for (const remark *r = remarks; r < remarks + MAX_REMARKS && r->key; r++)
        if (r->text ? json_object_set_new(note, r->key, json_string(r->text)) != 0
                    : !put_number(note, r->key, r->number))
            return false;
    return true;
}

static double unless_zero(double value)
{
    return value != 0 ? value : NAN;
}

static bool put_drift(json_t *note, const drift *d)
{
    return put_number(note, "iqflow:drift_hz_min", unless_zero(d->hz_per_minute)) &&
           put_number(note, "iqflow:wander_hz", unless_zero(d->wander_hz)) &&
           put_number(note, "iqflow:wander_period_s", d->wander_hz != 0 ? d->wander_period_s : NAN);
}

static bool put_own_remark(json_t *note, const emitter *source, int64_t number)
{
    char text[REMARK_SIZE];
    if (!source->type->describe_burst)
        return true;
    const char *key =
        source->type->describe_burst(source->state, random_bits(source->key, number), text);
    return json_object_set_new(note, key, json_string(text)) == 0;
}

static json_t *describe_burst(const emitter *source, int64_t number, burst on, double freq_hz)
{
    const waveform_facts *facts = &source->facts;
    const double centre_hz = isnan(freq_hz) ? 0 : freq_hz;
    const frequency_range band = emitter_band(source, (double)on.start / source->rate_hz,
                                              (double)(on.start + on.length) / source->rate_hz);
    json_t *note =
        json_pack("{sI sI sf sf ss ss}", "core:sample_start", (json_int_t)on.start,
                  "core:sample_count", (json_int_t)on.length, "core:freq_lower_edge",
                  centre_hz + band.low_hz, "core:freq_upper_edge", centre_hz + band.high_hz,
                  "core:label", source->type->name, "iqflow:family", source->type->family);
    if (note && put_number(note, "iqflow:offset_hz", source->offset_hz) &&
        put_number(note, "iqflow:bandwidth_hz", facts->bandwidth_hz) &&
        put_number(note, "iqflow:level_dbfs", source->level_dbfs) &&
        put_number(note, "iqflow:snr_db", source->snr_db) &&
        put_number(note, "iqflow:symbol_rate_hz", unless_zero(facts->symbol_rate_hz)) &&
        put_number(note, "iqflow:snr_bandwidth_hz", unless_zero(facts->snr_bandwidth_hz)) &&
        put_drift(note, &source->drift) && put_remarks(note, facts->remarks) &&
        put_own_remark(note, source, number))
        return note;
    json_decref(note);
    return NULL;
}

/* An emitter's first burst that has no annotation yet. */
typedef struct pending {
    int64_t number;
    burst on;
} pending;

static size_t earliest(const pending *next, size_t count)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        if (next[i].on.start < next[best].on.start)
            best = i;
    return best;
}

iqf_status scene_annotate(const scene *self, double freq_hz, json_t *annotations)
{
    if (self->emitter_count == 0)
        return IQF_OK;
    pending next[MAX_EMITTERS];
    for (size_t i = 0; i < self->emitter_count; i++)
        next[i] = (pending){0, emitter_burst(self->emitters[i], 0)};
    for (;;) {
        const size_t i = earliest(next, self->emitter_count);
        burst on = next[i].on;
        if (on.start >= self->samples)
            return IQF_OK;
        if (json_array_size(annotations) == MAX_SCENE_ANNOTATIONS) {
            iqf_log(IQF_LOG_WARNING,
                    "the scene has more bursts than the limit of %d annotations; those from "
                    "%g s on are sent, but not annotated",
                    MAX_SCENE_ANNOTATIONS, (double)on.start / self->rate_hz);
            return IQF_OK;
        }
        on.length = IQF_MIN(on.length, self->samples - on.start);
        if (json_array_append_new(
                annotations, describe_burst(self->emitters[i], next[i].number, on, freq_hz)) != 0)
            return IQF_FAIL("out of memory for the scene's annotations");
        next[i].on = emitter_burst(self->emitters[i], ++next[i].number);
    }
}
