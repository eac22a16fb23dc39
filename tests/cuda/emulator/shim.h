// What the kernels use of CUDA, in plain C++.
#pragma once

#include "fibres.h"

#include <cmath>
#include <map>
#include <string>

#define LUGHA_EMULATED
#define __device__
#define __shared__ static

using std::max;
using std::min;

// The barrier, as "file:line", that does nothing, so that tests can show that its loss would be noticed.
inline std::string removed_barrier;

inline void barrier(const char *file, int line) {
    if (removed_barrier.empty() ||
        removed_barrier != std::string(std::strrchr(file, '/') + 1) + ":" + std::to_string(line)) {
        fibres::wait_for(fibres::Wait::Block);
    }
}
#define __syncthreads() barrier(__FILE__, __LINE__)

template <typename T> T __shfl_xor_sync(unsigned, T value, int mask) {
    return fibres::exchange(value)[threadIdx.x % 32 ^ mask];
}

template <typename T> T atomicAdd(T *sum, T value) {
    const T before = *sum;
    *sum += value;
    return before;
}

inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float value) { return __builtin_bit_cast(unsigned, value); }
inline int __clz(int value) { return value ? __builtin_clz(value) : 32; }
inline float rsqrtf(float value) { return 1 / std::sqrt(value); }
#define __expf expf

inline float f16_to_float(unsigned short bits) {
    static const float *const table = [] {
        static float values[1 << 16];
        for (unsigned bits = 0; bits < 1 << 16; bits++) {
            values[bits] = __builtin_bit_cast(_Float16, static_cast<unsigned short>(bits));
        }
        return values;
    }();
    return table[bits];
}

inline unsigned short float_to_f16(float value) { return __builtin_bit_cast(unsigned short, _Float16(value)); }

inline unsigned short float_to_bf16(float value) {
    const unsigned bits = __float_as_uint(value);
    return std::isnan(value) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <bool BF16> void warp_product(float (&c)[4], unsigned a0, unsigned a1, unsigned b) {
    struct Fragments {
        float a[2][2], b[2];
    };
    const auto number = [](unsigned short bits) {
        return BF16 ? __uint_as_float(unsigned(bits) << 16) : f16_to_float(bits);
    };
    const Fragments *lanes = fibres::exchange(
        Fragments{{{number(a0), number(a0 >> 16)}, {number(a1), number(a1 >> 16)}}, {number(b), number(b >> 16)}});
    const unsigned g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    for (unsigned i = 0; i < 4; i++) {
        for (unsigned k = 0; k < 8; k++) {
            c[i] += lanes[4 * g + k / 2].a[i / 2][k % 2] * lanes[4 * (2 * t + i % 2) + k / 2].b[k % 2];
        }
    }
}

struct Kernel {
    unsigned most_threads;
    size_t argument_size;
    void (*run)(const void *);
};
inline std::map<std::string, Kernel> kernels;

#define KERNEL(name, threads, Arguments)                                                                               \
    static void kernel_##name(const Arguments &a);                                                                     \
    static const auto entry_##name = kernels[#name] = {                                                                \
        threads, sizeof(Arguments), [](const void *bytes) { kernel_##name(*static_cast<const Arguments *>(bytes)); }}; \
    static void kernel_##name(const Arguments &a)
