#include "io/sinks/json_records.h"

#include <math.h>
#include <stdlib.h>

#include "base/utc.h"
#include "io/core/sink.h"
#include "io/sinks/event_value.h"

#define WIDEST_RANGE_DB 140.0f

json_t *json_time(const iqf_stream *stream, double sample)
{
    const int64_t utc_ns = utc_after(stream->input_utc_ns, sample, stream->input_rate_hz);
    char text[UTC_TEXT_SIZE];
    return utc_ns == IQF_UTC_UNKNOWN ? json_null() : json_string(utc_format(text, utc_ns));
}

static json_t *json_event_value(iqf_field_type type, iqf_value value)
{
    char buffer[EVENT_VALUE_SIZE];
    const char *text = event_value_text(buffer, type, value), *end;
    if (!text || type == IQF_FIELD_TEXT || type == IQF_FIELD_UTC)
        return json_text_or_null(text);
    if (type == IQF_FIELD_BOOLEAN)
        return json_boolean(value.integer);
    return type == IQF_FIELD_INTEGER ? json_integer(value.integer)
                                     : json_real(text_to_double(text, &end));
}

json_t *json_event(const iqf_stream *stream, const iqf_value *values)
{
    json_t *event = json_object();
    for (int f = 0; f < stream->field_count; f++) {
        const iqf_field *field = &stream->fields[f];
        if (json_object_set_new(event, field->name, json_event_value(field->type, values[f])) !=
            0) {
            json_decref(event);
            return NULL;
        }
    }
    return event;
}

/* Each level becomes a byte, and those bytes Base64. */
static void encode_levels(const float *levels, int count, float floor_db, float step_db, char *text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (int first = 0; first < count; first += 3) {
        const int bytes = IQF_MIN(count - first, 3);
        uint32_t bits = 0;
        for (int i = 0; i < bytes; i++) {
            const float code = (levels[first + i] - floor_db) / step_db + 0.5f;
            bits |= (uint32_t)(code > 0 ? IQF_MIN(code, 255) : 0) << (16 - 8 * i);
        }
        for (int i = 0; i < 4; i++)
            *text++ = (char)(i <= bytes ? digits[bits >> (18 - 6 * i) & 63] : '=');
    }
    *text = '\0';
}

json_t *json_spectrum(const iqf_stream *stream, int channel, const float *levels, double first,
                      double end)
{
    float least = levels[0], most = levels[0];
    for (int64_t i = 1; i < stream->bins; i++) {
        least = IQF_MIN(least, levels[i]);
        most = IQF_MAX(most, levels[i]);
    }
    const double floor_db = floorf(IQF_MAX(least, most - WIDEST_RANGE_DB));
    const double step_db = fmax(ceil((most - floor_db) / 2.55), 1) / 100;
    char *text = iqf_calloc(stream->bins / 3 + 2, 4);
    if (!text)
        return NULL;
    encode_levels(levels, (int)stream->bins, (float)floor_db, (float)step_db, text);
    /* clang-format off */
    json_t *record = json_pack("{s:I, s:I, s:f, s:f, s:o, s:o, s:I, s:f, s:f, s:s, s:o, s:o, s:s}",
        "segment", (json_int_t)stream->segment,
        "sample", (json_int_t)llround(first),
        "time_s", stream_seconds(stream, first),
        "duration_s", (end - first) / stream->input_rate_hz,
        "utc", json_time(stream, first),
        "freq_hz", json_number_or_null(stream->input_freq_hz),
        "bins", (json_int_t)stream->bins,
        "first_bin_hz", stream->offset_hz[channel] + stream->first_bin_hz,
        "bin_hz", stream->bin_hz,
        "unit", stream->unit,
        "floor_db", json_number_or_null(floor_db),
        "step_db", json_number_or_null(step_db),
        "levels", text);
    /* clang-format on */
    free(text);
    return record;
}
