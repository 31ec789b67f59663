/* One frame through every layer in FP32, so that its activations stay in one core's cache. */
#ifndef IQF_CPU_NETWORK_H
#define IQF_CPU_NETWORK_H

#include "kernels/cpu/cpu.h"
#include "kernels/ops/classify.h"

typedef struct cpu_network {
    iqf_classify layers;
    const vector_kernels *vectors;
    float **panels;            /* for each layer, as vector.h lays them out */
    int64_t activation_floats; /* the most that any layer takes or gives */
    int64_t scratch_floats;
} cpu_network;

iqf_status cpu_network_plan(cpu_network *network, const cpu_op *op, const iqf_classify *layers);

/* The scratch starts with the frame, at unit power. Returns the logits in it. */
const float *cpu_network_run(const cpu_network *network, float *scratch);

#endif
