/* Where some work stands against a device's ceilings. */
#ifndef IQF_ROOFLINE_H
#define IQF_ROOFLINE_H

#include "kernels/kernels.h"

/* The numbers are NaN for work that never ran. */
typedef struct placement {
    double intensity; /* FLOPs a byte */
    double gflops, roof_gflops, roof_fraction;
    const char *bound; /* "memory", "compute" or "launch" */
} placement;

placement roofline_place(const iqf_ceilings *ceilings, iqf_unit unit, const iqf_cost *cost,
                         double seconds);

#endif
