/* The start of every sample sink's state: interleaves the channels and encodes their values. */
#ifndef IQF_SAMPLE_SINK_H
#define IQF_SAMPLE_SINK_H

#include "io/sinks/file_sink.h"

typedef struct sample_sink {
    file_sink base;
    const char *format_option; /* or NULL */
    iqf_format format;
    int64_t samples; /* committed, in each channel */
    int64_t clipped; /* values */
    float *interleaved;
    int64_t chunk_samples; /* that `interleaved` holds */
} sample_sink;

/* For the sinks that let the user choose the format. */
extern const option_spec sample_sink_options[];

/* The format is the option's, else that of the target's extension, else 32-bit floats. */
iqf_status sample_sink_plan(void *state, const sink_request *request, text_list *files);
iqf_status sample_sink_write(void *state, const iqf_block *block);
iqf_status sample_sink_warn_of_segment(void *state, int64_t first);
iqf_status sample_sink_finish(void *state);
void sample_sink_release(void *state);

#endif
