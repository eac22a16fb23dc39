// What the C tests share. A case that passes prints nothing, so any output is the library's fault.

#ifndef HARNESS_H
#define HARNESS_H

#include <lugha.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LN_10 2.302585092994046
// A literal and its length, as two arguments.
#define TEXT(literal) literal, sizeof literal - 1
#define COUNT(array) (sizeof(array) / sizeof *(array))

// Defines a case, which the program lists and runs by name.
#define CASE(name, is_long)                                                                                            \
    static void name(void);                                                                                            \
    __attribute__((constructor)) static void add_##name(void) { add_case(#name, name, is_long); }                      \
    static void name(void)
#define TEST(name) CASE(name, false)
// One that runs only by name: it would take minutes under Valgrind or an emulator, where all cases run at once.
#define LONG_TEST(name) CASE(name, true)

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define CLOSE(actual, expected) CHECK(fabs((actual) - (expected)) < 1e-4)
#define SAME(actual, expected) (strcmp(actual, expected) == 0 ? (void)0 : fail(__FILE__, __LINE__, actual))
// The call's last argument is `&error`.
#define OK(call) expect(__FILE__, __LINE__, call, LUGHA_OK, "")
#define FAILS(status, words, call) expect(__FILE__, __LINE__, call, status, words)

extern lugha_error *error;

void add_case(const char *name, void (*run)(void), bool is_long);
void fail(const char *file, int line, const char *what);
void expect(const char *file, int line, lugha_status actual, lugha_status expected, const char *words);

bool has_networks(void);
bool has_speech(void);
// Skips the case unless the condition holds.
void need(bool condition);
// The number of entries in a folder; 0 if there is no such folder.
int count_entries(const char *folder);
// The number of threads in the process; 0 where the system does not say.
int thread_count(void);

// A path in the checkout, valid until the next call.
const char *checkout(const char *path);
void write_file(const char *path, const void *bytes, size_t size);
// The caller frees it. A NUL follows it.
char *read_file(const char *path, size_t *size);

// A bigram over `a` and `b`, small enough to score by hand.
extern const char SMALL_ARPA[];
lugha_model *small_model(void);
lugha_token token_of(const lugha_model *model, const char *word);

// The bundled example: what was said, and what greedy decoding makes of it.
#define SPOKEN "THE MORNING FERRY WILL SAIL WHEN THE TIDE IS HIGH"
#define MISHEARD "THE MORNING FAIRY WILL SAIL WHEN THE TIDE IS HIGH"
lugha_model *harbour_model(void);
lugha_decoder *ferry_decoder(lugha_model *lm, const lugha_decoder_options *options);
// The scores live until the program ends.
const float *ferry_scores(size_t *frames);
#define COLUMNS 32

#endif
