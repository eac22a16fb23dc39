// Decodes the output of a CTC model with a language model, and prints `ID TEXT` for each file.

#include "check.h"
#include <string.h>

int main(int argc, char **argv) {
    if (argc < 4) {
        fprintf(stderr, "usage: %s TOKENS LM EMISSIONS.npy...\n", argv[0]);
        return 2;
    }
    lugha_alphabet *alphabet;
    lugha_model *lm;
    lugha_decoder *decoder;
    check(lugha_alphabet_open(argv[1], NULL, &alphabet, &error));
    check(lugha_model_open(argv[2], NULL, NULL, &lm, &error));
    check(lugha_decoder_new(alphabet, &lm, 1, NULL, NULL, NULL, &decoder, &error));
    // The decoder keeps what it needs.
    lugha_alphabet_free(alphabet);
    lugha_model_free(lm);

    for (int file = 3; file < argc; file++) {
        // A recogniser has these scores in memory already.
        lugha_emissions *emissions;
        size_t frames, columns;
        check(lugha_emissions_open(argv[file], &emissions, &error));
        const float *values = lugha_emissions_values(emissions, &frames, &columns);

        lugha_result *result;
        check(lugha_decoder_decode(decoder, values, frames, columns, NULL, &result, &error));
        const char *slash = strrchr(argv[file], '/'), *name = slash ? slash + 1 : argv[file];
        const char *dot = strrchr(name, '.');
        printf("%.*s %s\n", (int)(dot ? (size_t)(dot - name) : strlen(name)), name, lugha_result_text(result, 0));
        lugha_result_free(result);
        lugha_emissions_free(emissions);
    }
    lugha_decoder_free(decoder);
    return 0;
}
