// Word classes, and their members.

#include "harness.h"

static const char SENTENCES[] = "the cat ran\na dog sat\nthe dog ran\na cat sat\nthe cat sat\na dog ran\n";

TEST(classes_are_induced_and_make_a_model_that_saves) {
    const char *paths[] = {"sentences.txt"};
    lugha_classes_options inducing;
    lugha_estimate_options estimating;
    lugha_model *estimated, *opened;
    size_t size;
    write_file(paths[0], SENTENCES, strlen(SENTENCES));
    lugha_classes_options_init(&inducing, sizeof inducing);
    inducing.classes = 3;
    OK(lugha_classes_induce(paths, 1, "classes.tsv", &inducing, NULL, &error));
    char *file = read_file("classes.tsv", &size);
    SAME(file, "a\t0\nthe\t0\ncat\t1\ndog\t1\nran\t2\nsat\t2\n");
    free(file);
    FAILS(LUGHA_INVALID_ARGUMENT, "read and written", lugha_classes_induce(paths, 1, paths[0], NULL, NULL, &error));
    inducing.method = 9;
    FAILS(LUGHA_INVALID_ARGUMENT, "lugha_classes_method", lugha_classes_induce(paths, 1, "x", &inducing, NULL, &error));

    lugha_estimate_options_init(&estimating, sizeof estimating);
    estimating.classes = "classes.tsv";
    OK(lugha_model_estimate(paths, 1, &estimating, NULL, &estimated, &error));
    OK(lugha_model_save(estimated, "classes.lugha", NULL, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "ARPA", lugha_model_save(estimated, "classes.arpa", NULL, &error));
    OK(lugha_model_open("classes.lugha", NULL, NULL, &opened, &error));
    SAME(lugha_model_info(opened)->kind, "classes");
    CHECK(lugha_model_info(opened)->normalised && token_of(opened, "dog") == token_of(estimated, "dog"));
    lugha_model_free(estimated);
    lugha_model_free(opened);
}

static void check_heard(lugha_model *lm, const char *members, const char *expected) {
    lugha_model *filled;
    lugha_result *result;
    size_t frames;
    const float *scores = ferry_scores(&frames);
    OK(lugha_model_with_members(lm, "<ship>", members, strlen(members), NULL, &filled, &error));
    lugha_decoder *decoder = ferry_decoder(filled, NULL);
    lugha_model_free(filled);
    OK(lugha_decoder_decode(decoder, scores, frames, COLUMNS, NULL, &result, &error));
    SAME(lugha_result_text(result, 0), expected);
    lugha_result_free(result);
    lugha_decoder_free(decoder);
}

TEST(members_of_a_class_steer_a_decoder) {
    const char text[] = "the <ship> will sail when the tide is high\nthe <ship> will wait\n";
    lugha_model *lm, *filled;
    OK(lugha_model_estimate_text(text, strlen(text), NULL, NULL, &lm, &error));
    check_heard(lm, "Morning Ferry\nNight Boat\n", SPOKEN);
    check_heard(lm, "Morning Fairy", MISHEARD);
    FAILS(LUGHA_BAD_INPUT, "<song>", lugha_model_with_members(lm, "<song>", "a", 1, NULL, &filled, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "NULL", lugha_model_with_members(lm, NULL, "a", 1, NULL, &filled, &error));
    CHECK(filled == NULL);
    lugha_model_free(lm);
}
