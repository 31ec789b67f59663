// The two forms of correlation.
#pragma once

#include "kernels/common/screening.h"
#include "kernels/cuda/samples.cuh"

iqf_status create_screened_correlate(iqf_device *, const iqf_input_spec *, const iqf_correlate *,
                                     iqf_op **);
