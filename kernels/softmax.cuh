// Log-softmax over the vocabulary. A row is cut into chunks, one block each, so that even four rows fill the chip.

constexpr int CHUNK = 4096;
constexpr int PER_THREAD = CHUNK / 256;

// A chunk's share of the normaliser: the sum of exp(logit - top). The sum is NaN if a logit is not finite.
struct alignas(8) Mass {
    float top, sum;
};

struct Logits {
    float *values;     // [rows, stride], without the bias
    const float *bias; // [stride], or null
    Mass *masses;      // [rows, chunks]
    int width, stride; // The stride is the width rounded up to a multiple of eight.
};

using Four = Packed<float, 4>;

__device__ inline int chunks_of(const Logits &logits) { return (logits.width + CHUNK - 1) / CHUNK; }

// Where this thread's value number `i` lies in its chunk.
__device__ inline int place_of(int i) { return i / 4 * 1024 + threadIdx.x * 4 + i % 4; }

// Adds `weight` times this thread's part of a padded row to `values`. The chunk is blockIdx.x.
__device__ inline void add_chunk(float (&values)[PER_THREAD], float weight, const float *row, int stride) {
    Four parts[PER_THREAD / 4];
#pragma unroll
    for (int j = 0; j < PER_THREAD / 4; j++) {
        const int token = blockIdx.x * CHUNK + place_of(4 * j);
        parts[j] = token < stride ? *reinterpret_cast<const Four *>(row + token) : Four{};
    }
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++) {
        values[i] += weight * parts[i / 4].at[i % 4];
    }
}

// Reads this thread's logits of chunk blockIdx.x of row blockIdx.y into `values`, which hold zeros, and writes the
// chunk's mass.
__device__ inline void weigh_chunk(const Logits &logits, float (&values)[PER_THREAD]) {
    __shared__ Mass masses[8];
    add_chunk(values, 1, logits.values + Offset(blockIdx.y) * logits.stride, logits.stride);
    if (logits.bias) {
        add_chunk(values, 1, logits.bias, logits.stride);
    }
    const int len = logits.width - blockIdx.x * CHUNK;
    float top = LOWEST, sum = 0;
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++) {
        top = place_of(i) < len ? fmaxf(top, values[i]) : top;
    }
    top = warp_max(top);
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++) {
        // Zero times minus infinity is NaN, so that every non-finite logit shows.
        sum += place_of(i) < len ? __expf(values[i] - top) + 0 * values[i] : 0;
    }
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) {
        masses[threadIdx.x / 32] = {top, sum};
    }
    __syncthreads();
    if (threadIdx.x < 32) {
        const Mass mass = threadIdx.x < 8 ? masses[threadIdx.x] : Mass{LOWEST, 0};
        top = warp_max(mass.top);
        sum = warp_sum(mass.sum * __expf(mass.top - top));
        if (threadIdx.x == 0) {
            logits.masses[blockIdx.y * gridDim.x + blockIdx.x] = {top, sum};
        }
    }
}

// The logarithm of a row's normaliser, once its chunks have been weighed.
__device__ inline float log_normaliser(const Logits &logits, int row) {
    const int chunks = chunks_of(logits);
    const Mass *masses = logits.masses + row * chunks;
    float top = LOWEST, sum = 0;
    for (int chunk = 0; chunk < chunks; chunk++) {
        top = fmaxf(top, masses[chunk].top);
    }
    for (int chunk = 0; chunk < chunks; chunk++) {
        sum += masses[chunk].sum * __expf(masses[chunk].top - top);
    }
    return top + logf(sum);
}

KERNEL(weigh, 256, Logits) {
    float values[PER_THREAD] = {};
    weigh_chunk(a, values);
}

// Turns weighed logits into log-probabilities, in place.
KERNEL(log_softmax, 256, Logits) {
    const float normaliser = log_normaliser(a, blockIdx.y);
    float *row = a.values + Offset(blockIdx.y) * a.stride;
    const int end = min(int(blockIdx.x + 1) * CHUNK, a.width);
    for (int token = blockIdx.x * CHUNK + threadIdx.x; token < end; token += blockDim.x) {
        row[token] = row[token] + (a.bias ? a.bias[token] : 0) - normaliser;
    }
}

struct Query {
    unsigned row, token;
};

struct Gather {
    Logits logits;        // Weighed; they are those of rows `first` to `first + rows - 1`.
    const Query *queries; // [count]
    float *out;           // [count]
    int count, first, rows, unused;
};

// Answers the queries whose rows are at hand.
KERNEL(gather, 256, Gather) {
    const int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= a.count) {
        return;
    }
    const int row = int(a.queries[index].row) - a.first, token = a.queries[index].token;
    if (row >= 0 && row < a.rows) {
        const float bias = a.logits.bias ? a.logits.bias[token] : 0;
        a.out[index] = a.logits.values[Offset(row) * a.logits.stride + token] + bias - log_normaliser(a.logits, row);
    }
}
