#include "io/scene/timetable.h"

#include <math.h>
#include <stdbool.h>

#include "io/scene/oscillator.h"

void timetable_add(timetable *self, keyed_tone tone, double duration_s)
{
    const double end_s = self->length_s + duration_s;
    self->entries[self->count++] = (timetable_entry){tone, self->length_s, end_s, self->turns};
    self->length_s = end_s;
    self->turns = remainder(self->turns + tone.freq_hz * duration_s, 1);
}

/* Searches from entry `index`, since one sample nearly always has the entry of the last. */
static int find_entry(const timetable *self, int index, double time_s)
{
    if (time_s < self->entries[index].start_s)
        index = 0;
    while (index + 1 < self->count && time_s >= self->entries[index].end_s)
        index++;
    return index;
}

static double amplitude_at(const timetable *self, int index, double time_s)
{
    const timetable_entry *entry = &self->entries[index];
    const double since_s = time_s - entry->start_s, until_s = entry->end_s - time_s;
    const bool is_early = since_s < until_s;
    const double edge_s = is_early ? since_s : until_s, own = entry->tone.amplitude;
    if (edge_s >= TIMETABLE_EDGE_S / 2)
        return own;
    const int neighbour = (index + (is_early ? self->count - 1 : 1)) % self->count;
    const double other = self->entries[neighbour].tone.amplitude;
    return (own + other + (own - other) * sin(M_PI * edge_s / TIMETABLE_EDGE_S)) / 2;
}

void timetable_render(const timetable *self, double from_s, double rate_hz, int count, chunk *out)
{
    float amplitudes[CHUNK_SIZE];
    for (int i = 0, index = 0; i < count; i++) {
        const double now_s = from_s + i / rate_hz, cycles = floor(now_s / self->length_s);
        const double time_s = now_s - cycles * self->length_s;
        index = find_entry(self, index, time_s);
        const timetable_entry *entry = &self->entries[index];
        const double turns =
            cycles * self->turns + entry->turns + entry->tone.freq_hz * (time_s - entry->start_s);
        out->re[i] = (float)(turns - rint(turns));
        amplitudes[i] = (float)amplitude_at(self, index, time_s);
    }
    oscillator_from_turns(out, count);
    chunk_scale(out, amplitudes, count);
}
