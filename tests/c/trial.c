#include "trial.h"
#include <stdio.h>
#include <unistd.h>

// Options such as `iterations` may rightly ask for work without end, which is stopped after so many reports.
#define MOST_REPORTS 300

exported exports[256];
size_t export_count;

void add_export(exported one) {
    CHECK(export_count < COUNT(exports));
    exports[export_count++] = one;
}

bool is_tried(const exported *one, const world *w) {
    return (!one->is_built || one->is_built()) &&
           (!w->whisper || strcmp(one->name, "lugha_transcriber_transcribe") == 0);
}

void fail_trial(const trial *t, const char *what) {
    fprintf(stderr, "%s, with fault %d at mark %ld (%s, offset %zu), model %d and %zu threads: %s\n", t->called->name,
            t->plan.fault, t->target, t->plan.type ? t->plan.type : "any struct", t->plan.offset, t->w->kind,
            t->plan.threads, lugha_error_message(t->error));
    fail(__FILE__, __LINE__, what);
}

#define REQUIRE(condition) ((condition) ? (void)0 : fail_trial(t, #condition))

bool strikes(trial *t, fault kind, verdict expected) {
    if (kind != t->plan.fault || t->aside || __atomic_fetch_add(&t->marks, 1, __ATOMIC_RELAXED) != t->target) {
        return false;
    }
    t->verdict = expected;
    return true;
}

void *marked_struct(trial *t, const char *type, void *options, verdict if_null) {
    bool is_chosen = t->plan.type && strcmp(type, t->plan.type) == 0;
    if (strikes(t, BAD_SIZE, REFUSED) || (is_chosen && strikes(t, BAD_FIELD, EITHER))) {
        memcpy((char *)options + t->plan.offset, t->plan.bytes, t->plan.length);
    }
    t->watched |= options == &t->monitor;
    return strikes(t, NULL_POINTER, if_null) ? NULL : options;
}

// Makes the same call on the same handles, from inside it.
static void reenter(trial *outer) {
    trial inner, *t = &inner;
    outer->aside = true;
    begin_trial(t, outer->called, outer->w, outer->own, (plan){.lane = 99}, -1);
    memcpy(t->states, outer->states, sizeof t->states);
    lugha_status status = call_trial(t);
    REQUIRE(status == LUGHA_OK || strstr(lugha_error_message(t->error), "in use by another call"));
    t->own = &(handles){0};
    end_trial(t, status);
    outer->aside = false;
}

// What any callback does. A call looks at its cancellation after each report, and may end first after other callbacks.
static void in_callback(trial *t, verdict if_cancelled) {
    if (t->watched && strikes(t, CANCELLATION, if_cancelled)) {
        lugha_cancellation_raise(t->cancellation);
    }
    if (strikes(t, REENTRY, ACCEPTED)) {
        reenter(t);
    }
}

static void hear_progress(void *user_data, const char *stage, uint64_t done, uint64_t total) {
    trial *t = user_data;
    REQUIRE(stage[0] && (total == 0 || done <= total));
    if (t->plan.fault == BAD_FIELD && ++t->reports > MOST_REPORTS) {
        lugha_cancellation_raise(t->cancellation);
    }
    in_callback(t, REFUSED);
}

static void hear_log(void *t, lugha_log_level level, const char *message) {
    CHECK(level <= LUGHA_LOG_WARNING && message[0]);
    in_callback(t, EITHER);
}

void hear_segment(void *t, size_t input, const lugha_segment *segment) {
    CHECK(input == 0 && segment->word_count > 0);
    if (t) {
        in_callback(t, REFUSED);
    }
}

static int in_host_callback(void *t) {
    in_callback(t, EITHER);
    return strikes(t, FAILURE, REFUSED) ? 7 : 0;
}

// Defines own_TYPE, which makes the handle with `function`, and then runs `first`.
#define OWN(type, first, function, ...)                                                                                \
    lugha_##type *own_##type(trial *t) {                                                                               \
        if (!t->own->type) {                                                                                           \
            bool aside = t->aside;                                                                                     \
            t->aside = true;                                                                                           \
            MUST(function(__VA_ARGS__, &t->own->type, NULL));                                                          \
            first;                                                                                                     \
            t->aside = aside;                                                                                          \
        }                                                                                                              \
        return t->own->type;                                                                                           \
    }

static void start_states(trial *t) {
    MUST(lugha_scorer_start(t->own->scorer, NULL, &t->states[0], NULL));
    MUST(lugha_scorer_step(t->own->scorer, t->states, &(lugha_token){4}, 1, NULL, &t->states[1], NULL));
}

void rewind_trial(trial *t) {
    if (t->own->stream) {
        MUST(lugha_stream_reset(t->own->stream, NULL));
        MUST(lugha_stream_push(t->own->stream, given.frames, FRAME_COUNT, COLUMNS, NULL));
    }
    if (t->own->live) {
        MUST(lugha_live_reset(t->own->live, NULL));
        MUST(lugha_live_push_i16(t->own->live, given.samples, 4000, NULL, NULL));
    }
}

#define LMS (lugha_model *[]){the_lm(t->w)}, 1
OWN(scorer, start_states(t), lugha_scorer_new, the_lm(t->w), &t->scorer_options)
OWN(session, , lugha_session_new, the_lm(t->w), (t->session_options.topics = the_topics(t->w), &t->session_options),
    NULL)
OWN(decoder, , lugha_decoder_new, the_alphabet(t->w), LMS, NULL, NULL, NULL)
OWN(stream, rewind_trial(t), lugha_stream_new, the_decoder(t->w), &t->scorer_options)
OWN(translator, , lugha_translator_new, (lugha_model *[]){the_translation_model(t->w)}, 1, the_lm(t->w),
    &t->translator_options, NULL)
OWN(transcriber, , lugha_transcriber_new, the_speech_model(t->w), LMS, &t->transcriber_options, NULL)
OWN(live, rewind_trial(t), lugha_live_new, own_transcriber(t), 16000, 1)
OWN(rescorer, , lugha_rescorer_new, the_lm(t->w), NULL, &t->rescorer_options, NULL)

const lugha_scorer_state *own_states(trial *t) {
    own_scorer(t);
    return t->states;
}

static void set_options(trial *t, size_t threads) {
    static const char *const LETTERS[] = {"</s>", "|", "t", "h", "e", "m", "o", "r", "n", "i", "g", "f", "y"},
                             *path = given.lattice;
#define INIT(name) lugha_##name##_options_init(&t->name##_options, sizeof t->name##_options);
    OPTIONS_OF(INIT)
    t->classes_options.threads = t->estimate_options.threads = t->layout_options.threads = t->prune_options.threads =
        threads;
    t->rescorer_options.threads = t->scorer_options.threads = t->topics_options.threads = threads;
    t->translator_options = quick_translation(threads);
    t->transcriber_options = quick_transcription(threads);
    t->bridge_options.tokens = t->host_model.tokens = LETTERS;
    t->bridge_options.token_count = t->host_model.token_count = COUNT(LETTERS);
    t->bridge_options.end = t->host_model.end = 0;
    t->layout_options.layout = LUGHA_LAYOUT_COMPACT;
    t->prune_options.threshold = 0.01;
    t->session_options.cache = true;
    t->topics_options.topics = 2;
    t->topics_options.iterations = 5;
    lugha_context_init(&t->context, sizeof t->context);
    lugha_first_pass_init(&t->first_pass, sizeof t->first_pass);
    t->first_pass.paths = &path;
    t->first_pass.path_count = 1;
}

void begin_trial(trial *t, const exported *called, world *w, handles *own, plan chosen, long target) {
    prepare_inputs();
    memset(t, 0, sizeof *t);
    t->called = called;
    t->w = w;
    t->own = own;
    t->plan = chosen;
    t->plan.threads += !chosen.threads;
    t->target = target;
    t->verdict = ACCEPTED;
    sprintf(t->output, "trial-%d", chosen.lane);
    sprintf(t->model_output, "trial-%d.lugha", chosen.lane);
    memcpy(t->frames, given.frames, sizeof t->frames);
    t->host_model = host_table(w);
    // It does not take turns with the world's own host model, so it must leave that one's count alone.
    t->host_model.user_data = &t->other_world;
    set_options(t, t->plan.threads);
    lugha_monitor_init(&t->monitor, sizeof t->monitor);
    t->monitor.cancellation = t->cancellation = lugha_cancellation_new();
    t->monitor.progress = hear_progress;
    t->monitor.log = hear_log;
    t->monitor.user_data = t;
}

// Adds the file, if there is one, and removes it.
static bool take_file(digest *sum, const char *path) {
    if (access(path, F_OK) != 0) {
        return false;
    }
    size_t size;
    char *bytes = read_file(path, &size);
    add_bytes(sum, bytes, size);
    free(bytes);
    return remove(path) == 0;
}

static bool take_files(digest *sum, const trial *t) {
    char lattice[64];
    sprintf(lattice, "%s/ferry.slf", t->output);
    // A folder of lattices may rightly be left with those that were finished.
    take_file(sum, lattice);
    rmdir(t->output);
    return take_file(sum, t->output) || take_file(sum, t->model_output);
}

lugha_status call_trial(trial *t) {
    lugha_error_free(t->error);
    t->error = NULL;
    bool in_callbacks = t->plan.fault >= CANCELLATION;
    if (in_callbacks) {
        t->w->in_callback = in_host_callback;
        t->w->user_data = t;
    }
    lugha_status status = t->called->call(t);
    if (in_callbacks) {
        t->w->in_callback = NULL;
    }
    REQUIRE(status != LUGHA_INTERNAL_ERROR && status != LUGHA_POISONED);
    if (status != LUGHA_OK && t->called->has_status) {
        REQUIRE(lugha_error_status(t->error) == status && lugha_error_message(t->error)[0]);
        lugha_error_free(t->made.error);
        t->made.error = NULL;
        REQUIRE(memcmp(&t->made, &(handles){0}, sizeof t->made) == 0 && !take_files(&(digest){0}, t));
    }
    return status;
}

outcome end_trial(trial *t, lugha_status status) {
    outcome found = {status, {0, LUGHA_OK}, t->marks};
    if (status == LUGHA_OK) {
        add_bytes(&found.digest, &t->out, sizeof t->out);
        take_files(&found.digest, t);
        add_work(&found.digest, t->w, t->own);
    }
    free_handles(t->own);
    if (t->plan.orphans) {
        empty_world(t->w);
    }
    add_work(&found.digest, t->w, &t->made);
    free_handles(&t->made);
    lugha_error_free(t->error);
    lugha_cancellation_free(t->cancellation);
    return found;
}

outcome run_trial(const exported *called, world *w, plan chosen) {
    trial t;
    handles own = {0};
    begin_trial(&t, called, w, &own, chosen, -1);
    return end_trial(&t, call_trial(&t));
}

bool strike(const exported *called, world *w, plan chosen, long target, const outcome *right) {
    trial one, *t = &one;
    handles own = {0};
    begin_trial(t, called, w, &own, chosen, target);
    lugha_status status = call_trial(t);
    bool struck = t->marks > target;
    REQUIRE(t->verdict == EITHER || (status == LUGHA_OK) == (t->verdict == ACCEPTED));
    if (status != LUGHA_OK) {
        REQUIRE(status == LUGHA_INVALID_ARGUMENT ||
                (chosen.fault != NULL_POINTER && chosen.fault != NULL_ITEM && chosen.fault != BAD_SIZE));
        REQUIRE(status == LUGHA_CANCELLED || chosen.fault != CANCELLATION);
        REQUIRE(status == LUGHA_CALLBACK_FAILED || chosen.fault != FAILURE);
    }
    if (right && status != LUGHA_OK) {
        t->plan.fault = NO_FAULT;
        t->monitor.cancellation = NULL;
        add_work(&(digest){0}, w, &(handles){.stream = own.stream, .live = own.live});
        rewind_trial(t);
        status = call_trial(t);
        REQUIRE(status == LUGHA_OK);
    }
    outcome found = end_trial(t, status);
    t->error = NULL;
    REQUIRE(!right || found.digest.hash == right->digest.hash);
    REQUIRE(w->lent == 0);
    return struck;
}

long sweep(world *w, plan chosen) {
    long count = 0;
    for (const exported *called = exports; called < exports + export_count; called++) {
        if (!is_tried(called, w)) {
            continue;
        }
        const bool in_callbacks = chosen.fault >= CANCELLATION;
        const outcome right = run_trial(called, w, chosen);
        // A host model is called thousands of times, so its later callbacks are sampled.
        const bool is_sampled = in_callbacks && (w->kind == HOST || chosen.fault == REENTRY);
        for (long target = 0; right.status == LUGHA_OK && target < right.marks; target += 1 + is_sampled * target / 2) {
            count += strike(called, w, chosen, target, in_callbacks ? &right : NULL);
        }
    }
    empty_world(w);
    return count;
}
