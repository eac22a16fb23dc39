// Translates sentences with a language model fused in, and prints one line for each.

#include "check.h"

static void show(void *user_data, lugha_log_level level, const char *message) {
    fprintf(user_data, "%s: %s\n", level == LUGHA_LOG_WARNING ? "warning" : "note", message);
}

int main(int argc, char **argv) {
    if (argc < 5) {
        fprintf(stderr, "usage: %s MODEL LM PREFIX SENTENCE...\n", argv[0]);
        return 2;
    }
    lugha_monitor monitor;
    lugha_monitor_init(&monitor, sizeof monitor);
    monitor.log = show;
    monitor.user_data = stderr;

    lugha_model *network, *lm;
    check(lugha_model_open(argv[1], NULL, &monitor, &network, &error));
    check(lugha_model_open(argv[2], NULL, &monitor, &lm, &error));

    lugha_translator_options options;
    lugha_translator_options_init(&options, sizeof options);
    options.prefix = argv[3];
    options.beam = 4;
    options.lm_weight = 0.1f;
    lugha_translator *translator;
    check(lugha_translator_new(&network, 1, lm, &options, &monitor, &translator, &error));

    lugha_result *result;
    const char *const *sentences = (const char *const *)argv + 4;
    check(lugha_translator_translate(translator, sentences, NULL, (size_t)argc - 4, &monitor, &result, &error));
    for (size_t line = 0; line < lugha_result_count(result); line++) {
        puts(lugha_result_text(result, line));
    }
    lugha_result_free(result);
    lugha_translator_free(translator);
    lugha_model_free(lm);
    lugha_model_free(network);
    return 0;
}
