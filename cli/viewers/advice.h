/* One plain sentence on what limits a run, and what to try. */
#ifndef IQF_ADVICE_H
#define IQF_ADVICE_H

#include "cli/viewers/subscriber.h"

typedef struct sentence {
    char text[320];
} sentence;

/* It quotes the run's own words, so it must be shown as text. */
sentence advise(const subscriber *s);

#endif
