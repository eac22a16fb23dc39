// Prints the seconds of one pass of the decoder over some files. Usage: decode TOKENS LM EMISSIONS.npy...

#include "../../examples/check.h"
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

int main(int argc, char **argv) {
    lugha_alphabet *alphabet;
    lugha_model *lm;
    lugha_decoder *decoder;
    lugha_emissions *all[argc];
    check(lugha_alphabet_open(argv[1], NULL, &alphabet, &error));
    check(lugha_model_open(argv[2], NULL, NULL, &lm, &error));
    check(lugha_decoder_new(alphabet, &lm, 1, NULL, NULL, NULL, &decoder, &error));
    for (int file = 3; file < argc; file++) {
        check(lugha_emissions_open(argv[file], &all[file], &error));
    }
    // The first pass pages the model in.
    double started = 0;
    for (int pass = 0; pass < 2; pass++) {
        started = now();
        for (int file = 3; file < argc; file++) {
            size_t frames, columns;
            const float *values = lugha_emissions_values(all[file], &frames, &columns);
            lugha_result *result;
            check(lugha_decoder_decode(decoder, values, frames, columns, NULL, &result, &error));
            lugha_result_free(result);
        }
    }
    printf("%f\n", now() - started);
}
