// Attention over lists of pool slots, row by row. It serves beam steps, where every row has its own list, and any
// batch whose lists are short. Softmax is online, so no score is ever stored.

struct Attend {
    const Real *queries;       // [rows, stride]
    const Real *pool;          // [slots, 2, kv_heads, width]
    const unsigned *keys;      // lists of slots, end to end
    const Span *spans;         // [rows]; empty for padding rows
    const unsigned *positions; // [rows]
    const float *relative;     // [heads, 2 reach + 1], or null
    Real *out;                 // [rows, heads, width]
    int rows, stride, heads, kv_heads, width, reach;
    float scale;
    int split; // Warps that share one row's keys: 1, 2, 4 or 8.
};

__device__ inline float relative_bias(const Attend &a, int head, int distance) {
    return a.relative[head * (2 * a.reach + 1) + a.reach + max(-a.reach, min(a.reach, distance))];
}

// A softmax over some of the keys, and eight columns of its weighted sum of values.
struct Partial {
    float top, total;
    float sum[8];

    __device__ void absorb(const Partial &other) {
        const float both = fmaxf(top, other.top), mine = __expf(top - both), theirs = __expf(other.top - both);
        top = both;
        total = total * mine + other.total * theirs;
#pragma unroll
        for (int i = 0; i < 8; i++) {
            sum[i] = sum[i] * mine + other.sum[i] * theirs;
        }
    }
};

// A block takes one head of neighbouring rows, which share most of their keys through the L1 cache. Within a warp,
// a team of lanes spans the head's width, and each team takes its own keys.
KERNEL(attend_rows, 256, Attend) {
    constexpr int IN_FLIGHT = 4;
    __shared__ Partial partials[256];
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32, head = blockIdx.y;
    const int row = (blockIdx.x * 8 + warp) / a.split, part = warp % a.split;
    const int team_size = 1 << (32 - __clz((a.width + 7) / 8 - 1)), teams = 32 / team_size;
    const int column = lane % team_size * 8;

    Partial partial = {LOWEST, 0, {}};
    if (row < a.rows) {
        const Span span = a.spans[row];
        const int len = span.len, position = a.relative ? a.positions[row] : 0;
        const Eight query = widen(fetch(a.queries + Offset(row) * a.stride + head * a.width, column, a.width));
        const Real *pool = a.pool + head / (a.heads / a.kv_heads) * a.width;
        const int half = a.kv_heads * a.width;
        for (int base = part * teams * IN_FLIGHT; base < len; base += a.split * teams * IN_FLIGHT) {
            const int first = base + lane / team_size;
            Packed<Real> keys[IN_FLIGHT], values[IN_FLIGHT];
#pragma unroll
            for (int j = 0; j < IN_FLIGHT; j++) {
                // Places past the list read its last key again, and get no weight.
                const Real *slot = pool + Offset(a.keys[span.start + min(first + j * teams, len - 1)]) * 2 * half;
                keys[j] = fetch(slot, column, a.width);
                values[j] = fetch(slot + half, column, a.width);
            }
            float scores[IN_FLIGHT] = {};
#pragma unroll
            for (int j = 0; j < IN_FLIGHT; j++) {
#pragma unroll
                for (int i = 0; i < 8; i++) {
                    scores[j] += query.at[i] * widen(keys[j].at[i]);
                }
            }
            for (int step = 1; step < team_size; step *= 2) {
#pragma unroll
                for (int j = 0; j < IN_FLIGHT; j++) {
                    scores[j] += __shfl_xor_sync(ALL_LANES, scores[j], step);
                }
            }
            float top = partial.top;
#pragma unroll
            for (int j = 0; j < IN_FLIGHT; j++) {
                const int key = first + j * teams;
                const float bias = a.relative ? relative_bias(a, head, key - position) : 0;
                scores[j] = key < len ? scores[j] * a.scale + bias : -infinity();
                top = fmaxf(top, scores[j]);
            }
            const float fade = __expf(partial.top - top);
            partial.top = top;
            partial.total *= fade;
#pragma unroll
            for (int i = 0; i < 8; i++) {
                partial.sum[i] *= fade;
            }
#pragma unroll
            for (int j = 0; j < IN_FLIGHT; j++) {
                const float weight = __expf(scores[j] - top);
                partial.total += weight;
#pragma unroll
                for (int i = 0; i < 8; i++) {
                    partial.sum[i] += weight * widen(values[j].at[i]);
                }
            }
        }
        for (int step = team_size; step < 32; step *= 2) {
            Partial other;
            other.top = __shfl_xor_sync(ALL_LANES, partial.top, step);
            other.total = __shfl_xor_sync(ALL_LANES, partial.total, step);
#pragma unroll
            for (int i = 0; i < 8; i++) {
                other.sum[i] = __shfl_xor_sync(ALL_LANES, partial.sum[i], step);
            }
            partial.absorb(other);
        }
    }
    if (a.split > 1) {
        partials[threadIdx.x] = partial;
        __syncthreads();
    }
    if (row >= a.rows || part > 0 || lane >= team_size) {
        return;
    }
    for (int other = 1; other < a.split; other++) {
        partial.absorb(partials[threadIdx.x + 32 * other]);
    }
    const float share = partial.total == 0 ? 0 : 1 / partial.total;
    Eight mean;
#pragma unroll
    for (int i = 0; i < 8; i++) {
        mean.at[i] = partial.sum[i] * share;
    }
    put(a.out + (Offset(row) * a.heads + head) * a.width, column, a.width, narrow(mean));
}
