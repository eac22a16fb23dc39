// The k best tokens of each row of weight × log-softmax(logits) + other scorers' parts, in one pass over the logits.
// The normaliser shifts a whole row, so winners are picked before it is known.

struct alignas(8) Candidate {
    unsigned token;
    float score;
};

// A multiple of a vector. A dense one is [stride] floats. A sparse one is its candidates in the order of their
// chunks, with `bounds[c]` to `bounds[c + 1] - 1` in chunk c.
struct Term {
    const void *values;
    const unsigned *bounds; // Null if dense.
    float weight;
    int unused;
};

// What is added to one row. Its terms and entries end where those of the next row start.
struct RowParts {
    unsigned first_term, first_entry;
    float constant;
};

// A candidate as a number that is greater for a better score, then for a lower token. Zero is no candidate.
using Rank = unsigned long long;

struct Select {
    Logits logits;
    const RowParts *parts; // [rows + 1]
    const Term *terms;
    const Candidate *entries;
    Rank *shortlists; // [rows, chunks, min(k, CHUNK)], each best first
    Candidate *out;   // [rows, k]
    int k;
    float weight;
};

__device__ inline Rank rank_of(float score, unsigned token) {
    // NaN becomes plus infinity, so that it wins and is reported. Adding zero makes minus zero plain.
    const unsigned bits = __float_as_uint(score == score ? score + 0.0f : infinity());
    return Rank(bits >> 31 ? ~bits : bits | 0x80000000u) << 32 | ~token;
}

__device__ inline Candidate candidate_of(Rank rank) {
    const unsigned bits = unsigned(rank >> 32);
    return {~unsigned(rank), __uint_as_float(bits >> 31 ? bits & 0x7fffffffu : ~bits)};
}

// Weighs chunk blockIdx.x of row blockIdx.y, adds the row's parts, and writes the chunk's best tokens.
KERNEL(shortlist, 256, Select) {
    __shared__ Packed<float, CHUNK> scores;
    __shared__ unsigned short places[CHUNK];
    __shared__ Rank leaders[256], bar;
    __shared__ unsigned found;
    const int start = blockIdx.x * CHUNK, len = min(CHUNK, a.logits.width - start), k = min(a.k, CHUNK);
    const RowParts parts = a.parts[blockIdx.y], next = a.parts[blockIdx.y + 1];
    if (threadIdx.x == 0) {
        found = 0;
    }

    float values[PER_THREAD] = {};
    weigh_chunk(a.logits, values);
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++) {
        values[i] *= a.weight;
    }
    for (unsigned index = parts.first_term; index < next.first_term && !a.terms[index].bounds; index++) {
        add_chunk(values, a.terms[index].weight, static_cast<const float *>(a.terms[index].values), a.logits.stride);
    }
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++) {
        scores.at[place_of(i)] = values[i];
    }

    // Sparse terms follow the dense ones. They are added one after another, so that sums repeat exactly.
    for (unsigned index = parts.first_term; index < next.first_term; index++) {
        const Term term = a.terms[index];
        if (term.bounds && term.bounds[blockIdx.x] < term.bounds[blockIdx.x + 1]) {
            __syncthreads();
            for (unsigned at = term.bounds[blockIdx.x] + threadIdx.x; at < term.bounds[blockIdx.x + 1]; at += 256) {
                const Candidate entry = static_cast<const Candidate *>(term.values)[at];
                scores.at[entry.token - start] += term.weight * entry.score;
            }
        }
    }
    __syncthreads();
    for (unsigned at = parts.first_entry + threadIdx.x; at < next.first_entry; at += 256) {
        const Candidate entry = a.entries[at];
        if (entry.token - start < CHUNK) {
            atomicAdd(&scores.at[entry.token - start], entry.score);
        }
    }
    __syncthreads();

    // Deal the tokens into groups. At least k tokens reach the k-th best of the groups' leaders, and few more do.
    float best = -infinity();
    int best_place = 0;
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++) {
        const float score = scores.at[place_of(i)];
        values[i] = place_of(i) >= len ? -infinity() : score == score ? score : infinity();
        if (values[i] > best) {
            best = values[i];
            best_place = place_of(i);
        }
    }
    // A group with nothing allowed is led by a number of its own below every rank, so that no two leaders tie.
    leaders[threadIdx.x] = best > -infinity() ? rank_of(best, start + best_place) : threadIdx.x;
    __syncthreads();
    if (k <= 24 && threadIdx.x < 32) {
        Rank leader = 0;
        for (int thread = threadIdx.x; thread < 256; thread += 32) {
            leader = max(leader, leaders[thread]);
        }
        int better = 0;
        for (int step = 1; step < 32; step++) {
            better += __shfl_xor_sync(ALL_LANES, leader, step) > leader;
        }
        if (better == k - 1) {
            bar = leader;
        }
    } else if (k > 24) {
        int better = 0;
        for (int thread = 0; thread < 256; thread++) {
            better += leaders[thread] > leaders[threadIdx.x];
        }
        if (better == min(k, 256) - 1) {
            bar = k <= 256 ? leaders[threadIdx.x] : 0;
        }
    }
    __syncthreads();
    if (best > -infinity() && leaders[threadIdx.x] >= bar) {
#pragma unroll
        for (int i = 0; i < PER_THREAD; i++) {
            if (values[i] > -infinity() && rank_of(values[i], start + place_of(i)) >= bar) {
                places[atomicAdd(&found, 1u)] = place_of(i);
            }
        }
    }
    __syncthreads();

    // Sort those few by counting each one's betters.
    Rank *list = a.shortlists + Offset(blockIdx.y * gridDim.x + blockIdx.x) * k;
    for (int index = threadIdx.x; index < max(int(found), k); index += 256) {
        if (index >= int(found)) {
            list[index] = 0;
            continue;
        }
        const Rank rank = rank_of(scores.at[places[index]], start + places[index]);
        int better = 0;
        for (unsigned other = 0; other < found; other++) {
            better += rank_of(scores.at[places[other]], start + places[other]) > rank;
        }
        if (better < k) {
            list[better] = rank;
        }
    }
}

// How many of a row's shortlisted tokens are better than `rank`; counting stops at `limit`.
__device__ inline int count_better(const Rank *lists, int chunks, int k, Rank rank, int limit) {
    int better = 0;
    for (int chunk = 0; chunk < chunks && better < limit; chunk++) {
        int low = 0, high = k;
        while (low < high) {
            // Most lists have no better token, so the first is tried first.
            const int middle = low == 0 ? 0 : (low + high) / 2;
            if (lists[chunk * k + middle] > rank) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        better += low;
    }
    return better;
}

// Merges the shortlists of row blockIdx.x. A row with a non-finite logit gets NaN scores.
KERNEL(winners, 256, Select) {
    const int chunks = chunks_of(a.logits), k = min(a.k, CHUNK);
    const Rank *lists = a.shortlists + Offset(blockIdx.x) * chunks * k;
    Candidate *out = a.out + Offset(blockIdx.x) * a.k;
    const float normaliser = log_normaliser(a.logits, blockIdx.x);
    const float shift = a.parts[blockIdx.x].constant - a.weight * normaliser;
    for (int place = threadIdx.x; place < a.k; place += 256) {
        out[place] = {0xffffffffu, normaliser == normaliser ? -infinity() : not_a_number()};
    }
    __syncthreads();
    for (int index = threadIdx.x; index < chunks * k; index += 256) {
        const int place = lists[index] ? count_better(lists, chunks, k, lists[index], a.k) : a.k;
        const Candidate winner = candidate_of(lists[index]);
        if (place < a.k && winner.score + shift != -infinity()) {
            out[place] = {winner.token, winner.score + shift};
        }
    }
}
