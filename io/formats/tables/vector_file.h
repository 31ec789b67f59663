/* A short vector of numbers in a file: filter taps or a correlation template. */
#ifndef IQF_VECTOR_FILE_H
#define IQF_VECTOR_FILE_H

#include "base/status.h"

typedef struct vector {
    double *values; /* `count` pairs of real and imaginary part; release with free() */
    int64_t count;
    bool is_complex; /* some imaginary part is not zero */
    double rate_hz;  /* above 0 if a recording gives it */
} vector;

/* Reads 1 to `limit` finite values from a .npy file, a recording or text. The message of a failure
 * names the file, and nothing is left to release. */
iqf_status vector_file_read(const char *path, int64_t limit, vector *out);

#endif
