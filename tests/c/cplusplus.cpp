// The header is valid C++, and gives its functions C linkage.

#include <lugha.h>

int main() {
    lugha_open_options options;
    lugha_open_options_init(&options, sizeof options);
    options.load_mode = LUGHA_LOAD_COPY;
    lugha_model *model = nullptr;
    return lugha_model_open("no such model", &options, nullptr, &model, nullptr) == LUGHA_NOT_FOUND ? 0 : 1;
}
