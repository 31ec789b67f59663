#include "kernels/cuda/filter/fir_segments.cuh"

// A block takes `step` outputs. blockIdx.y is the filter and blockIdx.z the channel.
static __global__ void restore_segments(Input input, int length, int step, FirOutput out)
{
    const int first = blockIdx.x * step;
    restore_silence(input, out, length, blockIdx.z, blockIdx.y, first,
                    min(step, out.count - first));
}

int64_t BatchedFir::job_count(int64_t items) const
{
    return iqf_ceil_div(items, step_of(fir, segment)) * in_spec.channels * fir.filters;
}

iqf_status BatchedFir::keep(const iqf_fir &parameters, int64_t size)
{
    IQF_TRY(FirOp::keep(parameters));
    segment = size;
    batch =
        even_batch(job_count(in_spec.max_items), std::max<int64_t>(batch_points(device) / size, 1));
    return IQF_OK;
}

iqf_status BatchedFir::store_taps(const float *taps, const float2 *&stored)
{
    return store_table(device, stored, int64_t(fir.filters) * fir.length, [&](int64_t k) {
        return fir.complex_taps ? float2{taps[2 * k] / segment, -taps[2 * k + 1] / segment}
                                : float2{taps[k] / segment, 0};
    });
}

iqf_status BatchedFir::run(const iqf_work &work)
{
    const int step = step_of(fir, segment);
    const int64_t total = job_count(work.items), segments = iqf_ceil_div(work.items, step);
    cost_of_fast_fir(cost, &in_spec, &fir, work.items, segment, segments, fir.filters);
    cost->bytes += double(sizeof(float2)) * buffer_passes * segment * total;
    for (FirJobs jobs = {0, fir.filters, in_spec.channels, step, fir.decim}; jobs.first < total;
         jobs.first += batch)
        IQF_TRY(run_batch(work, jobs, unsigned(std::min(batch, total - jobs.first))));
    return launch(restore_segments, dim3(unsigned(segments), fir.filters, in_spec.channels),
                  block_threads, Input(in_spec, work), fir.length, step,
                  FirOutput(in_spec, fir, work));
}
