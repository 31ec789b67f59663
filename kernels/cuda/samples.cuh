// Reading samples in the radio's own format, inside whichever kernel needs them first.
#pragma once

#include "kernels/cuda/backend.cuh"

// Integers become floats by a byte shuffle and one subtraction, at several times the rate of the
// conversion instruction. The float 256 has a last place of 2^-15, so with the 16 bits u in the
// low end of its mantissa it reads 256 + u / 32768. Here I or Q, from bytes 0 and 1, is the upper
// half of u, and byte 2 the lower.
// Flipping the sign bit first turns a signed integer into an unsigned one, 1.0 too high.
__device__ inline float2 from_bytes(unsigned packed, float zero)
{
    constexpr unsigned bits_of_256 = 0x43800000;
    return {__uint_as_float(__byte_perm(packed, bits_of_256, 0x7602)) - (256 + zero),
            __uint_as_float(__byte_perm(packed, bits_of_256, 0x7612)) - (256 + zero)};
}

// Each stored sample has a type of its own, so that overloading picks the conversion.
struct Ci16 {
    uint32_t bits;
};
struct Ri16 {
    uint16_t bits;
};
struct Ci8 {
    uint16_t bits;
};
struct Cu8 {
    uint16_t bits;
};

template <class Sample>
constexpr bool is_real_sample = std::is_same_v<Sample, float> || std::is_same_v<Sample, Ri16>;

// No cu8 is zero, but in a register it has room for the half step that is missing.
struct WideCu8 {
    uint32_t bits = 0x807F7F;
};

__device__ inline float2 value_of(float2 sample)
{
    return sample;
}

__device__ inline float2 value_of(float sample)
{
    return {sample, 0};
}

// Here each half takes one instruction to reach the mantissa, and needs no shuffle.
__device__ inline float2 value_of(Ci16 sample)
{
    constexpr unsigned bits_of_257 = 0x43808000;
    const uint32_t bits = sample.bits;
    unsigned i; // (bits & 0xFFFF) ^ bits_of_257, which the compiler would make two instructions
    asm("lop3.b32 %0, %1, 0xFFFF, %2, 0x6A;" : "=r"(i) : "r"(bits), "r"(bits_of_257));
    return {__uint_as_float(i) - 257, __uint_as_float((int(bits) >> 16) + bits_of_257) - 257};
}

__device__ inline float2 value_of(Ri16 sample)
{
    return {value_of(Ci16{sample.bits}).x, 0};
}

__device__ inline float2 value_of(Ci8 sample)
{
    return from_bytes(sample.bits ^ 0x8080, 1);
}

__device__ inline float2 value_of(WideCu8 sample)
{
    return from_bytes(sample.bits, 127.5f / 128);
}

// A sample on its way: the thread does not wait for it until it takes the value. The default of
// each result's type has the value zero.
template <class Sample>
__device__ __forceinline__ auto fetch(const Sample *sample)
{
    if constexpr (std::is_same_v<Sample, float> || std::is_same_v<Sample, float2>)
        return __ldg(sample);
    else if constexpr (std::is_same_v<Sample, Cu8>)
        return WideCu8{__ldg(&sample->bits)};
    else
        return Sample{__ldg(&sample->bits)};
}

template <class Sample>
__device__ __forceinline__ float2 load(const Sample *sample)
{
    return value_of(fetch(sample));
}

// Sample i of `count`, or zero outside them.
template <class Sample>
__device__ float2 load_or_zero(const Sample *samples, int i, int count)
{
    return unsigned(i) < unsigned(count) ? load(samples + i) : float2{0, 0};
}

// Hides how an address was reached. The compiler then adds constant offsets to it for free, where
// it would otherwise work out each sum afresh in five instructions.
template <class T>
__device__ __forceinline__ T *as_base(T *address)
{
    asm("" : "+l"(address));
    return address;
}

// x[i] is sample first + i * spacing, or zero outside the `count` samples. `is_inside` says that
// none of the block's are, which spares the checks.
template <class Sample, int Count>
__device__ __forceinline__ void load_spaced(const Sample *samples, int first, int spacing,
                                            int count, bool is_inside, float2 (&x)[Count])
{
    if (is_inside) {
        samples = as_base(samples + first);
#pragma unroll
        for (int i = 0; i < Count; i++)
            x[i] = load(samples + i * spacing);
    } else {
#pragma unroll
        for (int i = 0; i < Count; i++)
            x[i] = load_or_zero(samples, first + i * spacing, count);
    }
}

// Writes a complex sample, or its real part to a real stream.
__device__ inline void store_sample(void *samples, int64_t place, bool is_complex, float2 value)
{
    if (is_complex)
        static_cast<float2 *>(samples)[place] = value;
    else
        static_cast<float *>(samples)[place] = value.x;
}

__device__ inline void prefetch(const void *address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// Loads stall their threads, and few others are resident to fill the time. Asking early for the
// samples that come next turns that wait from DRAM's into the L2 cache's. It takes a thread for
// every 16 of them.
template <class Sample>
__device__ void prefetch_frame(const Sample *frame, int count, int t)
{
    constexpr int samples_a_line = 128 / sizeof(Sample);
    if (t * samples_a_line < count)
        prefetch(frame + t * samples_a_line);
}

// A call's input, as a kernel argument.
struct Input {
    const void *samples;
    int64_t stride;
    int count;
    int start;
    iqf_format format;

    Input(const iqf_input_spec &in_spec, const iqf_work &work)
        : samples(work.in), stride(work.in_stride), count(int(work.in_count)),
          start(int(work.start)), format(in_spec.format)
    {
    }

    // Channels of `count` complex floats, one after another.
    Input(const float2 *samples, int count)
        : samples(samples), stride(count), count(count), start(0), format{IQF_F32, true, false}
    {
    }

    // Calls use(pointer) with the channel's samples as their true type. All threads take the same
    // branch, so one kernel serves every format at the price of compiling `use` six times.
    template <class Use>
    __device__ __forceinline__ void with_channel(int channel, Use use) const
    {
        const int64_t offset = channel * stride;
        if (format.scalar == IQF_I16 && format.is_complex)
            use(static_cast<const Ci16 *>(samples) + offset);
        else if (format.scalar == IQF_I16)
            use(static_cast<const Ri16 *>(samples) + offset);
        else if (format.scalar == IQF_U8)
            use(static_cast<const Cu8 *>(samples) + offset);
        else if (format.scalar == IQF_I8)
            use(static_cast<const Ci8 *>(samples) + offset);
        else if (format.is_complex)
            use(static_cast<const float2 *>(samples) + offset);
        else
            use(static_cast<const float *>(samples) + offset);
    }
};

__device__ inline float power_of(float2 x)
{
    return fmaf(x.x, x.x, x.y * x.y);
}

__device__ inline float2 conjugate(float2 x)
{
    return {x.x, -x.y};
}

// sum + a * b, in four multiply-adds.
__device__ inline float2 multiply_add(float2 a, float2 b, float2 sum)
{
    return {fmaf(a.x, b.x, fmaf(-a.y, b.y, sum.x)), fmaf(a.x, b.y, fmaf(a.y, b.x, sum.y))};
}

__device__ inline float2 multiply_add(float a, float2 b, float2 sum)
{
    return {fmaf(a, b.x, sum.x), fmaf(a, b.y, sum.y)};
}

__device__ inline float2 operator*(float2 a, float2 b)
{
    return {fmaf(a.x, b.x, -a.y * b.y), fmaf(a.x, b.y, a.y * b.x)};
}

__device__ inline float2 operator*(float a, float2 b)
{
    return {a * b.x, a * b.y};
}

__device__ inline float2 operator+(float2 a, float2 b)
{
    return {a.x + b.x, a.y + b.y};
}

__device__ inline float2 operator-(float2 a, float2 b)
{
    return {a.x - b.x, a.y - b.y};
}

// exp(-2 pi j turns)
__device__ inline float2 phasor(float turns)
{
    float2 w;
    sincospif(-2 * turns, &w.y, &w.x);
    return w;
}

// The same for a phase in units of 2^-64 turns, of which the top 32 bits are plenty for a float.
__device__ inline float2 phasor_of_phase(uint64_t phase)
{
    return phasor(float(int32_t(phase >> 32)) * 0x1p-32f);
}

// The value of the lane whose number differs in the bit `distance`.
__device__ inline float2 from_partner(float2 value, int distance)
{
    return {__shfl_xor_sync(whole_warp, value.x, distance),
            __shfl_xor_sync(whole_warp, value.y, distance)};
}
