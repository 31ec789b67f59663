/* The head of a CPU operation whose tasks are those of kernels/common/cooperative_fft.h. */
#ifndef IQF_CPU_BLOCK_OP_H
#define IQF_CPU_BLOCK_OP_H

#include "kernels/cpu/fft.h"

typedef struct plans {
    cpu_fft of_power[32];
} plans;

typedef struct block_op {
    cpu_op base;
    plans plans;
} block_op;

/* Gives each thread `bytes`, which have room for two of the longest transform, and plans them all.
 */
iqf_status block_op_reserve(block_op *op, size_t bytes, int longest);

/* The planning alone, for an operation that has called cpu_op_reserve itself. */
iqf_status block_op_plan(block_op *op, int longest);

#endif
