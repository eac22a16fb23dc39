// Number formats, wide loads and reductions. The kernels are compiled once for each precision, with one of
// LUGHA_F32, LUGHA_F16 and LUGHA_BF16 defined. `Real` is that storage type; all arithmetic is in f32.
#include "hardware.cuh"

#if defined(LUGHA_F32)
using Real = float;
__device__ inline Real narrow(float value) { return value; }
#elif defined(LUGHA_F16)
using Real = unsigned short;
constexpr bool IS_BF16 = false;
__device__ inline float widen(Real bits) { return f16_to_float(bits); }
__device__ inline Real narrow(float value) { return float_to_f16(value); }
#elif defined(LUGHA_BF16)
using Real = unsigned short;
constexpr bool IS_BF16 = true;
__device__ inline float widen(Real bits) { return __uint_as_float(unsigned(bits) << 16); }
__device__ inline Real narrow(float value) { return float_to_bf16(value); }
#endif
__device__ inline float widen(float value) { return value; }

using Offset = long long;

constexpr unsigned ALL_LANES = 0xffffffffu;
// The slot of a row that only pads the batch to its bucket.
constexpr unsigned NO_SLOT = 0xffffffffu;
// Stands for "no score yet": unlike minus infinity, it can be subtracted from itself.
constexpr float LOWEST = -3.0e38f;

__device__ inline float infinity() { return __uint_as_float(0x7f800000u); }
__device__ inline float not_a_number() { return __uint_as_float(0x7fffffffu); }

struct alignas(8) Span {
    unsigned start, len;
};

template <typename T, int N = 8> struct alignas(16) Packed {
    T at[N];
};

// Eight neighbouring columns: the unit of work of most threads.
using Eight = Packed<float>;

// Columns `column` to `column + 7` of a row of `width`, as stored, with zeros past its end. Where the width is a
// multiple of eight, rows must start on 16 bytes, and this is one or two wide loads.
template <typename T> __device__ inline Packed<T> fetch(const T *row, int column, int width) {
    if (width % 8 == 0 && column < width) {
        return *reinterpret_cast<const Packed<T> *>(row + column);
    }
    Packed<T> stored;
#pragma unroll
    for (int i = 0; i < 8; i++) {
        stored.at[i] = column + i < width ? row[column + i] : T(0);
    }
    return stored;
}

// The inverse of `fetch`.
template <typename T> __device__ inline void put(T *row, int column, int width, const Packed<T> &stored) {
    if (width % 8 == 0 && column < width) {
        *reinterpret_cast<Packed<T> *>(row + column) = stored;
        return;
    }
#pragma unroll
    for (int i = 0; i < 8; i++) {
        if (column + i < width) {
            row[column + i] = stored.at[i];
        }
    }
}

template <typename T> __device__ inline Eight widen(const Packed<T> &stored) {
    Eight values;
#pragma unroll
    for (int i = 0; i < 8; i++) {
        values.at[i] = widen(stored.at[i]);
    }
    return values;
}

__device__ inline Packed<Real> narrow(const Eight &values) {
    Packed<Real> stored;
#pragma unroll
    for (int i = 0; i < 8; i++) {
        stored.at[i] = narrow(values.at[i]);
    }
    return stored;
}

// `values` plus the same columns of `row`, which may be null.
__device__ inline Eight plus(Eight values, const float *row, int column, int width) {
    if (row) {
        const Eight other = fetch(row, column, width);
#pragma unroll
        for (int i = 0; i < 8; i++) {
            values.at[i] += other.at[i];
        }
    }
    return values;
}

// Kernels without reductions give each thread one group of eight columns of one row.
struct Cell {
    int row, column;
};

__device__ inline Cell cell_of_thread(int width) {
    const unsigned groups = (width + 7) / 8, index = blockIdx.x * blockDim.x + threadIdx.x;
    return {int(index / groups), int(index % groups * 8)};
}

__device__ inline float warp_sum(float value) {
#pragma unroll
    for (int step = 16; step > 0; step /= 2) {
        value += __shfl_xor_sync(ALL_LANES, value, step);
    }
    return value;
}

__device__ inline float warp_max(float value) {
#pragma unroll
    for (int step = 16; step > 0; step /= 2) {
        value = fmaxf(value, __shfl_xor_sync(ALL_LANES, value, step));
    }
    return value;
}

// The sum over the block, in every thread. `scratch` has a place for each warp, and serves one call only.
__device__ inline float block_sum(float value, float *scratch) {
    value = warp_sum(value);
    if (threadIdx.x % 32 == 0) {
        scratch[threadIdx.x / 32] = value;
    }
    __syncthreads();
    float sum = 0;
    for (unsigned warp = 0; warp < blockDim.x / 32; warp++) {
        sum += scratch[warp];
    }
    return sum;
}
