// Handles freed in any order, and memory that stays flat.

#include "trial.h"
#include <stdio.h>
#include <unistd.h>

LONG_TEST(what_an_export_makes_outlives_all_that_it_was_made_from) {
    for (lm_kind kind = NGRAM; kind <= HOST; kind++) {
        world w = {.kind = kind};
        for (const exported *called = exports; called < exports + export_count; called++) {
            if (is_tried(called, &w) && run_trial(called, &w, (plan){0}).digest.hash !=
                                            run_trial(called, &w, (plan){.orphans = true}).digest.hash) {
                fail(__FILE__, __LINE__, called->name);
            }
        }
        empty_world(&w);
        CHECK(w.lent == 0);
    }
}

static void spoil_and_free(void *user_data) {
    char **bytes = user_data;
    memset(*bytes, 0xff, given.lm.length);
    free(*bytes);
    *bytes = NULL;
}

enum { CHAIN = 5 };

// Just one of the handles.
static handles link_of(const handles *all, int link) {
    const handles links[CHAIN] = {{.model = all->model},
                                  {.scorer = all->scorer},
                                  {.session = all->session},
                                  {.decoder = all->decoder},
                                  {.stream = all->stream}};
    return links[link];
}

LONG_TEST(a_lent_buffer_is_released_with_the_last_handle_in_every_order) {
    world w = {.kind = NGRAM};
    prepare_inputs();
    uint64_t right[CHAIN];
    for (int order = 0; order < 5 * 4 * 3 * 2; order++) {
        handles all = {0};
        lugha_decoder *plain;
        char *bytes = memcpy(malloc(given.lm.length), given.lm.bytes, given.lm.length);
        OK(lugha_model_open_buffer(bytes, given.lm.length, spoil_and_free, &bytes, NULL, NULL, &all.model, &error));
        OK(lugha_scorer_new(all.model, NULL, &all.scorer, &error));
        OK(lugha_session_new(all.model, NULL, NULL, &all.session, &error));
        OK(lugha_decoder_new(the_alphabet(&w), &all.model, 1, NULL, NULL, NULL, &plain, &error));
        OK(lugha_decoder_with_session(plain, all.session, NULL, &all.decoder, &error));
        OK(lugha_stream_new(all.decoder, NULL, &all.stream, &error));
        lugha_decoder_free(plain);
        int left[CHAIN] = {0, 1, 2, 3, 4};
        for (int count = CHAIN, rest = order; count > 0; rest /= count--) {
            CHECK(bytes);
            for (int index = 0; index < count; index++) {
                digest sum = {0, LUGHA_OK};
                const handles kept = link_of(&all, left[index]);
                add_work(&sum, &w, &kept);
                if (order == 0 && count == CHAIN) {
                    right[index] = sum.hash;
                }
                CHECK(sum.status == LUGHA_OK && sum.hash == right[left[index]]);
            }
            handles gone = link_of(&all, left[rest % count]);
            free_handles(&gone);
            left[rest % count] = left[count - 1];
        }
        CHECK(!bytes);
    }
    empty_world(&w);
}

typedef struct {
    long mapped_kib, resident_kib;
    int descriptors;
} usage;

static usage measure(void) {
    usage now = {0, 0, count_entries("/proc/self/fd")};
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%ld %ld", &now.mapped_kib, &now.resident_kib) == 2 && fclose(file) == 0);
    now.mapped_kib *= sysconf(_SC_PAGESIZE) / 1024;
    now.resident_kib *= sysconf(_SC_PAGESIZE) / 1024;
    return now;
}

static void cycle(long number) {
    lugha_open_options options;
    lugha_open_options_init(&options, sizeof options);
    options.load_mode = number % 3;
    handles all = {0};
    OK(lugha_model_open("given-lm.lugha", &options, NULL, &all.model, &error));
    OK(lugha_alphabet_open(given.tokens, NULL, &all.alphabet, &error));
    OK(lugha_decoder_new(all.alphabet, &all.model, 1, NULL, NULL, NULL, &all.decoder, &error));
    OK(lugha_decoder_decode(all.decoder, given.frames, FRAME_COUNT, COLUMNS, NULL, &all.result, &error));
    CHECK(strncmp(lugha_result_text(all.result, 0), "THE MORNING", 11) == 0);
    CHECK(lugha_stream_new(NULL, NULL, &all.stream, &all.error) == LUGHA_INVALID_ARGUMENT);
    free_handles(&all);
}

// LUGHA_TEST_CYCLES gives another number of cycles, and has the figures printed.
LONG_TEST(cycles_of_opening_decoding_and_freeing_keep_memory_flat) {
    const char *asked = getenv("LUGHA_TEST_CYCLES");
    const long count = asked ? atol(asked) : 10000, first = 100;
    need(access("/proc/self/statm", R_OK) == 0);
    prepare_inputs();
    usage before = measure();
    for (long number = 0; number < first + count; number++) {
        before = number == first ? measure() : before;
        cycle(number);
    }
    const usage after = measure();
    if (asked) {
        printf("mapped %ld to %ld KiB, resident %ld to %ld KiB, descriptors %d to %d\n", before.mapped_kib,
               after.mapped_kib, before.resident_kib, after.resident_kib, before.descriptors, after.descriptors);
    }
    // The smallest block that malloc gives, lost in each of 10,000 cycles, would take 312 KiB.
    CHECK(after.mapped_kib < before.mapped_kib + 256 && after.resident_kib < before.resident_kib + 256);
    CHECK(after.descriptors == before.descriptors);
}
