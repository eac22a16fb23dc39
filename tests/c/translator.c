// Networks, on small models with random weights. The figures are those of `transformers`, from their expected.json.

#include "harness.h"

#define SOURCE "The river is wide."

static lugha_model *open_network(const char *path, lugha_precision precision) {
    lugha_open_options options;
    lugha_open_options_init(&options, sizeof options);
    options.precision = precision;
    options.device = "cpu";
    lugha_model *model;
    int before = thread_count();
    OK(lugha_model_open(path, &options, NULL, &model, &error));
    CHECK(thread_count() <= before);
    return model;
}

TEST(a_network_converts_and_scores) {
    need(has_networks());
    lugha_open_options options;
    lugha_open_options_init(&options, sizeof options);
    options.precision = LUGHA_PRECISION_F32;
    OK(lugha_model_convert(checkout("tests/neural/fixtures/llama"), "llama.lugha", &options, NULL, &error));
    OK(lugha_model_verify("llama.lugha", NULL, &error));
    lugha_model *model = open_network("llama.lugha", LUGHA_PRECISION_F32);
    const lugha_info *info = lugha_model_info(model);
    SAME(info->kind, "network");
    SAME(info->family, "llama");
    CHECK(info->precision == LUGHA_PRECISION_F32 && !info->translates && !info->whole_words && info->order == 0);

    const char *sentence = SOURCE;
    lugha_result *result;
    OK(lugha_model_score(model, &sentence, 1, NULL, NULL, &result, &error));
    const lugha_hypothesis *scored = lugha_result_hypothesis(result, 0, 0);
    CHECK(scored->token_count == 9 && scored->tokens[0] == 295);
    CLOSE(scored->token_scores[0], -10.72199);
    CLOSE(scored->token_scores[9], -10.95496);
    lugha_result_free(result);
    FAILS(LUGHA_UNSUPPORTED, "n-gram", lugha_model_save(model, "again.lugha", NULL, &error));
    lugha_model_free(model);

    model = open_network("llama.lugha", LUGHA_PRECISION_INT8);
    CHECK(lugha_model_info(model)->precision == LUGHA_PRECISION_INT8);
    lugha_model_free(model);
}

TEST(a_missing_device_is_named) {
    need(has_networks());
    lugha_open_options options;
    lugha_open_options_init(&options, sizeof options);
    options.device = "cuda:4000";
    lugha_model *model;
    FAILS(lugha_library_has_feature("cuda") ? LUGHA_DEVICE_ERROR : LUGHA_UNSUPPORTED, "",
          lugha_model_open(checkout("tests/neural/fixtures/llama"), &options, NULL, &model, &error));
}

TEST(a_scorer_takes_a_source) {
    need(has_networks());
    lugha_model *model = open_network(checkout("tests/neural/fixtures/nllb"), LUGHA_PRECISION_F32);
    lugha_token source[32], tag = token_of(model, "zul_Latn"), first = 78;
    lugha_context context;
    lugha_context_init(&context, sizeof context);
    OK(lugha_model_encode_source(model, SOURCE, "eng_Latn", "zul_Latn", source, COUNT(source), &context.source_count,
                                 &error));
    CHECK(context.source_count == 12 && source[0] == 102 && lugha_model_info(model)->translates);
    context.source = source;
    context.prompt = &tag;
    context.prompt_count = 1;
    lugha_scorer *scorer;
    lugha_scorer_state state;
    float score;
    OK(lugha_scorer_new(model, NULL, &scorer, &error));
    lugha_model_free(model);
    OK(lugha_scorer_start(scorer, &context, &state, &error));
    OK(lugha_scorer_step(scorer, &state, &first, 1, &score, NULL, &error));
    CLOSE(score, -8.80673);
    lugha_scorer_free(scorer);
}

TEST(a_network_translates) {
    need(has_networks());
    lugha_model *model = open_network(checkout("tests/neural/fixtures/marian"), LUGHA_PRECISION_F32);
    lugha_translator_options options;
    lugha_translator_options_init(&options, sizeof options);
    lugha_translator *translator;
    options.beam = -2;
    FAILS(LUGHA_INVALID_ARGUMENT, "`beam`", lugha_translator_new(&model, 1, NULL, &options, NULL, &translator, &error));
    options.beam = 3;
    options.n_best = 2;
    options.max_length = 12;
    options.stopping = LUGHA_STOPPING_HEURISTIC;
    OK(lugha_translator_new(&model, 1, NULL, &options, NULL, &translator, &error));
    lugha_model_free(model);

    const char *sources[] = {SOURCE, "", SOURCE}, *prefixes[] = {"", "", "Der Fluss"};
    lugha_result *result;
    OK(lugha_translator_translate(translator, sources, prefixes, COUNT(sources), NULL, &result, &error));
    lugha_translator_free(translator);
    const lugha_hypothesis *best = lugha_result_hypothesis(result, 0, 0);
    CHECK(best->token_count == 11 && best->tokens[0] == 46 && best->tokens[10] == 20 && best->truncated);
    CLOSE(best->score, -0.92956);
    CHECK(lugha_result_hypothesis(result, 0, 1)->score <= best->score && !lugha_result_hypothesis(result, 0, 2));
    SAME(lugha_result_text(result, 1), "");
    CHECK(strncmp(lugha_result_text(result, 2), "Der Fluss", 9) == 0);
    lugha_result_free(result);
}
