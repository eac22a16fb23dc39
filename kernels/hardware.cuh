// The few instructions that need inline PTX. The emulator supplies the same functions in plain C++.
#pragma once

#ifndef LUGHA_EMULATED

__device__ inline float f16_to_float(unsigned short bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

__device__ inline unsigned short float_to_f16(float value) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

#if __CUDA_ARCH__ >= 800
__device__ inline unsigned short float_to_bf16(float value) {
    unsigned short bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}
#endif

// The whole warp computes C[16, 8] += A[16, 8] B[8, 8] on the tensor cores. With g = lane / 4 and
// t = lane % 4, a lane holds A[g][2t, 2t + 1] in a0, A[g + 8][2t, 2t + 1] in a1, B[2t, 2t + 1][g] in b,
// and C[g][2t, 2t + 1], C[g + 8][2t, 2t + 1] in c.
template <bool BF16> __device__ inline void warp_product(float (&c)[4], unsigned a0, unsigned a1, unsigned b) {
    if constexpr (BF16) {
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                     : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                     : "r"(a0), "r"(a1), "r"(b));
    } else {
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                     : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                     : "r"(a0), "r"(a1), "r"(b));
    }
}

// Each kernel takes one struct, whose twin is in src/backend/cuda/arguments.rs.
#define KERNEL(name, threads, Arguments) extern "C" __global__ void __launch_bounds__(threads) name(const Arguments a)

#endif
