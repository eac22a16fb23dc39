// Estimating within a budget and from counts, merging and pruning.

#include "harness.h"
#include <stdio.h>

// Sentences of a few hundred words, which repeat enough to be worth modelling.
static void write_text(const char *path, unsigned seed, int sentences) {
    FILE *file = fopen(path, "w");
    CHECK(file);
    for (int word = 0; word < 8 * sentences; word++) {
        seed = seed * 1103515245u + 12345u;
        fprintf(file, "w%u%c", (seed >> 8) % ((seed >> 23) + 1), word % 8 == 7 ? '\n' : ' ');
    }
    CHECK(fclose(file) == 0);
}

// The bytes of the model as a file, which the caller frees. The model is freed.
static char *saved(lugha_model *model, size_t *size) {
    OK(lugha_model_save(model, "saved.lugha", NULL, &error));
    lugha_model_free(model);
    return read_file("saved.lugha", size);
}

static void check_same(lugha_model *first, lugha_model *second) {
    size_t first_size, second_size;
    char *first_bytes = saved(first, &first_size), *second_bytes = saved(second, &second_size);
    CHECK(first_size == second_size && memcmp(first_bytes, second_bytes, first_size) == 0);
    free(first_bytes);
    free(second_bytes);
}

static lugha_model *estimated(const char *text, const lugha_estimate_options *options) {
    lugha_model *model;
    OK(lugha_model_estimate_text(text, strlen(text), options, NULL, &model, &error));
    return model;
}

TEST(counts_merged_in_little_memory_give_the_model_of_one_run) {
    const char *texts[] = {"one.txt", "two.txt"}, *shards[] = {"two.counts", "one.counts"};
    lugha_model *whole, *merged;
    lugha_estimate_options options;
    lugha_estimate_options_init(&options, sizeof options);
    write_text(texts[0], 1, 2000);
    write_text(texts[1], 2, 1000);
    OK(lugha_model_estimate(texts, 2, &options, NULL, &whole, &error));
    options.memory = 1 << 20;
    options.temporary_folder = ".";
    OK(lugha_counts_write(&texts[0], 1, shards[1], &options, NULL, &error));
    OK(lugha_counts_write(&texts[1], 1, shards[0], &options, NULL, &error));
    OK(lugha_model_estimate_counts(shards, 2, &options, NULL, &merged, &error));
    check_same(whole, merged);
    FAILS(LUGHA_INVALID_ARGUMENT, "read and written", lugha_counts_write(texts, 2, texts[1], NULL, NULL, &error));
    FAILS(LUGHA_BAD_INPUT, "not a file of counts", lugha_model_estimate_counts(texts, 1, NULL, NULL, &merged, &error));
    options.temporary_folder = "nowhere";
    FAILS(LUGHA_NOT_FOUND, "nowhere", lugha_model_estimate(texts, 2, &options, NULL, &whole, &error));
}

TEST(a_vocabulary_can_be_given_or_capped) {
    const char *words[] = {"b", "a"};
    lugha_estimate_options options;
    lugha_estimate_options_init(&options, sizeof options);
    options.vocabulary_size = 2;
    check_same(estimated("a b c\nb a\n", &options), estimated("a b <unk>\nb a\n", NULL));
    options.vocabulary_size = 0;
    options.vocabulary = words;
    options.vocabulary_count = COUNT(words);
    check_same(estimated("a b c c c\nb a\n", &options), estimated("a b <unk> <unk> <unk>\nb a\n", NULL));
}

static double score_of(lugha_model *model, const char *sentence) {
    lugha_result *result;
    OK(lugha_model_score(model, &sentence, 1, NULL, NULL, &result, &error));
    double total = lugha_result_hypothesis(result, 0, 0)->total;
    lugha_result_free(result);
    return total;
}

TEST(merging_fits_weights_and_knows_the_words_of_both) {
    lugha_model *parts[] = {estimated("a b\n", NULL), estimated("a c\n", NULL)}, *merged;
    const char dev[] = "a b\na b\na b\na c\n";
    double weights[2];
    OK(lugha_model_fit_merge_weights(parts, 2, dev, strlen(dev), NULL, weights, &error));
    CLOSE(weights[0] + weights[1], 1);
    CHECK(weights[0] > 0.7 && weights[0] < 0.95);
    OK(lugha_model_merge(parts, weights, 2, NULL, NULL, &merged, &error));
    CHECK(score_of(merged, "a b") > score_of(merged, "a c") && score_of(merged, "a c") > score_of(parts[0], "a c"));
    lugha_model_free(merged);
    weights[1] = -1;
    FAILS(LUGHA_INVALID_ARGUMENT, "negative", lugha_model_merge(parts, weights, 2, NULL, NULL, &merged, &error));
    lugha_model_free(parts[0]);
    lugha_model_free(parts[1]);
}

TEST(pruning_fills_a_file_size) {
    const char *path = "text.txt";
    lugha_model *model, *pruned;
    lugha_prune_options options;
    lugha_prune_options_init(&options, sizeof options);
    write_text(path, 3, 2000);
    OK(lugha_model_estimate(&path, 1, NULL, NULL, &model, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "exactly one", lugha_model_prune(model, &options, NULL, &pruned, &error));
    options.file_size = 60000;
    OK(lugha_model_prune(model, &options, NULL, &pruned, &error));
    size_t size;
    free(saved(pruned, &size));
    CHECK(size <= 60000 && size > 58000);
    lugha_model_free(model);
}
