/* The two networks of detect. They are part of its method, and so are built into the library. */
#ifndef IQF_DETECT_NETWORKS_H
#define IQF_DETECT_NETWORKS_H

#include "base/status.h"
#include "kernels/ops/detect.h"

/* Free them whether or not this succeeds. */
iqf_status detect_networks_load(iqf_detect *detect);
void detect_networks_free(iqf_detect *detect);

#endif
