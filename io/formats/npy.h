/* NumPy's .npy format: a header that is a Python dictionary, then the bare array. */
#ifndef IQF_NPY_H
#define IQF_NPY_H

#include "base/status.h"

enum { NPY_HEADER_SIZE = 128, NPY_MAX_HEADER_SIZE = 4096, NPY_MAX_RANK = 8 };

/* The header of a float32 or complex64 array of up to three axes. Its size never changes, so it
 * can be rewritten as the array grows. */
void npy_make_header(char header[NPY_HEADER_SIZE], bool is_complex, const int64_t *shape, int rank);

typedef struct npy_dtype {
    char kind; /* b, i, u, f or c */
    int bytes; /* of an element; both parts of a complex one */
    bool big_endian;
} npy_dtype;

typedef struct npy_header {
    npy_dtype dtype;
    int rank;
    bool is_fortran; /* the first axis varies fastest */
    int64_t shape[NPY_MAX_RANK];
    size_t size; /* the array starts this far into the file */
} npy_header;

bool npy_has_magic(const char *file, size_t size);

/* Parses the start of a file. Refuses any array that is not of numbers. */
iqf_status npy_parse_header(const char *file, size_t size, npy_header *header);

/* The real and imaginary part of one element, at any alignment. */
void npy_decode(npy_dtype dtype, const void *element, double value[2]);

#endif
