/* The run's input: a source, what the user said about it, and the part of it that was asked for. */
#ifndef IQF_INPUT_H
#define IQF_INPUT_H

#include "io/source.h"
#include "pipeline/recipe.h"

extern const option_spec input_option_table[];

/* All zero is a closed input. */
typedef struct input {
    const char *name;
    const source_type *source;
    void *state;
    input_info info;
    double skip_s, duration_s;

    int64_t first;    /* the index of the run's first sample */
    int64_t length;   /* of the run; INT64_MAX when only the source's end will tell */
    int64_t position; /* of the source */
} input;

/* Opens the source, which fills `info`. Call input_close whether or not this succeeds. */
iqf_status input_open(input *in, const recipe *r, int threads);
void input_close(input *in);

/* Applies skip and duration, which needs the rate, and describes the samples of the run. */
iqf_status input_select(input *in, iqf_stream *stream);

/* As a source's read, within the selection. */
iqf_status input_read(input *in, void *samples, int64_t max, int64_t *count, bool *ended);

/* The record that `iqflow info` shows, or NULL if memory is short. */
json_t *input_describe(const input *in);

#endif
