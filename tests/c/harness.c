// Usage: tests (lists the cases), or tests CHECKOUT [CASE] (runs one, or all but the long ones).
// Cases write to the working folder.

#include "harness.h"
#include <dirent.h>
#include <setjmp.h>
#include <stdio.h>

#define SKIPPED 77

lugha_error *error;

static struct {
    const char *name;
    void (*run)(void);
    bool is_long;
} cases[256];
static size_t case_count;
static const char *root;
static jmp_buf skip;
static lugha_emissions *ferry;

void add_case(const char *name, void (*run)(void), bool is_long) {
    CHECK(case_count < COUNT(cases));
    cases[case_count].name = name;
    cases[case_count].is_long = is_long;
    cases[case_count++].run = run;
}

void fail(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: %s\n", file, line, what);
    exit(1);
}

void expect(const char *file, int line, lugha_status actual, lugha_status expected, const char *words) {
    if (actual != expected || lugha_error_status(error) != actual || !strstr(lugha_error_message(error), words)) {
        fprintf(stderr, "status %d, expected %d\n", actual, expected);
        fail(file, line, lugha_error_message(error));
    }
    lugha_error_free(error);
    error = NULL;
}

bool has_networks(void) { return lugha_library_has_feature("neural"); }

bool has_speech(void) { return has_networks() && lugha_library_has_feature("audio"); }

void need(bool condition) {
    if (!condition) {
        longjmp(skip, 1);
    }
}

int count_entries(const char *folder) {
    DIR *entries = opendir(folder);
    if (!entries) {
        return 0;
    }
    int count = 0;
    for (struct dirent *entry; (entry = readdir(entries));) {
        count += entry->d_name[0] != '.';
    }
    closedir(entries);
    return count;
}

int thread_count(void) { return count_entries("/proc/self/task"); }

const char *checkout(const char *path) {
    static char whole[4096];
    snprintf(whole, sizeof whole, "%s/%s", root, path);
    return whole;
}

void write_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    CHECK(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

char *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    CHECK(file && fseek(file, 0, SEEK_END) == 0);
    *size = (size_t)ftell(file);
    rewind(file);
    char *bytes = calloc(*size + 1, 1);
    CHECK(bytes && fread(bytes, 1, *size, file) == *size && fclose(file) == 0);
    return bytes;
}

const char SMALL_ARPA[] = "\\data\\\nngram 1=5\nngram 2=3\n\n"
                          "\\1-grams:\n-2\t<unk>\n-99\t<s>\t-0.5\n-1\t</s>\n-0.6\ta\t-0.25\n-0.7\tb\t-0.125\n\n"
                          "\\2-grams:\n-0.1\t<s> a\n-0.2\ta b\n-0.3\tb </s>\n\n\\end\\\n";

lugha_model *small_model(void) {
    lugha_model *model;
    OK(lugha_model_open_buffer(SMALL_ARPA, strlen(SMALL_ARPA), NULL, NULL, NULL, NULL, &model, &error));
    return model;
}

lugha_token token_of(const lugha_model *model, const char *word) {
    return lugha_model_token(model, word, strlen(word));
}

lugha_model *harbour_model(void) {
    const char *path = checkout("examples/data/harbour.txt");
    lugha_model *model;
    OK(lugha_model_estimate(&path, 1, NULL, NULL, &model, &error));
    return model;
}

lugha_decoder *ferry_decoder(lugha_model *lm, const lugha_decoder_options *options) {
    lugha_alphabet *alphabet;
    lugha_decoder *decoder;
    OK(lugha_alphabet_open(checkout("examples/data/tokens.txt"), NULL, &alphabet, &error));
    OK(lugha_decoder_new(alphabet, &lm, lm ? 1 : 0, NULL, options, NULL, &decoder, &error));
    lugha_alphabet_free(alphabet);
    return decoder;
}

const float *ferry_scores(size_t *frames) {
    if (!ferry) {
        OK(lugha_emissions_open(checkout("examples/data/ferry.npy"), &ferry, &error));
    }
    size_t columns;
    const float *values = lugha_emissions_values(ferry, frames, &columns);
    CHECK(columns == COLUMNS);
    return values;
}

static bool ran(void (*run)(void)) {
    if (setjmp(skip)) {
        return false;
    }
    run();
    return true;
}

int main(int argc, char **argv) {
    int passed = 0;
    root = argv[1];
    for (size_t index = 0; index < case_count; index++) {
        if (argc == 1) {
            passed += puts(cases[index].name) >= 0;
        } else if (argc == 2 ? !cases[index].is_long : strcmp(argv[2], cases[index].name) == 0) {
            passed += ran(cases[index].run);
        }
    }
    lugha_emissions_free(ferry);
    return passed ? 0 : SKIPPED;
}
