/* The CPU as a device. */
#ifndef IQF_CPU_API_H
#define IQF_CPU_API_H

#include "kernels/device/device.h"

extern const iqf_device_api cpu_api;

#endif
