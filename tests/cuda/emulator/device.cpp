// A GPU as a host process, built with AddressSanitizer: it runs the kernels' own sources and a plain cuBLAS. It reads
// commands from standard input, as tests/cuda/emulator.rs writes them. Its argument names a barrier to leave out.
#include "work.h"

namespace {

enum Operation : uint64_t { ALLOCATE, FREE, UPLOAD, DOWNLOAD, COPY, LAUNCH, MULTIPLY };

// An operation's numbers, and then `payload` bytes.
struct Command {
    Operation operation;
    uint64_t payload, numbers[11];
};

void reply(const void *bytes, size_t size) {
    std::fwrite(bytes, 1, size, stdout);
    std::fflush(stdout);
}

void allocate(size_t size) {
    void *memory = nullptr;
    if (size == 0 || posix_memalign(&memory, 256, size) != 0) {
        fail("an allocation of an impossible size");
    }
    // NaN in every format, and out of range as an index: reading what nothing wrote shows.
    std::memset(memory, 0xff, size);
    reply(&memory, sizeof memory);
}

} // namespace

int main(int count, char **arguments) {
    removed_barrier = count > 1 ? arguments[1] : "";
    fibres::create_threads();
    Command command;
    for (std::vector<char> payload; std::fread(&command, sizeof command, 1, stdin) == 1;) {
        payload.resize(command.payload);
        if (!payload.empty() && std::fread(payload.data(), payload.size(), 1, stdin) != 1) {
            fail("a command is cut off");
        }
        const uint64_t *numbers = command.numbers;
        switch (command.operation) {
        case ALLOCATE:
            allocate(numbers[0]);
            break;
        case FREE:
            std::free(at(numbers[0]));
            break;
        case UPLOAD:
            std::copy(payload.begin(), payload.end(), at(numbers[0]));
            break;
        case DOWNLOAD:
            reply(std::string(at(numbers[0]), at(numbers[0] + numbers[1])).data(), numbers[1]);
            break;
        case COPY:
            std::copy_n(at(numbers[0]), numbers[2], at(numbers[1]));
            break;
        case LAUNCH:
            launch(numbers, payload);
            break;
        case MULTIPLY:
            multiply(command.numbers);
            break;
        }
    }
    std::_Exit(0);
}
