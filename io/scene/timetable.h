/* What a keyed transmitter does over a cycle that repeats: steady tones, one after another. The
 * phase never jumps, and each change of amplitude is a raised cosine centred on its instant. */
#ifndef IQF_SCENE_TIMETABLE_H
#define IQF_SCENE_TIMETABLE_H

#include "io/scene/chunk.h"

/* No entry may be shorter. */
#define TIMETABLE_EDGE_S 5e-3

enum { MAX_TIMETABLE_ENTRIES = 512 };

typedef struct keyed_tone {
    double amplitude, freq_hz;
} keyed_tone;

typedef struct timetable_entry {
    keyed_tone tone;
    double start_s, end_s;
    double turns; /* the phase at its start */
} timetable_entry;

/* All zero is an empty one. */
typedef struct timetable {
    timetable_entry entries[MAX_TIMETABLE_ENTRIES];
    int count;
    double length_s, turns; /* so far, and in the end of the whole cycle */
} timetable;

/* The caller sees to it that there is room. */
void timetable_add(timetable *self, keyed_tone tone, double duration_s);

/* Writes `count` samples, of which the first lies `from_s` after the start of some cycle. */
void timetable_render(const timetable *self, double from_s, double rate_hz, int count, chunk *out);

#endif
