/* Complex values, and the input's samples one at a time. */
#ifndef IQF_COMPLEX_H
#define IQF_COMPLEX_H

#include "kernels/common/thread_block.h"

typedef struct __attribute__((aligned(8))) complex32 {
    float re, im;
} complex32;

PER_THREAD complex32 complex_of(float re, float im)
{
    const complex32 p = {re, im};
    return p;
}

PER_THREAD complex32 complex_multiply(complex32 a, complex32 b)
{
    return complex_of(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

PER_THREAD complex32 complex_conjugate(complex32 x)
{
    return complex_of(x.re, -x.im);
}

PER_THREAD complex32 complex_scale(float weight, complex32 x)
{
    return complex_of(weight * x.re, weight * x.im);
}

PER_THREAD complex32 complex_add_scaled(complex32 sum, float weight, complex32 x)
{
    return complex_of(sum.re + weight * x.re, sum.im + weight * x.im);
}

PER_THREAD float complex_power(complex32 x)
{
    return x.re * x.re + x.im * x.im;
}

/* exp(-2 pi j turns) */
PER_THREAD complex32 complex_phasor(float turns)
{
    const float part = rintf(turns) - turns;
#ifdef __CUDACC__
    return complex_of(cospif(2 * part), sinpif(2 * part));
#else
    return complex_of(cosf(TAU_F * part), sinf(TAU_F * part));
#endif
}

/* The same for a phase in 2^-64 turns, which stays exact over any number of samples. */
PER_THREAD complex32 phasor_at(uint64_t phase)
{
    return complex_phasor(0x1p-32f * (float)(int32_t)(phase >> 32));
}

PER_THREAD uint64_t phase_of_turns(float turns)
{
    return (uint64_t)llrintf(0x1p63f * (turns - rintf(turns))) * 2;
}

/* The step of phase from one sample to the next. The offset is less than the rate. */
enum { STEP_OF_HZ_FLOPS = DIVISION_FLOPS + 1 };

PER_THREAD_NOINLINE uint64_t step_of_hz(double offset_hz, double rate_hz)
{
    return (uint64_t)llrint(offset_hz / rate_hz * 0x1p63) * 2;
}

/* One channel of a call's input. */
typedef struct sample_source {
    const void *samples;
    int64_t first; /* of the channel, in samples */
    int count;
    iqf_format format;
} sample_source;

PER_THREAD sample_source source_of(const iqf_work *work, iqf_format format, int channel)
{
    const sample_source source = {work->in, channel * work->in_stride, (int)work->in_count, format};
    return source;
}

/* `scalar` and `is_complex` are the source's. Where they are constants, the branches go. */
PER_THREAD complex32 stored_sample(const sample_source *source, iqf_scalar scalar, bool is_complex,
                                   int n)
{
    const int64_t place = source->first + n;
    if (scalar == IQF_I16 && !is_complex)
        return complex_of(0x1p-15f * (float)((const int16_t *)source->samples)[place], 0);
    if (scalar == IQF_I16) {
        const uint32_t bits = ((const uint32_t *)source->samples)[place];
        return complex_of(0x1p-15f * (float)(int16_t)bits, 0x1p-15f * (float)(int16_t)(bits >> 16));
    }
    if (scalar != IQF_F32) {
        const bool is_signed = source->format.scalar == IQF_I8;
        const int bits = ((const uint16_t *)source->samples)[place] ^ (is_signed ? 0x8080 : 0);
        const float zero = is_signed ? 128 : 127.5f;
        return complex_of(((float)(bits & 255) - zero) / 128, ((float)(bits >> 8) - zero) / 128);
    }
    return is_complex ? ((const complex32 *)source->samples)[place]
                      : complex_of(((const float *)source->samples)[place], 0);
}

PER_THREAD complex32 sample_at(const sample_source *source, int n)
{
    if ((unsigned)n >= (unsigned)source->count)
        return complex_of(0, 0);
    return stored_sample(source, source->format.scalar, source->format.is_complex, n);
}

/* Asks a GPU's cache for samples that will be needed soon. A CPU's does that by itself. */
PER_BLOCK void prefetch_samples(const sample_source *source, int first, int count)
{
#ifdef __CUDACC__
    const iqf_scalar scalar = source->format.scalar;
    const int bytes = (scalar == IQF_F32   ? 4
                       : scalar == IQF_I16 ? 2
                                           : 1)
                      << source->format.is_complex;
    const int end = min(first + count, source->count), line = 128 / bytes;
    for (int n = max(first, 0) + THREAD_RANK * line; n < end; n += BLOCK_THREADS * line)
        asm volatile("prefetch.global.L2 [%0];" ::"l"((const char *)source->samples +
                                                      (source->first + n) * bytes));
#endif
}

/* A GPU's thread that reads samples of its own does so in runs that fill the cache's sectors. */
enum { RUN_SAMPLES = MOST_LANES > 1 ? 8 : 4 };

/* By how many samples `n` is past the start of such a run. */
PER_THREAD int samples_past_run(const sample_source *source, int n)
{
    if (MOST_LANES == 1 || source->format.scalar != IQF_I16 || !source->format.is_complex)
        return 0;
    return (int)(((int64_t)((uintptr_t)source->samples / 4) + source->first + n) &
                 (RUN_SAMPLES - 1));
}

enum { SAMPLES_AT_ONCE = 4 };

/* With no branch between them, the loads are all in flight together. */
PER_THREAD void samples_at(const sample_source *source, int first, int step, complex32 *samples)
{
    const iqf_scalar scalar = source->format.scalar;
    if (first < 0 || first + SAMPLES_AT_ONCE * step > source->count || !source->format.is_complex) {
        for (int i = 0; i < SAMPLES_AT_ONCE; i++)
            samples[i] = sample_at(source, first + i * step);
    } else if (scalar == IQF_I16) {
        for (int i = 0; i < SAMPLES_AT_ONCE; i++)
            samples[i] = stored_sample(source, IQF_I16, true, first + i * step);
    } else if (scalar == IQF_F32) {
        for (int i = 0; i < SAMPLES_AT_ONCE; i++)
            samples[i] = stored_sample(source, IQF_F32, true, first + i * step);
    } else {
        for (int i = 0; i < SAMPLES_AT_ONCE; i++)
            samples[i] = stored_sample(source, IQF_U8, true, first + i * step);
    }
}

/* The run that starts at `first`. */
PER_THREAD void run_of_samples(const sample_source *source, int first, complex32 *samples)
{
#ifdef __CUDACC__
    if (source->format.scalar == IQF_I16 && source->format.is_complex && first >= 0 &&
        first + RUN_SAMPLES <= source->count) {
        const uint4 *run =
            (const uint4 *)((const uint32_t *)source->samples + source->first + first);
        const uint4 early = __ldg(run), late = __ldg(run + 1);
        const uint32_t pairs[] = {early.x, early.y, early.z, early.w,
                                  late.x,  late.y,  late.z,  late.w};
        for (int i = 0; i < RUN_SAMPLES; i++) {
            const uint32_t bits = pairs[i];
            samples[i] =
                complex_of(0x1p-15f * (float)(int16_t)bits, 0x1p-15f * (float)((int)bits >> 16));
        }
        return;
    }
#endif
    for (int i = 0; i < RUN_SAMPLES; i += SAMPLES_AT_ONCE)
        samples_at(source, first + i, 1, samples + i);
}

#endif
