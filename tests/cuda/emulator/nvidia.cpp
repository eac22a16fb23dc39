// A stand-in for libcuda and libcublasLt in f16, which ends the process if a documented rule of theirs is broken. Work
// waits until its stream is synchronised, so memory that is reused or freed too early gives wrong numbers.
//
// With STAND_IN_BUSY, the host has the card and is recording a graph in the global mode. STAND_IN_CUBLAS is the CUDA
// version of cuBLAS. At exit, it prints how many graphs were launched and how many resources remain.
#include "work.h"

#include <array>
#include <mutex>
#include <utility>

namespace {

using Work = std::vector<std::function<void()>>;
using Attributes = std::map<int, uint64_t>;

struct Stream {
    Work waiting, *recording = nullptr;
};

struct Layout {
    int type;
    uint64_t rows, columns, leading;
};

enum { GLOBAL_MODE = 0, RELAXED_MODE = 2, NON_BLOCKING = 1 };
enum { R_32F = 0, R_16F = 2, COMPUTE_32F = 68, PLAIN = 1, WITH_BIAS = 4, WITH_GELU = 32 };
enum { TRANSA = 3, EPILOGUE = 7, BIAS_POINTER = 8, MAX_WORKSPACE = 1, MIN_ALIGNMENT_A = 5 };

std::recursive_mutex driver;
thread_local int contexts = 0, mode = GLOBAL_MODE;
std::map<uint64_t, size_t> on_device, pinned;
int resources = 0, graph_launches = 0;
bool retained = false;

[[gnu::destructor]] void report() {
    if (retained) {
        std::fprintf(stderr, "stand-in: %d graphs launched, %d resources left\n", graph_launches, resources);
    }
}

void require(bool holds, const char *rule) {
    if (!holds) {
        fail(rule);
    }
}

// A call that needs a context.
struct Call {
    std::lock_guard<std::recursive_mutex> alone{driver};
    Call() { require(contexts > 0, "no context is current"); }
};

// One that NVIDIA calls potentially unsafe while a graph is being recorded.
struct UnsafeCall : Call {
    UnsafeCall() { require(!std::getenv("STAND_IN_BUSY") || mode != GLOBAL_MODE, "the host's recording is spoilt"); }
};

template <typename T> int create(T **made, T value = {}) {
    const std::lock_guard alone(driver);
    *made = new T(value);
    resources++;
    return 0;
}

template <typename T> int destroy(T *made) {
    const std::lock_guard alone(driver);
    delete made;
    resources--;
    return 0;
}

int allocate(std::map<uint64_t, size_t> &memory, uint64_t *address, size_t size) {
    const UnsafeCall call;
    void *start = nullptr;
    require(size > 0 && posix_memalign(&start, 256, size) == 0, "an allocation of an impossible size");
    memory[ *address = reinterpret_cast<uint64_t>(std::memset(start, 0xff, size))] = size;
    resources++;
    return 0;
}

// The memory is spoilt and never used again, so that a stale address shows.
int release(std::map<uint64_t, size_t> &memory, uint64_t address) {
    const UnsafeCall call;
    require(memory.count(address), "this memory was not allocated");
    std::memset(at(address), 0xff, memory[address]);
    resources -= memory.erase(address);
    return 0;
}

bool holds(const std::map<uint64_t, size_t> &memory, uint64_t address, size_t size) {
    auto block = memory.upper_bound(address);
    return block != memory.begin() && (--block, address + size <= block->first + block->second);
}

int enqueue(Stream *stream, std::function<void()> work) {
    const Call call;
    (stream->recording ? *stream->recording : stream->waiting).push_back(work);
    return 0;
}

int copy(uint64_t to, bool to_device, uint64_t from, bool from_device, size_t size, Stream *stream) {
    require(!stream->recording, "a replay would copy stale bytes");
    return enqueue(stream, [=] {
        require(holds(to_device ? on_device : pinned, to, size) && holds(from_device ? on_device : pinned, from, size),
                "a copy reaches outside device or pinned memory");
        std::memcpy(at(to), at(from), size);
    });
}

int set(Attributes *attributes, int attribute, const void *value, size_t size, int wide_attribute) {
    require(size == (attribute == wide_attribute ? 8 : 4), "an attribute has the wrong size");
    std::memcpy(&((*attributes)[attribute] = 0), value, size);
    return 0;
}

template <typename T> int give(T *place, T value) {
    *place = value;
    return 0;
}

} // namespace

extern "C" {

int cuInit(unsigned) { return 0; }
int cuGetErrorString(int, const char **text) { return give(text, "stand-in"); }
int cuDriverGetVersion(int *version) { return give(version, 12080); }
int cuDeviceGetCount(int *count) { return give(count, 1); }
int cuDeviceGet(int *device, int index) { return give(device, index); }
int cuDeviceGetName(char *name, int, int) { return give(name, '\0'); }
int cuDeviceGetAttribute(int *value, int, int) { return give(value, 8); }
int cuDeviceTotalMem_v2(size_t *bytes, int) { return give(bytes, size_t(1) << 32); }
int cuMemGetInfo_v2(size_t *free, size_t *total) { return Call(), cuDeviceTotalMem_v2(free, 0), give(total, *free); }

int cuDevicePrimaryCtxGetState(int, unsigned *, int *active) {
    return give(active, int(retained || std::getenv("STAND_IN_BUSY")));
}

int cuDevicePrimaryCtxRetain(void **context, int) {
    if (!std::exchange(retained, true)) {
        fibres::create_threads();
    }
    return give<void *>(context, &driver);
}

int cuCtxPushCurrent_v2(void *context) {
    require(context == &driver, "this is no context");
    contexts++;
    return 0;
}

int cuCtxPopCurrent_v2(void **context) {
    const Call call;
    require(--contexts > 0 || mode == GLOBAL_MODE, "the thread's capture mode was not put back");
    return give<void *>(context, &driver);
}

int cuThreadExchangeStreamCaptureMode(int *other) { return give(other, std::exchange(mode, *other)); }

int cuModuleLoadData(std::string **module, const char *ptx) { return UnsafeCall(), create(module, std::string(ptx)); }
int cuModuleUnload(std::string *module) { return UnsafeCall(), destroy(module); }

int cuModuleGetFunction(const std::string **function, std::string *module, const char *name) {
    const UnsafeCall call;
    require(module->find(".entry " + std::string(name) + "(") != std::string::npos, "the PTX lacks a kernel");
    return give(function, &kernels.find(name)->first);
}

int cuMemAlloc_v2(uint64_t *address, size_t size) { return allocate(on_device, address, size); }
int cuMemFree_v2(uint64_t address) { return release(on_device, address); }
int cuMemHostAlloc(uint64_t *address, size_t size, unsigned) { return allocate(pinned, address, size); }
int cuMemFreeHost(uint64_t address) { return release(pinned, address); }
int cuMemcpyHtoDAsync_v2(uint64_t to, uint64_t from, size_t size, Stream *on) { return copy(to, 1, from, 0, size, on); }
int cuMemcpyDtoHAsync_v2(uint64_t to, uint64_t from, size_t size, Stream *on) { return copy(to, 0, from, 1, size, on); }
int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t size, Stream *on) { return copy(to, 1, from, 1, size, on); }

int cuStreamCreate(Stream **stream, unsigned flags) {
    require(flags == NON_BLOCKING, "the host's default stream would wait for this one");
    return Call(), create(stream);
}

int cuStreamSynchronize(Stream *stream) {
    const UnsafeCall call;
    require(!stream->recording, "a stream that records cannot be waited for");
    for (const auto &work : std::exchange(stream->waiting, {})) {
        work();
    }
    return 0;
}

int cuStreamDestroy_v2(Stream *stream) { return cuStreamSynchronize(stream), destroy(stream); }

int cuLaunchKernel(const std::string *name, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned threads_y,
                   unsigned threads_z, unsigned, Stream *stream, const char **parameters, void **extra) {
    require(y < 1 << 16 && z * threads_y * threads_z == 1 && !extra, "a launch has an impossible shape");
    const std::array<uint64_t, 4> numbers{x, y, threads, kernels.at(*name).argument_size};
    std::vector<char> payload(parameters[0], parameters[0] + numbers[3]);
    payload.insert(payload.end(), name->begin(), name->end());
    return enqueue(stream, [=] { launch(numbers.data(), payload); });
}

int cuStreamBeginCapture_v2(Stream *stream, int capture_mode) {
    require(!stream->recording && capture_mode == RELAXED_MODE, "this recording would restrict other calls");
    return Call(), create(&stream->recording);
}

int cuStreamEndCapture(Stream *stream, Work **graph) { return give(graph, std::exchange(stream->recording, nullptr)); }
int cuGraphInstantiateWithFlags(Work **runnable, Work *graph, uint64_t) { return Call(), create(runnable, *graph); }
int cuGraphDestroy(Work *graph) { return destroy(graph); }
int cuGraphExecDestroy(Work *runnable) { return destroy(runnable); }

int cuGraphLaunch(Work *runnable, Stream *stream) {
    const Call call;
    stream->waiting.insert(stream->waiting.end(), runnable->begin(), runnable->end());
    graph_launches++;
    return 0;
}

size_t cublasLtGetCudartVersion() { return std::atoi(std::getenv("STAND_IN_CUBLAS") ?: "12080"); }
int cublasLtCreate(void **handle) { return UnsafeCall(), give<void *>(handle, &driver); }
int cublasLtMatmulDescDestroy(Attributes *operation) { return destroy(operation); }
int cublasLtMatmulPreferenceCreate(Attributes **preference) { return create(preference); }
int cublasLtMatmulPreferenceDestroy(Attributes *preference) { return destroy(preference); }
int cublasLtMatrixLayoutDestroy(Layout *layout) { return destroy(layout); }

int cublasLtMatmulDescCreate(Attributes **operation, int compute_type, int scale_type) {
    require(compute_type == COMPUTE_32F && scale_type == R_32F, "sums and scales are f32");
    return create(operation, {{EPILOGUE, PLAIN}});
}

int cublasLtMatrixLayoutCreate(Layout **layout, int type, uint64_t rows, uint64_t columns, uint64_t leading) {
    require(rows > 0 && columns > 0 && leading >= rows, "a layout is impossible");
    return create(layout, {type, rows, columns, leading});
}

int cublasLtMatmulDescSetAttribute(Attributes *operation, int attribute, const void *value, size_t size) {
    return set(operation, attribute, value, size, BIAS_POINTER);
}

int cublasLtMatmulPreferenceSetAttribute(Attributes *preference, int attribute, const void *value, size_t size) {
    return set(preference, attribute, value, size, MAX_WORKSPACE);
}

// The algorithm asks for all that it may: the alignments of A to D, and the workspace.
int cublasLtMatmulAlgoGetHeuristic(void *, Attributes *, Layout *, Layout *, Layout *, Layout *, Attributes *preference,
                                   int, uint64_t *algorithm, int *found) {
    for (int matrix = 0; matrix < 4; matrix++) {
        algorithm[matrix] = preference->try_emplace(MIN_ALIGNMENT_A + matrix, 256).first->second;
    }
    algorithm[4] = (*preference)[MAX_WORKSPACE];
    return Call(), give(found, 1);
}

int cublasLtMatmul(void *, Attributes *operation, const float *alpha, uint64_t a, Layout *of_a, uint64_t b,
                   Layout *of_b, const float *beta, uint64_t c, Layout *of_c, uint64_t d, Layout *of_d,
                   const uint64_t *algorithm, uint64_t workspace, size_t workspace_size, Stream *stream) {
    const Call call;
    const uint64_t m = of_c->rows, n = of_c->columns, k = of_a->rows, epilogue = (*operation)[EPILOGUE];
    require((*operation)[TRANSA] == 1 && of_a->columns == m && of_b->rows == k && of_b->columns == n,
            "the sizes of a product do not agree");
    require(of_a->type == R_16F && of_b->type == R_16F && (of_c->type == R_16F || of_c->type == R_32F),
            "cuBLAS has no product of these types");
    require(*alpha == 1 && of_a->leading == k && of_b->leading == k && c == d && of_c == of_d,
            "the stand-in has no such product");
    require(a % algorithm[0] + b % algorithm[1] + c % algorithm[2] + d % algorithm[3] + workspace % 256 == 0,
            "a matrix is less aligned than its plan was told");
    require(workspace_size >= algorithm[4] && holds(on_device, workspace, workspace_size), "too little workspace");
    const uint64_t bias = epilogue & WITH_BIAS ? (*operation)[BIAS_POINTER] : 0, gelu = epilogue & WITH_GELU;
    const uint64_t numbers[11] = {m, n, k, of_c->leading, of_c->type == R_32F, gelu, a, b, c, bias, *beta != 0};
    return enqueue(stream, [=] { multiply(numbers); });
}
}
