// A 4096-point transform by a whole block that stops the block once, where BlockFft stops it four
// times. Between the stops the warps drift apart, so that some compute while others exchange.
//
// The points form a cube of 16 x 16 x 16 in shared memory, and each pass transforms one axis in
// place. A thread only writes the line of the cube that it read last, and half a warp shares a
// plane, so only the exchange across the planes involves other warps.
//
// The price is the order. On one side thread t holds the points t + 256 i, and on the other
// swapped(t) + 256 i. A convolution goes there and back, and never notices.
//
// The twiddles are separate products here. BlockFft folds them into its butterflies, which takes
// fewer registers and instructions, but a multiply-add of three registers occupies two issue
// cycles.
#pragma once

#include "kernels/cuda/fft/block_fft.cuh"

class WideFft
{
  public:
    static constexpr int size = 4096, points = 16, threads = 256;

    // Lines are padded by two points, which keeps both their rows and their columns free of bank
    // conflicts, and rows aligned for loads of 16 bytes.
    struct alignas(16) Shared {
        float2 cube[16][16][18];
        float2 middle[16][18]; // the twiddles of the middle pass, which registers have no room for
    };

    __device__ static int swapped(int t)
    {
        return t % 16 * 16 + t / 16;
    }

    // The whole block makes this together.
    __device__ WideFft(Shared &shared, int t) : shared(shared), high(t / 16), low(t % 16)
    {
#pragma unroll
        for (int i = 1; i < points; i++)
            last[i] = phasor(float(swapped(t) * i) / size);
        shared.middle[high][low] = phasor(float(high * low) / threads);
        __syncwarp();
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
        load_column(x);
        turn_middle(x);
        small_fft(x, NoTwiddles{});
        store_column(x);
        __syncwarp();
        load_row(shared.cube[high][low], x);
        turn(x, last);
        small_fft(x, NoTwiddles{});
    }

    // The same steps backwards, which is the same transform since its matrix is symmetric. This may
    // follow to_swapped at once.
    __device__ __forceinline__ void to_plain(float2 (&x)[points]) const
    {
        small_fft(x, NoTwiddles{});
        turn(x, last);
        float4 *row = reinterpret_cast<float4 *>(shared.cube[high][low]);
#pragma unroll
        for (int i = 0; i < points; i += 2)
            row[i / 2] = {x[i].x, x[i].y, x[i + 1].x, x[i + 1].y};
        __syncwarp();
        load_column(x);
        small_fft(x, NoTwiddles{});
        turn_middle(x);
        store_column(x);
        __syncthreads();
#pragma unroll
        for (int i = 0; i < points; i++)
            x[i] = shared.cube[i][high][low];
        small_fft(x, NoTwiddles{});
    }

    // Leaves the result of to_plain where any thread can take any point. The block must stop again
    // before the next transform.
    __device__ __forceinline__ void share(const float2 (&x)[points]) const
    {
#pragma unroll
        for (int i = 0; i < points; i++)
            shared.cube[i][high][low] = x[i];
        __syncthreads();
    }

    __device__ __forceinline__ float2 shared_point(unsigned n) const
    {
        return (&shared.cube[0][0][0])[n + n / 16 * 2];
    }

  private:
    __device__ __forceinline__ static void load_row(const float2 *row, float2 (&x)[points])
    {
#pragma unroll
        for (int i = 0; i < points; i += 2) {
            const float4 both = reinterpret_cast<const float4 *>(row)[i / 2];
            x[i] = {both.x, both.y};
            x[i + 1] = {both.z, both.w};
        }
    }

    __device__ __forceinline__ void load_column(float2 (&x)[points]) const
    {
#pragma unroll
        for (int i = 0; i < points; i++)
            x[i] = shared.cube[high][i][low];
    }

    __device__ __forceinline__ void store_column(const float2 (&x)[points]) const
    {
#pragma unroll
        for (int i = 0; i < points; i++)
            shared.cube[high][i][low] = x[i];
    }

    __device__ __forceinline__ static void turn(float2 (&x)[points], const float2 (&by)[points])
    {
#pragma unroll
        for (int i = 1; i < points; i++)
            x[i] = x[i] * by[i];
    }

    __device__ __forceinline__ void turn_middle(float2 (&x)[points]) const
    {
        float2 middle[points];
        load_row(shared.middle[high], middle);
        turn(x, middle);
    }

    Shared &shared;
    int high, low;
    float2 last[points];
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

    __device__ __forceinline__ void operator()(float2 (&x)[points]) const
    {
        to_swapped(x, true);
    }
};
