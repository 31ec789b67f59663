// A 4096-point transform by a whole block that stops the block once, where BlockFft stops it four
// times. Between the stops the warps drift apart, so that some compute while others exchange.
//
// The points form a cube of 16 x 16 x 16 in shared memory, and each pass transforms one axis in
// place. A thread only writes the line of the cube that it read last, and half a warp shares a
// plane, so only the exchange across the planes involves other warps.
//
// The price is the order. On one side thread t holds the points t + 256 i, and on the other
// swapped(t) + 256 i. A convolution goes there and back, and never notices.
#pragma once

#include "kernels/cuda/block_fft.cuh"

class WideFft
{
  public:
    static constexpr int size = 4096, points = 16, threads = 256;

    // Lines are padded by two points, which keeps both their rows and their columns free of bank
    // conflicts, and rows aligned for loads of 16 bytes.
    struct alignas(16) Shared {
        float2 cube[16][16][18];
        float4 middle[4][16]; // the Twiddles of the middle pass, which registers have no room for
    };

    __device__ static int swapped(int t)
    {
        return t % 16 * 16 + t / 16;
    }

    // The whole block makes this together.
    __device__ WideFft(Shared &shared, int t)
        : shared(shared), high(t / 16), low(t % 16), last_swapped(float(swapped(t)) / size),
          last_plain(float(t) / size)
    {
        const Twiddles middle(float(t) / threads);
#pragma unroll
        for (int i = 0; i < 4 && t < 16; i++)
            shared.middle[i][t] = joined(middle.factor[2 * i], middle.factor[2 * i + 1]);
        __syncthreads();
    }

    // This may follow to_plain at once. After itself, it needs `is_repeated`, a second stop.
    __device__ __forceinline__ void to_swapped(float2 (&x)[points], bool is_repeated) const
    {
        small_fft(x, NoTwiddles{});
        if (is_repeated)
            __syncthreads();
#pragma unroll
        for (int i = 0; i < points; i++)
            shared.cube[i][high][low] = x[i];
        __syncthreads();
        middle_pass(x, high);
        __syncwarp();
#pragma unroll
        for (int i = 0; i < points; i += 2)
            split(row()[i / 2], x[i], x[i + 1]);
        small_fft(x, last_swapped);
    }

    // This may follow to_swapped at once.
    __device__ __forceinline__ void to_plain(float2 (&x)[points]) const
    {
        small_fft(x, NoTwiddles{});
#pragma unroll
        for (int i = 0; i < points; i += 2)
            row()[i / 2] = joined(x[i], x[i + 1]);
        __syncwarp();
        middle_pass(x, low);
        __syncthreads();
#pragma unroll
        for (int i = 0; i < points; i++)
            x[i] = shared.cube[i][high][low];
        small_fft(x, last_plain);
    }

  private:
    __device__ static float4 joined(float2 a, float2 b)
    {
        return {a.x, a.y, b.x, b.y};
    }

    __device__ static void split(float4 both, float2 &a, float2 &b)
    {
        a = {both.x, both.y};
        b = {both.z, both.w};
    }

    __device__ float4 *row() const
    {
        return reinterpret_cast<float4 *>(shared.cube[high][low]);
    }

    // `bin` is the first pass's output that this thread's points all belong to.
    __device__ __forceinline__ void middle_pass(float2 (&x)[points], int bin) const
    {
        Twiddles middle;
#pragma unroll
        for (int i = 0; i < 4; i++)
            split(shared.middle[i][bin], middle.factor[2 * i], middle.factor[2 * i + 1]);
#pragma unroll
        for (int i = 0; i < points; i++)
            x[i] = shared.cube[high][i][low];
        small_fft(x, middle);
#pragma unroll
        for (int i = 0; i < points; i++)
            shared.cube[high][i][low] = x[i];
    }

    Shared &shared;
    int high, low;
    Twiddles last_swapped, last_plain;
};

// WideFft in the shape of a BlockFft, for kernels that take either and can live with its order.
class SwappingFft : WideFft
{
  public:
    using WideFft::points;
    using WideFft::Shared;
    using WideFft::size;
    using WideFft::threads;
    using WideFft::WideFft;

    __device__ static int first_bin(int t)
    {
        return swapped(t);
    }

    __device__ __forceinline__ void operator()(float2 (&x)[points]) const
    {
        to_swapped(x, true);
    }
};
