// Makes the 4-gram models that the examples are run with: estimate OUT TEXT...

#include <lugha.h>
#include <stdio.h>

int main(int argc, char **argv) {
    lugha_model *model = NULL;
    lugha_error *error = NULL;
    int failed = argc < 3 ||
                 lugha_model_estimate((const char *const *)argv + 2, (size_t)argc - 2, NULL, NULL, &model, &error) ||
                 lugha_model_save(model, argv[1], NULL, &error);
    fputs(lugha_error_message(error), stderr);
    lugha_error_free(error);
    lugha_model_free(model);
    return failed;
}
