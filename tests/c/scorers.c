// Stepping models from a host's own search: plain n-gram states, and scorers.

#include "harness.h"
#include <pthread.h>

TEST(ngram_steps_match_the_file) {
    lugha_model *model = small_model();
    lugha_token a = token_of(model, "a"), b = token_of(model, "b"), end = lugha_model_info(model)->end;
    lugha_ngram *ngram;
    OK(lugha_ngram_new(model, &ngram, &error));
    lugha_model_free(model);

    lugha_ngram_state state, other;
    lugha_ngram_start(ngram, true, &state);
    CLOSE(lugha_ngram_step(ngram, &state, a, &state), -0.1 * LN_10);
    CLOSE(lugha_ngram_step(ngram, &state, b, &state), -0.2 * LN_10);
    lugha_ngram_start(ngram, false, &other);
    CHECK(memcmp(&state, &other, sizeof state) != 0);
    CLOSE(lugha_ngram_step(ngram, &other, b, &other), -0.7 * LN_10);
    // A bigram remembers only `b`, however it got there.
    CHECK(memcmp(&state, &other, sizeof state) == 0);
    CLOSE(lugha_ngram_step(ngram, &state, end, &other), -0.3 * LN_10);
    CLOSE(lugha_ngram_step(ngram, &state, 1000000, &other), (-0.125 - 2) * LN_10);
    memset(&state, 0xff, sizeof state);
    lugha_ngram_step(ngram, &state, a, &state);
    lugha_ngram_free(ngram);
}

enum { BATCH = 300 };

// Walks many histories in place, in batches and singly.
static void *walk(void *model) {
    lugha_ngram *ngram;
    CHECK(lugha_ngram_new(model, &ngram, NULL) == LUGHA_OK);
    lugha_ngram_state batched[BATCH], single[BATCH];
    lugha_token tokens[BATCH];
    float scores[BATCH];
    for (int index = 0; index < BATCH; index++) {
        lugha_ngram_start(ngram, index % 2, &batched[index]);
        single[index] = batched[index];
    }
    const char *words[] = {"the", "morning", "ferry", "will", "sail", "zebra"};
    for (unsigned round = 0; round < 6; round++) {
        for (unsigned index = 0; index < BATCH; index++) {
            tokens[index] = token_of(model, words[(index + round * (index / 6)) % COUNT(words)]);
        }
        CHECK(lugha_ngram_step_batch(ngram, batched, tokens, BATCH, scores, batched, NULL) == LUGHA_OK);
        for (int index = 0; index < BATCH; index++) {
            CHECK(scores[index] == lugha_ngram_step(ngram, &single[index], tokens[index], &single[index]));
        }
        CHECK(memcmp(batched, single, sizeof single) == 0);
    }
    CHECK(lugha_ngram_step_batch(ngram, NULL, NULL, 0, NULL, NULL, NULL) == LUGHA_OK);
    CHECK(lugha_ngram_step_batch(ngram, batched, NULL, 1, scores, single, NULL) == LUGHA_INVALID_ARGUMENT);
    lugha_ngram_free(ngram);
    return NULL;
}

TEST(batches_equal_single_steps_on_shared_models) {
    lugha_model *model = harbour_model();
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, walk, model) == 0);
    walk(model);
    CHECK(pthread_join(thread, NULL) == 0);
    lugha_model_free(model);
}

TEST(a_scorer_steps_ranks_and_fuses) {
    lugha_model *model = small_model();
    lugha_token a = token_of(model, "a"), b = token_of(model, "b"), end = lugha_model_info(model)->end;
    lugha_scorer *scorer;
    OK(lugha_scorer_new(model, NULL, &scorer, &error));
    lugha_model_free(model);

    lugha_context context;
    lugha_context_init(&context, sizeof context);
    context.sentence_start = false;
    context.prompt = &a;
    context.prompt_count = 1;
    lugha_scorer_state states[2];
    OK(lugha_scorer_start(scorer, NULL, &states[0], &error));
    OK(lugha_scorer_start(scorer, &context, &states[1], &error));

    lugha_candidate best[2 * 5];
    OK(lugha_scorer_best(scorer, states, 2, 5, best, &error));
    CHECK(best[0].token == a && best[5].token == b && best[6].token == a && best[9].token == LUGHA_NO_TOKEN);
    CLOSE(best[6].score, (-0.25 - 0.6) * LN_10);
    float rows[2 * 5] = {0};
    rows[5 + end] = 1;
    OK(lugha_scorer_add_rows(scorer, states, 2, 0.5f, rows, &error));
    CLOSE(rows[a], 0.5 * -0.1 * LN_10);
    CLOSE(rows[5 + end], 1 + 0.5 * (-0.25 - 1) * LN_10);

    lugha_token tokens[2] = {a, b};
    lugha_scorer_state lazy[2];
    float scores[2], alone[2];
    OK(lugha_scorer_step(scorer, states, tokens, 2, alone, NULL, &error));
    OK(lugha_scorer_step(scorer, states, tokens, 2, NULL, lazy, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "NULL", lugha_scorer_step(scorer, states, tokens, 2, NULL, NULL, &error));
    OK(lugha_scorer_step(scorer, states, tokens, 2, scores, states, &error));
    CHECK(memcmp(lazy, states, sizeof lazy) == 0 && memcmp(alone, scores, sizeof alone) == 0);
    CLOSE(scores[1], -0.2 * LN_10);

    OK(lugha_scorer_retain(scorer, &states[1], 1, &error));
    OK(lugha_scorer_finish(scorer, &states[1], 1, scores, &error));
    CLOSE(scores[0], -0.3 * LN_10);
    FAILS(LUGHA_INVALID_ARGUMENT, "state", lugha_scorer_finish(scorer, &states[0], 1, scores, &error));
    lugha_scorer_free(scorer);
}

TEST(models_combine_log_linearly) {
    lugha_model *parts[] = {small_model(), small_model()}, *sum;
    const double weights[] = {1, 0.5};
    OK(lugha_model_combine(parts, weights, 2, &sum, &error));
    lugha_model_free(parts[1]);
    SAME(lugha_model_info(sum)->kind, "combination");
    const char *sentence = "a b";
    lugha_result *result;
    OK(lugha_model_score(sum, &sentence, 1, NULL, NULL, &result, &error));
    CLOSE(lugha_result_hypothesis(result, 0, 0)->total, 1.5 * -0.6 * LN_10);
    lugha_result_free(result);
    lugha_ngram *ngram;
    FAILS(LUGHA_UNSUPPORTED, "n-gram", lugha_ngram_new(sum, &ngram, &error));
    lugha_model_free(sum);

    parts[1] = harbour_model();
    CHECK(lugha_model_combine(parts, weights, 2, &sum, NULL) == LUGHA_INVALID_ARGUMENT);
    lugha_model_free(parts[0]);
    lugha_model_free(parts[1]);
}
