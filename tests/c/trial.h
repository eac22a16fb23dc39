// One call of an export, perhaps with one fault. exports.c has a right call of each export, with its arguments marked
// by the faults that can strike them. A sweep repeats the call, and lets a kind of fault strike each mark in turn.

#ifndef TRIAL_H
#define TRIAL_H

#include "world.h"

typedef enum {
    NO_FAULT,
    // In the arguments.
    NULL_POINTER,
    NULL_ITEM,
    BAD_TEXT,
    OUT_OF_RANGE,
    BAD_NUMBER,
    BAD_SIZE,
    BAD_FIELD,
    // In the callbacks.
    CANCELLATION,
    FAILURE,
    REENTRY,
} fault;

// What the call must make of a fault. It may never crash, report a fault of its own, or give NaN.
typedef enum { REFUSED, ACCEPTED, EITHER } verdict;

// All that a case chooses.
typedef struct {
    fault fault;
    // For BAD_NUMBER.
    double number;
    // For BAD_SIZE and BAD_FIELD: the bytes to write at an offset of every struct, or of those of one type.
    const char *type;
    size_t offset, length;
    unsigned char bytes[8];
    // 0 stands for 1.
    size_t threads;
    // Whether all other handles are freed before those that the call made are used.
    bool orphans;
    // Tells apart the files of trials that run at once.
    int lane;
} plan;

// clang-format off
#define OPTIONS_OF(X) \
    X(alphabet) X(bridge) X(classes) X(decoder) X(estimate) X(layout) X(open) X(prune) X(rescorer) X(scorer) \
    X(session) X(topics) X(transcriber) X(translator)
// clang-format on

typedef struct exported exported;

typedef struct {
    const exported *called;
    world *w;
    plan plan;
    // The fault strikes at mark or callback number `target`. `marks` counts those that it could have struck.
    long target, marks, reports;
    verdict verdict;
    // Whether the call took the monitor, and whether callbacks now come from other calls than the one on trial.
    bool watched, aside;
    // The handles that serve one call at a time, and those that the call made.
    handles *own, made;
    lugha_cancellation *cancellation;
    lugha_scorer_state states[2];
    lugha_error *error;
    char output[32], model_output[32];
#define MEMBER(name) lugha_##name##_options name##_options;
    OPTIONS_OF(MEMBER)
#undef MEMBER
    lugha_monitor monitor;
    lugha_context context;
    lugha_first_pass first_pass;
    lugha_host_model host_model;
    world other_world;
    float frames[FRAME_COUNT * COLUMNS];
    struct {
        double numbers[2];
        size_t sizes[2];
        lugha_totals totals;
        lugha_ngram_state state;
        lugha_candidate candidates[2];
        lugha_token tokens[32];
        float scores[1024];
        char text[512];
    } out;
} trial;

struct exported {
    const char *name;
    // NULL if every build can make the call.
    bool (*is_built)(void);
    lugha_status (*call)(trial *t);
    // One that returns no status is given that of a failure if it returns its value for none.
    bool has_status;
};

extern exported exports[];
extern size_t export_count;
void add_export(exported one);
// Whether this build can make the call. With Whisper, which is slow, only transcription is tried.
bool is_tried(const exported *one, const world *w);

// Whether the fault strikes here, and if so notes what must come of it.
bool strikes(trial *t, fault kind, verdict expected);
// A struct that opens with its size, or NULL.
void *marked_struct(trial *t, const char *type, void *options, verdict if_null);
void hear_segment(void *t, size_t input, const lugha_segment *segment);

lugha_scorer *own_scorer(trial *t);
// Two states of that scorer.
const lugha_scorer_state *own_states(trial *t);
lugha_session *own_session(trial *t);
lugha_decoder *own_decoder(trial *t);
lugha_stream *own_stream(trial *t);
lugha_translator *own_translator(trial *t);
lugha_transcriber *own_transcriber(trial *t);
lugha_live *own_live(trial *t);
lugha_rescorer *own_rescorer(trial *t);

typedef struct {
    lugha_status status;
    digest digest;
    long marks;
} outcome;

// A trial is begun, called once or more, and ended. A `target` below 0 is never struck.
void begin_trial(trial *t, const exported *called, world *w, handles *own, plan chosen, long target);
// A call that fails must leave no handle and no file.
lugha_status call_trial(trial *t);
// Takes streams back to where they stood before the call, since they keep what it gave them before it failed.
void rewind_trial(trial *t);
outcome end_trial(trial *t, lugha_status status);
outcome run_trial(const exported *called, world *w, plan chosen);
void fail_trial(const trial *t, const char *what);

// Strikes mark number `target`, and says whether there was one. Given the `right` outcome, the same handles must then
// give that, if need be when they are called again.
bool strike(const exported *called, world *w, plan chosen, long target, const outcome *right);
// Strikes each mark of each export, and returns the number of strikes.
long sweep(world *w, plan chosen);

#endif
