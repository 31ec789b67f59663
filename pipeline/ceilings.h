/* A device's measured limits, kept in the user's cache folder from one run to the next. */
#ifndef IQF_CEILINGS_H
#define IQF_CEILINGS_H

#include <jansson.h>

#include "kernels/kernels.h"

/* Measures them if the cache lacks them or `measure_again` is set. That takes up to a second or
 * two, and the device should be otherwise idle. */
iqf_status ceilings_find(const iqf_device *device, bool measure_again, iqf_ceilings *ceilings);

/* NULL if memory is short. */
json_t *ceilings_record(const iqf_ceilings *ceilings);

/* False unless it has at least those of memory and FP32. */
bool ceilings_from_record(const json_t *record, iqf_ceilings *ceilings);

#endif
