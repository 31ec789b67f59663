// Converts samples of any format to floats, and separates their channels.
#include "kernels/cuda/samples.cuh"
#include "kernels/ops/unpack.h"

namespace
{

// Each thread takes several samples, so that enough loads are in flight to fill DRAM.
constexpr int samples_a_thread = 8;
constexpr int samples_a_block = samples_a_thread * block_threads;
constexpr int most_channel_bits = 5;

template <class Word>
__device__ Word read_word(const void *values, int64_t i, bool big_endian)
{
    const Word stored = static_cast<const Word *>(values)[i];
    if (!big_endian)
        return stored;
    Word word = 0;
    for (unsigned byte = 0; byte < sizeof(Word); byte++)
        word = Word(word << 8 | (stored >> 8 * byte & 0xFF));
    return word;
}

template <iqf_scalar Scalar>
__device__ __forceinline__ float read_value(const void *values, int64_t i, bool big)
{
    switch (Scalar) {
    case IQF_F32:
        return __uint_as_float(read_word<uint32_t>(values, i, big));
    case IQF_F64:
        return float(__longlong_as_double(read_word<uint64_t>(values, i, big)));
    case IQF_I8:
        return static_cast<const int8_t *>(values)[i] * 0x1p-7f;
    case IQF_U8:
        return (static_cast<const uint8_t *>(values)[i] - 127.5f) * 0x1p-7f;
    case IQF_I16:
        return int16_t(read_word<uint16_t>(values, i, big)) * 0x1p-15f;
    case IQF_U16:
        return (read_word<uint16_t>(values, i, big) - 32767.5f) * 0x1p-15f;
    case IQF_I32:
        return float(int32_t(read_word<uint32_t>(values, i, big))) * 0x1p-31f;
    case IQF_I24: {
        const uint8_t *bytes = static_cast<const uint8_t *>(values) + 3 * i;
        return float(int32_t(bytes[0] << 8 | bytes[1] << 16 | uint32_t(bytes[2]) << 24)) * 0x1p-31f;
    }
    default: { // by halves, since small cards convert 64-bit integers as slowly as FP64
        const uint32_t word = read_word<uint32_t>(values, i, big);
        return (float(word >> 16) - 32768) * 0x1p-15f + (float(word & 0xFFFF) + 0.5f) * 0x1p-31f;
    }
    }
}

// A block takes a stretch of 2^bits channels, and transposes it in shared memory, so that its reads
// and its writes are both contiguous.
template <iqf_scalar Scalar>
__global__ void unpack(Input input, iqf_unpack how, int channels, int bits, int count, float *out,
                       int64_t out_stride)
{
    __shared__ float2 tile[samples_a_block + (1 << most_channel_bits)];
    const int time_bits = __ffs(samples_a_block) - 1 - bits, pitch = (1 << time_bits) + 1;
    const int first = blockIdx.x << time_bits, first_channel = blockIdx.y << bits;
    const bool is_complex = input.format.is_complex, big = input.format.big_endian;
    const int own_channel = threadIdx.x & ((1 << bits) - 1);
    const int channel = min(first_channel + own_channel, channels - 1);
    float2 x[samples_a_thread];
#pragma unroll
    for (int step = 0; step < samples_a_thread; step++) {
        const int n = min(first + int((step * block_threads + threadIdx.x) >> bits), count - 1);
        const int64_t i = (int64_t(input.start + n) * channels + channel) << is_complex;
        x[step] = {read_value<Scalar>(input.samples, i + (is_complex & how.swap_iq), big),
                   read_value<Scalar>(input.samples, i + (is_complex & !how.swap_iq), big)};
    }
#pragma unroll
    for (int step = 0; step < samples_a_thread; step++)
        tile[own_channel * pitch + ((step * block_threads + threadIdx.x) >> bits)] = x[step];
    __syncthreads();
#pragma unroll
    for (int step = 0; step < samples_a_thread; step++) {
        const int i = step * block_threads + threadIdx.x, c = i >> time_bits,
                  n = i - (c << time_bits);
        if (first_channel + c < channels && first + n < count)
            store_sample(out, (first_channel + c) * out_stride + first + n, is_complex,
                         how.gain * tile[i + c]);
    }
}

using Kernel = decltype(&unpack<IQF_F32>);

template <int... Scalars>
Kernel kernel_for(iqf_scalar scalar, std::integer_sequence<int, Scalars...>)
{
    const Kernel kernels[] = {unpack<iqf_scalar(Scalars)>...};
    return kernels[scalar];
}

class Unpack : public CudaOp
{
  public:
    using CudaOp::CudaOp;

    iqf_status set_up(const iqf_unpack &parameters)
    {
        how = parameters;
        function =
            kernel_for(in_spec.format.scalar, std::make_integer_sequence<int, IQF_I24 + 1>{});
        while (bits < most_channel_bits && 1 << bits < in_spec.channels)
            bits++;
        return describe("unpack", function);
    }

  private:
    iqf_status run(const iqf_work &work) override
    {
        cost_of_unpack(cost, &in_spec, work.items);
        const int values = int(work.items) * (in_spec.format.is_complex ? 2 : 1);
        if (in_spec.format.scalar == IQF_F64)
            cost->fp64_flops += double(values) * in_spec.channels; // a conversion each
        const dim3 grid(blocks_for(work.items, samples_a_block >> bits),
                        blocks_for(in_spec.channels, 1 << bits));
        return launch(function, grid, block_threads, Input(in_spec, work), how, in_spec.channels,
                      bits, int(work.items), static_cast<float *>(work.out), work.out_stride);
    }

    iqf_unpack how;
    Kernel function;
    int bits = 0;
};

} // namespace

CUDA_OPERATION(unpack, create_op<Unpack>)
