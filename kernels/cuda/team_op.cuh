// The head of an operation whose blocks each take whole tasks, in global memory of their own.
#pragma once

#include "kernels/cuda/backend.cuh"

constexpr int team_threads = 512;

struct TeamMemory {
    char *base;
    size_t bytes;

    __device__ char *mine() const
    {
        return base + blockIdx.x * bytes;
    }
};

class TeamOp : public CudaOp
{
  public:
    using CudaOp::CudaOp;

  protected:
    // As many teams as the card holds at once, or as fit in a sixteenth of its memory.
    template <class Function>
    iqf_status reserve(const char *name, Function *function, size_t bytes)
    {
        IQF_TRY(describe(name, function, 0, team_threads));
        teams =
            std::max<int64_t>(1, std::min<int64_t>({resident_blocks, feed.max_items * feed.channels,
                                                    int64_t(device->limit_bytes / 16 / bytes)}));
        memory.bytes = bytes;
        return allocate(memory.base, teams * bytes);
    }

    unsigned teams_for(int64_t tasks) const
    {
        return unsigned(std::min(tasks, teams));
    }

    TeamMemory memory;

  private:
    int64_t teams;
};
