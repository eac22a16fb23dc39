// Attention for prompts and encoders, where many rows share one long list of keys: FlashAttention's tiling on the
// tensor cores. Half precision only, for heads whose width is a multiple of eight.

constexpr int TILE_ROWS = 64; // Sixteen for each of four warps.
constexpr int TILE_KEYS = 32;

// Two neighbouring numbers, as `warp_product` takes them.
__device__ inline unsigned pair_at(const Real *first) { return *reinterpret_cast<const unsigned *>(first); }
__device__ inline unsigned pair_of(float low, float high) { return narrow(low) | unsigned(narrow(high)) << 16; }

// A block takes one head of TILE_ROWS rows. Each lane works on two rows, `half` 0 and 1, in the layout that
// `warp_product` describes.
template <int WIDTH> __device__ inline void attend_tile(const Attend &a) {
    // Eight more columns put the rows that a warp reads together in different banks.
    __shared__ Packed<Real, WIDTH + 8> keys[TILE_KEYS];
    __shared__ Packed<Real, TILE_KEYS + 8> values[WIDTH]; // Transposed.
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32, g = lane / 4, t = lane % 4, head = blockIdx.y;
    const int tile_start = blockIdx.x * TILE_ROWS, tile_end = min(tile_start + TILE_ROWS, a.rows);
    const int warp_start = tile_start + warp * 16, kv_width = a.kv_heads * a.width;
    const Real *pool = a.pool + head / (a.heads / a.kv_heads) * a.width;

    unsigned query[WIDTH / 8][2];
    int len[2], position[2];
#pragma unroll
    for (int half = 0; half < 2; half++) {
        const int row = min(warp_start + g + 8 * half, a.rows - 1);
        len[half] = a.spans[row].len;
        position[half] = a.positions[row];
        const Real *from = a.queries + Offset(row) * a.stride + head * a.width + 2 * t;
#pragma unroll
        for (int d = 0; d < WIDTH / 8; d++) {
            query[d][half] = 8 * d < a.width ? pair_at(from + 8 * d) : 0;
        }
    }
    float top[2] = {LOWEST, LOWEST}, total[2] = {}, sum[WIDTH / 8][4] = {};

    // The tile may hold several groups of rows, each with its own list.
    for (int group_start = tile_start, group_end; group_start < tile_end; group_start = group_end) {
        const unsigned list = a.spans[group_start].start;
        int longest = 0;
        for (group_end = group_start; group_end < tile_end && a.spans[group_end].start == list; group_end++) {
            longest = max(longest, int(a.spans[group_end].len));
        }
        int reach[2];
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const int row = warp_start + g + 8 * half;
            reach[half] = row >= group_start && row < group_end ? len[half] : 0;
        }
        const int warp_reach = int(warp_max(float(max(reach[0], reach[1]))));

        for (int base = 0; base < longest; base += TILE_KEYS) {
            // A lane brings in one key; a warp, every fourth group of eight columns.
            const Real *slot = pool + Offset(a.keys[list + min(base + lane, longest - 1)]) * 2 * kv_width;
            Packed<Real> new_keys[WIDTH / 32], new_values[WIDTH / 32];
#pragma unroll
            for (int j = 0; j < WIDTH / 32; j++) {
                new_keys[j] = fetch(slot, 8 * (warp * (WIDTH / 32) + j), a.width);
                new_values[j] = fetch(slot + kv_width, 8 * (warp * (WIDTH / 32) + j), a.width);
            }
            __syncthreads();
#pragma unroll
            for (int j = 0; j < WIDTH / 32; j++) {
                const int column = 8 * (warp * (WIDTH / 32) + j);
                put(keys[lane].at, column, WIDTH, new_keys[j]);
#pragma unroll
                for (int i = 0; i < 8; i++) {
                    values[column + i].at[lane] = new_values[j].at[i];
                }
            }
            __syncthreads();
            if (base >= warp_reach) {
                continue;
            }

            float scores[TILE_KEYS / 8][4] = {};
#pragma unroll
            for (int d = 0; d < WIDTH / 8; d++) {
#pragma unroll
                for (int k = 0; k < TILE_KEYS / 8; k++) {
                    const unsigned key = pair_at(&keys[8 * k + g].at[8 * d + 2 * t]);
                    warp_product<IS_BF16>(scores[k], query[d][0], query[d][1], key);
                }
            }
            unsigned weights[TILE_KEYS / 8][2];
#pragma unroll
            for (int half = 0; half < 2; half++) {
                float new_top = top[half];
#pragma unroll
                for (int i = 0; i < TILE_KEYS / 4; i++) {
                    float &score = scores[i / 2][2 * half + i % 2];
                    const int key = base + i / 2 * 8 + 2 * t + i % 2;
                    const float bias = a.relative ? relative_bias(a, head, key - position[half]) : 0;
                    score = key < reach[half] ? score * a.scale + bias : -infinity();
                    new_top = fmaxf(new_top, score);
                }
                new_top = fmaxf(new_top, __shfl_xor_sync(ALL_LANES, new_top, 1));
                new_top = fmaxf(new_top, __shfl_xor_sync(ALL_LANES, new_top, 2));
                const float fade = __expf(top[half] - new_top);
                top[half] = new_top;
                total[half] *= fade;
#pragma unroll
                for (int k = 0; k < TILE_KEYS / 8; k++) {
                    const float low = __expf(scores[k][2 * half] - new_top);
                    const float high = __expf(scores[k][2 * half + 1] - new_top);
                    total[half] += low + high;
                    weights[k][half] = pair_of(low, high);
                }
#pragma unroll
                for (int d = 0; d < WIDTH / 8; d++) {
                    sum[d][2 * half] *= fade;
                    sum[d][2 * half + 1] *= fade;
                }
            }
#pragma unroll
            for (int k = 0; k < TILE_KEYS / 8; k++) {
#pragma unroll
                for (int d = 0; d < WIDTH / 8; d++) {
                    const unsigned value = pair_at(&values[8 * d + g].at[8 * k + 2 * t]);
                    warp_product<IS_BF16>(sum[d], weights[k][0], weights[k][1], value);
                }
            }
        }
    }

#pragma unroll
    for (int half = 0; half < 2; half++) {
        const int row = warp_start + g + 8 * half;
        total[half] += __shfl_xor_sync(ALL_LANES, total[half], 1);
        total[half] += __shfl_xor_sync(ALL_LANES, total[half], 2);
        const float share = total[half] == 0 ? 0 : 1 / total[half];
#pragma unroll
        for (int d = 0; d < WIDTH / 8; d++) {
            if (row < a.rows && 8 * d < a.width) {
                Real *out = a.out + (Offset(row) * a.heads + head) * a.width + 8 * d + 2 * t;
                *reinterpret_cast<unsigned *>(out) = pair_of(sum[d][2 * half] * share, sum[d][2 * half + 1] * share);
            }
        }
    }
}

KERNEL(attend_tiles_64, 128, Attend) { attend_tile<64>(a); }
KERNEL(attend_tiles_128, 128, Attend) { attend_tile<128>(a); }
