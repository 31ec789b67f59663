// The spectrum and fir workloads, each as one fused kernel on NVIDIA's cuFFTDx. That library is
// proprietary, so this is a program of its own, which cufftdx.py builds.
//
// Usage: cufftdx spectrum|fir COEFFICIENTS SAMPLES RESULTS
// The samples are repeated up to 2^27. It prints each variant's name and its median seconds, and
// appends the start of its result to RESULTS.
#include <algorithm>
#include <complex>
#include <cstdio>
#include <cufftdx.hpp>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

namespace
{

constexpr int samples = 1 << 27, average = 64, repeats = 30, kept_floats = 4096;

using Point = cufftdx::complex<float>;

template <int Size, int Elements, cufftdx::fft_direction Direction>
using Fft = decltype(cufftdx::Block() + cufftdx::Size<Size>() +
                     cufftdx::Type<cufftdx::fft_type::c2c>() + cufftdx::Direction<Direction>() +
                     cufftdx::Precision<float>() + cufftdx::ElementsPerThread<Elements>() +
                     cufftdx::FFTsPerBlock<1>() + cufftdx::SM<ARCHITECTURE>());

void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        std::fprintf(stderr, "cufftdx: %s\n", cudaGetErrorString(error));
        std::exit(1);
    }
}

// A block a row.
template <int Size, int Elements>
__global__ void __launch_bounds__(Size / Elements)
    spectrum(const short2 *in, const float *window, float *out)
{
    using Forward = Fft<Size, Elements, cufftdx::fft_direction::forward>;
    extern __shared__ float4 shared[];
    float weights[Elements], sums[Elements] = {};
    for (int i = 0; i < Elements; i++)
        weights[i] = window[threadIdx.x + i * Forward::stride] / 32768;
    in += blockIdx.x * average * Size + threadIdx.x;
    for (int frame = 0; frame < average; frame++, in += Size) {
        Point x[Forward::storage_size];
        for (int i = 0; i < Elements; i++) {
            const short2 code = in[i * Forward::stride];
            x[i] = Point{weights[i] * code.x, weights[i] * code.y};
        }
        __syncthreads();
        Forward().execute(x, shared);
        for (int i = 0; i < Elements; i++)
            sums[i] += x[i].x * x[i].x + x[i].y * x[i].y;
    }
    for (int i = 0; i < Elements; i++)
        out[blockIdx.x * Size + (threadIdx.x + i * Forward::stride + Size / 2) % Size] =
            10 * log10f(sums[i] / average);
}

// Overlap-save, a block a segment.
template <int Size, int Elements>
__global__ void __launch_bounds__(Size / Elements)
    fir(const float2 *in, const float2 *response, int history, float2 *out)
{
    using Forward = Fft<Size, Elements, cufftdx::fft_direction::forward>;
    using Inverse = Fft<Size, Elements, cufftdx::fft_direction::inverse>;
    extern __shared__ float4 shared[];
    const int first = blockIdx.x * (Size - history) - history + threadIdx.x;
    Point x[Forward::storage_size];
    for (int i = 0; i < Elements; i++) {
        const unsigned n = first + i * Forward::stride;
        const float2 sample = n < samples ? in[n] : float2{0, 0};
        x[i] = Point{sample.x, sample.y};
    }
    Forward().execute(x, shared);
    for (int i = 0; i < Elements; i++) {
        const float2 h = __ldg(response + threadIdx.x + i * Forward::stride);
        x[i] = Point{x[i].x * h.x - x[i].y * h.y, x[i].x * h.y + x[i].y * h.x};
    }
    __syncthreads();
    Inverse().execute(x, shared);
    for (int i = 0; i < Elements; i++) {
        const int n = first + i * Forward::stride;
        if (threadIdx.x + i * Forward::stride >= history && n < samples)
            out[n] = {x[i].x, x[i].y};
    }
}

template <class T>
std::vector<T> read_file(const char *path)
{
    std::ifstream file(path, std::ios::binary | std::ios::ate);
    std::vector<T> values(size_t(file.tellg()) / sizeof(T));
    file.seekg(0).read(reinterpret_cast<char *>(values.data()), values.size() * sizeof(T));
    return values;
}

// `count` values, as these repeat.
template <class T>
T *upload(const std::vector<T> &values, size_t count)
{
    T *memory;
    check(cudaMalloc(&memory, count * sizeof(T)));
    for (size_t done = 0; done < count; done += values.size())
        check(cudaMemcpy(memory + done, values.data(),
                         std::min(values.size(), count - done) * sizeof(T), cudaMemcpyDefault));
    return memory;
}

struct Trial {
    std::vector<float> coefficients;
    std::ofstream results;
    void *out;

    template <int Size, int Elements, class... Parameters, class... Arguments>
    void time(void (*kernel)(Parameters...), int blocks, Arguments... arguments)
    {
        constexpr int bytes =
            Fft<Size, Elements, cufftdx::fft_direction::forward>::shared_memory_size;
        check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
        check(cudaMemset(out, 0xFF, kept_floats * sizeof(float)));
        std::vector<cudaEvent_t> marks(repeats + 2);
        for (cudaEvent_t &mark : marks) {
            check(cudaEventCreate(&mark));
            kernel<<<blocks, Size / Elements, bytes>>>(arguments...);
            check(cudaEventRecord(mark));
        }
        std::vector<float> start(kept_floats), ms(repeats);
        check(cudaMemcpy(start.data(), out, kept_floats * sizeof(float), cudaMemcpyDefault));
        results.write(reinterpret_cast<char *>(start.data()), kept_floats * sizeof(float));
        for (int i = 0; i < repeats; i++)
            check(cudaEventElapsedTime(&ms[i], marks[i + 1], marks[i + 2]));
        std::sort(ms.begin(), ms.end());
        std::printf("cuFFTDx, %d points, %d a thread\t%g\n", Size, Elements,
                    1e-3 * ms[repeats / 2]);
    }

    template <int Elements>
    void time_spectrum(const short2 *in)
    {
        constexpr int size = 4096;
        time<size, Elements>(spectrum<size, Elements>, samples / (size * average), in,
                             upload(coefficients, size), static_cast<float *>(out));
    }

    template <int Size, int Elements>
    void time_fir(const float2 *in)
    {
        const int history = (int(coefficients.size()) + 14) / 16 * 16; // in whole cache lines
        if (history > Size / 2)
            return;
        std::vector<float2> response(Size);
        for (int k = 0; k < Size; k++) {
            std::complex<double> sum;
            for (size_t n = 0; n < coefficients.size(); n++)
                sum += std::polar(1.0 / Size, -2 * M_PI * double(k * n % Size) / Size) *
                       double(coefficients[n]);
            response[k] = {float(sum.real()), float(sum.imag())};
        }
        time<Size, Elements>(fir<Size, Elements>, (samples - 1) / (Size - history) + 1, in,
                             upload(response, Size), history, static_cast<float2 *>(out));
    }
};

} // namespace

int main(int count, char **words)
{
    if (count != 5) {
        std::fputs("Usage: cufftdx spectrum|fir COEFFICIENTS SAMPLES RESULTS\n", stderr);
        return 2;
    }
    Trial trial = {read_file<float>(words[2]), std::ofstream(words[4], std::ios::binary)};
    check(cudaMalloc(&trial.out, samples * sizeof(float2)));
    if (words[1] == std::string("spectrum")) {
        const short2 *in = upload(read_file<short2>(words[3]), samples);
        trial.time_spectrum<8>(in);
        trial.time_spectrum<16>(in);
        trial.time_spectrum<32>(in);
    } else {
        const float2 *in = upload(read_file<float2>(words[3]), samples);
        trial.time_fir<1024, 16>(in);
        trial.time_fir<2048, 16>(in);
        trial.time_fir<4096, 8>(in);
        trial.time_fir<4096, 16>(in);
        trial.time_fir<4096, 32>(in);
        trial.time_fir<8192, 16>(in);
    }
}
