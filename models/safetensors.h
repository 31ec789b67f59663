/* The safetensors container: a length, a JSON header, then the tensors' bytes. */
#ifndef IQF_SAFETENSORS_H
#define IQF_SAFETENSORS_H

#include <jansson.h>

#include "base/status.h"

typedef struct safetensors {
    json_t *header;
    const unsigned char *data;
    size_t data_bytes;
} safetensors;

enum { TENSOR_MAX_RANK = 3 };

typedef struct tensor {
    int rank;
    int shape[TENSOR_MAX_RANK];
    float *values; /* row-major and finite; release with free() */
} tensor;

/* `bytes` must outlive the file. Close it whether or not this succeeds. */
iqf_status safetensors_open(safetensors *file, const void *bytes, size_t size);
void safetensors_close(safetensors *file);

/* A string of `__metadata__`, or NULL. */
const char *safetensors_metadata(const safetensors *file, const char *key);

/* Reads an F32 or F16 tensor. After a failure nothing is left to release. */
iqf_status safetensors_read(const safetensors *file, const char *name, tensor *out);

#endif
