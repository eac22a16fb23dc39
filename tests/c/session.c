// Adaptive sessions, mixtures and recipes.

#include "harness.h"

static void check_heard(const lugha_decoder *decoder, lugha_session *session, const char *expected) {
    lugha_decoder *adapted;
    OK(lugha_decoder_with_session(decoder, session, NULL, &adapted, &error));
    size_t frames;
    const float *values = ferry_scores(&frames);
    lugha_result *result;
    OK(lugha_decoder_decode(adapted, values, frames, COLUMNS, NULL, &result, &error));
    SAME(lugha_result_text(result, 0), expected);
    lugha_result_free(result);
    lugha_decoder_free(adapted);
}

// The score of `sentence` under the session as it stands.
static double score_in(lugha_session *session, const char *sentence) {
    lugha_model *model;
    OK(lugha_session_model(session, &model, &error));
    lugha_result *result;
    OK(lugha_model_score(model, &sentence, 1, NULL, NULL, &result, &error));
    double total = lugha_result_hypothesis(result, 0, 0)->total;
    lugha_result_free(result);
    lugha_model_free(model);
    return total;
}

TEST(hot_words_change_between_utterances) {
    lugha_decoder *decoder = ferry_decoder(NULL, NULL);
    lugha_session *session;
    OK(lugha_session_new(NULL, NULL, NULL, &session, &error));
    OK(lugha_session_set_hot_words(session, "Ferry\t2\n", 8, 1, &error));
    check_heard(decoder, session, SPOKEN);
    FAILS(LUGHA_BAD_INPUT, "not a weight", lugha_session_set_hot_words(session, "a\tb", 3, 1, &error));
    check_heard(decoder, session, SPOKEN);
    OK(lugha_session_set_hot_words(session, NULL, 0, 1, &error));
    check_heard(decoder, session, MISHEARD);
    lugha_model *model;
    FAILS(LUGHA_INVALID_ARGUMENT, "no language model", lugha_session_model(session, &model, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "no topic model", lugha_session_set_topic_text(session, TEXT("ferry"), &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "NULL", lugha_session_observe(NULL, TEXT("ferry"), &error));
    lugha_session_free(session);
    lugha_decoder_free(decoder);
}

TEST(sessions_observe_and_never_affect_each_other) {
    char text[1024] = "";
    for (int document = 0; document < 12; document++)
        strcat(text, "tide sail tide sail tide sail\n\ntickets bus tickets bus tickets bus\n\n");
    lugha_topics_options training;
    lugha_topics_options_init(&training, sizeof training);
    training.topics = 2;
    lugha_topics *topics;
    OK(lugha_topics_train_text(text, strlen(text), &training, NULL, &topics, &error));
    write_file("words.txt", text, strlen(text));
    const char *path = "words.txt";
    lugha_model *lm;
    OK(lugha_model_estimate(&path, 1, NULL, NULL, &lm, &error));

    lugha_session_options options;
    lugha_session_options_init(&options, sizeof options);
    options.topics = topics;
    options.cache = 1;
    lugha_session *first, *second;
    OK(lugha_session_new(lm, &options, NULL, &first, &error));
    OK(lugha_session_new(lm, &options, NULL, &second, &error));
    lugha_topics_free(topics);
    lugha_model_free(lm);

    double plain = score_in(first, "sail");
    OK(lugha_session_observe(first, TEXT("tide tide sail\ntide sail tide"), &error));
    CHECK(score_in(first, "sail") > plain + 0.1 && score_in(second, "sail") == plain);
    float shares[2];
    size_t count;
    FAILS(LUGHA_BUFFER_TOO_SMALL, "2 are needed", lugha_session_get_topics(first, NULL, 0, &count, &error));
    OK(lugha_session_get_topics(first, shares, count, &count, &error));
    CLOSE(shares[0] + shares[1], 1);
    FAILS(LUGHA_INVALID_ARGUMENT, "2 topics", lugha_session_set_topics(second, shares, 1, &error));
    OK(lugha_session_set_topics(second, shares, 2, &error));
    CHECK(score_in(second, "bus") < score_in(second, "sail") - 0.1);
    OK(lugha_session_reset(first, &error));
    CHECK(score_in(first, "sail") == plain);
    lugha_session_free(first);
    lugha_session_free(second);
}

TEST(a_mixture_fits_its_weights_and_a_recipe_opens) {
    lugha_model *models[] = {small_model(), harbour_model()}, *mixture;
    const char *dev = "the morning ferry will sail\n";
    OK(lugha_model_mix(models, NULL, 2, dev, strlen(dev), NULL, &mixture, &error));
    lugha_session *session;
    OK(lugha_session_new(mixture, NULL, NULL, &session, &error));
    double weights[2];
    OK(lugha_session_get_weights(session, weights, 2, NULL, &error));
    CHECK(weights[1] > 0.7);
    lugha_decoder *decoder = ferry_decoder(mixture, NULL), *other = ferry_decoder(models[1], NULL), *adapted;
    check_heard(decoder, session, SPOKEN);
    FAILS(LUGHA_INVALID_ARGUMENT, "another language model",
          lugha_decoder_with_session(other, session, NULL, &adapted, &error));
    lugha_decoder_free(decoder);
    lugha_decoder_free(other);
    lugha_session_free(session);
    lugha_model_free(mixture);

    OK(lugha_model_save(models[1], "harbour.lugha", NULL, &error));
    const char *recipe = "lm = 'harbour.lugha'\n[cache]\n";
    write_file("recipe.toml", recipe, strlen(recipe));
    lugha_model *opened;
    OK(lugha_model_open("recipe.toml", NULL, NULL, &opened, &error));
    OK(lugha_session_new(opened, NULL, NULL, &session, &error));
    double plain = score_in(session, "dogs travel");
    OK(lugha_session_observe(session, TEXT("Dogs travel."), &error));
    CHECK(score_in(session, "dogs travel") > plain + 1);
    lugha_session_free(session);
    lugha_model_free(opened);
    lugha_model_free(models[0]);
    lugha_model_free(models[1]);
}

TEST(a_translator_takes_hot_words) {
    need(has_networks());
    lugha_model *model;
    OK(lugha_model_open(checkout("tests/neural/fixtures/marian"), NULL, NULL, &model, &error));
    lugha_translator_options options;
    lugha_translator_options_init(&options, sizeof options);
    options.max_length = 12;
    lugha_translator *translator;
    OK(lugha_translator_new(&model, 1, NULL, &options, NULL, &translator, &error));
    lugha_session *session;
    OK(lugha_session_new(NULL, NULL, NULL, &session, &error));
    OK(lugha_session_set_hot_words(session, "und", 3, 100, &error));
    OK(lugha_translator_set_session(translator, session, NULL, &error));
    lugha_session_free(session);
    const char *source = "The river is wide.";
    lugha_result *result;
    OK(lugha_translator_translate(translator, &source, NULL, 1, NULL, &result, &error));
    CHECK(strstr(lugha_result_text(result, 0), "und"));
    lugha_result_free(result);
    lugha_translator_free(translator);
    lugha_model_free(model);
}
