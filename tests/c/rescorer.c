// Rescoring, and the quick ways to a sentence's total.

#include "harness.h"

TEST(a_lattice_is_rescored_from_a_file_or_from_memory) {
    lugha_model *lm = harbour_model();
    lugha_rescorer *rescorer;
    lugha_first_pass files;
    lugha_result *result;
    const char *path = "lattices/buffer.slf", right[] = "buffer the morning ferry will sail when the tide is high\n";
    double before, after;
    OK(lugha_rescorer_new(lm, NULL, NULL, NULL, &rescorer, &error));
    lugha_model_free(lm);
    lugha_first_pass_init(&files, sizeof files);
    char *bytes = read_file(checkout("examples/data/ferry.slf"), &files.length);
    files.bytes = bytes;
    OK(lugha_rescorer_rescore(rescorer, &files, "lattices", NULL, &result, &error));
    SAME(lugha_result_id(result, 0), "buffer");
    SAME(lugha_result_text(result, 0), "the morning ferry will sail when the tide is high");
    CHECK(lugha_result_hypothesis(result, 0, 0)->acoustic == -2052 && lugha_result_id(result, 1) == NULL);
    lugha_result_free(result);

    write_file("right.txt", right, strlen(right));
    OK(lugha_rescorer_tune(rescorer, &files, "right.txt", NULL, &before, &after, &error));
    CHECK(before == 10 && after == 0);
    OK(lugha_rescorer_save_settings(rescorer, "rescore.toml", &error));
    lugha_rescorer_free(rescorer);
    free(bytes);

    OK(lugha_rescorer_new(NULL, NULL, NULL, NULL, &rescorer, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "none is given", lugha_rescorer_load_settings(rescorer, "rescore.toml", &error));
    lugha_first_pass_init(&files, sizeof files);
    files.paths = &path;
    files.path_count = 1;
    OK(lugha_rescorer_rescore(rescorer, &files, NULL, NULL, &result, &error));
    CHECK(strstr(lugha_result_text(result, 0), "ferry"));
    lugha_result_free(result);
    FAILS(LUGHA_INVALID_ARGUMENT, "NULL", lugha_rescorer_rescore(rescorer, NULL, NULL, NULL, &result, &error));
    lugha_rescorer_free(rescorer);
}

TEST(a_list_is_rescored) {
    lugha_model *lm = small_model();
    lugha_rescorer *rescorer;
    lugha_rescorer_options options;
    lugha_result *result;
    const char *sentences[] = {"b a", "a b"};
    const double acoustic[] = {-1, -1.5}, wrong[] = {0, NAN};
    lugha_rescorer_options_init(&options, sizeof options);
    options.lm_weight = 2;
    options.n_best = 5;
    OK(lugha_rescorer_new(lm, NULL, &options, NULL, &rescorer, &error));
    OK(lugha_rescorer_rescore_list(rescorer, sentences, acoustic, NULL, 2, NULL, &result, &error));
    SAME(lugha_result_text(result, 0), "a b");
    CLOSE(lugha_result_hypothesis(result, 0, 0)->score, -1.5 - 2 * 0.6 * LN_10);
    CHECK(lugha_result_hypothesis(result, 0, 1) && !lugha_result_hypothesis(result, 0, 2));
    lugha_result_free(result);
    FAILS(LUGHA_INVALID_ARGUMENT, "finite",
          lugha_rescorer_rescore_list(rescorer, sentences, wrong, NULL, 2, NULL, &result, &error));
    lugha_rescorer_free(rescorer);
    options.lm_share = 3;
    FAILS(LUGHA_INVALID_ARGUMENT, "lm_share", lugha_rescorer_new(lm, NULL, &options, NULL, &rescorer, &error));
    lugha_model_free(lm);
}

TEST(totals_come_singly_or_packed) {
    lugha_model *lm = small_model();
    lugha_ngram *ngram;
    const lugha_token tokens[] = {token_of(lm, "a"), token_of(lm, "b"), token_of(lm, "b")};
    double totals[3];
    OK(lugha_ngram_new(lm, &ngram, &error));
    OK(lugha_model_score_packed(lm, "b\0\0a b\r\n", 8, 3, NULL, NULL, totals, &error));
    CLOSE(totals[2], -0.6 * LN_10);
    CLOSE(lugha_ngram_score(ngram, "b", 1, true, true), totals[0]);
    CLOSE(lugha_ngram_score(ngram, NULL, 0, true, true), totals[1]);
    CHECK(isnan(lugha_ngram_score(ngram, "\xff", 1, true, true)) && isnan(lugha_ngram_score(NULL, "a", 1, true, true)));
    CHECK(lugha_ngram_match(ngram, tokens, 2) == 2 && lugha_ngram_match(ngram, tokens, 3) == 1);
    OK(lugha_model_score_packed(lm, NULL, 0, 0, NULL, NULL, NULL, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "NUL", lugha_model_score_packed(lm, "a\0b", 3, 1, NULL, NULL, totals, &error));
    lugha_ngram_free(ngram);
    lugha_model_free(lm);
}
