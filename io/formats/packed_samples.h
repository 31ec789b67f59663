/* Samples in the current entry of a packed file. These are the callbacks of a source whose state
 * starts with a packed_samples. */
#ifndef IQF_PACKED_SAMPLES_H
#define IQF_PACKED_SAMPLES_H

#include "io/formats/packed_file.h"

typedef struct packed_samples {
    packed_file file;
    int64_t frame_bytes;
    int64_t bytes; /* so far */
} packed_samples;

iqf_status packed_samples_seek(void *state, int64_t index);
iqf_status packed_samples_read(void *state, void *samples, int64_t max, int64_t *count,
                               bool *ended);
iqf_status packed_samples_count(void *state, int64_t *samples);
void packed_samples_close(void *state);

#endif
