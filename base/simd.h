/* Portable vector code: GCC's vector type, and a second build of a function for newer x86. */
#ifndef IQF_SIMD_H
#define IQF_SIMD_H

/* The loader picks the AVX2 and FMA build where the CPU has them. That happens before
 * ThreadSanitizer is ready, so it gets the plain build alone. */
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define SIMD_CLONES __attribute__((target_clones("arch=x86-64-v3", "default")))
#elif defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define SIMD_CLONES __attribute__((target_clones("fma", "default")))
#else
#define SIMD_CLONES
#endif

/* For helpers of such a function, which must be compiled into each of its builds. */
#define SIMD_INLINE static inline __attribute__((always_inline))

enum { SIMD_LANES = 8 };

/* Eight floats that may be loaded from and stored to any float array. */
typedef float simd_floats __attribute__((vector_size(32), aligned(4), may_alias));

#endif
