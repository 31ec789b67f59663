// The board's energy counter. NVML comes with the driver, but not on every Jetson, so it is loaded
// on first use.
#include <dlfcn.h>

#include "kernels/cuda/backend.cuh"

namespace
{

// Each function gives 0 for success.
struct Nvml {
    int (*find)(const char *bus, void **board) = nullptr;
    int (*energy)(void *board, unsigned long long *millijoules) = nullptr;

    Nvml()
    {
        void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
        const auto start = library ? (int (*)())dlsym(library, "nvmlInit_v2") : nullptr;
        if (!start || start() != 0)
            return;
        find = (decltype(find))dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
        energy = (decltype(energy))dlsym(library, "nvmlDeviceGetTotalEnergyConsumption");
    }
};

} // namespace

double cuda_energy(iqf_device *device)
{
    static const Nvml nvml;
    char bus[32];
    void *board;
    unsigned long long millijoules;
    const bool known = nvml.find && nvml.energy &&
                       cudaDeviceGetPCIBusId(bus, sizeof bus, device->index) == cudaSuccess &&
                       nvml.find(bus, &board) == 0 && nvml.energy(board, &millijoules) == 0;
    return known ? 1e-3 * double(millijoules) : NAN;
}
