#include "kernels/cuda/fft/batched_fft.cuh"

static iqf_status checked(cufftResult result, const char *what)
{
    if (result == CUFFT_SUCCESS)
        return IQF_OK;
    return IQF_FAIL("cuFFT error %d in %s%s", int(result), what,
                    result == CUFFT_ALLOC_FAILED ? ": out of memory" : "");
}

BatchedFft::~BatchedFft()
{
    if (has_plan)
        cufftDestroy(plan);
}

iqf_status BatchedFft::set_up(iqf_device *device, int size, int64_t count, bool is_real)
{
    long long length = size;
    this->is_real = is_real;
    points = (is_real ? size / 2 + 1 : size) * count;
    IQF_TRY(iqf_device_allocate(device, (size >> is_real) * count * sizeof(float2), &buffer));

    size_t work_bytes;
    void *work_area;
    CUDA_TRY(cufftCreate, &plan);
    has_plan = true;
    CUDA_TRY(cufftSetAutoAllocation, plan, false); // so that it counts against the memory limit
    CUDA_TRY(cufftMakePlanMany64, plan, 1, &length, nullptr, 1, 0, nullptr, 1, 0,
             is_real ? CUFFT_R2C : CUFFT_C2C, count, &work_bytes);
    IQF_TRY(iqf_device_allocate(device, work_bytes, &work_area));
    CUDA_TRY(cufftSetWorkArea, plan, work_area);
    CUDA_TRY(cufftSetStream, plan, backend_of(device).streams[IQF_STREAM_COMPUTE]);
    return IQF_OK;
}

iqf_status BatchedFft::run(iqf_cost *cost, float2 *out) const
{
    if (is_real)
        CUDA_TRY(cufftExecR2C, plan, &buffer->x, out);
    else
        CUDA_TRY(cufftExecC2C, plan, buffer, out, CUFFT_FORWARD);
    cost->launches++;
    return IQF_OK;
}
