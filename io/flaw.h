/* A stretch of the input whose samples are not the signal's. */
#ifndef IQF_FLAW_H
#define IQF_FLAW_H

#include <stdint.h>

typedef enum flaw_kind {
    FLAW_GAP,     /* the samples were lost */
    FLAW_INVALID, /* they were NaN or infinite */
} flaw_kind;

typedef struct flaw {
    flaw_kind kind;
    int64_t sample;
    int64_t count; /* 0 for a gap of unknown length */
} flaw;

static inline const char *flaw_name(flaw_kind kind)
{
    return kind == FLAW_GAP ? "gap" : "invalid";
}

#endif
