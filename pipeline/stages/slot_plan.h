/* Items that follow the clock. UTC is cut into slots, counted from 1970, and a fixed number of them
 * make a cycle. The engine starts each item's window by the start of a cycle. */
#ifndef IQF_SLOT_PLAN_H
#define IQF_SLOT_PLAN_H

#include "base/status.h"

/* All zero is for a stage that does not follow the clock. */
typedef struct slot_plan {
    int64_t slot_ns;
    int count;      /* in a cycle */
    int64_t before; /* samples by which a window starts ahead of its cycle */
} slot_plan;

/* The slots of one cycle that belong to a channel. The first is -1 if none does. */
typedef struct slot_turn {
    int first, count;
} slot_turn;

/* How a channel's turn went. */
typedef struct turn_outcome {
    const char *stage_id;
    int channel;
    const void *record;   /* the operation's; NULL if it had no samples */
    float valid, clipped; /* shares of its samples */
    bool is_retuned;      /* the input's centre is not the one that was planned for */
} turn_outcome;

/* Makes an output a log, with exactly one row for each channel in each of its turns, whatever
 * happens to the input. The index of each record is then the number of its turn's first slot. The
 * output's columns point into the rows, and the first names the channel. */
typedef struct row_plan {
    slot_turn (*turn)(const void *state, int channel, int64_t cycle);
    /* Fills in a row, and returns its frequency from the channel's centre. */
    double (*make_row)(void *state, const turn_outcome *outcome, void *row);
    size_t row_bytes;
    void *state;
} row_plan;

#endif
