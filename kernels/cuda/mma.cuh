// A warp's tensor-core product of a 16 x 16 matrix A and a 16 x 8 matrix B, in FP16 with FP32 sums.
//
// Lane l holds B at column l / 4, rows 2 (l mod 4) + {0, 1} in one register and eight rows further
// in a second. It holds the sums at row l / 4 and eight further, columns 2 (l mod 4) + {0, 1}.
#pragma once

#include <cstdint>
#include <cstring>

// Loads A from shared memory. Lane l gives the address of row l mod 16, column 8 (l / 16).
__device__ __forceinline__ void load_matrix(unsigned address, uint32_t (&a)[4])
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3])
                 : "r"(address)
                 : "memory");
}

// The same if `is_wanted`, on which the lanes agree, and without a branch.
__device__ __forceinline__ void load_matrix_if(bool is_wanted, unsigned address, uint32_t (&a)[4])
{
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %5, 0;"
                 "@p ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4]; }"
                 : "+r"(a[0]), "+r"(a[1]), "+r"(a[2]), "+r"(a[3])
                 : "r"(address), "r"(int(is_wanted))
                 : "memory");
}

__device__ __forceinline__ void add_product(const uint32_t (&a)[4], uint32_t b0, uint32_t b1,
                                            float (&sums)[4])
{
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#else // Turing takes half the depth at a time
#pragma unroll
    for (int half = 0; half < 2; half++)
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
            "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
            : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(half ? b1 : b0));
#endif
}

// The tensor cores ignore the last 13 bits.
__host__ __device__ inline float rounded_to_tf32(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits += 1 << 12;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

#if __CUDA_ARCH__ >= 800
// The same sums from a 16 x 8 and an 8 x 8 matrix in TF32, from sm_80 on. With m = l mod 4, lane l
// holds A at rows l / 4 and eight further, in columns m and then m + 4, and B at those two rows.
__device__ __forceinline__ void add_tf32_product(float4 a, float b0, float b1, float &sum0,
                                                 float &sum1, float &sum2, float &sum3)
{
    const auto bits = [](float value) { return __float_as_uint(value); };
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(sum0), "+f"(sum1), "+f"(sum2), "+f"(sum3)
        : "r"(bits(a.x)), "r"(bits(a.y)), "r"(bits(a.z)), "r"(bits(a.w)), "r"(bits(b0)),
          "r"(bits(b1)));
}
#endif
