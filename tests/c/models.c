// Making, saving and describing models, their tokens, and the scores of whole sentences.

#include "harness.h"
#include <fcntl.h>
#include <unistd.h>

// Checks the small model by hand, and frees it. "b a" backs off at every step.
static void check_small(lugha_model *model) {
    const char *sentences[] = {"a b", "b a", "zebra", ""};
    const double expected[] = {-0.1 - 0.2 - 0.3, -0.5 - 0.7 - 0.125 - 0.6 - 0.25 - 1, -0.5 - 2 - 1, -0.5 - 1};
    lugha_result *result;
    OK(lugha_model_score(model, sentences, COUNT(sentences), NULL, NULL, &result, &error));
    lugha_model_free(model);
    for (size_t index = 0; index < COUNT(sentences); index++) {
        CLOSE(lugha_result_hypothesis(result, index, 0)->total, expected[index] * LN_10);
    }
    const lugha_hypothesis *first = lugha_result_hypothesis(result, 0, 0);
    CHECK(first->token_count == 2 && first->token_score_count == 3 && !lugha_result_hypothesis(result, 0, 1));
    CLOSE(first->token_scores[1], -0.2 * LN_10);
    lugha_result_free(result);
}

static void save_small(const char *path) {
    lugha_model *model = small_model();
    OK(lugha_model_save(model, path, NULL, &error));
    lugha_model_free(model);
}

TEST(every_format_and_load_mode_scores_alike) {
    const char *paths[] = {"small.lugha", "small.arpa", "small.arpa.gz"};
    lugha_open_options options;
    lugha_open_options_init(&options, sizeof options);
    for (size_t index = 0; index < COUNT(paths); index++) {
        save_small(paths[index]);
        for (options.load_mode = LUGHA_LOAD_MAP; options.load_mode <= LUGHA_LOAD_COPY; options.load_mode++) {
            lugha_model *model;
            OK(lugha_model_open(paths[index], &options, NULL, &model, &error));
            check_small(model);
        }
    }
}

static void count_release(void *user_data) { ++*(int *)user_data; }

TEST(a_buffer_is_copied_or_lent) {
    save_small("small.lugha");
    size_t size;
    char *bytes = read_file("small.lugha", &size);
    lugha_model *copied, *lent;
    lugha_ngram *child;
    int releases = 0;
    OK(lugha_model_open_buffer(bytes, size, NULL, NULL, NULL, NULL, &copied, &error));
    OK(lugha_model_open_buffer(bytes, size, count_release, &releases, NULL, NULL, &lent, &error));
    OK(lugha_ngram_new(lent, &child, &error));
    check_small(lent);
    CHECK(releases == 0);
    lugha_ngram_free(child);
    CHECK(releases == 1);
    FAILS(LUGHA_BAD_INPUT, "the buffer",
          lugha_model_open_buffer(bytes, size / 2, count_release, &releases, NULL, NULL, &lent, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "",
          lugha_model_open_buffer(bytes, size, count_release, &releases, NULL, NULL, NULL, &error));
    CHECK(releases == 3);
    memset(bytes, 0, size);
    free(bytes);
    check_small(copied);
}

TEST(a_model_opens_within_a_larger_file) {
    save_small("small.lugha");
    size_t size;
    char *bytes = read_file("small.lugha", &size);
    // Android aligns an asset to four bytes only.
    const size_t offsets[] = {4096, 4100, 1};
    for (size_t index = 0; index < COUNT(offsets); index++) {
        size_t offset = offsets[index];
        char *archive = calloc(offset + size + 99, 1);
        memcpy(archive + offset, bytes, size);
        write_file("archive", archive, offset + size + 99);
        free(archive);
        int descriptor = open("archive", O_RDONLY);
        lugha_model *model;
        FAILS(LUGHA_INVALID_ARGUMENT, "past",
              lugha_model_open_descriptor(descriptor, offset, size + 100, NULL, NULL, &model, &error));
        OK(lugha_model_open_descriptor(descriptor, offset, size, NULL, NULL, &model, &error));
        CHECK(lseek(descriptor, 0, SEEK_CUR) == 0 && close(descriptor) == 0);
        check_small(model);
        FAILS(LUGHA_INVALID_ARGUMENT, "-1", lugha_model_open_descriptor(-1, 0, 0, NULL, NULL, &model, &error));
    }
    free(bytes);
}

TEST(verification_finds_a_changed_byte) {
    save_small("small.lugha");
    OK(lugha_model_verify("small.lugha", NULL, &error));
    size_t size, at = 0;
    char *bytes = read_file("small.lugha", &size);
    while (memcmp(bytes + at, "<unk><s>", 8) != 0) {
        CHECK(++at + 8 <= size);
    }
    bytes[at] = '[';
    write_file("damaged.lugha", bytes, size);
    FAILS(LUGHA_BAD_INPUT, "damaged.lugha", lugha_model_verify("damaged.lugha", NULL, &error));
    free(bytes);
}

TEST(a_model_describes_itself_and_its_tokens) {
    lugha_model *first = small_model(), *model = lugha_model_clone(first);
    lugha_model_free(first);
    const lugha_info *info = lugha_model_info(model);
    SAME(info->kind, "ngram");
    SAME(info->device, "cpu");
    CHECK(info->order == 2 && info->counts[0] == 5 && info->counts[1] == 3 && info->vocabulary_size == 5);
    CHECK(info->whole_words && !info->translates && info->context_length == 1 && info->max_length == LUGHA_NO_LIMIT);
    CHECK(token_of(model, "</s>") == info->end && token_of(model, "zebra") == info->unknown);
    size_t length;
    const char *word = lugha_model_word(model, lugha_model_token(model, "banana", 1), &length);
    CHECK(length == 1 && word[0] == 'b' && !lugha_model_word(model, 5, &length) && length == 0);

    lugha_token tokens[3];
    size_t count;
    FAILS(LUGHA_BUFFER_TOO_SMALL, "3 are needed", lugha_model_encode(model, "b a b", tokens, 2, &count, &error));
    OK(lugha_model_encode(model, "b a b", tokens, count, &count, &error));
    char text[6];
    FAILS(LUGHA_BUFFER_TOO_SMALL, "6 are needed", lugha_model_decode(model, tokens, 3, text, 5, &length, &error));
    OK(lugha_model_decode(model, tokens, 3, text, length, NULL, &error));
    SAME(text, "b a b");
    tokens[0] = 5;
    FAILS(LUGHA_INVALID_ARGUMENT, "outside", lugha_model_decode(model, tokens, 3, text, sizeof text, NULL, &error));
    lugha_model_free(model);
}

TEST(a_file_is_scored) {
    const char text[] = "a b\r\n\nzebra";
    write_file("text.txt", text, strlen(text));
    lugha_model *model = small_model();
    lugha_totals totals;
    OK(lugha_model_score_file(model, "text.txt", NULL, NULL, &totals, sizeof totals, &error));
    CHECK(totals.sentences == 2 && totals.tokens == 5 && totals.unknown == 1 && totals.characters == 10);
    CLOSE(totals.score, (-0.6 - 3.5) * LN_10);
    CLOSE(totals.known_score, (-0.6 - 1) * LN_10);
    lugha_model_free(model);
}

TEST(estimation_obeys_its_options) {
    const char text[] = "a b\na b\nb c\n", *path = "text.txt";
    write_file(path, text, strlen(text));
    const uint64_t prune[] = {0, 1};
    lugha_estimate_options options;
    lugha_estimate_options_init(&options, sizeof options);
    options.order = 2;
    lugha_model *whole, *pruned;
    OK(lugha_model_estimate(&path, 1, &options, NULL, &whole, &error));
    options.prune = prune;
    options.prune_count = COUNT(prune);
    options.threads = 2;
    OK(lugha_model_estimate_text(text, strlen(text), &options, NULL, &pruned, &error));
    CHECK(lugha_model_info(whole)->order == 2 && lugha_model_info(whole)->counts[1] == 6);
    CHECK(lugha_model_info(pruned)->counts[1] == 3);
    lugha_model_free(whole);
    lugha_model_free(pruned);
    FAILS(LUGHA_BAD_INPUT, "", lugha_model_estimate_text(NULL, 0, NULL, NULL, &whole, &error));
}
