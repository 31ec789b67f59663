/* SigMF metadata as a stream: the head, then annotations one at a time. The file is valid JSON
 * after every commit. */
#ifndef IQF_SIGMF_OUTPUT_H
#define IQF_SIGMF_OUTPUT_H

#include "base/format.h"
#include "io/sinks/json_output.h"

typedef struct sigmf_head {
    iqf_format format;
    int channels;
    double rate_hz;
    double freq_hz;          /* NaN when unknown */
    int64_t utc_ns;          /* or IQF_UTC_UNKNOWN */
    const double *offset_hz; /* of each channel from freq_hz; or NULL */
    const char *dataset;     /* the name of a non-conforming dataset; or NULL */
    bool metadata_only;
    const json_t *annotations; /* to follow, whose namespaces must be declared; or NULL */
} sigmf_head;

/* Writes and commits everything that comes before the annotations. */
iqf_status sigmf_output_begin(output_file *file, const sigmf_head *head);

/* Appends what must come before the annotation with this index. */
void sigmf_output_next(output_file *file, int64_t index);

#endif
