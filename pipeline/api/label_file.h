/* The SigMF metadata that holds a recording's labels: its own, or a file that is made for them. */
#ifndef IQF_LABEL_FILE_H
#define IQF_LABEL_FILE_H

#include "pipeline/input/input.h"

/* All zero can be closed. */
typedef struct label_file {
    input input;
    const graph_spec *spec;
    char *path;
    char version[64]; /* changes with the file, and is empty while there is none */
    json_t *document; /* the whole of it, or NULL while there is none */
    json_t *annotations;
} label_file;

/* `folder` is NULL for that of the recording. Call label_file_close whatever this returns. */
iqf_status label_file_open(label_file *f, const graph_spec *spec, const char *folder);
void label_file_close(label_file *f);

/* Makes a file that does not exist yet, and takes its document. */
iqf_status label_file_create(label_file *f);

/* Replaces the file, whole or not at all, with its document and these annotations. */
iqf_status label_file_write(label_file *f, json_t *annotations);

#endif
