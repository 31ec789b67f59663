// The two forms of polyphase resampler.
#pragma once

#include "kernels/cuda/samples.cuh"
#include "kernels/ops/resample.h"

iqf_status create_tiled_resample(iqf_device *, const iqf_input_spec *, const iqf_resample *,
                                 iqf_op **);
