// Every export under cancellation, from many threads at once, and after a fork.

#include "trial.h"
#include <pthread.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

LONG_TEST(any_callback_may_cancel) {
    CHECK(sweep(&(world){.kind = NGRAM}, (plan){.fault = CANCELLATION}) > 0);
    CHECK(sweep(&(world){.kind = HOST}, (plan){.fault = CANCELLATION, .threads = 2}) > 0);
    CHECK(!has_speech() || sweep(&(world){.whisper = true}, (plan){.fault = CANCELLATION}) > 0);
}

typedef struct {
    lugha_cancellation *cancellation;
    long nanoseconds;
} alarm_clock;

static void *raise_later(void *user_data) {
    const alarm_clock *clock = user_data;
    nanosleep(&(struct timespec){0, clock->nanoseconds}, NULL);
    lugha_cancellation_raise(clock->cancellation);
    return NULL;
}

// Whether the call was in time to be cancelled. It must then work when it is made again. A delay of 0 is always in
// time.
static bool cancel_after(const exported *called, world *w, long nanoseconds, outcome right) {
    trial t;
    handles own = {0};
    pthread_t thread;
    begin_trial(&t, called, w, &own, (plan){.threads = 2}, -1);
    alarm_clock clock = {t.cancellation, nanoseconds};
    if (nanoseconds == 0) {
        lugha_cancellation_raise(t.cancellation);
    }
    CHECK(pthread_create(&thread, NULL, raise_later, &clock) == 0);
    lugha_status status = call_trial(&t);
    CHECK(pthread_join(thread, NULL) == 0);
    const bool cancelled = status == LUGHA_CANCELLED;
    if (t.watched && nanoseconds == 0 && !cancelled) {
        fail_trial(&t, "it was not cancelled");
    }
    if (cancelled) {
        t.monitor.cancellation = NULL;
        rewind_trial(&t);
        status = call_trial(&t);
    }
    if (status != LUGHA_OK || end_trial(&t, status).digest.hash != right.digest.hash) {
        fail_trial(&t, "its result changed");
    }
    return cancelled;
}

LONG_TEST(another_thread_may_cancel_at_any_moment) {
    world w = {.kind = NGRAM};
    for (const exported *called = exports; called < exports + export_count; called++) {
        if (is_tried(called, &w)) {
            const outcome right = run_trial(called, &w, (plan){.threads = 2});
            for (long delay = 0; delay < 100000000 && cancel_after(called, &w, delay, right);) {
                delay = 2 * delay + 20000;
            }
        }
    }
    empty_world(&w);
}

typedef struct {
    world *w;
    int lane;
    outcome *right;
} task;

// Tuning is left out, as it only repeats the searches.
static bool is_repeated(const exported *called, const world *w) {
    return is_tried(called, w) && !strstr(called->name, "_tune");
}

// Makes every shared handle of the world, and notes what each export gives.
static void note_outcomes(world *w, outcome *right) {
    for (size_t index = 0; index < export_count; index++) {
        if (is_repeated(&exports[index], w)) {
            right[index] = run_trial(&exports[index], w, (plan){0});
        }
    }
}

static void *repeat_outcomes(void *user_data) {
    const task *own = user_data;
    for (size_t index = 0; index < export_count; index++) {
        if (is_repeated(&exports[index], own->w)) {
            const outcome found = run_trial(&exports[index], own->w, (plan){.lane = own->lane});
            if (found.status != own->right[index].status || found.digest.hash != own->right[index].digest.hash) {
                fail(__FILE__, __LINE__, exports[index].name);
            }
        }
    }
    return NULL;
}

static void share_among_threads(world w) {
    outcome right[256];
    pthread_t threads[8];
    task tasks[COUNT(threads)];
    note_outcomes(&w, right);
    for (size_t index = 0; index < COUNT(threads); index++) {
        tasks[index] = (task){&w, (int)index, right};
        CHECK(pthread_create(&threads[index], NULL, repeat_outcomes, &tasks[index]) == 0);
    }
    for (size_t index = 0; index < COUNT(threads); index++) {
        CHECK(pthread_join(threads[index], NULL) == 0);
    }
    empty_world(&w);
    CHECK(w.lent == 0);
}

LONG_TEST(eight_threads_on_shared_handles_give_the_results_of_one) {
    for (lm_kind kind = NGRAM; kind <= (has_networks() ? NETWORK : MIXTURE); kind++) {
        share_among_threads((world){.kind = kind});
    }
    share_among_threads((world){.whisper = true});
}

static void await(pid_t child) {
    if (child == 0) {
        // Not an exit, at which Valgrind would count the parent's memory as lost.
        execlp("true", "true", (char *)NULL);
        _exit(1);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

// With several threads, since a pool that outlived its call in the parent would hang the child.
static void work_on_two_threads(world *w) {
    lugha_result *result;
    const float *values[] = {given.frames, given.frames};
    const size_t frames[] = {FRAME_COUNT, FRAME_COUNT};
    MUST(lugha_decoder_decode_batch(the_decoder(w), values, frames, 2, COLUMNS, 2, NULL, &result, NULL));
    lugha_result_free(result);
}

LONG_TEST(a_forked_child_uses_all_that_was_loaded) {
    world w = {.kind = has_networks() ? NETWORK : NGRAM};
    outcome right[256];
    const int before = thread_count();
    note_outcomes(&w, right);
    // Devices are listed too, which starts threads where there is a CUDA driver.
    CHECK(thread_count() <= before ||
          lugha_library_device(1, &(lugha_device){0}, sizeof(lugha_device), NULL) == LUGHA_OK);
    work_on_two_threads(&w);
    pid_t child = fork();
    if (child == 0) {
        repeat_outcomes(&(task){&w, 1, right});
        work_on_two_threads(&w);
    }
    empty_world(&w);
    await(child);
}

LONG_TEST(a_forked_child_is_refused_handles_with_threads_and_may_free_them) {
    need(has_speech());
    world w = {.kind = NETWORK};
    trial t;
    handles own = {0};
    begin_trial(&t, exports, &w, &own, (plan){.threads = 2}, -1);
    own_scorer(&t), own_stream(&t), own_translator(&t), own_live(&t), own_rescorer(&t);
    pid_t child = fork();
    if (child == 0) {
        FAILS(LUGHA_UNSUPPORTED, "fork", lugha_scorer_finish(own.scorer, t.states, 1, t.out.scores, &error));
        FAILS(LUGHA_UNSUPPORTED, "fork", lugha_stream_reset(own.stream, &error));
        FAILS(LUGHA_UNSUPPORTED, "fork", lugha_translator_save_settings(own.translator, t.output, &error));
        FAILS(LUGHA_UNSUPPORTED, "fork", lugha_transcriber_save_settings(own.transcriber, t.output, &error));
        FAILS(LUGHA_UNSUPPORTED, "fork", lugha_live_reset(own.live, &error));
        FAILS(LUGHA_UNSUPPORTED, "fork", lugha_rescorer_save_settings(own.rescorer, t.output, &error));
        free_handles(&own);
    }
    await(child);
    CHECK(end_trial(&t, LUGHA_OK).digest.status == LUGHA_OK);
    empty_world(&w);
}
