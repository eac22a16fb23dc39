// include/lugha.h as version 1 of the ABI was released, without its comments. Never change it.
// clang-format off

#ifndef LUGHA_H
#define LUGHA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LUGHA_ABI_VERSION 1

#define LUGHA_UNSET -1

#define LUGHA_MAX_LMS 8

#define LUGHA_NO_LIMIT 4294967295

typedef enum {
    LUGHA_OK = 0,
    LUGHA_INVALID_ARGUMENT = 1,
    LUGHA_NOT_FOUND = 2,
    LUGHA_IO_ERROR = 3,
    LUGHA_BAD_INPUT = 4,
    LUGHA_UNSUPPORTED = 5,
    LUGHA_OUT_OF_MEMORY = 6,
    LUGHA_CANCELLED = 7,
    LUGHA_DEVICE_ERROR = 8,
    LUGHA_CALLBACK_FAILED = 9,
    LUGHA_BUFFER_TOO_SMALL = 10,
    LUGHA_INTERNAL_ERROR = 11,
    LUGHA_POISONED = 12,
} lugha_status;

typedef enum {
    LUGHA_LOG_NOTE = 0,
    LUGHA_LOG_WARNING = 1,
} lugha_log_level;

typedef enum {
    LUGHA_LOAD_MAP = 0,
    LUGHA_LOAD_POPULATE = 1,
    LUGHA_LOAD_COPY = 2,
} lugha_load_mode;

typedef enum {
    LUGHA_PRECISION_DEFAULT = 0,
    LUGHA_PRECISION_F32 = 1,
    LUGHA_PRECISION_F16 = 2,
    LUGHA_PRECISION_BF16 = 3,
    LUGHA_PRECISION_INT8 = 4,
} lugha_precision;

typedef enum {
    LUGHA_LAYOUT_FAST = 0,
    LUGHA_LAYOUT_COMPACT = 1,
} lugha_layout;

typedef enum {
    LUGHA_CLASSES_EXCHANGE = 0,
    LUGHA_CLASSES_MORPHOLOGICAL = 1,
    LUGHA_CLASSES_CONTEXTUAL = 2,
    LUGHA_CLASSES_EDIT_DISTANCE = 3,
    LUGHA_CLASSES_RANDOM = 4,
} lugha_classes_method;

typedef enum {
    LUGHA_PARTNER_ACOUSTIC = 0,
    LUGHA_PARTNER_TRANSLATION = 1,
    LUGHA_PARTNER_WHISPER = 2,
} lugha_partner;

typedef enum {
    LUGHA_DOCUMENTS_DEFAULT = 0,
    LUGHA_DOCUMENTS_BLOCKS = 1,
    LUGHA_DOCUMENTS_FILES = 2,
} lugha_documents;

typedef enum {
    LUGHA_FIT_NEITHER = 0,
    LUGHA_FIT_ALPHA = 1,
    LUGHA_FIT_BOTH = 2,
} lugha_fit;

typedef enum {
    LUGHA_CONVENTION_DEFAULT = 0,
    LUGHA_CONVENTION_CHARACTERS = 1,
    LUGHA_CONVENTION_SENTENCEPIECE = 2,
    LUGHA_CONVENTION_BYTE_LEVEL = 3,
    LUGHA_CONVENTION_WORDPIECE = 4,
    LUGHA_CONVENTION_SUBWORD_NMT = 5,
    LUGHA_CONVENTION_END_OF_WORD = 6,
} lugha_convention;

typedef enum {
    LUGHA_STOPPING_FULL = 0,
    LUGHA_STOPPING_HEURISTIC = 1,
    LUGHA_STOPPING_EXACT = 2,
} lugha_stopping;

typedef enum {
    LUGHA_LONG_INPUT_SPLIT = 0,
    LUGHA_LONG_INPUT_REFUSE = 1,
} lugha_long_input;

typedef enum {
    LUGHA_TASK_TRANSCRIBE = 0,
    LUGHA_TASK_TRANSLATE = 1,
} lugha_task;

typedef enum {
    LUGHA_AUDIO_PATH = 0,
    LUGHA_AUDIO_BYTES = 1,
    LUGHA_AUDIO_F32 = 2,
    LUGHA_AUDIO_I16 = 3,
} lugha_audio_kind;

typedef enum {
    LUGHA_SUBTITLES_SRT = 0,
    LUGHA_SUBTITLES_VTT = 1,
} lugha_subtitles;

typedef struct lugha_alphabet lugha_alphabet;

typedef struct lugha_cancellation lugha_cancellation;

typedef struct lugha_decoder lugha_decoder;

typedef struct lugha_emissions lugha_emissions;

typedef struct lugha_error lugha_error;

typedef struct lugha_lexicon lugha_lexicon;

typedef struct lugha_live lugha_live;

typedef struct lugha_model lugha_model;

typedef struct lugha_ngram lugha_ngram;

typedef struct lugha_rescorer lugha_rescorer;

typedef struct lugha_result lugha_result;

typedef struct lugha_scorer lugha_scorer;

typedef struct lugha_session lugha_session;

typedef struct lugha_speech_model lugha_speech_model;

typedef struct lugha_stream lugha_stream;

typedef struct lugha_topics lugha_topics;

typedef struct lugha_transcriber lugha_transcriber;

typedef struct lugha_translator lugha_translator;

typedef struct {
    size_t size;
    char id[24];
    char name[256];
    uint64_t memory;
} lugha_device;

typedef struct {
    size_t size;
    const lugha_cancellation *cancellation;
    void (*log)(void *user_data, lugha_log_level level, const char *message);
    void (*progress)(void *user_data, const char *stage, uint64_t done, uint64_t total);
    void *user_data;
} lugha_monitor;

typedef struct {
    size_t size;
    uint32_t load_mode;
    uint32_t precision;
    const char *device;
    const char *language;
} lugha_open_options;

typedef struct {
    size_t size;
    size_t threads;
    size_t order;
    const uint64_t *prune;
    size_t prune_count;
    const char *const *vocabulary;
    size_t vocabulary_count;
    size_t vocabulary_size;
    const char *tokenizer;
    const char *classes;
    const char *temporary_folder;
    uint32_t layout;
    uint32_t bits;
    uint64_t memory;
} lugha_estimate_options;

typedef struct {
    size_t size;
    size_t threads;
    uint32_t layout;
    uint32_t bits;
} lugha_layout_options;

typedef struct {
    size_t size;
    size_t threads;
    uint32_t layout;
    uint32_t bits;
    double threshold;
    uint64_t file_size;
    uint64_t ngrams;
} lugha_prune_options;

typedef struct {
    size_t size;
    size_t threads;
    size_t classes;
    size_t iterations;
    size_t neighbours;
    size_t depth;
    uint32_t method;
    double spelling_weight;
    uint64_t seed;
} lugha_classes_options;

typedef uint32_t lugha_token;

typedef struct {
    size_t size;
    const char *const *tokens;
    size_t token_count;
    lugha_token end;
    uint32_t whole_words;
    uint32_t partner;
    double word_bonus;
    double unknown_penalty;
} lugha_bridge_options;

typedef uint64_t lugha_host_state;

typedef struct {
    size_t size;
    void *user_data;
    const char *const *tokens;
    size_t token_count;
    const lugha_model *tokens_of;
    lugha_token end;
    lugha_token unknown;
    uint32_t whole_words;
    uint32_t normalised;
    uint32_t max_length;
    uint32_t concurrent;
    int (*start)(void *user_data,
                 bool sentence_start,
                 const lugha_token *source,
                 size_t source_count,
                 lugha_host_state *state);
    int (*advance)(void *user_data,
                   const lugha_host_state *from,
                   const lugha_token *tokens,
                   size_t count,
                   lugha_host_state *next);
    int (*score)(void *user_data, const lugha_host_state *from, const lugha_token *tokens, size_t count, float *scores);
    int (*rows)(void *user_data, const lugha_host_state *from, size_t count, float *rows);
    void (*release)(void *user_data, const lugha_host_state *states, size_t count);
    void (*destroy)(void *user_data);
} lugha_host_model;

typedef struct {
    const char *kind;
    const char *family;
    const char *device;
    size_t vocabulary_size;
    size_t order;
    const uint64_t *counts;
    lugha_token end;
    lugha_token unknown;
    uint32_t context_length;
    uint32_t max_length;
    uint32_t precision;
    bool whole_words;
    bool normalised;
    bool translates;
    const char *layout;
} lugha_info;

typedef struct {
    size_t size;
    size_t threads;
} lugha_scorer_options;

typedef struct {
    size_t size;
    uint64_t sentences;
    uint64_t tokens;
    uint64_t unknown;
    uint64_t characters;
    double score;
    double known_score;
} lugha_totals;

typedef struct {
    uint32_t opaque[6];
} lugha_ngram_state;

typedef struct {
    size_t size;
    uint32_t sentence_start;
    const lugha_token *prompt;
    size_t prompt_count;
    const lugha_token *source;
    size_t source_count;
} lugha_context;

typedef uint64_t lugha_scorer_state;

typedef struct {
    lugha_token token;
    float score;
} lugha_candidate;

typedef struct {
    size_t size;
    size_t threads;
    size_t topics;
    size_t iterations;
    uint32_t fit;
    uint32_t documents;
    size_t lines;
    const char *column;
    const char *dev;
    const char *const *stop_words;
    size_t stop_word_count;
    size_t drop_commonest;
    size_t max_words;
    size_t samples;
    size_t measure_every;
    uint64_t min_count;
    double max_share;
    double alpha;
    double beta;
    uint64_t seed;
} lugha_topics_options;

typedef struct {
    size_t size;
    const lugha_topics *topics;
    uint32_t first_pass;
    uint32_t online;
    uint32_t cache;
    double topic_power;
    double topic_half_life;
    double cache_weight;
    double cache_half_life;
} lugha_session_options;

typedef struct {
    size_t size;
    const char *blank;
    const char *separator;
    uint32_t convention;
    const char *const *control;
    size_t control_count;
} lugha_alphabet_options;

typedef struct {
    size_t size;
    int32_t beam;
    int32_t n_best;
    int32_t max_delay;
    double lm_weights[LUGHA_MAX_LMS];
    double word_bonus;
    double unknown_penalty;
    double spelling_weight;
    double beam_threshold;
    double token_threshold;
} lugha_decoder_options;

typedef struct {
    size_t size;
    size_t threads;
    int32_t beam;
    int32_t n_best;
    int32_t batch_size;
    int32_t min_length;
    int32_t max_length;
    int32_t no_repeat_ngram;
    int32_t stopping;
    int32_t long_input;
    const char *prefix;
    const char *source_language;
    const char *target_language;
    double lm_weight;
    double word_bonus;
    double unknown_penalty;
    double length_penalty;
    double repetition_penalty;
} lugha_translator_options;

typedef struct {
    size_t size;
    size_t threads;
    int32_t beam;
    int32_t batch_size;
    int32_t task;
    uint32_t salvage;
    const char *language;
    const char *prompt;
    double lm_weights[LUGHA_MAX_LMS];
    double word_bonus;
    double unknown_penalty;
    double spelling_weight;
    double unigram_discount;
    double letter_bonus;
    double beam_threshold;
    double length_penalty;
} lugha_transcriber_options;

typedef struct {
    uint32_t kind;
    const void *data;
    size_t length;
    uint32_t rate;
    uint32_t channels;
} lugha_audio;

typedef struct {
    const char *text;
    double start;
    double end;
    double confidence;
} lugha_word;

typedef struct {
    const char *text;
    double start;
    double end;
    double confidence;
    const lugha_word *words;
    size_t word_count;
} lugha_segment;

typedef void (*lugha_segment_callback)(void *user_data, size_t input, const lugha_segment *segment);

typedef struct {
    const char *text;
    const lugha_word *words;
    size_t word_count;
    size_t stable_count;
    const lugha_segment *segments;
    size_t segment_count;
    double seconds;
    const char *language;
    double language_probability;
} lugha_transcript;

typedef struct {
    size_t size;
    size_t threads;
    int32_t n_best;
    int32_t histories;
    double lm_weight;
    double lm_share;
    double word_bonus;
    double unknown_penalty;
    double beam_threshold;
} lugha_rescorer_options;

typedef struct {
    size_t size;
    const char *const *paths;
    size_t path_count;
    const void *bytes;
    size_t length;
    const char *words;
    const char *acoustic_costs;
    const char *lm_costs;
    const char *const *silent;
    size_t silent_count;
} lugha_first_pass;

typedef struct {
    const char *text;
    double score;
    double total;
    double acoustic;
    double language;
    const lugha_word *words;
    size_t word_count;
    size_t stable_count;
    const lugha_token *tokens;
    size_t token_count;
    const float *token_scores;
    size_t token_score_count;
    bool truncated;
} lugha_hypothesis;

#define LUGHA_NO_TOKEN 4294967295

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

lugha_status lugha_error_status(const lugha_error *error);

const char *lugha_error_message(const lugha_error *error);

void lugha_error_free(lugha_error *error);

const char *lugha_library_version(void);

uint32_t lugha_library_abi_version(void);

bool lugha_library_has_feature(const char *name);

lugha_status lugha_library_device(size_t index, lugha_device *device, size_t size, lugha_error **error);

bool lugha_library_request_amx(void);

void lugha_monitor_init(lugha_monitor *monitor, size_t size);

lugha_cancellation *lugha_cancellation_new(void);

void lugha_cancellation_raise(const lugha_cancellation *cancellation);

void lugha_cancellation_free(lugha_cancellation *cancellation);

void lugha_open_options_init(lugha_open_options *options, size_t size);

lugha_status lugha_model_open(const char *path,
                              const lugha_open_options *options,
                              const lugha_monitor *monitor,
                              lugha_model **model,
                              lugha_error **error);

lugha_status lugha_model_open_buffer(const void *bytes,
                                     size_t length,
                                     void (*release)(void *user_data),
                                     void *user_data,
                                     const lugha_open_options *options,
                                     const lugha_monitor *monitor,
                                     lugha_model **model,
                                     lugha_error **error);

lugha_status lugha_model_open_descriptor(int descriptor,
                                         uint64_t offset,
                                         uint64_t length,
                                         const lugha_open_options *options,
                                         const lugha_monitor *monitor,
                                         lugha_model **model,
                                         lugha_error **error);

lugha_status lugha_model_save(const lugha_model *model,
                              const char *path,
                              const lugha_monitor *monitor,
                              lugha_error **error);

lugha_status lugha_model_convert(const char *path,
                                 const char *output,
                                 const lugha_open_options *options,
                                 const lugha_monitor *monitor,
                                 lugha_error **error);

lugha_status lugha_model_verify(const char *path, const lugha_monitor *monitor, lugha_error **error);

void lugha_estimate_options_init(lugha_estimate_options *options, size_t size);

lugha_status lugha_model_estimate(const char *const *paths,
                                  size_t count,
                                  const lugha_estimate_options *options,
                                  const lugha_monitor *monitor,
                                  lugha_model **model,
                                  lugha_error **error);

lugha_status lugha_model_estimate_text(const char *text,
                                       size_t length,
                                       const lugha_estimate_options *options,
                                       const lugha_monitor *monitor,
                                       lugha_model **model,
                                       lugha_error **error);

lugha_status lugha_counts_write(const char *const *paths,
                                size_t count,
                                const char *output,
                                const lugha_estimate_options *options,
                                const lugha_monitor *monitor,
                                lugha_error **error);

lugha_status lugha_model_estimate_counts(const char *const *paths,
                                         size_t count,
                                         const lugha_estimate_options *options,
                                         const lugha_monitor *monitor,
                                         lugha_model **model,
                                         lugha_error **error);

void lugha_layout_options_init(lugha_layout_options *options, size_t size);

lugha_status lugha_model_with_layout(const lugha_model *lm,
                                     const lugha_layout_options *options,
                                     const lugha_monitor *monitor,
                                     lugha_model **model,
                                     lugha_error **error);

lugha_status lugha_model_merge(lugha_model *const *models,
                               const double *weights,
                               size_t count,
                               const lugha_layout_options *options,
                               const lugha_monitor *monitor,
                               lugha_model **model,
                               lugha_error **error);

lugha_status lugha_model_fit_merge_weights(lugha_model *const *models,
                                           size_t count,
                                           const char *text,
                                           size_t length,
                                           const lugha_monitor *monitor,
                                           double *weights,
                                           lugha_error **error);

void lugha_prune_options_init(lugha_prune_options *options, size_t size);

lugha_status lugha_model_prune(const lugha_model *lm,
                               const lugha_prune_options *options,
                               const lugha_monitor *monitor,
                               lugha_model **model,
                               lugha_error **error);

void lugha_classes_options_init(lugha_classes_options *options, size_t size);

lugha_status lugha_classes_induce(const char *const *paths,
                                  size_t count,
                                  const char *output,
                                  const lugha_classes_options *options,
                                  const lugha_monitor *monitor,
                                  lugha_error **error);

lugha_status lugha_model_with_members(const lugha_model *lm,
                                      const char *name,
                                      const char *text,
                                      size_t length,
                                      const lugha_monitor *monitor,
                                      lugha_model **model,
                                      lugha_error **error);

lugha_status lugha_model_mix(lugha_model *const *models,
                             const double *weights,
                             size_t count,
                             const char *text,
                             size_t length,
                             const lugha_monitor *monitor,
                             lugha_model **model,
                             lugha_error **error);

lugha_status lugha_model_combine(lugha_model *const *models,
                                 const double *weights,
                                 size_t count,
                                 lugha_model **model,
                                 lugha_error **error);

void lugha_bridge_options_init(lugha_bridge_options *options, size_t size);

lugha_status lugha_model_bridge(const lugha_model *lm,
                                const lugha_model *target,
                                const lugha_bridge_options *options,
                                const lugha_monitor *monitor,
                                lugha_model **model,
                                lugha_error **error);

void lugha_host_model_init(lugha_host_model *host, size_t size);

lugha_status lugha_model_from_host(const lugha_host_model *host, lugha_model **model, lugha_error **error);

lugha_model *lugha_model_clone(const lugha_model *model);

void lugha_model_free(lugha_model *model);

const lugha_info *lugha_model_info(const lugha_model *model);

lugha_token lugha_model_token(const lugha_model *model, const char *word, size_t length);

const char *lugha_model_word(const lugha_model *model, lugha_token token, size_t *length);

lugha_status lugha_model_encode(const lugha_model *model,
                                const char *sentence,
                                lugha_token *tokens,
                                size_t capacity,
                                size_t *count,
                                lugha_error **error);

lugha_status lugha_model_encode_source(const lugha_model *model,
                                       const char *sentence,
                                       const char *source_language,
                                       const char *target_language,
                                       lugha_token *tokens,
                                       size_t capacity,
                                       size_t *count,
                                       lugha_error **error);

lugha_status lugha_model_decode(const lugha_model *model,
                                const lugha_token *tokens,
                                size_t count,
                                char *sentence,
                                size_t capacity,
                                size_t *size,
                                lugha_error **error);

lugha_status lugha_model_score(const lugha_model *model,
                               const char *const *sentences,
                               size_t count,
                               const lugha_scorer_options *options,
                               const lugha_monitor *monitor,
                               lugha_result **result,
                               lugha_error **error);

lugha_status lugha_model_score_packed(const lugha_model *model,
                                      const char *sentences,
                                      size_t length,
                                      size_t count,
                                      const lugha_scorer_options *options,
                                      const lugha_monitor *monitor,
                                      double *totals,
                                      lugha_error **error);

lugha_status lugha_model_score_file(const lugha_model *model,
                                    const char *path,
                                    const lugha_scorer_options *options,
                                    const lugha_monitor *monitor,
                                    lugha_totals *totals,
                                    size_t size,
                                    lugha_error **error);

lugha_status lugha_ngram_new(const lugha_model *model, lugha_ngram **ngram, lugha_error **error);

void lugha_ngram_start(const lugha_ngram *ngram, bool sentence_start, lugha_ngram_state *state);

float lugha_ngram_step(const lugha_ngram *ngram,
                       const lugha_ngram_state *from,
                       lugha_token token,
                       lugha_ngram_state *next);

lugha_status lugha_ngram_step_batch(const lugha_ngram *ngram,
                                    const lugha_ngram_state *from,
                                    const lugha_token *tokens,
                                    size_t count,
                                    float *scores,
                                    lugha_ngram_state *next,
                                    lugha_error **error);

double lugha_ngram_score(const lugha_ngram *ngram,
                         const char *sentence,
                         size_t length,
                         bool sentence_start,
                         bool sentence_end);

size_t lugha_ngram_match(const lugha_ngram *ngram, const lugha_token *tokens, size_t count);

void lugha_ngram_free(lugha_ngram *ngram);

void lugha_context_init(lugha_context *context, size_t size);

void lugha_scorer_options_init(lugha_scorer_options *options, size_t size);

lugha_status lugha_scorer_new(const lugha_model *model,
                              const lugha_scorer_options *options,
                              lugha_scorer **scorer,
                              lugha_error **error);

lugha_status lugha_scorer_start(lugha_scorer *scorer,
                                const lugha_context *context,
                                lugha_scorer_state *state,
                                lugha_error **error);

lugha_status lugha_scorer_step(lugha_scorer *scorer,
                               const lugha_scorer_state *from,
                               const lugha_token *tokens,
                               size_t count,
                               float *scores,
                               lugha_scorer_state *next,
                               lugha_error **error);

lugha_status lugha_scorer_finish(lugha_scorer *scorer,
                                 const lugha_scorer_state *from,
                                 size_t count,
                                 float *scores,
                                 lugha_error **error);

lugha_status lugha_scorer_add_rows(lugha_scorer *scorer,
                                   const lugha_scorer_state *from,
                                   size_t count,
                                   double weight,
                                   float *rows,
                                   lugha_error **error);

lugha_status lugha_scorer_best(lugha_scorer *scorer,
                               const lugha_scorer_state *from,
                               size_t count,
                               size_t k,
                               lugha_candidate *candidates,
                               lugha_error **error);

lugha_status lugha_scorer_retain(lugha_scorer *scorer,
                                 const lugha_scorer_state *live,
                                 size_t count,
                                 lugha_error **error);

void lugha_scorer_free(lugha_scorer *scorer);

void lugha_topics_options_init(lugha_topics_options *options, size_t size);

lugha_status lugha_topics_train(const char *const *paths,
                                size_t count,
                                const lugha_topics_options *options,
                                const lugha_monitor *monitor,
                                lugha_topics **topics,
                                lugha_error **error);

lugha_status lugha_topics_train_text(const char *text,
                                     size_t length,
                                     const lugha_topics_options *options,
                                     const lugha_monitor *monitor,
                                     lugha_topics **topics,
                                     lugha_error **error);

lugha_status lugha_topics_open(const char *path,
                               const lugha_open_options *options,
                               const lugha_monitor *monitor,
                               lugha_topics **topics,
                               lugha_error **error);

lugha_status lugha_topics_open_buffer(const void *bytes,
                                      size_t length,
                                      void (*release)(void *user_data),
                                      void *user_data,
                                      const lugha_open_options *options,
                                      const lugha_monitor *monitor,
                                      lugha_topics **topics,
                                      lugha_error **error);

lugha_status lugha_topics_open_descriptor(int descriptor,
                                          uint64_t offset,
                                          uint64_t length,
                                          const lugha_open_options *options,
                                          const lugha_monitor *monitor,
                                          lugha_topics **topics,
                                          lugha_error **error);

lugha_topics *lugha_topics_clone(const lugha_topics *topics);

lugha_status lugha_topics_save(const lugha_topics *topics,
                               const char *path,
                               const lugha_monitor *monitor,
                               lugha_error **error);

size_t lugha_topics_count(const lugha_topics *topics);

double lugha_topics_perplexity(const lugha_topics *topics);

float lugha_topics_share(const lugha_topics *topics, size_t topic);

lugha_status lugha_topics_top_words(const lugha_topics *topics,
                                    size_t topic,
                                    size_t k,
                                    lugha_token *words,
                                    float *probabilities,
                                    size_t *count,
                                    lugha_error **error);

const char *lugha_topics_word(const lugha_topics *topics, lugha_token token, size_t *length);

lugha_status lugha_topics_infer(const lugha_topics *topics,
                                const char *text,
                                size_t length,
                                float *shares,
                                size_t capacity,
                                size_t *count,
                                lugha_error **error);

void lugha_topics_free(lugha_topics *topics);

void lugha_session_options_init(lugha_session_options *options, size_t size);

lugha_status lugha_session_new(const lugha_model *lm,
                               const lugha_session_options *options,
                               const lugha_monitor *monitor,
                               lugha_session **session,
                               lugha_error **error);

lugha_status lugha_session_observe(lugha_session *session, const char *text, size_t length, lugha_error **error);

lugha_status lugha_session_get_topics(lugha_session *session,
                                      float *shares,
                                      size_t capacity,
                                      size_t *count,
                                      lugha_error **error);

lugha_status lugha_session_set_topics(lugha_session *session, const float *shares, size_t count, lugha_error **error);

lugha_status lugha_session_set_topic_text(lugha_session *session, const char *text, size_t length, lugha_error **error);

lugha_status lugha_session_get_weights(lugha_session *session,
                                       double *weights,
                                       size_t capacity,
                                       size_t *count,
                                       lugha_error **error);

lugha_status lugha_session_set_hot_words(lugha_session *session,
                                         const char *text,
                                         size_t length,
                                         double weight,
                                         lugha_error **error);

lugha_status lugha_session_reset(lugha_session *session, lugha_error **error);

lugha_status lugha_session_model(lugha_session *session, lugha_model **model, lugha_error **error);

void lugha_session_free(lugha_session *session);

void lugha_alphabet_options_init(lugha_alphabet_options *options, size_t size);

lugha_status lugha_alphabet_open(const char *path,
                                 const lugha_alphabet_options *options,
                                 lugha_alphabet **alphabet,
                                 lugha_error **error);

lugha_status lugha_alphabet_new(const char *const *tokens,
                                size_t count,
                                const lugha_alphabet_options *options,
                                lugha_alphabet **alphabet,
                                lugha_error **error);

size_t lugha_alphabet_columns(const lugha_alphabet *alphabet);

lugha_token lugha_alphabet_blank(const lugha_alphabet *alphabet);

void lugha_alphabet_free(lugha_alphabet *alphabet);

lugha_status lugha_lexicon_open(const char *path,
                                const lugha_alphabet *alphabet,
                                lugha_lexicon **lexicon,
                                lugha_error **error);

lugha_status lugha_lexicon_open_text(const char *text,
                                     size_t length,
                                     const lugha_alphabet *alphabet,
                                     lugha_lexicon **lexicon,
                                     lugha_error **error);

void lugha_lexicon_free(lugha_lexicon *lexicon);

lugha_status lugha_emissions_open(const char *path, lugha_emissions **emissions, lugha_error **error);

const float *lugha_emissions_values(const lugha_emissions *emissions, size_t *frames, size_t *columns);

void lugha_emissions_free(lugha_emissions *emissions);

void lugha_decoder_options_init(lugha_decoder_options *options, size_t size);

lugha_status lugha_decoder_new(const lugha_alphabet *alphabet,
                               lugha_model *const *lms,
                               size_t lm_count,
                               const lugha_lexicon *lexicon,
                               const lugha_decoder_options *options,
                               const lugha_monitor *monitor,
                               lugha_decoder **decoder,
                               lugha_error **error);

lugha_status lugha_decoder_with_session(const lugha_decoder *decoder,
                                        lugha_session *session,
                                        const lugha_monitor *monitor,
                                        lugha_decoder **adapted,
                                        lugha_error **error);

lugha_status lugha_decoder_decode(const lugha_decoder *decoder,
                                  const float *values,
                                  size_t frames,
                                  size_t columns,
                                  const lugha_monitor *monitor,
                                  lugha_result **result,
                                  lugha_error **error);

lugha_status lugha_decoder_decode_batch(const lugha_decoder *decoder,
                                        const float *const *values,
                                        const size_t *frames,
                                        size_t count,
                                        size_t columns,
                                        size_t threads,
                                        const lugha_monitor *monitor,
                                        lugha_result **result,
                                        lugha_error **error);

lugha_status lugha_decoder_tune(lugha_decoder *decoder,
                                const float *const *values,
                                const size_t *frames,
                                const char *const *references,
                                size_t count,
                                size_t columns,
                                size_t threads,
                                const lugha_monitor *monitor,
                                double *baseline,
                                double *tuned,
                                lugha_error **error);

lugha_status lugha_decoder_get_options(const lugha_decoder *decoder,
                                       lugha_decoder_options *options,
                                       size_t size,
                                       lugha_error **error);

lugha_status lugha_decoder_set_options(lugha_decoder *decoder,
                                       const lugha_decoder_options *options,
                                       lugha_error **error);

lugha_status lugha_decoder_load_settings(lugha_decoder *decoder, const char *path, lugha_error **error);

lugha_status lugha_decoder_save_settings(const lugha_decoder *decoder, const char *path, lugha_error **error);

void lugha_decoder_free(lugha_decoder *decoder);

lugha_status lugha_stream_new(const lugha_decoder *decoder,
                              const lugha_scorer_options *options,
                              lugha_stream **stream,
                              lugha_error **error);

lugha_status lugha_stream_push(lugha_stream *stream,
                               const float *values,
                               size_t frames,
                               size_t columns,
                               lugha_error **error);

lugha_status lugha_stream_partial(lugha_stream *stream, lugha_result **result, lugha_error **error);

lugha_status lugha_stream_take_stable(lugha_stream *stream, lugha_result **result, lugha_error **error);

lugha_status lugha_stream_finish(lugha_stream *stream, lugha_result **result, lugha_error **error);

lugha_status lugha_stream_reset(lugha_stream *stream, lugha_error **error);

void lugha_stream_free(lugha_stream *stream);

void lugha_translator_options_init(lugha_translator_options *options, size_t size);

lugha_status lugha_translator_new(lugha_model *const *models,
                                  size_t model_count,
                                  const lugha_model *lm,
                                  const lugha_translator_options *options,
                                  const lugha_monitor *monitor,
                                  lugha_translator **translator,
                                  lugha_error **error);

lugha_status lugha_translator_set_session(lugha_translator *translator,
                                          lugha_session *session,
                                          const lugha_monitor *monitor,
                                          lugha_error **error);

lugha_status lugha_translator_translate(lugha_translator *translator,
                                        const char *const *sources,
                                        const char *const *target_prefixes,
                                        size_t count,
                                        const lugha_monitor *monitor,
                                        lugha_result **result,
                                        lugha_error **error);

lugha_status lugha_translator_translate_tokens(lugha_translator *translator,
                                               const lugha_token *const *sources,
                                               const size_t *lengths,
                                               size_t count,
                                               const lugha_monitor *monitor,
                                               lugha_result **result,
                                               lugha_error **error);

lugha_status lugha_translator_tune(lugha_translator *translator,
                                   const char *const *sources,
                                   const char *const *references,
                                   size_t count,
                                   const lugha_monitor *monitor,
                                   double *baseline,
                                   double *tuned,
                                   lugha_error **error);

lugha_status lugha_translator_load_settings(lugha_translator *translator, const char *path, lugha_error **error);

lugha_status lugha_translator_save_settings(lugha_translator *translator, const char *path, lugha_error **error);

void lugha_translator_free(lugha_translator *translator);

lugha_status lugha_speech_model_open(const char *path,
                                     const lugha_open_options *options,
                                     const lugha_monitor *monitor,
                                     lugha_speech_model **model,
                                     lugha_error **error);

lugha_status lugha_speech_model_open_buffer(const void *bytes,
                                            size_t length,
                                            void (*release)(void *user_data),
                                            void *user_data,
                                            const lugha_open_options *options,
                                            const lugha_monitor *monitor,
                                            lugha_speech_model **model,
                                            lugha_error **error);

lugha_status lugha_speech_model_open_descriptor(int descriptor,
                                                uint64_t offset,
                                                uint64_t length,
                                                const lugha_open_options *options,
                                                const lugha_monitor *monitor,
                                                lugha_speech_model **model,
                                                lugha_error **error);

lugha_speech_model *lugha_speech_model_clone(const lugha_speech_model *model);

void lugha_speech_model_free(lugha_speech_model *model);

void lugha_transcriber_options_init(lugha_transcriber_options *options, size_t size);

lugha_status lugha_transcriber_new(const lugha_speech_model *model,
                                   lugha_model *const *lms,
                                   size_t lm_count,
                                   const lugha_transcriber_options *options,
                                   const lugha_monitor *monitor,
                                   lugha_transcriber **transcriber,
                                   lugha_error **error);

lugha_status lugha_transcriber_set_session(lugha_transcriber *transcriber,
                                           lugha_session *session,
                                           const lugha_monitor *monitor,
                                           lugha_error **error);

lugha_status lugha_transcriber_transcribe(lugha_transcriber *transcriber,
                                          const lugha_audio *audio,
                                          lugha_segment_callback on_segment,
                                          void *user_data,
                                          const lugha_monitor *monitor,
                                          lugha_transcript **transcript,
                                          lugha_error **error);

lugha_status lugha_transcriber_transcribe_batch(lugha_transcriber *transcriber,
                                                const lugha_audio *audio,
                                                size_t count,
                                                lugha_segment_callback on_segment,
                                                void *user_data,
                                                const lugha_monitor *monitor,
                                                lugha_transcript **transcripts,
                                                lugha_error **errors,
                                                lugha_error **error);

lugha_status lugha_transcriber_tune(lugha_transcriber *transcriber,
                                    const char *const *paths,
                                    const char *const *references,
                                    size_t count,
                                    const lugha_monitor *monitor,
                                    double *baseline,
                                    double *tuned,
                                    lugha_error **error);

lugha_status lugha_transcriber_load_settings(lugha_transcriber *transcriber, const char *path, lugha_error **error);

lugha_status lugha_transcriber_save_settings(lugha_transcriber *transcriber, const char *path, lugha_error **error);

void lugha_transcriber_free(lugha_transcriber *transcriber);

lugha_status lugha_live_new(lugha_transcriber *transcriber,
                            uint32_t rate,
                            uint32_t channels,
                            lugha_live **live,
                            lugha_error **error);

lugha_status lugha_live_push_f32(lugha_live *live,
                                 const float *samples,
                                 size_t frames,
                                 const lugha_monitor *monitor,
                                 lugha_error **error);

lugha_status lugha_live_push_i16(lugha_live *live,
                                 const int16_t *samples,
                                 size_t frames,
                                 const lugha_monitor *monitor,
                                 lugha_error **error);

lugha_status lugha_live_partial(lugha_live *live, lugha_transcript **transcript, lugha_error **error);

lugha_status lugha_live_take_stable(lugha_live *live, lugha_transcript **transcript, lugha_error **error);

lugha_status lugha_live_finish(lugha_live *live, lugha_transcript **transcript, lugha_error **error);

lugha_status lugha_live_reset(lugha_live *live, lugha_error **error);

void lugha_live_free(lugha_live *live);

lugha_status lugha_transcript_subtitles(const lugha_transcript *transcript,
                                        uint32_t format,
                                        char *text,
                                        size_t capacity,
                                        size_t *size,
                                        lugha_error **error);

void lugha_transcript_free(lugha_transcript *transcript);

void lugha_rescorer_options_init(lugha_rescorer_options *options, size_t size);

void lugha_first_pass_init(lugha_first_pass *first_pass, size_t size);

lugha_status lugha_rescorer_new(const lugha_model *lm,
                                const lugha_model *old_lm,
                                const lugha_rescorer_options *options,
                                const lugha_monitor *monitor,
                                lugha_rescorer **rescorer,
                                lugha_error **error);

lugha_status lugha_rescorer_rescore(lugha_rescorer *rescorer,
                                    const lugha_first_pass *first_pass,
                                    const char *output,
                                    const lugha_monitor *monitor,
                                    lugha_result **result,
                                    lugha_error **error);

lugha_status lugha_rescorer_rescore_list(lugha_rescorer *rescorer,
                                         const char *const *sentences,
                                         const double *acoustic,
                                         const double *language,
                                         size_t count,
                                         const lugha_monitor *monitor,
                                         lugha_result **result,
                                         lugha_error **error);

lugha_status lugha_rescorer_tune(lugha_rescorer *rescorer,
                                 const lugha_first_pass *first_pass,
                                 const char *references,
                                 const lugha_monitor *monitor,
                                 double *baseline,
                                 double *tuned,
                                 lugha_error **error);

lugha_status lugha_rescorer_load_settings(lugha_rescorer *rescorer, const char *path, lugha_error **error);

lugha_status lugha_rescorer_save_settings(lugha_rescorer *rescorer, const char *path, lugha_error **error);

void lugha_rescorer_free(lugha_rescorer *rescorer);

size_t lugha_result_count(const lugha_result *result);

const char *lugha_result_id(const lugha_result *result, size_t input);

const char *lugha_result_text(const lugha_result *result, size_t input);

const lugha_hypothesis *lugha_result_hypothesis(const lugha_result *result, size_t input, size_t rank);

void lugha_result_free(lugha_result *result);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* LUGHA_H */
