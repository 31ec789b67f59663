/* A vector of LANES floats, which the build sets to 4 for NEON and SSE2, 8 for AVX2, and 16 for
 * AVX-512. */
#ifndef IQF_CPU_LANES_H
#define IQF_CPU_LANES_H

#include "kernels/cpu/vector.h"

/* It may be loaded from and stored to any float array. */
typedef float floats __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED_FOR(...) _Pragma("GCC unroll 16") for (__VA_ARGS__)

#if LANES == 16 || defined(__aarch64__)
enum { REGISTERS = 32 };
#else
enum { REGISTERS = 16 };
#endif

/* The list f(0, x), f(1, x), ... */
#define FOUR_LANES(f, x, i) f((i), x), f((i) + 1, x), f((i) + 2, x), f((i) + 3, x)
#if LANES == 4
#define EACH_LANE(f, x) FOUR_LANES(f, x, 0)
#define OF_WIDTH(name) name##_4
#elif LANES == 8
#define EACH_LANE(f, x) FOUR_LANES(f, x, 0), FOUR_LANES(f, x, 4)
#define OF_WIDTH(name) name##_8
#else
#define EACH_LANE(f, x)                                                                            \
    FOUR_LANES(f, x, 0), FOUR_LANES(f, x, 4), FOUR_LANES(f, x, 8), FOUR_LANES(f, x, 12)
#define OF_WIDTH(name) name##_16
#endif

/* Lane i of the result is number f(i, x) among the lanes of `a` and then of `b`. */
#ifdef __clang__
#define SHUFFLE(a, b, f, x) __builtin_shufflevector(a, b, EACH_LANE(f, x))
#else
#define SHUFFLE(a, b, f, x)                                                                        \
    __builtin_shuffle(a, b, (int __attribute__((vector_size(4 * LANES)))){EACH_LANE(f, x)})
#endif

INLINE floats load(const float *from)
{
    return *(const floats *)from;
}

INLINE void store(float *to, floats x)
{
    *(floats *)to = x;
}

#define LANE_NUMBER(i, unused) (float)(i)

/* 1 in the lanes from `first` on, and 0 in the others. */
INLINE floats lanes_from(int first)
{
    const floats numbers = {EACH_LANE(LANE_NUMBER, 0)};
    return __builtin_convertvector(-(numbers >= (float)first), floats);
}

/* These take a vector for pairs of real and imaginary parts. */

#define PART_OF_PAIR(i, part) ((i) / 2 * 2 + (part))
#define PARTNER(i, distance) ((i) ^ (distance))
#define SIGN_OF_PART(i, unused) ((i) % 2 ? 1.0f : -1.0f)

INLINE floats times_j(floats x)
{
    return SHUFFLE(x, x, PARTNER, 1) * (floats){EACH_LANE(SIGN_OF_PART, 0)};
}

INLINE floats pairs_times(floats a, floats b)
{
    return SHUFFLE(a, a, PART_OF_PAIR, 0) * b + SHUFFLE(a, a, PART_OF_PAIR, 1) * times_j(b);
}

/* The members of this width's table, which vector.h describes. */
#define KERNEL(member) __typeof__(*((vector_kernels *)0)->member) OF_WIDTH(member)
KERNEL(slide);
KERNEL(dot);
KERNEL(dot_complex);
KERNEL(dot_once);
KERNEL(fold);
KERNEL(mix);
KERNEL(fft);
KERNEL(convolve);
KERNEL(prime_factor_fft);
KERNEL(layer);

#endif
