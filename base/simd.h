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

/* For a vector of four complex numbers: each one's real part twice, its imaginary part twice, the
 * two swapped, and the factor that conjugates them. */
#ifdef __clang__
#define SIMD_PICK_OF(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SIMD_PICK_OF(a, b, ...)                                                                    \
    __builtin_shuffle(a, b, (int __attribute__((vector_size(32)))){__VA_ARGS__})
#endif
#define SIMD_PICK(v, ...) SIMD_PICK_OF(v, v, __VA_ARGS__)
#define SIMD_REAL_PARTS(v) SIMD_PICK(v, 0, 0, 2, 2, 4, 4, 6, 6)
#define SIMD_IMAGINARY_PARTS(v) SIMD_PICK(v, 1, 1, 3, 3, 5, 5, 7, 7)
#define SIMD_SWAP_PARTS(v) SIMD_PICK(v, 1, 0, 3, 2, 5, 4, 7, 6)
#define SIMD_CONJUGATE ((simd_floats){1, -1, 1, -1, 1, -1, 1, -1})

#endif
