// The rules that hold for every call: NULL, errors, options, features and monitors.

#include "harness.h"

TEST(version_features_and_devices) {
    CHECK(lugha_library_abi_version() == LUGHA_ABI_VERSION && strchr(lugha_library_version(), '.'));
    CHECK(!lugha_library_has_feature("telepathy") && !lugha_library_has_feature(NULL));
    lugha_device device;
    OK(lugha_library_device(0, &device, sizeof device, &error));
    SAME(device.id, "cpu");
    CHECK(device.name[0] != 0);
    FAILS(LUGHA_NOT_FOUND, "no device 4000", lugha_library_device(4000, &device, sizeof device, &error));
}

TEST(a_missing_feature_is_unsupported) {
    lugha_status expected = lugha_library_has_feature("neural") ? LUGHA_INVALID_ARGUMENT : LUGHA_UNSUPPORTED;
    lugha_translator *translator;
    lugha_result *result;
    FAILS(expected, "", lugha_translator_new(NULL, 0, NULL, NULL, NULL, &translator, &error));
    FAILS(expected, "", lugha_translator_translate(NULL, NULL, NULL, 0, NULL, &result, &error));
    if (!lugha_library_has_feature("neural")) {
        lugha_model *model;
        FAILS(LUGHA_UNSUPPORTED, "neural", lugha_model_open(".", NULL, NULL, &model, &error));
        FAILS(LUGHA_UNSUPPORTED, "neural", lugha_model_convert(".", "out.lugha", NULL, NULL, &error));
        CHECK(!lugha_library_request_amx());
    }
}

TEST(a_failure_names_its_cause_and_clears_the_handle) {
    lugha_model *model = (lugha_model *)&error;
    FAILS(LUGHA_NOT_FOUND, "absent.lugha", lugha_model_open("absent.lugha", NULL, NULL, &model, &error));
    CHECK(model == NULL);
    CHECK(lugha_model_open("absent.lugha", NULL, NULL, &model, NULL) == LUGHA_NOT_FOUND);
    FAILS(LUGHA_INVALID_ARGUMENT, "`path` is NULL", lugha_model_open(NULL, NULL, NULL, &model, &error));
    FAILS(LUGHA_INVALID_ARGUMENT, "new handle", lugha_model_open("absent.lugha", NULL, NULL, NULL, &error));
    model = small_model();
    FAILS(LUGHA_INVALID_ARGUMENT, "byte 3 of `sentence`", lugha_model_encode(model, "a \xff", NULL, 0, NULL, &error));
    lugha_model_free(model);
}

TEST(init_writes_no_further_than_its_size) {
    lugha_decoder_options options;
    memset(&options, 0x55, sizeof options);
    size_t size = offsetof(lugha_decoder_options, max_delay);
    lugha_decoder_options_init(&options, size);
    CHECK(options.size == size && options.beam == LUGHA_UNSET);
    for (size_t byte = size; byte < sizeof options; byte++) {
        CHECK(((unsigned char *)&options)[byte] == 0x55);
    }
}

TEST(a_shorter_struct_gets_defaults) {
    // On the heap, where Valgrind sees a read past its end.
    size_t size = offsetof(lugha_decoder_options, max_delay);
    void *older = malloc(size);
    lugha_decoder_options_init(older, size);
    memcpy((char *)older + offsetof(lugha_decoder_options, beam), &(int32_t){7}, sizeof(int32_t));
    lugha_decoder *decoder = ferry_decoder(NULL, older);
    lugha_decoder_options actual;
    OK(lugha_decoder_get_options(decoder, &actual, sizeof actual, &error));
    CHECK(actual.beam == 7 && actual.n_best == 1 && actual.max_delay > 0 && actual.token_threshold > 0);
    lugha_decoder_free(decoder);
    free(older);
}

static lugha_status open_small(const lugha_open_options *options) {
    lugha_model *model;
    lugha_status status =
        lugha_model_open_buffer(SMALL_ARPA, strlen(SMALL_ARPA), NULL, NULL, options, NULL, &model, &error);
    lugha_model_free(model);
    return status;
}

TEST(a_longer_struct_works_until_it_asks_for_more) {
    struct {
        lugha_open_options known;
        size_t later;
    } newer;
    lugha_open_options_init(&newer.known, sizeof newer);
    OK(open_small(&newer.known));
    newer.later = 1;
    FAILS(LUGHA_UNSUPPORTED, "newer version", open_small(&newer.known));
}

TEST(wrong_options_are_refused) {
    lugha_open_options options = {0};
    FAILS(LUGHA_INVALID_ARGUMENT, "lugha_open_options_init", open_small(&options));
    lugha_open_options_init(&options, sizeof &options);
    FAILS(LUGHA_INVALID_ARGUMENT, "the whole struct", open_small(&options));
    lugha_open_options_init(&options, sizeof options);
    options.load_mode = 3;
    FAILS(LUGHA_INVALID_ARGUMENT, "3 is not a lugha_load_mode", open_small(&options));
    options.load_mode = LUGHA_LOAD_MAP;
    options.device = "abacus";
    FAILS(LUGHA_INVALID_ARGUMENT, "not a device", open_small(&options));
}

typedef struct {
    int messages, reports;
    lugha_cancellation *raise;
} listener;

static void hear_log(void *user_data, lugha_log_level level, const char *message) {
    CHECK((level == LUGHA_LOG_NOTE || level == LUGHA_LOG_WARNING) && strlen(message) > 0);
    ((listener *)user_data)->messages++;
}

static void hear_progress(void *user_data, const char *stage, uint64_t done, uint64_t total) {
    listener *heard = user_data;
    CHECK(strlen(stage) > 0 && (total == 0 || done <= total));
    heard->reports++;
    lugha_cancellation_raise(heard->raise);
}

TEST(a_monitor_hears_and_cancels) {
    // Too little text for the discounts to be estimated, which is worth a message.
    const char text[] = "a b\nb a\n";
    lugha_cancellation *cancellation = lugha_cancellation_new();
    listener heard = {0, 0, NULL};
    lugha_monitor monitor;
    lugha_monitor_init(&monitor, sizeof monitor);
    monitor.cancellation = cancellation;
    monitor.log = hear_log;
    monitor.progress = hear_progress;
    monitor.user_data = &heard;
    lugha_model *model;
    OK(lugha_model_estimate_text(text, strlen(text), NULL, &monitor, &model, &error));
    CHECK(heard.messages > 0 && heard.reports > 1);
    lugha_model_free(model);

    heard = (listener){0, 0, cancellation};
    FAILS(LUGHA_CANCELLED, "cancelled", lugha_model_estimate_text(text, strlen(text), NULL, &monitor, &model, &error));
    CHECK(heard.reports == 1 && model == NULL);
    lugha_cancellation_free(cancellation);
}
