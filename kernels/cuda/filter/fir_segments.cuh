// What the filters by overlap-save share.
#pragma once

#include "kernels/cuda/filter/fir.cuh"
#include "kernels/cuda/filter/silence.cuh"

constexpr size_t most_response_bytes = 512 << 20; // unless the user insists

// For `count` outputs from `first`, which the whole block has finished storing.
static __device__ __noinline__ void restore_silence(Input input, FirOutput out, int length,
                                                    int channel, int filter, int first, int count)
{
    for_silent_windows(input, channel, first, count, length, out.decim, [&](int m) {
        out.store(channel, filter, m, {0, 0});
    });
}

// A job is one segment of one channel for one filter, and they count in the reverse of that order.
struct FirJobs {
    int64_t first; // of the batch
    int filters, channels;
    int step, decim; // outputs a segment, and samples an output

    __device__ int filter(int job) const
    {
        return int((first + job) % filters);
    }
    __device__ int channel(int job) const
    {
        return int((first + job) / filters % channels);
    }
    __device__ int first_output(int job) const
    {
        return int((first + job) / filters / channels) * step;
    }
};

// Outputs a segment. Without decimation they fill whole cache lines.
inline int step_of(const iqf_fir &fir, int64_t size)
{
    const int step = int(size - fir.length) / fir.decim + 1;
    return fir.decim == 1 ? step - step % 16 : step;
}

// The head of a filter whose segments pass through global memory, a batch of jobs at a time.
class BatchedFir : public FirOp
{
  public:
    using FirOp::FirOp;

  protected:
    virtual iqf_status run_batch(const iqf_work &work, const FirJobs &jobs, unsigned count) = 0;

    // It also sets the batch.
    iqf_status keep(const iqf_fir &parameters, int64_t size);

    // The conjugates, over the size, as an input with a channel for each filter.
    iqf_status store_taps(const float *taps, const float2 *&stored);

    int64_t batch;
    int buffer_passes; // that write or read it

  private:
    int64_t job_count(int64_t items) const;
    iqf_status run(const iqf_work &work) override;
};
