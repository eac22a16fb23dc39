// Kernels that treat each row by itself: embedding, norms, activations, and moves between buffers and pools.

struct Embed {
    const Real *table;         // [vocabulary, width]
    const float *by_position;  // [positions, width], or null
    const unsigned *tokens;    // [count]
    const unsigned *positions; // [count / per_row]
    float *out;                // [count, width]
    int count, per_row, width;
    float scale;
};

KERNEL(embed, 256, Embed) {
    const auto [row, column] = cell_of_thread(a.width);
    if (row >= a.count) {
        return;
    }
    Eight values = widen(fetch(a.table + Offset(a.tokens[row]) * a.width, column, a.width));
#pragma unroll
    for (int i = 0; i < 8; i++) {
        values.at[i] *= a.scale;
    }
    if (a.by_position) {
        values = plus(values, a.by_position + Offset(a.positions[row / a.per_row]) * a.width, column, a.width);
    }
    put(a.out + Offset(row) * a.width, column, a.width, values);
}

struct Normalise {
    float *stream;        // [rows, width]
    const float *pending; // [width], or null: the bias of the product that was just added to the stream
    const float *gain;    // [width], or null to copy without normalising
    const float *bias;    // [width], or null
    Real *out;            // [rows, width]
    int width, centred, replaces_stream;
    float epsilon;
};

// One block for each row. The later passes over the row come from the L1 cache.
KERNEL(normalise, 256, Normalise) {
    __shared__ float sums[8], squares[8];
    float *stream = a.stream + Offset(blockIdx.x) * a.width;
    const int first = threadIdx.x * 8, step = blockDim.x * 8;
    float mean = 0, scale = 1;
    if (a.gain && a.centred) {
        for (int column = first; column < a.width; column += step) {
            const Eight values = plus(fetch(stream, column, a.width), a.pending, column, a.width);
#pragma unroll
            for (int i = 0; i < 8; i++) {
                mean += values.at[i];
            }
        }
        mean = block_sum(mean, sums) / a.width;
    }
    if (a.gain) {
        float square = 0;
        for (int column = first; column < a.width; column += step) {
            const Eight values = plus(fetch(stream, column, a.width), a.pending, column, a.width);
#pragma unroll
            for (int i = 0; i < 8; i++) {
                square += column + i < a.width ? (values.at[i] - mean) * (values.at[i] - mean) : 0;
            }
        }
        scale = rsqrtf(block_sum(square, squares) / a.width + a.epsilon);
    }
    for (int column = first; column < a.width; column += step) {
        const Eight values = plus(fetch(stream, column, a.width), a.pending, column, a.width);
        Eight normal = values;
        if (a.gain) {
            const Eight gain = fetch(a.gain, column, a.width);
#pragma unroll
            for (int i = 0; i < 8; i++) {
                normal.at[i] = (values.at[i] - mean) * scale * gain.at[i];
            }
            normal = plus(normal, a.bias, column, a.width);
        }
        if (a.replaces_stream) {
            put(stream, column, a.width, normal);
        } else if (a.pending) {
            put(stream, column, a.width, values);
        }
        put(a.out + Offset(blockIdx.x) * a.width, column, a.width, narrow(normal));
    }
}

enum Function { IDENTITY, RELU, GELU, GELU_TANH, SILU, TANH };

__device__ inline float apply(int function, float x) {
    switch (function) {
    case RELU:
        return x < 0 ? 0 : x; // NaN must pass, for the head to report it.
    case GELU:
        return 0.5f * x * (1 + erff(x * 0.70710678f));
    case GELU_TANH:
        return x / (1 + __expf(-1.59576912f * (x + 0.044715f * x * x * x)));
    case SILU:
        return x / (1 + __expf(-x));
    case TANH:
        return tanhf(x);
    default:
        return x;
    }
}

struct Activate {
    const Real *in;    // [rows, width], or [rows, 2 width] if gated; it may be `out`
    const float *bias; // as wide as `in`, or null
    Real *out;         // [rows, width]
    int rows, width, function, gated;
};

KERNEL(activate, 256, Activate) {
    const auto [row, column] = cell_of_thread(a.width);
    if (row >= a.rows) {
        return;
    }
    const Real *in = a.in + Offset(row) * a.width * (a.gated ? 2 : 1);
    Eight values = plus(widen(fetch(in, column, a.width)), a.bias, column, a.width);
#pragma unroll
    for (int i = 0; i < 8; i++) {
        values.at[i] = apply(a.function, values.at[i]);
    }
    if (a.gated) {
        const float *bias = a.bias ? a.bias + a.width : nullptr;
        const Eight factors = plus(widen(fetch(in + a.width, column, a.width)), bias, column, a.width);
#pragma unroll
        for (int i = 0; i < 8; i++) {
            values.at[i] *= factors.at[i];
        }
    }
    put(a.out + Offset(row) * a.width, column, a.width, narrow(values));
}

struct Move {
    Real *buffer;          // [rows, stride]; the first `width` columns of each row move
    Real *pool;            // [slots, width]
    const unsigned *slots; // [rows]
    int rows, width, stride, to_pool;
};

KERNEL(move, 256, Move) {
    const auto [row, column] = cell_of_thread(a.width);
    if (row >= a.rows || a.slots[row] == NO_SLOT) {
        return;
    }
    Real *in_buffer = a.buffer + Offset(row) * a.stride, *in_pool = a.pool + Offset(a.slots[row]) * a.width;
    const Real *from = a.to_pool ? in_buffer : in_pool;
    Real *to = a.to_pool ? in_pool : in_buffer;
    if (a.stride % 8 == 0) {
        put(to, column, a.width, fetch(from, column, a.width));
    } else {
        for (int i = column; i < min(column + 8, a.width); i++) {
            to[i] = from[i];
        }
    }
}

struct Rotate {
    Real *qkv;                 // [rows, stride]; the first `heads` heads, queries and then keys, are rotated
    const float *frequencies;  // [half]
    const unsigned *positions; // [rows]
    int rows, heads, half, stride;
};

// One thread for each pair of columns.
KERNEL(rotate, 256, Rotate) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    const int pair = index % a.half, head = index / a.half % a.heads, row = index / a.half / a.heads;
    if (row >= a.rows) {
        return;
    }
    float sine, cosine;
    sincosf(a.positions[row] * a.frequencies[pair], &sine, &cosine);
    Real *first = a.qkv + Offset(row) * a.stride + head * 2 * a.half + pair;
    const float x = widen(first[0]), y = widen(first[a.half]);
    first[0] = narrow(x * cosine - y * sine);
    first[a.half] = narrow(y * cosine + x * sine);
}

struct Unfold {
    const Real *in; // [frames, stride], from the first channel of one group
    Real *out;      // [rows, taps, channels]
    int frames, stride, channels, rows, taps, hop, padding, unused;
};

// Lays the input frames of each output frame of one sequence side by side, so that a convolution is a product.
KERNEL(unfold, 256, Unfold) {
    const auto [window, column] = cell_of_thread(a.channels);
    if (window >= a.rows * a.taps) {
        return;
    }
    const int frame = window / a.taps * a.hop + window % a.taps - a.padding;
    Packed<Real> values = {};
    if (frame >= 0 && frame < a.frames) {
        values = fetch(a.in + Offset(frame) * a.stride, column, a.channels);
    }
    put(a.out + Offset(window) * a.channels, column, a.channels, values);
}
