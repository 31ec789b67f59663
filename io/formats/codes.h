/* Spreading codes, by name or from a file. */
#ifndef IQF_CODES_H
#define IQF_CODES_H

#include "base/status.h"

/* Codes of one length. A bit of 0 is the chip +1, and a bit of 1 is -1. */
typedef struct code_set {
    float *chips; /* [count][length] pairs */
    int32_t *numbers;
    int count, length;
    double chip_rate_hz; /* NaN unless the family has one */
} code_set;

/* Takes "gps-ca:1-32", "mseq:10" or a path. Call codes_free whether or not this succeeds. */
iqf_status codes_load(code_set *codes, const char *name);
void codes_free(code_set *codes);

#endif
