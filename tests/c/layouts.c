// The compact layout and KenLM's binaries, behind the same plain states.

#include "harness.h"

// The total of a sentence, stepped singly. Batches must give the same scores and the same bytes.
static double stepped(lugha_model *model, const char *const *words, size_t count) {
    lugha_ngram *ngram;
    OK(lugha_ngram_new(model, &ngram, &error));
    lugha_ngram_state state;
    lugha_ngram_start(ngram, true, &state);
    double total = 0;
    for (size_t index = 0; index <= count; index++) {
        lugha_token token = index < count ? token_of(model, words[index]) : lugha_model_info(model)->end;
        lugha_ngram_state states[] = {state, state};
        const lugha_token tokens[] = {token, token};
        float scores[2], score = lugha_ngram_step(ngram, &state, token, &state);
        OK(lugha_ngram_step_batch(ngram, states, tokens, 2, scores, states, &error));
        CHECK(scores[1] == score && memcmp(&states[1], &state, sizeof state) == 0);
        total += score;
    }
    lugha_ngram_free(ngram);
    return total;
}

TEST(the_compact_layout_is_made_saved_and_stepped) {
    const char *words[] = {"b", "a"};
    lugha_model *fast = small_model(), *compact;
    lugha_layout_options options;
    lugha_layout_options_init(&options, sizeof options);
    options.layout = 2;
    FAILS(LUGHA_INVALID_ARGUMENT, "lugha_layout", lugha_model_with_layout(fast, &options, NULL, &compact, &error));
    options.layout = LUGHA_LAYOUT_COMPACT;
    options.bits = 264;
    FAILS(LUGHA_INVALID_ARGUMENT, "bits", lugha_model_with_layout(fast, &options, NULL, &compact, &error));
    options.bits = 0;
    OK(lugha_model_with_layout(fast, &options, NULL, &compact, &error));
    OK(lugha_model_save(compact, "compact.lugha", NULL, &error));
    lugha_model_free(compact);
    OK(lugha_model_open("compact.lugha", NULL, NULL, &compact, &error));
    SAME(lugha_model_info(fast)->layout, "fast");
    SAME(lugha_model_info(compact)->layout, "compact");
    CLOSE(stepped(compact, words, COUNT(words)), stepped(fast, words, COUNT(words)));
    lugha_model_free(compact);
    lugha_model_free(fast);
}

TEST(kenlm_binaries_are_stepped_and_a_trie_converts) {
    const char *words[] = {"w1", "w9", "w19", "w8", "unheard"};
    lugha_model *source, *probing, *trie, *converted;
    OK(lugha_model_open(checkout("tests/ngram/kenlm/source.arpa.gz"), NULL, NULL, &source, &error));
    OK(lugha_model_open(checkout("tests/ngram/kenlm/probing.bin"), NULL, NULL, &probing, &error));
    OK(lugha_model_open(checkout("tests/ngram/kenlm/trie.bin"), NULL, NULL, &trie, &error));
    SAME(lugha_model_info(probing)->layout, "KenLM probing");
    FAILS(LUGHA_UNSUPPORTED, "only hashes", lugha_model_save(probing, "probing.arpa", NULL, &error));
    OK(lugha_model_with_layout(trie, NULL, NULL, &converted, &error));
    lugha_model *models[] = {probing, trie, converted};
    for (size_t index = 0; index < COUNT(models); index++) {
        CLOSE(stepped(models[index], words, COUNT(words)), stepped(source, words, COUNT(words)));
        lugha_model_free(models[index]);
    }
    lugha_model_free(source);
}
