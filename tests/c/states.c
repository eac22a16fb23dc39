// States that are stale, another handle's or made up, and tokens just out of range, with every kind of model.

#include "world.h"

static void check_refused(lugha_scorer *scorer, lugha_scorer_state state) {
    float scores[1024];
    const lugha_token token = 4;
    lugha_candidate best;
    FAILS(LUGHA_INVALID_ARGUMENT, "let go", lugha_scorer_step(scorer, &state, &token, 1, scores, NULL, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "let go", lugha_scorer_step(scorer, &state, &token, 1, NULL, &state, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "let go", lugha_scorer_finish(scorer, &state, 1, scores, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "let go", lugha_scorer_add_rows(scorer, &state, 1, 1, scores, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "let go", lugha_scorer_best(scorer, &state, 1, 1, &best, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "let go", lugha_scorer_retain(scorer, &state, 1, &error));
}

static void check_scorer(const lugha_model *model) {
    lugha_scorer *scorer, *other;
    lugha_scorer_state first, foreign, stale, later;
    float before, after;
    OK(lugha_scorer_new(model, NULL, &scorer, &error));
    OK(lugha_scorer_new(model, NULL, &other, &error));
    OK(lugha_scorer_start(scorer, NULL, &first, &error));
    OK(lugha_scorer_start(other, NULL, &foreign, &error));
    OK(lugha_scorer_finish(scorer, &first, 1, &before, &error));
    OK(lugha_scorer_step(scorer, &first, &(lugha_token){4}, 1, NULL, &stale, &error));
    OK(lugha_scorer_retain(scorer, &first, 1, &error));
    // This one takes the place of the state that was let go.
    OK(lugha_scorer_step(scorer, &first, &(lugha_token){5}, 1, NULL, &later, &error));
    const lugha_scorer_state wrong[] = {stale, foreign, 0, 1, first + 1000, UINT64_MAX};
    for (size_t index = 0; index < COUNT(wrong); index++) {
        check_refused(scorer, wrong[index]);
    }

    const lugha_token past = (lugha_token)lugha_model_info(model)->vocabulary_size;
    lugha_context context;
    lugha_context_init(&context, sizeof context);
    context.prompt = &past;
    context.prompt_count = 1;
    FAILS(LUGHA_INVALID_ARGUMENT, "outside", lugha_scorer_start(scorer, &context, &stale, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "outside", lugha_scorer_step(scorer, &later, &past, 1, &after, NULL, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "outside", lugha_scorer_step(scorer, &later, &past, 1, NULL, &stale, &error));
    OK(lugha_scorer_finish(scorer, &first, 1, &after, &error));
    CHECK(after == before);
    lugha_scorer_free(scorer);
    lugha_scorer_free(other);
}

TEST(a_scorer_refuses_wrong_states_and_tokens_and_goes_on) {
    prepare_inputs();
    for (lm_kind kind = NGRAM; kind <= (has_networks() ? NETWORK : MIXTURE); kind++) {
        world w = {.kind = kind};
        lugha_model *bridged, *target = harbour_model();
        OK(lugha_model_bridge(the_lm(&w), target, NULL, NULL, &bridged, &error));
        check_scorer(the_lm(&w));
        check_scorer(bridged);
        lugha_model_free(bridged);
        lugha_model_free(target);
        empty_world(&w);
    }
}

// Steps real states in which one word is another's, small, near a limit or random. It frees the model.
static void step_made_up_states(lugha_model *model) {
    enum { BATCH = 64 };
    lugha_ngram *ngram;
    lugha_ngram_state states[BATCH], next[BATCH];
    lugha_token tokens[BATCH];
    float scores[BATCH];
    const uint32_t width = (uint32_t)lugha_model_info(model)->vocabulary_size;
    uint32_t random = 1;
    OK(lugha_ngram_new(model, &ngram, &error));
    for (int round = 0; round < 60; round++) {
        for (int index = 0; index < BATCH; index++) {
            if (round % 6 == 0) {
                lugha_ngram_start(ngram, true, &states[index]);
            }
            random = random * 1664525u + 1013904223u;
            const uint32_t values[] = {states[0].opaque[random >> 30], random >> 27, random >> 21, ~(random >> 29),
                                       random};
            tokens[index] = index % 8 ? (random >> 8) % width : values[round % COUNT(values)] + width;
            if (index % 6 <= round % 6) {
                states[index].opaque[(random >> 12) % 6] = values[(random >> 16) % COUNT(values)];
            }
        }
        OK(lugha_ngram_step_batch(ngram, states, tokens, BATCH, scores, next, &error));
        for (int index = 0; index < BATCH; index++) {
            // A state may hold back-off weights, so NaN is among the scores that mean nothing.
            const float score = lugha_ngram_step(ngram, &states[index], tokens[index], &states[index]);
            CHECK(score == scores[index] || (isnan(score) && isnan(scores[index])));
        }
        CHECK(lugha_ngram_match(ngram, tokens, BATCH) >= 1);
    }
    lugha_ngram_free(ngram);
    lugha_model_free(model);
}

TEST(made_up_ngram_states_do_no_harm) {
    const char *paths[] = {"tests/ngram/kenlm/probing.bin", "tests/ngram/kenlm/trie.bin",
                           "tests/ngram/kenlm/source.arpa.gz"};
    lugha_layout_options options;
    lugha_layout_options_init(&options, sizeof options);
    options.layout = LUGHA_LAYOUT_COMPACT;
    for (size_t index = 0; index < COUNT(paths); index++) {
        lugha_model *model, *compact;
        OK(lugha_model_open(checkout(paths[index]), NULL, NULL, &model, &error));
        if (index == 2) {
            OK(lugha_model_with_layout(model, &options, NULL, &compact, &error));
            step_made_up_states(compact);
        }
        step_made_up_states(model);
    }
}
