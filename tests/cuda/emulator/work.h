// The work of a GPU, done on the host: the kernels' own sources, and a plain product.
#pragma once

#include "shim.h"

#include "lugha.cu"

#include <vector>

namespace {

template <typename T = char> T *at(uint64_t address) { return reinterpret_cast<T *>(address); }

// The payload is the kernel's argument, and then its name.
void launch(const uint64_t *numbers, const std::vector<char> &payload) {
    const auto found = kernels.find(std::string(payload.begin() + numbers[3], payload.end()));
    gridDim = {unsigned(numbers[0]), unsigned(numbers[1])};
    blockDim = {unsigned(numbers[2]), 1};
    if (found == kernels.end() || found->second.argument_size != numbers[3]) {
        fail("no kernel has that name and that size of argument");
    }
    if (!gridDim.x || !gridDim.y || !blockDim.x || blockDim.x % 32 || blockDim.x > found->second.most_threads) {
        fail("a launch has an impossible shape");
    }
    fibres::kernel = [&] { found->second.run(payload.data()); };
    static unsigned launches = 0;
    launches++;
    for (blockIdx.y = 0; blockIdx.y < gridDim.y; blockIdx.y++) {
        for (blockIdx.x = 0; blockIdx.x < gridDim.x; blockIdx.x++) {
            fibres::run_block((launches + blockIdx.x + blockIdx.y) % 2);
        }
    }
}

std::vector<float> widened(const Real *values, size_t len) {
    std::vector<float> wide(len);
    std::transform(values, values + len, wide.begin(), [](Real value) { return widen(value); });
    return wide;
}

// Both runs lie in copies that `widened` has checked, so this hot loop can do without the sanitisers.
[[gnu::no_sanitize("address", "undefined")]] float dot(const float *a, const float *b, size_t len) {
    float sum = 0;
    for (size_t i = 0; i < len; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

// C = epilogue(A^T B + beta C + bias), column-major.
void multiply(const uint64_t (&numbers)[11]) {
    const auto [m, n, k, ldc, wide, epilogue, a_address, b_address, c, bias, beta] = numbers;
    if (ldc < m || ((bias || epilogue) && (wide || m % 8 || k % 8))) {
        fail("cuBLAS may refuse this product");
    }
    const auto a = widened(at<Real>(a_address), k * m), b = widened(at<Real>(b_address), k * n);
    for (size_t column = 0; column < n; column++) {
        for (size_t row = 0, place = column * ldc; row < m; row++, place++) {
            float sum = dot(&a[row * k], &b[column * k], k) + (bias ? widen(at<Real>(bias)[row]) : 0);
            if (beta) {
                sum += wide ? at<float>(c)[place] : widen(at<Real>(c)[place]);
            }
            if (epilogue) {
                sum *= 0.5f * (1 + std::tanh(std::sqrt(2 / M_PI) * (sum + 0.044715f * sum * sum * sum)));
            }
            if (wide) {
                at<float>(c)[place] = sum;
            } else {
                at<Real>(c)[place] = narrow(sum);
            }
        }
    }
}

} // namespace
