/* What can happen between two samples of an input. */
#ifndef IQF_INPUT_BREAK_H
#define IQF_INPUT_BREAK_H

#include <stdbool.h>
#include <stdint.h>

/* Recorders take their times from the computer's clock, which jitters by about this much. */
#define CLOCK_SLACK_S 0.01

/* A place where the samples do not simply go on. */
typedef struct input_break {
    int64_t at;      /* stored samples before it */
    int64_t lost;    /* samples that are known to be missing there */
    bool is_adrift;  /* an unknown number is missing too */
    bool is_retuned; /* to freq_hz */
    double freq_hz;
    int64_t utc_ns; /* of the sample after it, or IQF_UTC_UNKNOWN */
} input_break;

#endif
