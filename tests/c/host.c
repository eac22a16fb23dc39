// Host models: callbacks as the language model of CTC search, and as the network of translation.

#include "harness.h"

// Each state is a block on the heap, so that Valgrind sees one that is released twice or never.
typedef struct {
    lugha_ngram_state ngram;
    lugha_token source[8];
    size_t left;
} history;

typedef struct {
    lugha_ngram *ngram;
    int alive, destroyed, code;
    float spoil;
} host;

static history *history_of(lugha_host_state state) { return (history *)(uintptr_t)state; }

static lugha_host_state keep(host *self, history value) {
    history *kept = malloc(sizeof *kept);
    *kept = value;
    self->alive++;
    return (uintptr_t)kept;
}

static int start(void *user_data, bool sentence_start, const lugha_token *source, size_t count,
                 lugha_host_state *state) {
    history first = {.left = count};
    lugha_ngram_start(((host *)user_data)->ngram, sentence_start, &first.ngram);
    CHECK(count <= COUNT(first.source));
    memcpy(first.source, source, count * sizeof *source);
    *state = keep(user_data, first);
    return 0;
}

static int advance(void *user_data, const lugha_host_state *from, const lugha_token *tokens, size_t count,
                   lugha_host_state *next) {
    for (size_t index = 0; index < count; index++) {
        history later = *history_of(from[index]);
        lugha_ngram_step(((host *)user_data)->ngram, &later.ngram, tokens[index], &later.ngram);
        later.left -= later.left > 0;
        next[index] = keep(user_data, later);
    }
    return 0;
}

static int score(void *user_data, const lugha_host_state *from, const lugha_token *tokens, size_t count,
                 float *scores) {
    host *self = user_data;
    for (size_t index = 0; index < count; index++) {
        lugha_ngram_state unused;
        scores[index] =
            lugha_ngram_step(self->ngram, &history_of(from[index])->ngram, tokens[index], &unused) + self->spoil;
    }
    return self->code;
}

static void release(void *user_data, const lugha_host_state *states, size_t count) {
    for (size_t index = 0; index < count; index++) {
        free(history_of(states[index]));
        ((host *)user_data)->alive--;
    }
}

static void destroy(void *user_data) {
    host *self = user_data;
    CHECK(self->alive == 0);
    lugha_ngram_free(self->ngram);
    self->destroyed++;
}

static lugha_host_model table_of(host *self) {
    lugha_host_model table;
    lugha_host_model_init(&table, sizeof table);
    table.user_data = self;
    table.start = start;
    table.advance = advance;
    table.release = release;
    table.destroy = destroy;
    return table;
}

TEST(a_host_model_steers_ctc_search) {
    host self = {0};
    lugha_model *lm = harbour_model(), *model;
    OK(lugha_ngram_new(lm, &self.ngram, &error));
    lugha_host_model table = table_of(&self);
    table.tokens_of = lm;
    FAILS(LUGHA_INVALID_ARGUMENT, "`score`", lugha_model_from_host(&table, &model, &error));
    table.score = score;
    OK(lugha_model_from_host(&table, &model, &error));
    SAME(lugha_model_info(model)->kind, "host");
    lugha_decoder *decoder = ferry_decoder(model, NULL);
    lugha_model_free(model);
    lugha_model_free(lm);

    size_t frames;
    const float *values = ferry_scores(&frames), *both[] = {values, values};
    const size_t lengths[] = {frames, frames};
    lugha_result *result;
    OK(lugha_decoder_decode_batch(decoder, both, lengths, 2, COLUMNS, 2, NULL, &result, &error));
    SAME(lugha_result_text(result, 0), SPOKEN);
    SAME(lugha_result_text(result, 1), SPOKEN);
    lugha_result_free(result);

    self.code = 42;
    FAILS(LUGHA_CALLBACK_FAILED, "`score` failed with the code 42",
          lugha_decoder_decode(decoder, values, frames, COLUMNS, NULL, &result, &error));
    self.code = 0;
    self.spoil = NAN;
    FAILS(LUGHA_CALLBACK_FAILED, "NaN", lugha_decoder_decode(decoder, values, frames, COLUMNS, NULL, &result, &error));
    CHECK(self.destroyed == 0);
    lugha_decoder_free(decoder);
    CHECK(self.destroyed == 1);
}

enum { END, UNKNOWN, A, B, C, WIDTH };
static const char *const WORDS[WIDTH] = {"</s>", "<unk>", "a", "b", "c"};

// A translator that reverses its source. It renders `c` as `b` or, a little less gladly, as `a`.
static int reverse(void *user_data, const lugha_host_state *from, size_t count, float *rows) {
    (void)user_data;
    for (size_t index = 0; index < count; index++) {
        const history *past = history_of(from[index]);
        lugha_token wanted = past->left > 1 ? past->source[past->left - 2] : END;
        for (lugha_token token = 0; token < WIDTH; token++) {
            float chance = wanted != C ? token == wanted : token == B ? 0.55f : token == A ? 0.45f : 0;
            rows[index * WIDTH + token] = logf(chance);
        }
    }
    return 0;
}

static lugha_model *reverser(host *self) {
    lugha_host_model table = table_of(self);
    table.tokens = WORDS;
    table.token_count = WIDTH;
    table.whole_words = table.normalised = true;
    table.rows = reverse;
    lugha_model *model;
    FAILS(LUGHA_INVALID_ARGUMENT, "`end`", lugha_model_from_host(&table, &model, &error));
    table.end = END;
    table.unknown = UNKNOWN;
    OK(lugha_model_from_host(&table, &model, &error));
    return model;
}

static void check_translation(lugha_translator *translator, const char *source, const char *expected) {
    lugha_result *result;
    OK(lugha_translator_translate(translator, &source, NULL, 1, NULL, &result, &error));
    SAME(lugha_result_text(result, 0), expected);
    lugha_result_free(result);
}

TEST(a_host_network_translates_with_our_search) {
    need(has_networks());
    host self = {0};
    lugha_model *network = reverser(&self), *lm = small_model();
    lugha_translator *plain, *fused;
    OK(lugha_translator_new(&network, 1, NULL, NULL, NULL, &plain, &error));
    OK(lugha_translator_new(&network, 1, lm, NULL, NULL, &fused, &error));
    lugha_model_free(network);
    lugha_model_free(lm);
    check_translation(plain, "b c", "b b");
    check_translation(fused, "b c", "a b");

    const lugha_token tokens[] = {A, A, C, END}, *source = tokens;
    const size_t length = COUNT(tokens);
    lugha_result *result;
    OK(lugha_translator_translate_tokens(plain, &source, &length, 1, NULL, &result, &error));
    const lugha_hypothesis *best = lugha_result_hypothesis(result, 0, 0);
    CHECK(best->token_count == 3 && best->tokens[0] == B && best->tokens[2] == A && !best->truncated);
    CLOSE(best->total, log(0.55));
    lugha_result_free(result);
    lugha_translator_free(plain);
    lugha_translator_free(fused);
    CHECK(self.destroyed == 1);
}

TEST(translator_settings_are_tuned_saved_and_loaded) {
    need(has_networks());
    host self = {0};
    lugha_model *network = reverser(&self), *lm = small_model();
    lugha_translator_options options;
    lugha_translator_options_init(&options, sizeof options);
    lugha_translator *tuned, *other;
    OK(lugha_translator_new(&network, 1, lm, &options, NULL, &tuned, &error));
    const char *source = "b c b c", *reference = "a b a b";
    double baseline, after;
    OK(lugha_translator_tune(tuned, &source, &reference, 1, NULL, &baseline, &after, &error));
    CHECK(baseline < 50);
    CLOSE(after, 100);
    OK(lugha_translator_save_settings(tuned, "translate.toml", &error));

    options.lm_weight = 0;
    OK(lugha_translator_new(&network, 1, lm, &options, NULL, &other, &error));
    check_translation(other, source, "b b b b");
    OK(lugha_translator_load_settings(other, "translate.toml", &error));
    check_translation(other, source, reference);
    lugha_translator_free(tuned);
    lugha_translator_free(other);
    lugha_model_free(network);
    lugha_model_free(lm);
}

TEST(a_bridge_scores_another_vocabulary) {
    host self = {0};
    lugha_model *target = reverser(&self), *lm = small_model(), *bridged;
    OK(lugha_model_bridge(lm, target, NULL, NULL, &bridged, &error));
    CHECK(token_of(bridged, "c") == C);
    const char *sentence = "a b";
    lugha_result *result;
    OK(lugha_model_score(bridged, &sentence, 1, NULL, NULL, &result, &error));
    CLOSE(lugha_result_hypothesis(result, 0, 0)->total, -0.6 * LN_10);
    lugha_result_free(result);
    lugha_model_free(bridged);
    lugha_model_free(target);
    lugha_model_free(lm);
}
