// Steps an n-gram model word by word, as a host's own decoder does, and prints each word's log10 score.

#include "check.h"
#include <string.h>

#define LN_10 2.302585092994046

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "usage: %s LM WORD...\n", argv[0]);
        return 2;
    }
    lugha_model *lm;
    lugha_ngram *ngram;
    check(lugha_model_open(argv[1], NULL, NULL, &lm, &error));
    check(lugha_ngram_new(lm, &ngram, &error));

    // A state is plain bytes: keep one in each hypothesis, and merge those that memcmp finds equal.
    lugha_ngram_state state;
    lugha_ngram_start(ngram, true, &state);
    double total = 0;
    for (int word = 2; word <= argc; word++) {
        lugha_token token =
            word < argc ? lugha_model_token(lm, argv[word], strlen(argv[word])) : lugha_model_info(lm)->end;
        float score = lugha_ngram_step(ngram, &state, token, &state);
        printf("%s\t%.4f\n", word < argc ? argv[word] : "</s>", score / LN_10);
        total += score;
    }
    printf("total\t%.4f\n", total / LN_10);
    lugha_ngram_free(ngram);
    lugha_model_free(lm);
    return 0;
}
