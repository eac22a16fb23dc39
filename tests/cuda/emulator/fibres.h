// Runs a block of CUDA threads on one host thread, each as a fibre, with barriers and warp-wide exchanges.
//
// A warp runs as far as it can before the next one starts, and blocks take their warps in alternating order. That is
// the schedule least like lockstep, so a missing barrier gives wrong numbers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <ucontext.h>

struct Dimensions {
    unsigned x, y;
};
inline Dimensions threadIdx, blockIdx, blockDim, gridDim;

[[noreturn]] inline void fail(const char *message) {
    std::fprintf(stderr, "emulator: %s\n", message);
    std::_Exit(1);
}

namespace fibres {

constexpr unsigned MOST_THREADS = 256;
constexpr size_t STACK_SIZE = 128 << 10;

enum class Wait { Nothing, Warp, Block, Ended };

// Switches use the compiler's own setjmp, which unlike swapcontext makes no system call.
struct Context {
    void *registers[5];
};

inline Context scheduler, threads[MOST_THREADS];
inline Wait waits[MOST_THREADS];
inline std::function<void()> kernel;

[[gnu::noinline, gnu::no_sanitize("address")]] inline void jump(Context &to) { __builtin_longjmp(to.registers, 1); }

[[gnu::noinline, gnu::no_sanitize("address")]] inline void swap(Context &from, Context &to) {
    if (!__builtin_setjmp(from.registers)) {
        jump(to);
    }
}

inline void wait_for(Wait what) {
    waits[threadIdx.x] = what;
    swap(threads[threadIdx.x], scheduler);
}

[[gnu::noinline, gnu::no_sanitize("address")]] inline void create_thread() {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {std::malloc(STACK_SIZE), 0, STACK_SIZE};
    const auto body = [] {
        for (;; kernel()) {
            wait_for(Wait::Ended);
        }
    };
    makecontext(&context, body, 0);
    if (!__builtin_setjmp(scheduler.registers)) {
        setcontext(&context);
    }
}

inline void create_threads() {
    for (threadIdx.x = 0; threadIdx.x < MOST_THREADS; threadIdx.x++) {
        create_thread();
    }
}

// Runs one warp until each of its lanes has ended or waits for the block.
inline void run_warp(unsigned first) {
    for (unsigned exchanging = 32; exchanging > 0;) {
        exchanging = 0;
        for (threadIdx.x = first; threadIdx.x < first + 32; threadIdx.x++) {
            if (waits[threadIdx.x] != Wait::Ended) {
                swap(scheduler, threads[threadIdx.x]);
            }
            exchanging += waits[threadIdx.x] == Wait::Warp;
        }
        if (exchanging % 32 != 0) {
            fail("only some lanes of a warp reached a warp-wide operation");
        }
    }
}

inline void run_block(bool backwards) {
    std::fill_n(waits, blockDim.x, Wait::Nothing);
    for (unsigned waiting = blockDim.x; waiting > 0;) {
        for (unsigned first = 0; first < blockDim.x; first += 32) {
            run_warp(backwards ? blockDim.x - 32 - first : first);
        }
        waiting = std::count(waits, waits + blockDim.x, Wait::Block);
        if (waiting % blockDim.x != 0) {
            fail("only some threads of a block reached a barrier");
        }
    }
}

// Gives `value` to the warp, and returns what each of its lanes gave. Two tables take turns, because a lane may
// reach the next exchange while later lanes have yet to read this one.
template <typename T> const T *exchange(const T &value) {
    static T tables[2][MOST_THREADS];
    static unsigned char turns[MOST_THREADS];
    T *table = tables[turns[threadIdx.x] ^= 1];
    table[threadIdx.x] = value;
    wait_for(Wait::Warp);
    return table + threadIdx.x / 32 * 32;
}

} // namespace fibres
