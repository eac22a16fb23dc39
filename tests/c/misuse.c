// Every export under every wrong argument and failing callback. tests/abi/list.txt says what there is to try.

#include "trial.h"
#include <stdio.h>

static world plain;

// Calls `visit` with the rest of each line of the list that opens with `kind`.
static void each_line(const char *kind, void (*visit)(char *rest)) {
    size_t size;
    char *list = read_file(checkout("tests/abi/list.txt"), &size), *place;
    for (char *line = strtok_r(list, "\n", &place); line; line = strtok_r(NULL, "\n", &place)) {
        if (strncmp(line, kind, strlen(kind)) == 0) {
            visit(line + strlen(kind));
        }
    }
    free(list);
}

static long count_pointers(const char *parameters) {
    long count = 0, depth = 0;
    bool is_pointer = false;
    for (const char *at = parameters; *at; at++) {
        depth += (*at == '(') - (*at == ')');
        is_pointer |= *at == '*' || strncmp(at, "_callback", 9) == 0;
        if ((*at == ',' && depth == 1) || depth == 0) {
            count += is_pointer;
            is_pointer = false;
        }
    }
    return count;
}

static void check_export(char *line) {
    const long pointers = count_pointers(strchr(line, '('));
    *strchr(line, ' ') = '\0';
    const exported *called = exports;
    while (strcmp(called->name, line) != 0) {
        if (++called == exports + export_count) {
            fail("tests/c/exports.c lacks", 0, line);
        }
    }
    if (is_tried(called, &plain)) {
        const outcome found = run_trial(called, &plain, (plan){.fault = NULL_POINTER});
        if (found.status != LUGHA_OK || found.digest.status != LUGHA_OK || found.marks != pointers) {
            fprintf(stderr, "status %d, then %d; %ld of %ld pointers are marked\n", found.status, found.digest.status,
                    found.marks, pointers);
            fail(__FILE__, __LINE__, line);
        }
    }
}

TEST(every_export_has_a_right_call_with_each_pointer_marked) {
    each_line("function ", check_export);
    empty_world(&plain);
}

LONG_TEST(null_is_refused_or_allowed_as_the_header_says) {
    CHECK(sweep(&plain, (plan){.fault = NULL_POINTER}) > 0 && sweep(&plain, (plan){.fault = NULL_ITEM}) > 0);
}

LONG_TEST(text_that_is_not_utf8_is_refused) { CHECK(sweep(&plain, (plan){.fault = BAD_TEXT}) > 0); }

LONG_TEST(counts_and_tokens_out_of_range_are_refused) { CHECK(sweep(&plain, (plan){.fault = OUT_OF_RANGE}) > 0); }

LONG_TEST(nan_and_infinity_are_refused) {
    CHECK(sweep(&plain, (plan){.fault = BAD_NUMBER, .number = NAN}) > 0);
    CHECK(sweep(&plain, (plan){.fault = BAD_NUMBER, .number = INFINITY}) > 0);
}

LONG_TEST(a_struct_of_a_wrong_size_is_refused) {
    const size_t sizes[] = {0, sizeof(void *), 2 * sizeof(void *) + sizeof(void *) / 2, SIZE_MAX - 7};
    for (size_t index = 0; index < COUNT(sizes); index++) {
        plan chosen = {.fault = BAD_SIZE, .length = sizeof(size_t)};
        memcpy(chosen.bytes, &sizes[index], sizeof(size_t));
        CHECK(sweep(&plain, chosen) > 0);
    }
}

// The exports that read one type of struct.
static struct {
    char type[64];
    const exported *all[256];
    size_t count, strikes;
} readers;

static void find_readers(const char *type) {
    strcpy(readers.type, type);
    readers.count = 0;
    for (const exported *called = exports; called < exports + export_count; called++) {
        if (is_tried(called, &plain) && run_trial(called, &plain, (plan){.fault = BAD_FIELD, .type = type}).marks) {
            readers.all[readers.count++] = called;
        }
    }
}

static void try_values(plan chosen, const void *values, size_t size, size_t count) {
    for (size_t index = 0; index < count; index++) {
        memcpy(chosen.bytes, (const char *)values + index * size, chosen.length = size);
        for (size_t reader = 0; reader < readers.count; reader++) {
            CHECK(strike(readers.all[reader], &plain, chosen, 0, NULL));
            readers.strikes++;
        }
    }
}

#define TRY(type, ...) try_values(chosen, (type[]){__VA_ARGS__}, sizeof(type), COUNT(((type[]){__VA_ARGS__})))

static void spoil_field(char *line) {
    char owner[64], name[64], type[256];
    plan chosen = {.fault = BAD_FIELD, .type = owner};
    CHECK(sscanf(line, "%63[^.].%63s %zu %*u %255[^\n]", owner, name, &chosen.offset, type) == 4);
    if (strcmp(name, "size") == 0) {
        find_readers(owner);
    }
    if (strcmp(owner, readers.type) != 0 || chosen.offset == 0 || strcmp(name, "user_data") == 0) {
        return;
    }
    if (strcmp(type, "const char *") == 0) {
        TRY(const char *, "", "a\xff");
    } else if (strchr(type, '*')) {
        TRY(void *, NULL);
    } else if (strncmp(type, "double", 6) == 0) {
        TRY(double, NAN, INFINITY, -INFINITY, 3e38, -3e38, 1e-300, 0);
    } else if (strcmp(type, "int32_t") == 0) {
        TRY(int32_t, INT32_MIN, 0, INT32_MAX);
    } else if (strcmp(type, "uint32_t") == 0 || strcmp(type, "lugha_token") == 0) {
        TRY(uint32_t, 0, 1, UINT32_MAX);
    } else if (strstr(name, "_count") && strcmp(type, "size_t") == 0) {
        TRY(size_t, 0, SIZE_MAX);
    } else {
        TRY(uint64_t, 0, 1, UINT32_MAX, UINT64_MAX);
    }
}

LONG_TEST(no_value_of_any_option_does_harm) {
    // The list has the offsets of a 64-bit system.
    need(sizeof(void *) == 8);
    each_line("field ", spoil_field);
    empty_world(&plain);
    CHECK(readers.strikes > 0);
}

LONG_TEST(any_callback_of_a_host_model_may_fail) {
    CHECK(sweep(&(world){.kind = HOST}, (plan){.fault = FAILURE}) > 0);
    CHECK(!has_speech() || sweep(&(world){.kind = HOST, .whisper = true}, (plan){.fault = FAILURE}) > 0);
}

LONG_TEST(a_callback_may_make_the_call_that_it_came_from) {
    CHECK(sweep(&(world){.kind = HOST}, (plan){.fault = REENTRY}) > 0);
}
