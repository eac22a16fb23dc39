// Small files and handles of every kind, made when they are first asked for, and a digest of what a handle does.

#ifndef WORLD_H
#define WORLD_H

#include "harness.h"

// clang-format off
#define HANDLES(X) \
    X(alphabet) X(cancellation) X(decoder) X(emissions) X(error) X(lexicon) X(live) X(model) X(ngram) X(rescorer) \
    X(result) X(scorer) X(session) X(speech_model) X(stream) X(topics) X(transcriber) X(transcript) X(translator)
// clang-format on

// At most one handle of each type.
typedef struct {
#define MEMBER(type) lugha_##type *type;
    HANDLES(MEMBER)
#undef MEMBER
} handles;

void free_handles(handles *all);

typedef enum { NGRAM, HOST, CLASSES, MIXTURE, NETWORK } lm_kind;

// What threads may share. `lm` is of the chosen kind, and `shared.model` is always an n-gram.
typedef struct {
    lm_kind kind;
    bool whisper;
    handles shared;
    lugha_model *lm, *translation_model;
    // Runs in each callback of a HOST model that can fail, and gives its code. May be NULL.
    int (*in_callback)(void *user_data);
    void *user_data;
    // The states that a HOST model has given out and not had back.
    long lent;
} world;

// Frees the handles, which are made anew if they are asked for again.
void empty_world(world *w);

#define FRAME_COUNT 48
#define SAMPLE_COUNT 17000
#define SENTENCE "the morning ferry"
#define DOCUMENTS "the morning ferry will sail\n\nthe tide is high\n\nthe ferry will wait\n\nthe morning tide\n"

typedef struct {
    char *bytes;
    size_t length;
    int descriptor;
} loaded;

// They are written to the working folder, and never change.
typedef struct {
    char tokens[4096], emissions[4096], lattice[4096];
    loaded lm, topics, speech;
    float frames[FRAME_COUNT * COLUMNS];
    int16_t samples[SAMPLE_COUNT];
} inputs;

extern inputs given;
// Makes `given`, and the files given-*, once.
void prepare_inputs(void);

lugha_model *the_model(world *w);
lugha_model *the_lm(world *w);
lugha_model *the_translation_model(world *w);
lugha_ngram *the_ngram(world *w);
lugha_topics *the_topics(world *w);
lugha_alphabet *the_alphabet(world *w);
lugha_lexicon *the_lexicon(world *w);
lugha_emissions *the_emissions(world *w);
lugha_decoder *the_decoder(world *w);
lugha_result *the_result(world *w);
lugha_speech_model *the_speech_model(world *w);
lugha_transcript *the_transcript(world *w);
lugha_error *the_error(world *w);
// The callbacks of a HOST model, without tokens.
lugha_host_model host_table(world *w);

// Settings under which a search with random weights soon ends.
lugha_translator_options quick_translation(size_t threads);
lugha_transcriber_options quick_transcription(size_t threads);

typedef struct {
    uint64_t hash;
    // The last failure of a call that was made for it.
    lugha_status status;
} digest;

void add_bytes(digest *sum, const void *bytes, size_t length);
// Puts each handle to work, and adds all that comes of it. No score may be NaN.
void add_work(digest *sum, world *w, const handles *all);

// For any thread, unlike OK.
#define MUST(call) must(__FILE__, __LINE__, call)
void must(const char *file, int line, lugha_status status);

#endif
