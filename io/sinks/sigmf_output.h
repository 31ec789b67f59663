/* SigMF metadata as a stream: the head, captures one at a time, and then annotations likewise. The
 * file is valid JSON after every commit. */
#ifndef IQF_SIGMF_OUTPUT_H
#define IQF_SIGMF_OUTPUT_H

#include "io/formats/sigmf/sigmf_meta.h"
#include "io/sinks/json_output.h"

typedef struct sigmf_head {
    iqf_format format;
    int channels;
    double rate_hz;
    double full_scale;       /* or 0 */
    const double *offset_hz; /* of each channel from the centre; or NULL */
    const char *dataset;     /* the name of a non-conforming dataset; or NULL */
    bool metadata_only, was_real;
    const json_t *annotations; /* to follow, whose namespaces must be declared; or NULL */
    const input_info *input;   /* whose descriptive keys are kept */
} sigmf_head;

/* Writes and commits the head and the first capture. */
iqf_status sigmf_output_begin(output_file *file, const sigmf_head *head,
                              const sigmf_capture *first);

/* Appends a later capture. Its global index is left out if it equals its first sample. */
iqf_status sigmf_output_capture(output_file *file, const sigmf_capture *capture);

/* Commits the end of the captures. */
iqf_status sigmf_output_start_annotations(output_file *file);

/* Appends what must come before the annotation with this index. */
void sigmf_output_next(output_file *file, int64_t index);

#endif
