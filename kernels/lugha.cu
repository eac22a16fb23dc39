// All kernels, in the order that they build on each other.

// clang-format off
#include "common.cuh"
#include "rows.cuh"
#include "attention.cuh"
#ifndef LUGHA_F32
#include "attention_tiles.cuh"
#endif
#include "speech.cuh"
#include "softmax.cuh"
#include "top_k.cuh"
// clang-format on
