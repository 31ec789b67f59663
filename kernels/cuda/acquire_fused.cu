// The jobs of a code search, each from its spectra to its sums in one kernel.
#include "kernels/cuda/acquire.cuh"
#include "kernels/cuda/wide_fft.cuh"

namespace
{

// Spare threads repeat the last job, which keeps them in step at the barriers and changes no
// maximum.
template <class Fft, int V>
__global__ void __launch_bounds__(block_threads, V == 3 ? 3 : 2)
    acquire_fused(Trials trials, int jobs)
{
    constexpr int teams = block_threads / Fft::threads;
    __shared__ typename Fft::Shared shared[teams];
    const int t = threadIdx.x % Fft::threads, team = threadIdx.x / Fft::threads;
    const Fft fft(shared[team], t);

    for (int first = blockIdx.x * teams; first < jobs; first += gridDim.x * teams) {
        const int job = min(first + team, jobs - 1);
        const float2 *spectrum = trials.spectra_of(job) + t, *code = trials.code_of(job) + t;
        float sums[Fft::points] = {};
        float2 held[Fft::points];
#pragma unroll
        for (int i = 0; i < Fft::points; i++)
            held[i] = V == 1   ? __ldg(code + i * Fft::threads)
                      : V == 2 ? __ldcg(spectrum + i * Fft::threads)
                               : float2{};
        for (int p = 0; p < trials.search.periods; p++, spectrum += Fft::size) {
            float2 x[Fft::points];
#pragma unroll
            for (int i = 0; i < Fft::points; i++)
                x[i] = conjugate(V == 2 ? held[i] : __ldcg(spectrum + i * Fft::threads)) *
                       (V == 1 ? held[i] : __ldg(code + i * Fft::threads));
            if (V == 2 && p + 1 < trials.search.periods) {
#pragma unroll
                for (int i = 0; i < Fft::points; i++)
                    held[i] = __ldcg(spectrum + Fft::size + i * Fft::threads);
            }
            fft(x);
#pragma unroll
            for (int i = 0; i < Fft::points; i++)
                sums[i] = fmaf(x[i].x, x[i].x, fmaf(x[i].y, x[i].y, sums[i]));
        }
        trials.deliver(job, t, Fft::threads, sums);
    }
}

} // namespace

FusedSearch fused_search_for(int size)
{
    const int v = tune("T_V", 1);
    if (size == SwappingFft::size)
        return {v == 0   ? acquire_fused<SwappingFft, 0>
                : v == 1 ? acquire_fused<SwappingFft, 1>
                : v == 2 ? acquire_fused<SwappingFft, 2>
                         : acquire_fused<SwappingFft, 3>,
                1, true};
    return {for_size<512, 2048>(size, [](auto n) { return acquire_fused<BlockFft<n>, 0>; }),
            block_threads * 16 / size, false};
}

__global__ void __launch_bounds__(MixedFft::most_threads)
    acquire_mixed(Trials trials, int jobs, const __grid_constant__ MixedFft fft)
{
    extern __shared__ float2 shared[];
    for (int job = blockIdx.x; job < jobs; job += gridDim.x) {
        const float2 *spectrum = trials.spectra_of(job), *code = trials.code_of(job);
        float sums[MixedFft::points] = {};
        for (int p = 0; p < trials.search.periods; p++, spectrum += fft.size) {
            __syncthreads();
#pragma unroll 8
            for (int k = threadIdx.x; k < fft.size; k += fft.threads)
                shared[__ldg(fft.sample_places + k)] =
                    conjugate(__ldg(spectrum + k)) * __ldg(code + k);
            fft(shared);
            fft.add_bins(shared, sums, [](float sum, float2 x) { return sum + power_of(x); });
        }
        trials.deliver(job, threadIdx.x, fft.threads, sums);
    }
}
