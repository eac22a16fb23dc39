// Kernels that only speech networks use: the way from samples or frames to a stream, and attention for word times.

struct Begin {
    const Real *in;            // [rows, width]
    const Real *others;        // [rows, width], or null
    const unsigned *positions; // [rows]
    const float *by_position;  // [positions, width], if there are no `others`
    float *out;                // [rows, width]
    int rows, width;
};

KERNEL(begin, 256, Begin) {
    const auto [row, column] = cell_of_thread(a.width);
    if (row >= a.rows) {
        return;
    }
    const Offset start = Offset(row) * a.width;
    Eight values = widen(fetch(a.in + start, column, a.width));
    const Eight added = a.others ? widen(fetch(a.others + start, column, a.width))
                                 : fetch(a.by_position + Offset(a.positions[row]) * a.width, column, a.width);
#pragma unroll
    for (int i = 0; i < 8; i++) {
        values.at[i] += added.at[i];
    }
    put(a.out + start, column, a.width, values);
}

struct Filter {
    const float *samples; // [(rows - 1) hop + taps]
    const float *filters; // [taps + 1, width]; the last row is the biases
    Real *out;            // [rows, width]
    int rows, width, taps, hop, function, unused;
};

KERNEL(filter, 256, Filter) {
    const auto [row, column] = cell_of_thread(a.width);
    if (row >= a.rows) {
        return;
    }
    Eight sums = fetch(a.filters + Offset(a.taps) * a.width, column, a.width);
    for (int tap = 0; tap < a.taps; tap++) {
        const float sample = a.samples[Offset(row) * a.hop + tap];
        const Eight weights = fetch(a.filters + Offset(tap) * a.width, column, a.width);
#pragma unroll
        for (int i = 0; i < 8; i++) {
            sums.at[i] += sample * weights.at[i];
        }
    }
#pragma unroll
    for (int i = 0; i < 8; i++) {
        sums.at[i] = apply(a.function, sums.at[i]);
    }
    put(a.out + Offset(row) * a.width, column, a.width, narrow(sums));
}

struct NormaliseInPlace {
    Real *values;      // [rows, width]
    const float *gain; // [width]
    const float *bias; // [width], or null
    int width, centred, function;
    float epsilon;
};

// One block for each row. Each thread writes only the columns that it alone has read.
KERNEL(normalise_in_place, 256, NormaliseInPlace) {
    __shared__ float sums[8], squares[8];
    Real *row = a.values + Offset(blockIdx.x) * a.width;
    float mean = 0, square = 0;
    if (a.centred) {
        for (int column = threadIdx.x; column < a.width; column += blockDim.x) {
            mean += widen(row[column]);
        }
        mean = block_sum(mean, sums) / a.width;
    }
    for (int column = threadIdx.x; column < a.width; column += blockDim.x) {
        square += (widen(row[column]) - mean) * (widen(row[column]) - mean);
    }
    const float scale = rsqrtf(block_sum(square, squares) / a.width + a.epsilon);
    for (int column = threadIdx.x; column < a.width; column += blockDim.x) {
        const float normal = (widen(row[column]) - mean) * scale * a.gain[column] + (a.bias ? a.bias[column] : 0);
        row[column] = narrow(apply(a.function, normal));
    }
}

struct Weights {
    const Real *queries;   // [rows, query_stride], from the first column of one head
    const Real *keys;      // [slots, key_stride], likewise
    const unsigned *slots; // [len]
    float *out;            // [rows, len]
    int query_stride, key_stride, width, len;
    float scale;
    int unused;
};

// One head's softmax over a list of keys. One block for each row, in which each thread keeps to its own keys.
KERNEL(attention_weights, 256, Weights) {
    __shared__ float tops[8], totals[8];
    const Real *query = a.queries + Offset(blockIdx.x) * a.query_stride;
    float *out = a.out + Offset(blockIdx.x) * a.len;
    float top = LOWEST, total = 0;
    for (int at = threadIdx.x; at < a.len; at += blockDim.x) {
        const Real *key = a.keys + Offset(a.slots[at]) * a.key_stride;
        float score = 0;
        for (int column = 0; column < a.width; column += 8) {
            const Eight left = widen(fetch(query, column, a.width)), right = widen(fetch(key, column, a.width));
#pragma unroll
            for (int i = 0; i < 8; i++) {
                score += left.at[i] * right.at[i];
            }
        }
        out[at] = score * a.scale;
        top = fmaxf(top, score * a.scale);
    }
    top = warp_max(top);
    if (threadIdx.x % 32 == 0) {
        tops[threadIdx.x / 32] = top;
    }
    __syncthreads();
    for (unsigned warp = 0; warp < blockDim.x / 32; warp++) {
        top = fmaxf(top, tops[warp]);
    }
    for (int at = threadIdx.x; at < a.len; at += blockDim.x) {
        out[at] = __expf(out[at] - top);
        total += out[at];
    }
    const float share = 1 / block_sum(total, totals);
    for (int at = threadIdx.x; at < a.len; at += blockDim.x) {
        out[at] *= share;
    }
}
