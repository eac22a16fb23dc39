// CTC decoding, on the bundled example.

#include "harness.h"
#include <stdio.h>

static lugha_result *decode_ferry(const lugha_decoder *decoder) {
    size_t frames;
    const float *values = ferry_scores(&frames);
    lugha_result *result;
    OK(lugha_decoder_decode(decoder, values, frames, COLUMNS, NULL, &result, &error));
    return result;
}

static void check_ferry(const lugha_decoder *decoder, const char *expected) {
    lugha_result *result = decode_ferry(decoder);
    SAME(lugha_result_text(result, 0), expected);
    lugha_result_free(result);
}

static lugha_decoder *harbour_decoder(const lugha_decoder_options *options) {
    lugha_model *lm = harbour_model();
    lugha_decoder *decoder = ferry_decoder(lm, options);
    lugha_model_free(lm);
    return decoder;
}

TEST(a_language_model_mends_a_word) {
    lugha_decoder *plain = ferry_decoder(NULL, NULL), *helped = harbour_decoder(NULL);
    check_ferry(plain, MISHEARD);
    check_ferry(helped, SPOKEN);
    lugha_decoder_free(plain);
    lugha_decoder_free(helped);
}

TEST(hypotheses_have_ranks_words_and_times) {
    lugha_decoder_options options;
    lugha_decoder_options_init(&options, sizeof options);
    options.n_best = 2;
    lugha_decoder *decoder = harbour_decoder(&options);
    lugha_result *result = decode_ferry(decoder);
    lugha_decoder_free(decoder);

    const lugha_hypothesis *best = lugha_result_hypothesis(result, 0, 0), *next = lugha_result_hypothesis(result, 0, 1);
    CHECK(next && next->score <= best->score && strcmp(next->text, best->text) != 0);
    CHECK(!lugha_result_hypothesis(result, 0, 2) && !lugha_result_text(result, 1));
    CHECK(best->word_count == 10 && best->stable_count == 10 && best->acoustic < 0);
    CLOSE(best->total, best->acoustic + best->language);
    SAME(best->words[2].text, "FERRY");
    size_t frames;
    ferry_scores(&frames);
    for (const lugha_word *word = best->words; word < best->words + best->word_count; word++) {
        CHECK(word->start < word->end && word->end <= frames && (word == best->words || word[-1].end <= word->start));
        CHECK(word->confidence > 0 && word->confidence <= 1);
    }
    lugha_result_free(result);
}

TEST(a_stream_gives_the_same_words_in_any_chunks) {
    lugha_decoder *decoder = harbour_decoder(NULL);
    lugha_stream *stream;
    OK(lugha_stream_new(decoder, NULL, &stream, &error));
    lugha_decoder_free(decoder);
    size_t frames;
    const float *values = ferry_scores(&frames);
    OK(lugha_stream_push(stream, values, frames / 2, COLUMNS, &error));
    OK(lugha_stream_reset(stream, &error));
    for (size_t chunk = 1; chunk < 60; chunk += 29) {
        char said[256] = "";
        lugha_result *partial, *taken;
        for (size_t first = 0; first < frames; first += chunk) {
            OK(lugha_stream_push(stream, values + first * COLUMNS, chunk < frames - first ? chunk : frames - first,
                                 COLUMNS, &error));
            OK(lugha_stream_partial(stream, &partial, &error));
            OK(lugha_stream_take_stable(stream, &taken, &error));
            size_t stable = lugha_result_hypothesis(partial, 0, 0)->stable_count;
            CHECK(stable == lugha_result_hypothesis(taken, 0, 0)->word_count);
            if (stable > 0) {
                strcat(strcat(said, lugha_result_text(taken, 0)), " ");
            }
            lugha_result_free(partial);
            lugha_result_free(taken);
        }
        CHECK(strlen(said) > 0);
        OK(lugha_stream_finish(stream, &taken, &error));
        strcat(said, lugha_result_text(taken, 0));
        CHECK(strcmp(said, SPOKEN) == 0 || strcmp(said, SPOKEN " ") == 0);
        lugha_result_free(taken);
    }
    lugha_stream_free(stream);
}

static void check_no_new_thread(void *before, const char *stage, uint64_t done, uint64_t total) {
    (void)stage, (void)done, (void)total;
    CHECK(thread_count() <= *(int *)before);
}

TEST(a_batch_keeps_its_order_on_any_threads) {
    lugha_decoder *decoder = harbour_decoder(NULL);
    size_t frames[3] = {0};
    const float *values[3] = {ferry_scores(&frames[0]), NULL, ferry_scores(&frames[2])};
    int before = thread_count();
    lugha_monitor monitor;
    lugha_monitor_init(&monitor, sizeof monitor);
    monitor.progress = check_no_new_thread;
    monitor.user_data = &before;
    for (size_t threads = 1; threads <= 2; threads++) {
        lugha_result *result;
        OK(lugha_decoder_decode_batch(decoder, values, frames, 3, COLUMNS, threads, threads == 1 ? &monitor : NULL,
                                      &result, &error));
        CHECK(lugha_result_count(result) == 3);
        SAME(lugha_result_text(result, 0), SPOKEN);
        SAME(lugha_result_text(result, 1), "");
        SAME(lugha_result_text(result, 2), SPOKEN);
        lugha_result_free(result);
    }
    lugha_decoder_free(decoder);
}

TEST(wrong_frames_are_refused) {
    lugha_decoder *decoder = ferry_decoder(NULL, NULL);
    float values[COLUMNS + 1] = {0};
    lugha_result *result;
    FAILS(LUGHA_INVALID_ARGUMENT, "0 columns", lugha_decoder_decode(decoder, values, 1, 0, NULL, &result, &error));
    FAILS(LUGHA_BAD_INPUT, "33 columns", lugha_decoder_decode(decoder, values, 1, COLUMNS + 1, NULL, &result, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "hold",
          lugha_decoder_decode(decoder, values, SIZE_MAX, COLUMNS, NULL, &result, &error));
    values[3] = NAN;
    FAILS(LUGHA_BAD_INPUT, "NaN", lugha_decoder_decode(decoder, values, 1, COLUMNS, NULL, &result, &error));
    lugha_decoder_free(decoder);
}

TEST(tokens_and_a_lexicon_come_from_memory_or_files) {
    const char *tokens[] = {"a", "b", "/"}, words[] = "bee b\n";
    const float probabilities[] = {0.6f, 0.4f, 0, 0, 0, 0, 0, 1};
    lugha_alphabet_options options;
    lugha_alphabet_options_init(&options, sizeof options);
    lugha_alphabet *alphabet;
    FAILS(LUGHA_BAD_INPUT, "blank", lugha_alphabet_new(tokens, 3, &options, &alphabet, &error));
    options.blank = "3";
    options.separator = "/";
    options.convention = LUGHA_CONVENTION_CHARACTERS;
    OK(lugha_alphabet_new(tokens, 3, &options, &alphabet, &error));
    CHECK(lugha_alphabet_columns(alphabet) == 4 && lugha_alphabet_blank(alphabet) == 3);

    lugha_lexicon *lexicons[3] = {NULL};
    write_file("lexicon.txt", words, strlen(words));
    OK(lugha_lexicon_open_text(words, strlen(words), alphabet, &lexicons[1], &error));
    OK(lugha_lexicon_open("lexicon.txt", alphabet, &lexicons[2], &error));
    for (int index = 0; index < 3; index++) {
        lugha_decoder *decoder;
        lugha_result *result;
        OK(lugha_decoder_new(alphabet, NULL, 0, lexicons[index], NULL, NULL, &decoder, &error));
        lugha_lexicon_free(lexicons[index]);
        OK(lugha_decoder_decode(decoder, probabilities, 2, 4, NULL, &result, &error));
        SAME(lugha_result_text(result, 0), index == 0 ? "a" : "bee");
        lugha_result_free(result);
        lugha_decoder_free(decoder);
    }
    lugha_alphabet_free(alphabet);
}

TEST(decoder_settings_are_tuned_saved_and_loaded) {
    lugha_decoder_options options;
    lugha_decoder_options_init(&options, sizeof options);
    options.lm_weights[0] = 0.01;
    lugha_decoder *decoder = harbour_decoder(&options);
    check_ferry(decoder, MISHEARD);

    size_t frames;
    const float *values = ferry_scores(&frames);
    const char *reference = SPOKEN;
    double before, after;
    OK(lugha_decoder_tune(decoder, &values, &frames, &reference, 1, COLUMNS, 1, NULL, &before, &after, &error));
    CHECK(before == 10 && after == 0);
    check_ferry(decoder, SPOKEN);
    OK(lugha_decoder_save_settings(decoder, "decode.toml", &error));
    OK(lugha_decoder_set_options(decoder, &options, &error));
    check_ferry(decoder, MISHEARD);
    OK(lugha_decoder_load_settings(decoder, "decode.toml", &error));
    options.beam = 0;
    FAILS(LUGHA_INVALID_ARGUMENT, "beam", lugha_decoder_set_options(decoder, &options, &error));
    check_ferry(decoder, SPOKEN);

    lugha_decoder_options tuned, later;
    OK(lugha_decoder_get_options(decoder, &tuned, sizeof tuned, &error));
    write_file("decode.toml", "beam = 7\n", 9);
    OK(lugha_decoder_load_settings(decoder, "decode.toml", &error));
    OK(lugha_decoder_get_options(decoder, &later, sizeof later, &error));
    CHECK(later.beam == 7 && later.lm_weights[0] == tuned.lm_weights[0] && later.word_bonus == tuned.word_bonus);
    later.lm_weights[1] = 1;
    FAILS(LUGHA_INVALID_ARGUMENT, "more weights", lugha_decoder_set_options(decoder, &later, &error));
    lugha_decoder_free(decoder);
}
