// A program of the time when version 1 of the ABI was released. It is compiled against the header of that time, and
// must run with every later library. It uses each handle, and the last field of each struct. Never change it to suit a
// library.
//
// Usage: client CHECKOUT. It writes to the working folder.

#include "lugha.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LN_10 2.302585092994046
#define SPOKEN "THE MORNING FERRY WILL SAIL WHEN THE TIDE IS HIGH"
#define TEXT(literal) literal, sizeof literal - 1
#define CHECK(condition) check(condition, __LINE__, #condition)
#define CLOSE(actual, expected) CHECK(fabs((actual) - (expected)) < 1e-4)
#define OK(call) CHECK((call) == LUGHA_OK)
#define REFUSED(call) CHECK((call) == LUGHA_INVALID_ARGUMENT)

// A struct, and bytes after it that a library whose struct has grown must leave alone. They would also spoil an option.
#define FENCED(type, name)                                                                                             \
    struct {                                                                                                           \
        type value;                                                                                                    \
        unsigned char fence[64];                                                                                       \
    } name##_fenced;                                                                                                   \
    memset(&name##_fenced, 0xff, sizeof name##_fenced);                                                                \
    type *name = &name##_fenced.value
#define IS_WHOLE(name) (name->size == sizeof *name && name##_fenced.fence[0] == 0xff)
#define SET_UP(type, name)                                                                                             \
    FENCED(type, name);                                                                                                \
    type##_init(name, sizeof *name);                                                                                   \
    CHECK(IS_WHOLE(name))

static const char ARPA[] = "\\data\\\nngram 1=5\nngram 2=3\n\n"
                           "\\1-grams:\n-2\t<unk>\n-99\t<s>\t-0.5\n-1\t</s>\n-0.6\ta\t-0.25\n-0.7\tb\t-0.125\n\n"
                           "\\2-grams:\n-0.1\t<s> a\n-0.2\ta b\n-0.3\tb </s>\n\n\\end\\\n";
static const char *root;

static void check(bool holds, int line, const char *what) {
    if (!holds) {
        fprintf(stderr, "client.c:%d: %s\n", line, what);
        exit(1);
    }
}

// Valid until the next call.
static const char *checkout(const char *path) {
    static char whole[4096];
    snprintf(whole, sizeof whole, "%s/%s", root, path);
    return whole;
}

// It frees the model.
static double score_of(lugha_model *model, const char *sentence) {
    lugha_result *result;
    OK(lugha_model_score(model, &sentence, 1, NULL, NULL, &result, NULL));
    const double total = lugha_result_hypothesis(result, 0, 0)->total;
    lugha_result_free(result);
    lugha_model_free(model);
    return total;
}

static void cancel(void *cancellation, const char *stage, uint64_t done, uint64_t total) {
    CHECK(stage[0] && (total == 0 || done <= total));
    lugha_cancellation_raise(cancellation);
}

static void library(void) {
    CHECK(lugha_library_abi_version() == LUGHA_ABI_VERSION);
    FENCED(lugha_device, device);
    OK(lugha_library_device(0, device, sizeof *device, NULL));
    CHECK(IS_WHOLE(device) && strcmp(device->id, "cpu") == 0 && device->memory == 0);

    SET_UP(lugha_monitor, monitor);
    monitor->cancellation = monitor->user_data = lugha_cancellation_new();
    monitor->progress = cancel;
    lugha_model *model;
    lugha_error *error;
    CHECK(lugha_model_estimate_text(TEXT("a b\n"), NULL, monitor, &model, &error) == LUGHA_CANCELLED);
    CHECK(!model && lugha_error_status(error) == LUGHA_CANCELLED && lugha_error_message(error)[0]);
    lugha_error_free(error);
    lugha_cancellation_free(monitor->user_data);
}

static void stepping(const lugha_model *small) {
    const lugha_info *info = lugha_model_info(small);
    CHECK(info->order == 2 && info->counts[1] == 3 && info->whole_words && strcmp(info->layout, "fast") == 0);
    const lugha_token a = lugha_model_token(small, TEXT("a")), b = lugha_model_token(small, TEXT("b"));
    lugha_ngram *ngram;
    lugha_ngram_state states[2];
    float scores[2];
    OK(lugha_ngram_new(small, &ngram, NULL));
    lugha_ngram_start(ngram, true, &states[0]);
    CLOSE(lugha_ngram_step(ngram, &states[0], a, &states[1]), -0.1 * LN_10);
    OK(lugha_ngram_step_batch(ngram, states, (lugha_token[]){b, b}, 2, scores, states, NULL));
    CLOSE(scores[1], -0.2 * LN_10);
    lugha_ngram_free(ngram);

    SET_UP(lugha_scorer_options, options);
    SET_UP(lugha_context, context);
    lugha_scorer *scorer;
    lugha_scorer_state state;
    lugha_candidate best[2];
    options->threads = SIZE_MAX;
    REFUSED(lugha_model_score_packed(small, TEXT("a"), 1, options, NULL, &(double){0}, NULL));
    options->threads = 1;
    OK(lugha_scorer_new(small, options, &scorer, NULL));
    context->source_count = 1;
    REFUSED(lugha_scorer_start(scorer, context, &state, NULL));
    context->source_count = 0;
    context->prompt = &a;
    context->prompt_count = 1;
    OK(lugha_scorer_start(scorer, context, &state, NULL));
    OK(lugha_scorer_best(scorer, &state, 1, 2, best, NULL));
    CHECK(best[0].token == b && best[1].token == a);
    CLOSE(best[1].score, -0.85 * LN_10);
    lugha_scorer_free(scorer);
}

static void estimation(void) {
    const char *path = "client.txt";
    FILE *file = fopen(path, "w");
    CHECK(file && fputs("a b\na b\nb c\n", file) >= 0 && fclose(file) == 0);
    SET_UP(lugha_estimate_options, options);
    lugha_model *model, *other;
    options->order = 2;
    options->memory = 1 << 26;
    OK(lugha_model_estimate(&path, 1, options, NULL, &model, NULL));
    CHECK(lugha_model_info(model)->counts[1] == 6);

    FENCED(lugha_totals, totals);
    OK(lugha_model_score_file(model, path, NULL, NULL, totals, sizeof *totals, NULL));
    CHECK(IS_WHOLE(totals) && totals->tokens == 9 && totals->score < 0 && totals->known_score == totals->score);

    SET_UP(lugha_layout_options, layout);
    layout->layout = LUGHA_LAYOUT_COMPACT;
    layout->bits = 99;
    REFUSED(lugha_model_with_layout(model, layout, NULL, &other, NULL));
    layout->bits = 8;
    OK(lugha_model_with_layout(model, layout, NULL, &other, NULL));
    CHECK(strcmp(lugha_model_info(other)->layout, "compact") == 0);
    lugha_model_free(other);

    SET_UP(lugha_prune_options, prune);
    prune->ngrams = 8;
    OK(lugha_model_prune(model, prune, NULL, &other, NULL));
    CHECK(lugha_model_info(other)->counts[1] <= 2);
    lugha_model_free(other);
    lugha_model_free(model);

    SET_UP(lugha_classes_options, classes);
    classes->classes = 2;
    classes->method = LUGHA_CLASSES_RANDOM;
    classes->seed = 7;
    OK(lugha_classes_induce(&path, 1, "client.tsv", classes, NULL, NULL));
    options->classes = "client.tsv";
    OK(lugha_model_estimate(&path, 1, options, NULL, &model, NULL));
    CHECK(strcmp(lugha_model_info(model)->kind, "classes") == 0);
    lugha_model_free(model);
}

// A host model whose state is the number of tokens so far, and in which each costs one more than the last.
static int start(void *data, bool sentence_start, const lugha_token *source, size_t count, lugha_host_state *state) {
    (void)data, (void)source;
    *state = 0;
    return !sentence_start || count > 0;
}

static int advance(void *data, const lugha_host_state *from, const lugha_token *tokens, size_t count,
                   lugha_host_state *next) {
    (void)data, (void)tokens;
    for (size_t index = 0; index < count; index++) {
        next[index] = from[index] + 1;
    }
    return 0;
}

static int score(void *data, const lugha_host_state *from, const lugha_token *tokens, size_t count, float *scores) {
    (void)data, (void)tokens;
    for (size_t index = 0; index < count; index++) {
        scores[index] = -1 - (float)from[index];
    }
    return 0;
}

static void destroy(void *count) { ++*(int *)count; }

static void composition(const lugha_model *small) {
    int destroyed = 0;
    lugha_model *model;
    SET_UP(lugha_host_model, host);
    host->user_data = &destroyed;
    host->tokens_of = small;
    host->start = start;
    host->advance = advance;
    host->score = score;
    host->destroy = destroy;
    OK(lugha_model_from_host(host, &model, NULL));
    CHECK(score_of(model, "a b") == -6 && destroyed == 1);

    SET_UP(lugha_bridge_options, bridge);
    bridge->tokens = (const char *[]){"</s>", "B", "A"};
    bridge->token_count = 3;
    bridge->end = 0;
    bridge->whole_words = true;
    bridge->word_bonus = 1;
    bridge->unknown_penalty = INFINITY;
    REFUSED(lugha_model_bridge(small, NULL, bridge, NULL, &model, NULL));
    bridge->unknown_penalty = 5;
    OK(lugha_model_bridge(small, NULL, bridge, NULL, &model, NULL));
    CLOSE(score_of(model, "A B"), 2 - 0.6 * LN_10);
}

static void adaptation(const lugha_model *small) {
    SET_UP(lugha_topics_options, training);
    lugha_topics *topics;
    float shares[2];
    training->topics = 2;
    training->lines = 1;
    training->seed = 7;
    OK(lugha_topics_train_text(TEXT("a c a c a\nb d b d b\nc a c a c\nd b d b d\n"), training, NULL, &topics, NULL));
    OK(lugha_topics_infer(topics, TEXT("a c a c"), shares, 2, NULL, NULL));
    CLOSE(shares[0] + shares[1], 1);

    SET_UP(lugha_session_options, options);
    lugha_session *session;
    lugha_model *model;
    options->topics = topics;
    options->cache = true;
    options->cache_half_life = -1;
    REFUSED(lugha_session_new(small, options, NULL, &session, NULL));
    options->cache_half_life = 50;
    OK(lugha_session_new(small, options, NULL, &session, NULL));
    OK(lugha_session_observe(session, TEXT("b b b b\n"), NULL));
    OK(lugha_session_model(session, &model, NULL));
    CHECK(score_of(model, "b b") > score_of(lugha_model_clone(small), "b b"));
    lugha_session_free(session);
    lugha_topics_free(topics);
}

static void decoding(lugha_model *harbour) {
    SET_UP(lugha_alphabet_options, letters);
    lugha_alphabet *alphabet;
    letters->convention = LUGHA_CONVENTION_CHARACTERS;
    letters->control_count = 1;
    REFUSED(lugha_alphabet_open(checkout("examples/data/tokens.txt"), letters, &alphabet, NULL));
    letters->control_count = 0;
    OK(lugha_alphabet_open(checkout("examples/data/tokens.txt"), letters, &alphabet, NULL));
    lugha_lexicon *lexicon;
    OK(lugha_lexicon_open_text(TEXT("THE\nMORNING\nFERRY\nFAIRY\nWILL\nSAIL\nWHEN\nTIDE\nIS\nHIGH\n"), alphabet,
                               &lexicon, NULL));
    SET_UP(lugha_decoder_options, options);
    lugha_decoder *decoder;
    options->n_best = 2;
    options->token_threshold = 7;
    OK(lugha_decoder_new(alphabet, &harbour, 1, lexicon, options, NULL, &decoder, NULL));
    lugha_lexicon_free(lexicon);
    lugha_alphabet_free(alphabet);
    OK(lugha_decoder_get_options(decoder, options, sizeof *options, NULL));
    CHECK(IS_WHOLE(options) && options->beam > 0 && options->token_threshold == 7);

    lugha_emissions *emissions;
    lugha_result *result;
    size_t frames, columns;
    OK(lugha_emissions_open(checkout("examples/data/ferry.npy"), &emissions, NULL));
    const float *values = lugha_emissions_values(emissions, &frames, &columns);
    OK(lugha_decoder_decode(decoder, values, frames, columns, NULL, &result, NULL));
    const lugha_hypothesis *best = lugha_result_hypothesis(result, 0, 0);
    CHECK(strcmp(best->text, SPOKEN) == 0 && lugha_result_hypothesis(result, 0, 1) && best->word_count == 10);
    CHECK(strcmp(best->words[9].text, "HIGH") == 0 && best->words[9].end <= frames && best->words[9].confidence <= 1);
    lugha_result_free(result);

    lugha_stream *stream;
    OK(lugha_stream_new(decoder, NULL, &stream, NULL));
    OK(lugha_stream_push(stream, values, frames, columns, NULL));
    OK(lugha_stream_finish(stream, &result, NULL));
    CHECK(strcmp(lugha_result_text(result, 0), SPOKEN) == 0);
    lugha_result_free(result);
    lugha_stream_free(stream);
    lugha_emissions_free(emissions);
    lugha_decoder_free(decoder);
}

static void rescoring(const lugha_model *harbour) {
    SET_UP(lugha_rescorer_options, options);
    lugha_rescorer *rescorer;
    options->beam_threshold = -1;
    REFUSED(lugha_rescorer_new(harbour, NULL, options, NULL, &rescorer, NULL));
    options->beam_threshold = 20;
    OK(lugha_rescorer_new(harbour, NULL, options, NULL, &rescorer, NULL));
    SET_UP(lugha_first_pass, files);
    lugha_result *result;
    files->paths = (const char *[]){checkout("examples/data/ferry.slf")};
    files->path_count = 1;
    files->silent = (const char *[]){"high"};
    files->silent_count = 1;
    OK(lugha_rescorer_rescore(rescorer, files, NULL, NULL, &result, NULL));
    CHECK(strcmp(lugha_result_id(result, 0), "ferry") == 0);
    CHECK(strcmp(lugha_result_text(result, 0), "the morning ferry will sail when the tide is") == 0);
    lugha_result_free(result);
    lugha_rescorer_free(rescorer);
}

static void translation(void) {
    SET_UP(lugha_open_options, open);
    lugha_model *model;
    open->precision = LUGHA_PRECISION_F32;
    open->device = "cpu";
    OK(lugha_model_open(checkout("tests/neural/fixtures/marian"), open, NULL, &model, NULL));
    CHECK(lugha_model_info(model)->precision == LUGHA_PRECISION_F32 && lugha_model_info(model)->translates);
    SET_UP(lugha_translator_options, options);
    lugha_translator *translator;
    options->beam = 3;
    options->max_length = 12;
    options->repetition_penalty = -1;
    REFUSED(lugha_translator_new(&model, 1, NULL, options, NULL, &translator, NULL));
    options->repetition_penalty = 1;
    OK(lugha_translator_new(&model, 1, NULL, options, NULL, &translator, NULL));
    lugha_result *result;
    OK(lugha_translator_translate(translator, (const char *[]){"The river is wide."}, NULL, 1, NULL, &result, NULL));
    const lugha_hypothesis *best = lugha_result_hypothesis(result, 0, 0);
    CHECK(best->token_count == 11 && best->tokens[0] == 46 && best->truncated);
    lugha_result_free(result);
    lugha_translator_free(translator);
    lugha_model_free(model);
}

static void hear(void *words, size_t input, const lugha_segment *segment) {
    *(size_t *)words += segment->word_count + input;
}

static void transcription(void) {
    static int16_t noise[8000];
    for (uint32_t at = 0, state = 1; at < 8000; at++) {
        state = state * 1664525u + 1013904223u;
        noise[at] = (int16_t)((int)(state >> 18) - 8192);
    }
    SET_UP(lugha_open_options, open);
    lugha_speech_model *model;
    open->language = "none";
    CHECK(lugha_speech_model_open(checkout("tests/neural/fixtures/mms"), open, NULL, &model, NULL) != LUGHA_OK);
    open->language = "swh";
    OK(lugha_speech_model_open(checkout("tests/neural/fixtures/mms"), open, NULL, &model, NULL));
    SET_UP(lugha_transcriber_options, options);
    lugha_transcriber *transcriber;
    options->length_penalty = INFINITY;
    REFUSED(lugha_transcriber_new(model, NULL, 0, options, NULL, &transcriber, NULL));
    options->length_penalty = NAN;
    OK(lugha_transcriber_new(model, NULL, 0, options, NULL, &transcriber, NULL));
    lugha_speech_model_free(model);

    const lugha_audio audio[] = {{LUGHA_AUDIO_I16, noise, 8000, 16000, 1}, {LUGHA_AUDIO_I16, noise, 4000, 16000, 2}};
    lugha_transcript *found[2];
    size_t words = 0;
    OK(lugha_transcriber_transcribe_batch(transcriber, audio, 2, NULL, NULL, NULL, found, NULL, NULL));
    OK(lugha_transcriber_transcribe(transcriber, audio, hear, &words, NULL, NULL, NULL));
    CHECK(words > 0 && words == found[0]->word_count && found[0]->segments[0].words == found[0]->words);
    CHECK(found[1]->seconds == 0.25 && isnan(found[1]->language_probability));
    lugha_transcript_free(found[1]);

    lugha_live *live;
    OK(lugha_live_new(transcriber, 16000, 1, &live, NULL));
    OK(lugha_live_push_i16(live, noise, 8000, NULL, NULL));
    OK(lugha_live_finish(live, &found[1], NULL));
    CHECK(found[1]->word_count > 0 && found[1]->stable_count == found[1]->word_count);
    lugha_transcript_free(found[0]);
    lugha_transcript_free(found[1]);
    lugha_live_free(live);
    lugha_transcriber_free(transcriber);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    root = argv[1];
    lugha_model *small, *harbour;
    OK(lugha_model_open_buffer(TEXT(ARPA), NULL, NULL, NULL, NULL, &small, NULL));
    OK(lugha_model_estimate((const char *[]){checkout("examples/data/harbour.txt")}, 1, NULL, NULL, &harbour, NULL));
    library();
    stepping(small);
    estimation();
    composition(small);
    adaptation(small);
    decoding(harbour);
    rescoring(harbour);
    if (lugha_library_has_feature("neural")) {
        translation();
    }
    if (lugha_library_has_feature("neural") && lugha_library_has_feature("audio")) {
        transcription();
    }
    lugha_model_free(small);
    lugha_model_free(harbour);
}
