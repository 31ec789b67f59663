// A forward FFT of N = 256 to 4096 points that lives inside a kernel, so that the work before and
// after it costs no pass over memory.
//
// N / 16 threads share a transform, and thread t holds points t, t + N/16, t + 2 N/16, ... in 16
// registers, both before and after. Loads and stores around it are therefore coalesced.
//
// It is Stockham's algorithm in three passes, of radix N / 256, 16 and 16. In a pass of radix R
// that follows transforms of length L, butterfly j takes the points j + r N/R, turns each by
// exp(-2 pi j r (j mod L) / (L R)), and leaves its outputs at (j - j mod L) R + j mod L + r L.
// Between passes the threads swap points through shared memory.
#pragma once

#include "kernels/cuda/samples.cuh"

// (a, b) becomes (a + w b, a - w b). The second is 2 a minus the first: six multiply-adds in all.
__device__ inline void butterfly(float2 &a, float2 &b, float2 w)
{
    const float2 sum = multiply_add(w, b, a);
    b = {fmaf(2, a.x, -sum.x), fmaf(2, a.y, -sum.y)};
    a = sum;
}

__device__ inline void butterfly(float2 &a, float2 &b)
{
    const float2 sum = a + b;
    b = a - b;
    a = sum;
}

__device__ inline float2 times_minus_j(float2 x)
{
    return {x.y, -x.x};
}

// The factors of a 16-point transform whose input r is first turned by w^r. Splitting it by
// decimation in time folds that turn into the butterflies: at the level of size R, butterfly k
// needs w^(16/R) exp(-2 pi j k / R). Those with k >= R/4 are -j times an earlier one, so eight
// values serve all 32 butterflies, few enough to stay in registers from frame to frame.
struct Twiddles {
    float2 factor[8];

    // w = exp(-2 pi j turns)
    __device__ explicit Twiddles(float turns)
    {
#pragma unroll
        for (int i = 0; i < 8; i++) {
            const int size = i < 1 ? 2 : i < 2 ? 4 : i < 4 ? 8 : 16, k = i - size / 4;
            factor[i] = phasor((16 * turns + k) / size);
        }
    }

    template <int R>
    __device__ void apply(float2 &a, float2 &b, int k) const
    {
        butterfly(a, b, factor[R / 4 + k]);
    }
};

// The same for w = 1, where the factors are constants and one in each level is 1.
struct NoTwiddles {
    template <int R>
    __device__ void apply(float2 &a, float2 &b, int k) const
    {
        constexpr float cosine[] = {1, 0.923879532511f, 0.707106781187f, 0.382683432365f, 0};
        const int sixteenths = k * 16 / R;
        if (k == 0)
            butterfly(a, b);
        else
            butterfly(a, b, {cosine[sixteenths], -cosine[4 - sixteenths]});
    }
};

// An R-point transform in registers. Every index is known at compile time, so the moves are free.
template <int R, class Factors>
__device__ __forceinline__ void small_fft(float2 (&x)[R], const Factors &factors)
{
    if constexpr (R > 1) {
        float2 even[R / 2], odd[R / 2];
#pragma unroll
        for (int k = 0; k < R / 2; k++) {
            even[k] = x[2 * k];
            odd[k] = x[2 * k + 1];
        }
        small_fft(even, factors);
        small_fft(odd, factors);
#pragma unroll
        for (int k = 0; k < R / 2; k++) {
            const bool second_quadrant = R > 2 && k >= R / 4;
            x[k] = even[k];
            x[k + R / 2] = second_quadrant ? times_minus_j(odd[k]) : odd[k];
            factors.template apply<R>(x[k], x[k + R / 2], second_quadrant ? k - R / 4 : k);
        }
    }
}

// A frame's loads stall its threads, and few other threads are resident to fill the time. Asking
// for the next frame a whole transform early turns that wait from DRAM's into the L2 cache's.
template <int N, class Sample>
__device__ void prefetch_frame(const Sample *frame, int t)
{
    constexpr int samples_a_line = 128 / sizeof(Sample);
    if (t * samples_a_line < N)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(frame + t * samples_a_line));
}

template <int N>
class BlockFft
{
  public:
    static constexpr int points = 16; // in each thread
    static constexpr int threads = N / points;
    static constexpr int shared_points = N + N / 16;

    // `shared` has room for shared_points, and belongs to this transform's threads alone.
    __device__ BlockFft(float2 *shared, int t)
        : shared(shared), t(t), second(float(t % first_radix) / (16 * first_radix)),
          third(float(t) / N)
    {
    }

    // Every thread of the block must call this together.
    __device__ __forceinline__ void operator()(float2 (&x)[points]) const
    {
        if constexpr (first_radix > 1) {
            first_pass(x);
            gather(x);
            small_fft(x, second);
        } else {
            small_fft(x, NoTwiddles{});
        }
        float2 *out = shared + padded((t - t % first_radix) * 16 + t % first_radix);
        barrier();
#pragma unroll
        for (int r = 0; r < points; r++)
            out[padded(r * first_radix)] = x[r];
        gather(x);
        small_fft(x, third);
    }

  private:
    static constexpr int first_radix = N / 256;

    // One spare point after each 16 spreads the strided stores over all the banks. Wherever this is
    // used on two parts of an index, their low four bits never carry, so the parts' results add.
    __device__ static constexpr int padded(int index)
    {
        return index + index / 16;
    }

    __device__ static void barrier()
    {
        if constexpr (threads <= 32)
            __syncwarp();
        else
            __syncthreads();
    }

    // Each thread does 16 / first_radix butterflies: j = t, t + threads, ...
    __device__ __forceinline__ void first_pass(float2 (&x)[points]) const
    {
        constexpr int count = points / first_radix;
        float2 y[count][first_radix];
#pragma unroll
        for (int b = 0; b < count; b++) {
#pragma unroll
            for (int r = 0; r < first_radix; r++)
                y[b][r] = x[b + r * count];
            small_fft(y[b], NoTwiddles{});
        }
        float2 *out = shared + padded(t * first_radix);
        barrier();
#pragma unroll
        for (int i = 0; i < points; i++)
            out[padded(i / first_radix * threads * first_radix + i % first_radix)] =
                y[i / first_radix][i % first_radix];
    }

    __device__ __forceinline__ void gather(float2 (&x)[points]) const
    {
        const float2 *in = shared + padded(t);
        barrier();
#pragma unroll
        for (int r = 0; r < points; r++)
            x[r] = in[padded(r * threads)];
    }

    float2 *shared;
    int t;
    Twiddles second, third;
};
