#include "world.h"
#include <fcntl.h>
#include <stdio.h>

inputs given;
static char marian[4096], llama[4096], whisper[4096];

void must(const char *file, int line, lugha_status status) {
    if (status != LUGHA_OK) {
        fprintf(stderr, "status %d\n", status);
        fail(file, line, "the call failed");
    }
}

void free_handles(handles *all) {
#define FREE(type) lugha_##type##_free(all->type);
    HANDLES(FREE)
    memset(all, 0, sizeof *all);
}

void empty_world(world *w) {
    lugha_model_free(w->lm);
    lugha_model_free(w->translation_model);
    w->lm = w->translation_model = NULL;
    free_handles(&w->shared);
}

static loaded load(const char *path) {
    loaded file = {NULL, 0, open(path, O_RDONLY)};
    file.bytes = read_file(path, &file.length);
    return file;
}

// Half a second of the samples, in a file of 16-bit mono at 16 kHz.
static void write_sound(const char *path) {
    static char file[44 + 16000] =
        "RIFF\xa4\x3e\0\0WAVEfmt \x10\0\0\0\1\0\1\0\x80\x3e\0\0\0\x7d\0\0\2\0\x10\0data\x80\x3e\0\0";
    memcpy(file + 44, given.samples, sizeof file - 44);
    write_file(path, file, sizeof file);
}

void prepare_inputs(void) {
    if (given.lm.bytes) {
        return;
    }
    strcpy(given.tokens, checkout("examples/data/tokens.txt"));
    strcpy(given.emissions, checkout("examples/data/ferry.npy"));
    strcpy(given.lattice, checkout("examples/data/ferry.slf"));
    strcpy(marian, checkout("tests/neural/fixtures/marian"));
    strcpy(llama, checkout("tests/neural/fixtures/llama"));
    strcpy(whisper, checkout("tests/neural/fixtures/whisper"));
    size_t frames;
    memcpy(given.frames, ferry_scores(&frames), sizeof given.frames);
    for (uint32_t at = 0, state = 1; at < SAMPLE_COUNT; at++) {
        state = state * 1664525u + 1013904223u;
        given.samples[at] = (int16_t)((int)(state >> 18) - 8192);
    }
    write_sound("given.wav");
    write_file("given-text.txt", TEXT(DOCUMENTS));
    write_file("given-words.txt", TEXT("THE\nMORNING\nFERRY\n"));
    write_file("given-references.txt", TEXT("ferry " SPOKEN "\n"));
    write_file("given-beam.toml", TEXT("beam = 3\n"));
    write_file("given-weight.toml", TEXT("lm_weight = 2.0\n"));

    const char *text = "given-text.txt";
    handles made = {0};
    OK(lugha_counts_write(&text, 1, "given.counts", NULL, NULL, &error));
    OK(lugha_classes_induce(&text, 1, "given-classes.tsv", NULL, NULL, &error));
    OK(lugha_model_estimate(&text, 1, NULL, NULL, &made.model, &error));
    OK(lugha_model_save(made.model, "given-lm.lugha", NULL, &error));
    OK(lugha_model_save(made.model, "given-lm.arpa", NULL, &error));
    lugha_topics_options options;
    lugha_topics_options_init(&options, sizeof options);
    options.topics = 2;
    options.iterations = 10;
    options.dev = text;
    OK(lugha_topics_train(&text, 1, &options, NULL, &made.topics, &error));
    OK(lugha_topics_save(made.topics, "given-topics.lugha", NULL, &error));
    free_handles(&made);
    given.lm = load("given-lm.lugha");
    given.topics = load("given-topics.lugha");
    if (has_speech()) {
        OK(lugha_model_convert(checkout("tests/neural/fixtures/wav2vec2"), "given-speech.lugha", NULL, NULL, &error));
        given.speech = load("given-speech.lugha");
    }
}

// The host model is a bigram with made-up scores, whose state is the last token.
static int code_of(world *w) { return w->in_callback ? w->in_callback(w->user_data) : 0; }

static int start(void *w, bool sentence_start, const lugha_token *source, size_t count, lugha_host_state *state) {
    (void)sentence_start, (void)source, (void)count;
    int code = code_of(w);
    ((world *)w)->lent += !code;
    *state = 0;
    return code;
}

static int advance(void *w, const lugha_host_state *from, const lugha_token *tokens, size_t count,
                   lugha_host_state *next) {
    (void)from;
    int code = code_of(w);
    for (size_t index = 0; index < count; index++) {
        next[index] = tokens[index];
        ((world *)w)->lent += !code;
    }
    return code;
}

static int score(void *w, const lugha_host_state *from, const lugha_token *tokens, size_t count, float *scores) {
    for (size_t index = 0; index < count; index++) {
        scores[index] = -1 - (float)((from[index] + 3 * tokens[index]) % 7);
    }
    return code_of(w);
}

static void release(void *w, const lugha_host_state *states, size_t count) {
    (void)states;
    CHECK((((world *)w)->lent -= (long)count) >= 0);
}

lugha_host_model host_table(world *w) {
    lugha_host_model table;
    lugha_host_model_init(&table, sizeof table);
    table.user_data = w;
    table.normalised = true;
    table.start = start;
    table.advance = advance;
    table.score = score;
    table.release = release;
    return table;
}

// Defines the_TYPE, which makes the shared handle with `function`.
#define SHARED(type, function, ...)                                                                                    \
    lugha_##type *the_##type(world *w) {                                                                               \
        if (!w->shared.type) {                                                                                         \
            MUST(function(__VA_ARGS__, &w->shared.type, NULL));                                                        \
        }                                                                                                              \
        return w->shared.type;                                                                                         \
    }

SHARED(model, lugha_model_open, "given-lm.lugha", NULL, NULL)
SHARED(ngram, lugha_ngram_new, the_model(w))
SHARED(topics, lugha_topics_open, "given-topics.lugha", NULL, NULL)
SHARED(alphabet, lugha_alphabet_open, given.tokens, NULL)
SHARED(lexicon, lugha_lexicon_open, "given-words.txt", the_alphabet(w))
SHARED(emissions, lugha_emissions_open, given.emissions)
SHARED(decoder, lugha_decoder_new, the_alphabet(w), (lugha_model *[]){the_lm(w)}, 1, NULL, NULL, NULL)
SHARED(speech_model, lugha_speech_model_open, w->whisper ? whisper : "given-speech.lugha", NULL, NULL)

lugha_model *the_translation_model(world *w) {
    if (!w->translation_model) {
        MUST(lugha_model_open(marian, NULL, NULL, &w->translation_model, NULL));
    }
    return w->translation_model;
}

lugha_model *the_lm(world *w) {
    if (w->lm) {
        return w->lm;
    }
    lugha_host_model table = host_table(w);
    lugha_estimate_options options;
    lugha_model *parts[2] = {the_model(w), NULL};
    switch (w->kind) {
    case NGRAM:
        w->lm = lugha_model_clone(parts[0]);
        break;
    case HOST:
        table.tokens_of = parts[0];
        MUST(lugha_model_from_host(&table, &w->lm, NULL));
        break;
    case CLASSES:
        lugha_estimate_options_init(&options, sizeof options);
        options.classes = "given-classes.tsv";
        MUST(lugha_model_estimate_text(TEXT(DOCUMENTS), &options, NULL, &w->lm, NULL));
        break;
    case MIXTURE:
        MUST(lugha_model_estimate_text(TEXT("THE FAIRY WILL WAIT\n"), NULL, NULL, &parts[1], NULL));
        MUST(lugha_model_mix(parts, NULL, 2, NULL, 0, NULL, &w->lm, NULL));
        lugha_model_free(parts[1]);
        break;
    case NETWORK:
        MUST(lugha_model_open(llama, NULL, NULL, &w->lm, NULL));
    }
    return w->lm;
}

static lugha_status rescore_lattice(lugha_rescorer *rescorer, lugha_result **result) {
    const char *path = given.lattice;
    lugha_first_pass files;
    lugha_first_pass_init(&files, sizeof files);
    files.paths = &path;
    files.path_count = 1;
    return lugha_rescorer_rescore(rescorer, &files, NULL, NULL, result, NULL);
}

lugha_result *the_result(world *w) {
    if (!w->shared.result) {
        lugha_rescorer *rescorer;
        MUST(lugha_rescorer_new(NULL, NULL, NULL, NULL, &rescorer, NULL));
        MUST(rescore_lattice(rescorer, &w->shared.result));
        lugha_rescorer_free(rescorer);
    }
    return w->shared.result;
}

static lugha_status transcribe(lugha_transcriber *transcriber, lugha_transcript **transcript) {
    const lugha_audio audio = {LUGHA_AUDIO_I16, given.samples, 4000, 16000, 1};
    return lugha_transcriber_transcribe(transcriber, &audio, NULL, NULL, NULL, transcript, NULL);
}

static lugha_status transcribe_with(const lugha_speech_model *model, lugha_transcript **transcript) {
    const lugha_transcriber_options options = quick_transcription(1);
    lugha_transcriber *transcriber;
    MUST(lugha_transcriber_new(model, NULL, 0, &options, NULL, &transcriber, NULL));
    lugha_status status = transcribe(transcriber, transcript);
    lugha_transcriber_free(transcriber);
    return status;
}

lugha_transcript *the_transcript(world *w) {
    if (!w->shared.transcript) {
        MUST(transcribe_with(the_speech_model(w), &w->shared.transcript));
    }
    return w->shared.transcript;
}

lugha_error *the_error(world *w) {
    if (!w->shared.error) {
        CHECK(lugha_model_verify("absent.lugha", NULL, &w->shared.error) == LUGHA_NOT_FOUND);
    }
    return w->shared.error;
}

lugha_translator_options quick_translation(size_t threads) {
    lugha_translator_options options;
    lugha_translator_options_init(&options, sizeof options);
    options.threads = threads;
    options.beam = 2;
    options.max_length = 4;
    return options;
}

lugha_transcriber_options quick_transcription(size_t threads) {
    lugha_transcriber_options options;
    lugha_transcriber_options_init(&options, sizeof options);
    options.threads = threads;
    options.beam = 2;
    return options;
}

void add_bytes(digest *sum, const void *bytes, size_t length) {
    for (size_t at = 0; at < length; at++) {
        sum->hash = (sum->hash ^ ((const unsigned char *)bytes)[at]) * 1099511628211u + 1;
    }
}

static void add_number(digest *sum, double number) {
    CHECK(!isnan(number));
    add_bytes(sum, &number, sizeof number);
}

static bool add_status(digest *sum, lugha_status status) {
    CHECK(status != LUGHA_INTERNAL_ERROR && status != LUGHA_POISONED);
    add_number(sum, status);
    sum->status = status ? status : sum->status;
    return status == LUGHA_OK;
}

static void add_words(digest *sum, const char *text, const lugha_word *words, size_t count) {
    add_bytes(sum, text, strlen(text));
    for (size_t index = 0; index < count; index++) {
        add_number(sum, words[index].start + words[index].end + words[index].confidence);
    }
}

static void add_found(digest *sum, const handles *all) {
    for (size_t input = 0; input < lugha_result_count(all->result); input++) {
        const lugha_hypothesis *one;
        for (size_t rank = 0; (one = lugha_result_hypothesis(all->result, input, rank)); rank++) {
            add_words(sum, one->text, one->words, one->word_count);
            add_number(sum, one->score);
        }
    }
    if (all->transcript) {
        add_words(sum, all->transcript->text, all->transcript->words, all->transcript->word_count);
    }
}

// Adds the status of a call that made handles in `found`, and what they hold, and frees them.
static void add_outcome(digest *sum, lugha_status status, handles *found) {
    add_status(sum, status);
    add_found(sum, found);
    free_handles(found);
}

static lugha_status decode(const lugha_decoder *decoder, handles *found) {
    return lugha_decoder_decode(decoder, given.frames, FRAME_COUNT, COLUMNS, NULL, &found->result, NULL);
}

void add_work(digest *sum, world *w, const handles *all) {
    const char *sentence = SENTENCE;
    handles found = {0};
    add_found(sum, all);
    if (all->model) {
        add_outcome(sum, lugha_model_score(all->model, &sentence, 1, NULL, NULL, &found.result, NULL), &found);
    }
    if (all->ngram) {
        add_number(sum, lugha_ngram_score(all->ngram, TEXT(SENTENCE), true, true));
    }
    lugha_scorer_state state;
    float scores[64];
    size_t count, columns;
    if (all->scorer && add_status(sum, lugha_scorer_start(all->scorer, NULL, &state, NULL)) &&
        add_status(sum, lugha_scorer_finish(all->scorer, &state, 1, scores, NULL))) {
        add_number(sum, scores[0]);
    }
    if (all->topics && add_status(sum, lugha_topics_infer(all->topics, TEXT(SENTENCE), scores, 64, &count, NULL))) {
        add_number(sum, count ? scores[0] : -1);
    }
    if (all->session && add_status(sum, lugha_session_model(all->session, &found.model, NULL))) {
        add_outcome(sum, lugha_model_score(found.model, &sentence, 1, NULL, NULL, &found.result, NULL), &found);
    }
    if (all->emissions) {
        const float *values = lugha_emissions_values(all->emissions, &count, &columns);
        add_number(sum, values[count * columns - 1]);
    }
    if (all->alphabet) {
        add_number(sum, (double)lugha_alphabet_columns(all->alphabet) + lugha_alphabet_blank(all->alphabet));
    }
    if (all->lexicon) {
        MUST(lugha_decoder_new(the_alphabet(w), NULL, 0, all->lexicon, NULL, NULL, &found.decoder, NULL));
        add_outcome(sum, decode(found.decoder, &found), &found);
    }
    if (all->decoder) {
        add_outcome(sum, decode(all->decoder, &found), &found);
    }
    if (all->stream && add_status(sum, lugha_stream_push(all->stream, given.frames, FRAME_COUNT, COLUMNS, NULL))) {
        add_outcome(sum, lugha_stream_finish(all->stream, &found.result, NULL), &found);
    }
    if (all->translator) {
        add_outcome(sum, lugha_translator_translate(all->translator, &sentence, NULL, 1, NULL, &found.result, NULL),
                    &found);
    }
    if (all->speech_model) {
        add_outcome(sum, transcribe_with(all->speech_model, &found.transcript), &found);
    }
    if (all->transcriber) {
        add_outcome(sum, transcribe(all->transcriber, &found.transcript), &found);
    }
    if (all->live && add_status(sum, lugha_live_push_i16(all->live, given.samples, 4000, NULL, NULL))) {
        add_outcome(sum, lugha_live_finish(all->live, &found.transcript, NULL), &found);
    }
    if (all->rescorer) {
        add_outcome(sum, rescore_lattice(all->rescorer, &found.result), &found);
    }
}
