// Topic models.

#include "harness.h"

static const char DOCUMENTS[] = "goal match team goal the\nrain wind storm rain the\n"
                                "team goal match goal the\nstorm rain wind rain the\n"
                                "match team goal goal the\nwind storm rain rain the\n";

static lugha_topics *two_topics(void) {
    const char *stop_words[] = {"THE"};
    lugha_topics *topics;
    lugha_topics_options options;
    lugha_topics_options_init(&options, sizeof options);
    options.topics = 2;
    options.lines = 1;
    options.stop_words = stop_words;
    options.stop_word_count = COUNT(stop_words);
    OK(lugha_topics_train_text(DOCUMENTS, strlen(DOCUMENTS), &options, NULL, &topics, &error));
    return topics;
}

TEST(topics_are_trained_listed_and_inferred) {
    lugha_topics *topics = two_topics();
    lugha_token words[10];
    float mixture[2], probabilities[10];
    size_t count, length;
    CHECK(lugha_topics_count(topics) == 2 && isnan(lugha_topics_perplexity(topics)));
    OK(lugha_topics_infer(topics, TEXT("A STORM, with wind!"), mixture, 2, &count, &error));
    size_t weather = mixture[1] > mixture[0];
    CHECK(count == 2 && mixture[weather] > 0.9);
    CLOSE(mixture[0] + mixture[1], 1);

    OK(lugha_topics_top_words(topics, weather, 10, words, probabilities, &count, &error));
    const char *word = lugha_topics_word(topics, words[0], &length);
    CHECK(count >= 3 && length == 4 && memcmp(word, "rain", 4) == 0);
    CHECK(fabs(probabilities[0] - 0.5) < 0.05 && fabs(lugha_topics_share(topics, weather) - 0.5) < 0.05);
    OK(lugha_topics_top_words(topics, weather, 1, words, probabilities, &count, &error));
    CHECK(count == 1);

    OK(lugha_topics_infer(topics, TEXT("the"), mixture, 2, &count, &error));
    CHECK(count == 0);
    FAILS(LUGHA_BUFFER_TOO_SMALL, "2 are needed", lugha_topics_infer(topics, TEXT("rain"), mixture, 1, &count, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "no topic 2", lugha_topics_top_words(topics, 2, 0, NULL, NULL, NULL, &error));
    lugha_topics_free(topics);
}

TEST(topics_are_saved_and_opened) {
    lugha_topics *topics[3] = {two_topics(), NULL, NULL};
    float mixtures[3][2];
    size_t size;
    OK(lugha_topics_save(topics[0], "topics.lugha", NULL, &error));
    OK(lugha_topics_open("topics.lugha", NULL, NULL, &topics[1], &error));
    char *bytes = read_file("topics.lugha", &size);
    FAILS(LUGHA_BAD_INPUT, "cut off",
          lugha_topics_open_buffer(bytes, size - 1, NULL, NULL, NULL, NULL, &topics[2], &error));
    OK(lugha_topics_open_buffer(bytes, size, NULL, NULL, NULL, NULL, &topics[2], &error));
    free(bytes);
    for (size_t i = 0; i < COUNT(topics); i++) {
        OK(lugha_topics_infer(topics[i], TEXT("goal goal rain"), mixtures[i], 2, NULL, &error));
        CHECK(mixtures[i][0] == mixtures[0][0]);
        lugha_topics_free(topics[i]);
    }
}

TEST(topics_need_more_than_one_document) {
    const char *paths[] = {"documents.txt", "documents.txt"};
    lugha_topics *topics;
    write_file(paths[0], DOCUMENTS, strlen(DOCUMENTS));
    FAILS(LUGHA_BAD_INPUT, "one document", lugha_topics_train(paths, 1, NULL, NULL, &topics, &error));
    CHECK(topics == NULL && lugha_topics_count(NULL) == 0);
    OK(lugha_topics_train(paths, 2, NULL, NULL, &topics, &error));
    CHECK(lugha_topics_count(topics) == 50);
    lugha_topics_free(topics);

    lugha_topics_options options;
    lugha_topics_options_init(&options, sizeof options);
    options.documents = LUGHA_DOCUMENTS_FILES;
    FAILS(LUGHA_BAD_INPUT, "one document",
          lugha_topics_train_text(TEXT("a b\n\nb a\n"), &options, NULL, &topics, &error));
    options.lines = 1;
    FAILS(LUGHA_INVALID_ARGUMENT, "at most one", lugha_topics_train(paths, 1, &options, NULL, &topics, &error));
}
