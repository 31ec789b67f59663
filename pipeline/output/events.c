#include "pipeline/output/events.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/utc.h"
#include "kernels/ops/signal.h"

static int compare_events(const void *first, const void *second)
{
    const iqf_event *a = first, *b = second;
    if (a->index != b->index)
        return a->index > b->index ? 1 : -1;
    return a->channel != b->channel ? a->channel - b->channel
                                    : (a->rank > b->rank) - (a->rank < b->rank);
}

void events_sort(const port *from, void *records, int64_t count)
{
    qsort(records, count, from->events->record_bytes, compare_events);
}

static iqf_value decode_column(const event_column *column, const char *record)
{
    if (column->is_double)
        return (iqf_value){.real = *(const double *)(record + column->offset)};
    union {
        float real;
        int32_t integer;
    } stored;
    memcpy(&stored, record + column->offset, sizeof stored);
    if (column->names)
        return (iqf_value){.text = column->names->items[stored.integer]};
    return column->is_integer ? (iqf_value){.integer = stored.integer}
                              : (iqf_value){.real = stored.real};
}

void events_fill(const port *from, const event_origin *origin, const event_place *place,
                 const void *record, iqf_value *values)
{
    const event_table *table = &from->table;
    const iqf_stream *out = origin->stream;
    const double offset_hz = out->offset_hz[place->channel] + place->offset_hz;
    const iqf_value common[COMMON_FIELD_COUNT] = {
        [FIELD_SAMPLE].integer = place->sample,
        [FIELD_TIME].real = (double)place->sample / out->input_rate_hz + place->time_offset_s,
        [FIELD_UTC].integer = place->utc_ns,
        [FIELD_DURATION].real = place->duration_s,
        [FIELD_STAGE].text = from->node->id,
        [FIELD_CHANNEL].integer = place->channel,
        [FIELD_OFFSET].real = offset_hz,
        [FIELD_FREQ].real = out->input_freq_hz + offset_hz,
        [FIELD_SEGMENT].integer = out->segment,
        [FIELD_FLAW].text = table->has_common[FIELD_FLAW]
                                ? flaw_log_find(origin->flaws, place->sample, place->covered)
                                : NULL,
    };
    for (int f = 0; f < COMMON_FIELD_COUNT; f++)
        if (table->has_common[f])
            *values++ = common[f];
    for (int c = 0; c < event_column_count(from->events); c++) {
        const event_column *column = &from->events->columns[c];
        if (column->is_valid_share)
            values[c].real = flaw_log_valid_share(origin->flaws, place->sample, place->covered);
        else
            values[c] = decode_column(column, record);
    }
}

event_place events_place(const port *from, const event_origin *origin, const void *record)
{
    const iqf_event *event = record;
    const iqf_stream *in = from->node->origin->in;
    const double rate_hz = origin->stream->input_rate_hz;
    double within =
        in->start_sample + (double)(event->index - origin->first_index) * in->step_samples;
    /* Removing a filter's delay can put the first window before the segment. */
    const double period = from->events->period * in->step_samples;
    if (period > 0 && within < -0.5)
        within += ceil((-0.5 - within) / period) * period;
    const double sample = (double)origin->first_sample + fmax(floor(within + 0.5), 0);
    const iqf_extent *extent = from->events->has_extents ? record : NULL;
    const double length = extent ? extent->length : (double)from->events->span;
    double covered = length * in->step_samples, duration_s = length / in->rate_hz;
    if (in->kind == IQF_FRAMES) { /* the last row can be short, and so can one that covers all */
        const double left = origin->end_sample - (double)origin->first_sample - within;
        covered = covered > 0 ? fmin(covered, left) : left;
        duration_s = covered / rate_hz;
    }
    const clock_entry *clock = clock_log_find(origin->clocks, (int64_t)sample, NULL);
    return (event_place){.sample = (int64_t)sample,
                         .covered = llround(covered),
                         .utc_ns = utc_after(clock->utc_ns, sample, rate_hz),
                         .time_offset_s = clock->time_offset_s,
                         .duration_s = duration_s,
                         .channel = event->channel,
                         .offset_hz = extent ? extent->offset_hz : 0};
}
