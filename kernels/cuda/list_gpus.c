/* Prints the architecture of each GPU that is present, such as sm_87, for the build. It asks the
 * driver itself, since a Jetson's nvidia-smi cannot say, and needs nothing of the CUDA toolkit. */
#include <dlfcn.h>
#include <stdio.h>

enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 }; /* of CUdevice_attribute */

int main(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!driver)
        return 0;
    int (*init)(unsigned) = (int (*)(unsigned))dlsym(driver, "cuInit");
    int (*get_device)(int *, int) = (int (*)(int *, int))dlsym(driver, "cuDeviceGet");
    int (*get_attribute)(int *, int, int) =
        (int (*)(int *, int, int))dlsym(driver, "cuDeviceGetAttribute");
    if (!init || !get_device || !get_attribute || init(0) != 0)
        return 0;
    for (int index = 0, device, major, minor; get_device(&device, index) == 0; index++)
        if (get_attribute(&major, CAPABILITY_MAJOR, device) == 0 &&
            get_attribute(&minor, CAPABILITY_MINOR, device) == 0)
            printf("sm_%d%d\n", major, minor);
    return 0;
}
